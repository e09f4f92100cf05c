"""A run's files. They hold all of its state, so that any process can read or resume it."""

import hashlib
import json
import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from vtorch.errors import DataError, VtorchError
from vtorch.evaluate.ema_score import EmaScore
from vtorch.evaluate.score import Score
from vtorch.files.atomic import write_atomically
from vtorch.settings.config import entries
from vtorch.tasks import task_named
from vtorch.voice.header import MODEL

METRICS, CONFIG, SAMPLES, PHONES = "metrics.json", "config.yaml", "samples", "mcd_by_phone.csv"
FAILURE, LOG, QUEUED, _LOCK, _STAGE = "failure.txt", "train.log", ".queued", ".lock", ".partial"
_IN_STUDY = {METRICS: "results/{}.json", FAILURE: "results/{}.failure.txt", LOG: "logs/{}.log"}
MANIFEST = "study.json"  # lists a study's cells, and the keys of their runs
SWEEP_CODE = ".code.json"  # the code with which a sweep was last started
ROLES = ("source", "converted", "target")
FINISHED, PENDING = "finished", "not finished"
FIRST_RELEASE = {"vtorch": "0.1.0"}  # the code of a run that records none


@dataclass(frozen=True)
class Result:
    """A finished run. `metrics` is the whole of its metrics.json."""

    metrics: dict[str, Any]
    score: Score | EmaScore  # without sentences if none were scored
    sample: dict[str, str]  # a test sentence's "name", each role's WAV file, and any "plot"


