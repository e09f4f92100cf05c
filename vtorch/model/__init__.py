"""Mappings from the source speaker to the target."""
