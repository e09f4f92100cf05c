"""Reading listeners' files, which come from strangers, and deciding which of them count.

Nothing in a file is passed on but numbers, and names of sounds that the key knows.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from vtorch.errors import DataError
from vtorch.files.reading import read_whole, reading
from vtorch.listening.design import CHECKS, FORMAT, KEY, POINTS

MAX_BYTES, MAX_FILES = 500_000, 10_000
MOST_MISSED = 1  # of the attention checks: anyone may slip once


class Rating(NamedTuple):
    question: str
    trial: int  # its place in the sitting, from 1
    sentence: str
    text: str  # the same for sentences with the same words
    system: str  # in preference, the one played as A
    other: str  # in preference, the one played as B
    answer: int  # from 1, as on the page
    seconds: float  # from showing the trial to leaving it


@dataclass
class Sitting:
    file: str
    left_out: str = ""  # why it doesn't count
    identity: str = ""  # random, and the same in every copy that one sitting saves
    number: int | None = None  # in the listener's link
    simulated: bool = False  # a program gave the answers
    missed: int | None = None  # attention checks
    ratings: list[Rating] = field(default_factory=list)


def read_key(test: Path) -> dict[str, Any]:
    if not (path := test / KEY).is_file():
        raise DataError(f"{test}: holds no {KEY}. Give test= the folder that site/ was written in.")
    with reading(path):
        try:
            key = json.loads(read_whole(path))
            version = int(key["format"])
        except (ValueError, KeyError, TypeError) as error:
            raise DataError(f"{path}: is damaged. Restore it from a copy.") from error
    if version > FORMAT:
        raise DataError(f"{path}: was written by a later vtorch. Upgrade to read it.")
    return key


def read_sittings(
    paths: Iterable[Path], folder: Path, key: dict[str, Any], shared_links: bool
) -> list[Sitting]:
    """One for each file. Of a listener's several files, the first that is fit to count does."""
    sittings = []
    for path in paths:
        name = path.relative_to(folder).as_posix()
        sittings.append(sitting := Sitting("".join(c if c.isprintable() else "?" for c in name)))
        try:
            if path.stat().st_size > MAX_BYTES:
                sitting.left_out = f"not a file of answers: over {MAX_BYTES // 1000} kB"
            else:
                _fill(sitting, json.loads(path.read_bytes()), key)
        except OSError as error:
            sitting.left_out = f"can't be read ({error.strerror})"
        except (ValueError, TypeError, LookupError, RecursionError):
            sitting.left_out = "not a file of answers, or damaged"
    fit = [each for each in sittings if not each.left_out]
    people = any(not each.simulated for each in sittings if each.identity)
    counted: dict[str | int | None, Sitting] = {}
    for each in fit:
        if each.simulated and people:
            each.left_out = "simulated: a program gave these answers"
        elif each.identity in counted:
            each.left_out = f"repeated: the same sitting as {counted[each.identity].file}"
        elif each.number is not None and each.number in counted and not shared_links:
            each.left_out = (
                f"repeated: listener {each.number}, as is {counted[each.number].file} "
                "(if they are two people, add shared_links=true)"
            )
        else:
            counted[each.identity] = counted[each.number] = each
    return sittings


def _fill(sitting: Sitting, saved: Any, key: dict[str, Any]) -> None:
    """Raises one of Python's own errors at anything that the page would not have saved."""
    if saved["test"] != key["test"]:
        sitting.left_out = "another test's answers"
        return
    number = _within(saved["number"], 0, 10**6)
    due = {
        (part["question"], *trial)
        for part in key["parts"]
        for trial in part["lists"][(number - 1) % len(part["lists"])]
    }
    total, missed, ratings = len(due), 0, []
    for place, each in enumerate(saved["answers"], 1):
        question, seconds = each["question"], _within(each["milliseconds"], 0, 10**12) / 1000
        due.remove((question, *each["sounds"]))
        answer = _within(each["answer"], 1, POINTS[question])
        *before, last = (key["sounds"][name] for name in each["sounds"])
        if "beeps" in last:
            missed += answer != last["beeps"]
        else:
            pair = question == "preference"
            first, second = (before[0]["system"], last["system"]) if pair else (last["system"], "")
            about = last["sentence"], last["text"], first, second
            ratings.append(Rating(question, place, *about, answer, seconds))
    sitting.identity, sitting.simulated = str(saved["sitting"]), bool(saved["simulated"])
    sitting.number = number if saved["numbered"] else None
    sitting.missed, sitting.ratings = missed, ratings
    if due:
        sitting.left_out = f"unfinished: {total - len(due)} of {total} trials"
    elif missed > MOST_MISSED:
        sitting.left_out = f"inattentive: missed {missed} of {CHECKS} attention checks"


def _within(value: object, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"not a whole number from {least} to {most}")
    return value