@dataclass(frozen=True)
class Store:
    """Where one run is kept: in a folder of its own, or under `key` in a study's folder."""

    folder: Path
    key: str = ""

    def path(self, name: str) -> Path:
        if self.key:
            name = _IN_STUDY.get(name, "results/.{}" + name).format(self.key)
        return self.folder / name

    def files(self) -> list[Path]:
        """Those that a new result replaces, the metrics first."""
        files = [self.path(name) for name in (METRICS, MODEL, CONFIG, FAILURE, PHONES)]
        if not self.key:
            ends = {task_named(name).suffix for name in entries("task")}
            ends |= {".tracks.png", *(f".{role}.wav" for role in ROLES)}
            files += [file for end in ends for file in self.path(SAMPLES).rglob(f"*{end}")]
        return [file for file in files if file.exists()]

    def read(self) -> Result | str:
        """The result, or else why there is none."""
        with suppress(FileNotFoundError):
            cause = self.path(FAILURE).read_text("utf-8", "replace").partition("\n")[0]
            return f"failed: {cause}"
        if self.path(QUEUED).exists() or not self.path(METRICS).exists():
            return PENDING
        try:
            return self._result(read_json(self.path(METRICS)))
        except (VtorchError, AttributeError, KeyError, TypeError):
            return f"{self.path(METRICS)}: can't be read as a vtorch run's. Run it again."

    def _code(self) -> dict[str, str]:
        """The digests of the code that is to make the result, or else that made it."""
        for file in filter(Path.exists, [self.path(QUEUED), self.path(METRICS)]):
            with suppress(DataError, AttributeError, TypeError, ValueError):
                return dict(read_json(file).get("code", FIRST_RELEASE))
            return {}  # `read` reports the damage
        return FIRST_RELEASE

    def outdated(self) -> bool:
        """Whether the run's sweep has since been started with other code."""
        latest = read_sweep_code(self.folder.parent)
        return any(latest.get(name, digest) != digest for name, digest in self._code().items())

    def queue(self, code: dict[str, str]) -> None:
        """An older result stays until the new one replaces it, but is no longer read."""
        write_atomically(self.path(QUEUED), json.dumps({"code": code}))
        self.path(FAILURE).unlink(missing_ok=True)

    def record_failure(self, error: BaseException) -> None:
        """The cause on one line, then the traceback. An earlier cause or a result stands."""
        if self.read() == PENDING:
            kind = "" if isinstance(error, VtorchError) else f"{type(error).__name__}: "
            cause, trace = " ".join(str(error).split()), "".join(traceback.format_exception(error))
            write_atomically(self.path(FAILURE), f"{kind}{cause[:1000]}\n\n{trace}")

    @contextmanager
    def claimed(self, wait: bool = False) -> Iterator[None]:
        """Keep other processes out. A folder that is new and stays empty is removed again."""
        path = self.path(_LOCK)
        new = [place for place in path.parents if not place.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            (lock := FileLock(path)).acquire(timeout=-1 if wait else 0)
        except Timeout:
            message = f"{self.folder}: another run is writing there. Choose another out=."
            raise DataError(message) from None
        try:
            yield
        finally:
            lock.release()  # Windows can't remove a file that is open
            with suppress(OSError):
                path.unlink(missing_ok=True)
                for place in new:
                    place.rmdir()

    @contextmanager
    def staged(self) -> Iterator["Store"]:
        """Yield a hidden store to write in. It replaces the old run only if all goes well."""
        stage = Store(self.path(_STAGE), self.key)
        shutil.rmtree(stage.folder, ignore_errors=True)  # left by a process that was killed
        try:
            yield stage
            for old in self.files():
                old.unlink()
            files = [file for file in stage.folder.rglob("*") if file.is_file()]
            for file in sorted(files, key=lambda file: file == stage.path(METRICS)):
                place = self.folder / file.relative_to(stage.folder)
                place.parent.mkdir(parents=True, exist_ok=True)
                file.replace(place)
            self.path(QUEUED).unlink(missing_ok=True)
        finally:
            shutil.rmtree(stage.folder, ignore_errors=True)

    def _result(self, metrics: dict[str, Any]) -> Result:
        if "code" not in metrics:
            metrics = _from_first_release(metrics)
        task = task_named(metrics.get("settings", {}).get("task", "voice"))  # 0.1.0 had no other
        sample = metrics["sample"]
        files = {role: str(self.folder / sample[role]) for role in sample.keys() - {"name"}}
        return Result(metrics, task.measure.read(metrics), sample | files)


def _from_first_release(old: dict[str, Any]) -> dict[str, Any]:
    """A result of 0.1.0, in the present form."""
    new: dict[str, Any] = {"code": FIRST_RELEASE, "key": "", "notes": [], "sample": {}}
    new["versions"] = FIRST_RELEASE
    new["uses_ema"] = True  # asked only of features other than mcep, which all did
    if "score" in old:  # a study's
        return new | old["score"] | old | {"left_out_of_test": old["score"]["left_out"]}
    for name in [sentence["name"] for sentence in old["sentences"][:1]]:
        new["sample"] = {"name": name} | {role: f"{SAMPLES}/{name}.{role}.wav" for role in ROLES}
    both = list(old["left_out"].items())  # those of the test set come last
    cut = len(both) - (old["corpus"]["test"] - len(old["sentences"]))
    return new | old | {"left_out": dict(both[:cut]), "left_out_of_test": dict(both[cut:])}


def stores_in(folder: Path) -> dict[str, Store]:
    """Every run's folder under `folder`, by name, but Hydra's own and those being written."""
    marks = METRICS, FAILURE, CONFIG, LOG, QUEUED, ".hydra"
    places = sorted({p.parent.relative_to(folder) for mark in marks for p in folder.rglob(mark)})
    shown = (place for place in places if not any(part[0] == "." for part in place.parts))
    return {place.as_posix(): Store(folder / place) for place in shown}


def key_of(*values: Any) -> str:
    """A name that changes whenever any of the JSON `values` does."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:20]


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DataError(f"{path}: can't be read ({error}). Delete it and run again.") from error


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest = read_json(folder / MANIFEST)
    if not (isinstance(manifest, dict) and {"study", "speakers", "cells"} <= manifest.keys()):
        raise DataError(f"{folder / MANIFEST}: is not a vtorch study's. Choose another folder.")
    return manifest


def read_sweep_code(folder: Path) -> dict[str, str]:
    return read_json(folder / SWEEP_CODE) if (folder / SWEEP_CODE).exists() else {}
