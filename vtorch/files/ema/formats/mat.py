"""MATLAB files: MVIEW's struct of named signals (Haskins), or one plain matrix."""

from dataclasses import replace

import numpy as np

from vtorch.files import matlab
from vtorch.files.ema.layout import OWN_MVIEW
from vtorch.files.ema.raw import RawEma, column_names
from vtorch.files.reading import Unreadable, check_shape

_MVIEW_AXES = ("x", "y", "z", "a1", "a2", "a3")

matches = matlab.is_matlab


def parse(data: bytes) -> RawEma:
    variables = matlab.read_variables(data)
    if signals := matlab.mview_signals(variables):
        raw, times = _mview(signals), matlab.mview_times(variables)
        if times is None:
            return raw
        if len(times) != raw.frames:  # its signals have been cut since
            return replace(raw, format=OWN_MVIEW)
        measured = ~np.isnan(times)
        return replace(raw, format=OWN_MVIEW, values=raw.values[measured], times=times[measured])
    matrices = [
        value
        for value in variables.values()
        if isinstance(value, np.ndarray) and value.ndim == 2 and min(value.shape) > 1
    ]
    if len(matrices) != 1:
        raise Unreadable(
            f"holds {len(matrices)} matrices. Save just one, with a row for each frame."
        )
    return RawEma("MATLAB matrix", (), matrices[0])


def _mview(signals: dict[str, tuple[float, np.ndarray]]) -> RawEma:
    # Audio and derived signals have one column.
    sensors = {
        name: (rate, signal[:, : len(_MVIEW_AXES)])
        for name, (rate, signal) in signals.items()
        if name.upper() != "AUDIO" and min(signal.shape) > 1
    }
    rates = {rate for rate, _ in sensors.values()}
    if len(rates) != 1:
        raise Unreadable("is an MVIEW file without sensors at one rate. Export them as CSV.")
    frames = max(len(signal) for _, signal in sensors.values())
    check_shape(frames, sum(signal.shape[1] for _, signal in sensors.values()))
    names: list[str] = []
    tracks = []
    for name, (_, signal) in sensors.items():
        names += column_names([name], _MVIEW_AXES[: signal.shape[1]])
        shortfall = (0, frames - len(signal)), (0, 0)
        tracks.append(np.pad(signal.astype(float), shortfall, constant_values=np.nan))
    up = "+z" if any(name.endswith("_z") for name in names) else "+y"
    values = np.hstack(tracks)
    return RawEma("MVIEW", tuple(names), values, rate=rates.pop(), units="mm", forwards="+x", up=up)
