"""The positions that a voice predicts for `task=speech_to_ema`, and how sure it is of them."""

from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.generate.mlpg import mlpg, smooth
from vtorch.settings import Generation
from vtorch.voice.voice import Voice


def predict_movements(voice: Voice, measured: Streams, generation: Generation | None) -> Streams:
    """`ema` (N, S, 2) mm and, if the voice was calibrated, `ema_sd`: its standard deviation."""
    positions, doubt = positions_and_doubt(voice, measured, generation)
    streams = {"ema": positions}
    if hasattr(voice, "ema_calibration"):
        streams["ema_sd"] = doubt * voice.ema_calibration
    return Streams(streams, measured.lengths)


def positions_and_doubt(
    voice: Voice, measured: Streams, generation: Generation | None = None
) -> tuple[Tensor, Tensor]:
    """(N, S, 2) each: mm, and the mapper's own deviation, of which only the changes are trusted."""
    prediction, columns = voice.predict(measured), voice.target.columns
    trajectory = prediction.means
    if (generation or voice.settings.generation) != "means":
        trajectory = smooth(mlpg(prediction.means, prediction.variances))
    positions = voice.target.positions(columns.unpack(trajectory))
    assert positions is not None
    doubt = columns.unpack(smooth(prediction.variances))["ema"].sqrt()
    if doubt.numel() == positions.numel():
        return positions, doubt.reshape(positions.shape)
    return positions, doubt.mean(1)[:, None, None].expand_as(positions)
