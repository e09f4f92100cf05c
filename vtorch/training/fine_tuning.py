"""`init=`: going on from a saved model."""

import copy
import re

import torch
from torch import Tensor

from vtorch.corpus.names import some_of
from vtorch.errors import DataError
from vtorch.model.mappers.conv import Conv
from vtorch.model.mappers.net import Net
from vtorch.settings import Settings
from vtorch.tasks import task_of
from vtorch.voice.voice import Voice

# The speakers' own statistics are not among these: they are measured on the new recordings.
_KEPT = "encoder", "source.content", "mapper", "independent", "vocoder", "enhancer"
# The networks' tensors whose rows are blocks, each with a row for every predicted column.
_BY_OUTPUT = re.compile(r"(^|\.)(output[._]|shortcut\.|variances$|ridge$)")


def start_from(voice: Voice, earlier: Voice) -> None:
    """Give the untrained `voice` copies of what `earlier` learned, for the parts that both have.

    A network that predicts tracks may be given other ones, which are matched by name.
    """
    adapts = isinstance(voice.mapper, Conv | Net) and not voice.task.makes_speech
    for role in "source", "target":
        ours, theirs = (getattr(each, role).columns.statics for each in (voice, earlier))
        if ours != theirs and not (adapts and role == "target" and {*ours} & {*theirs}):
            differing = sorted({*ours} ^ {*theirs}) or ["their order"]
            raise DataError(
                f"init=: the model's {role} and this corpus's differ in {some_of(differing)}. "
                "List the model's sensors, in its order, as ema.sensors."
            )
    if ours == theirs and hasattr(earlier, "calibration"):  # until there are new sentences for it
        voice.calibration = earlier.calibration.clone()
    modules = [dict(each.named_modules()) for each in (voice, earlier)]
    for name in _KEPT:
        new, old = (each.get(name) for each in modules)
        if new is None or old is None or type(new) is not type(old):
            continue
        tensors = {key: each.clone() for key, each in old.state_dict().items()}
        if ours != theirs and name in ("mapper", "independent"):
            for key in filter(_BY_OUTPUT.search, tensors):
                fresh = float(key.endswith(("scale", "variances")))
                tensors[key] = _reordered(tensors[key], theirs, ours, fresh)
        new.restore(tensors)


def with_untrained_live_part(earlier: Voice, settings: Settings) -> Voice:
    """A copy of `earlier` with the live part that `settings` describe, in place of its own."""
    voice = copy.deepcopy(earlier)
    voice.settings, voice.task = settings, task_of(settings)
    voice.live = voice.new_live_part()
    return voice


def _reordered(rows: Tensor, old: list[str], new: list[str], fresh: float) -> Tensor:
    """(blocks * len(new), ...) from (blocks * len(old), ...), with `fresh` for a new name."""
    blocks = rows.unflatten(0, (-1, len(old)))
    blocks = torch.cat([blocks, torch.full_like(blocks[:, :1], fresh)], 1)
    return blocks[:, [old.index(name) if name in old else -1 for name in new]].flatten(0, 1)
