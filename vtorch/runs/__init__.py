"""One training as a folder: the model, its held-out figures, and what reproduces them."""

from vtorch.runs.folder import CONFIG, FAILURE, LOG, METRICS, MODEL, SAMPLES, claimed, run_files
from vtorch.runs.run import Run

__all__ = ["CONFIG", "FAILURE", "LOG", "METRICS", "MODEL", "SAMPLES", "Run", "claimed", "run_files"]
