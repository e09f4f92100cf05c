"""EMA files. A format gives a `RawEma`; an `EmaLayout` turns that into an `Articulation`."""

# ruff: noqa: F401
from vtorch.files.ema.articulation import Articulation, read_ema, read_raw, resolve_layout
from vtorch.files.ema.dropouts import (
    Dropout,
    LongDropout,
    fill_dropouts,
    find_dropouts,
    long_dropouts,
)
from vtorch.files.ema.layout import EmaLayout
from vtorch.files.ema.raw import RawEma
from vtorch.files.ema.writing import write_ema_csv, write_ema_wav, write_est, write_mview

EMA_SUFFIXES = frozenset({".ema", ".est", ".pos", ".tsv", ".csv", ".txy", ".mat", ".npy"})
