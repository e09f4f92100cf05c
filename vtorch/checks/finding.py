"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

Effect = Literal["note", "left out", "refused"]


@dataclass(frozen=True)
class Finding:
    """A problem with one recording, or with all of a speaker's."""

    kind: str  # for programs to tell findings apart, such as "no speech"
    effect: Effect  # the work goes on as it is, goes on without `recording`, or stops
    cause: str  # names the file or the speaker; no full stop
    remedy: str = ""  # a sentence
    recording: str | None = None  # its name

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}".rstrip()
