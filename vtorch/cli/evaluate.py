"""`vtorch evaluate`: any system's audio against the target speaker's recordings."""

import logging
from dataclasses import dataclass
from pathlib import Path

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.corpus import find_recordings, pair_recordings
from vtorch.corpus.folders import SYNTHETIC_NOTE
from vtorch.corpus.names import some_of
from vtorch.study.values import Machine, take

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Folders:
    converted: Path
    target: Path


def main(arguments: Arguments) -> None:
    values = command_values(arguments)
    folders, machine = take(Folders, values), take(Machine, values)
    converted = find_recordings(folders.converted)
    pairs, unpaired = pair_recordings(converted, find_recordings(folders.target))
    if names := [recording.name for recording in converted if recording in unpaired]:
        logger.warning("Not scored, having no recording of the target: %s.", some_of(names, 50))

    from vtorch.evaluate.audio import evaluate_audio

    score = evaluate_audio(pairs, machine.workspace())
    for name, reason in score.left_out.items():
        logger.warning("Not scored: %s: %s.", name, reason)
    kind = " (synthetic speech)" if (folders.target / SYNTHETIC_NOTE).exists() else ""
    print(f"{score.files} sentences against {folders.target}{kind}:")
    print(f"  MCD              {score.mcd:.2f} ({score.mcd_std:.2f}) dB, mean (std) over frames")
    print(f"  F0 error         {score.f0_cents:.0f} cents")
    print(f"  Global variance  {score.gv_ratio:.2f} of the target's")
    print(f"  Recipe: {score.recipe}")
