"""Listening tests: a page for the listeners, and a report on their answers."""

from vtorch.listening.design import ListeningSettings
from vtorch.listening.report import report_listening_test
from vtorch.listening.site import write_listening_test

__all__ = ["ListeningSettings", "report_listening_test", "write_listening_test"]
