"""Live conversion: a causal student of a trained voice, and the streams that run it."""

from vtorch.settings import Settings
from vtorch.settings.config import require


def require_live(settings: Settings) -> None:
    require(
        settings.live,
        "This model has no live part. To add one, run `vtorch train` again with the same corpus "
        "and init=RUN live=true out=NEW_RUN.",
    )
