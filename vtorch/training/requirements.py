"""What each task and feature needs of a corpus. It is told before anything is analysed."""

from vtorch.corpus import Corpus
from vtorch.settings import Settings, parts
from vtorch.settings.config import require


def require_fitting(corpus: Corpus, settings: Settings) -> tuple[str, ...]:
    """Refuse a corpus that can't serve, or else return any notes on how it will."""
    task, feature = f"task={settings.task}", f"feature={settings.feature}"
    if settings.task != "voice":
        require(corpus.alone, f"{task} learns from one speaker. Leave corpus.source out.")
        wanted = "emamcep or ema_projection" if settings.task == "speech_to_ema" else "ema"
        require(
            settings.uses_ema and _serves(settings),
            f"{task} can't be done with {feature}. Leave that out, or choose {wanted}.",
        )
        corpus.target.require_ema(task)
        return ()
    if corpus.alone and settings.any_speaker:
        if settings.uses_ema:
            corpus.target.require_ema(feature)
        return ()
    require(
        not corpus.alone,
        f"method={settings.method} needs the same sentences from a source speaker: "
        "corpus.source=DIR. For a voice from the target's recordings alone, use method=encoder.",
    )
    if corpus.source.layout or not settings.uses_ema:
        return ()
    if not (corpus.target.layout and _hears(settings)):
        corpus.source.require_ema(feature)
    return (
        f"Only {corpus.target.name} has EMA, so the voice predicts it, and reads none. "
        f"{corpus.source.no_ema_reason}",
    )


def _serves(settings: Settings) -> bool:
    """Whether an EMA feature is what the task's EMA side needs."""
    from vtorch.features import Feature

    if settings.task == "ema_to_speech":
        return not _hears(settings)
    tells_positions = parts.named("feature", settings.feature).positions is not Feature.positions
    return tells_positions and _hears(settings)


def _hears(settings: Settings) -> bool:
    return parts.named("feature", settings.feature).uses_mcep
