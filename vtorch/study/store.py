"""A study's folder: `study.json` lists its cells, and `results/` holds a file for each run."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vtorch.errors import DataError
from vtorch.evaluate.score import Score, SentenceScore
from vtorch.files.atomic import write_atomically

MANIFEST = "study.json"
ROLES = ("source", "converted", "target")


@dataclass(frozen=True)
class Run:
    """One trained model's held-out score."""

    score: Score
    left_out: dict[str, str]  # training utterances that could not be used: why
    sample: dict[str, str]  # a test sentence's "name", and each role's WAV file within the folder


def key_of(*values: Any) -> str:
    """A name that changes whenever any of the JSON `values` does."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def result_path(out: Path, key: str) -> Path:
    return out / "results" / f"{key}.json"


def failure_path(out: Path, key: str) -> Path:
    return out / "results" / f"{key}.failure.txt"


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DataError(f"{path}: can't be read ({error}). Delete it and run again.") from error


def read_manifest(out: Path) -> dict[str, Any]:
    manifest = read_json(out / MANIFEST)
    if not (isinstance(manifest, dict) and {"study", "speakers", "cells"} <= manifest.keys()):
        raise DataError(f"{out / MANIFEST}: is not a vtorch study's. Choose another folder.")
    return manifest


def score_from(values: dict[str, Any]) -> Score:
    """The score in a result or in a run's `metrics.json`."""
    return Score(tuple(SentenceScore(**item) for item in values["sentences"]), values["recipe"])


def write_run(out: Path, key: str, run: Run) -> None:
    write_atomically(result_path(out, key), json.dumps(asdict(run)))


def read_run(out: Path, key: str) -> Run | None:
    """None if the result is absent or damaged: either way the study has yet to run it."""
    try:
        values = json.loads(result_path(out, key).read_bytes())
        return Run(score_from(values["score"]), values["left_out"], values["sample"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def read_cause(failure: Path) -> str:
    """The first line of a failure's file."""
    return failure.read_text(encoding="utf-8", errors="replace").partition("\n")[0]
