"""`init=`: going on from a saved model."""

from vtorch.corpus.names import some_of
from vtorch.errors import DataError
from vtorch.voice.voice import Voice

# The speakers' own statistics are not among these: they are measured on the new recordings.
_KEPT = "encoder", "source.content", "mapper", "vocoder", "enhancer"


def start_from(voice: Voice, earlier: Voice) -> None:
    """Give the untrained `voice` copies of what `earlier` learned, for the parts that both have."""
    for role in "source", "target":
        ours, theirs = (getattr(each, role).columns.statics for each in (voice, earlier))
        if ours != theirs:
            differing = sorted({*ours} ^ {*theirs}) or ["their order"]
            raise DataError(
                f"init=: the model's {role} and this corpus's differ in {some_of(differing)}. "
                "List the model's sensors, in its order, as ema.sensors."
            )
    modules = [dict(each.named_modules()) for each in (voice, earlier)]
    for name in _KEPT:
        new, old = (each.get(name) for each in modules)
        if new is not None and type(new) is type(old):
            new.restore({key: each.clone() for key, each in old.state_dict().items()})  # type: ignore
