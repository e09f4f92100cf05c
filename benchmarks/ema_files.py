"""The same positions in each format that vtorch reads."""

from pathlib import Path

import numpy as np

from vtorch.files.ema import Articulation, EmaLayout, write_ema_csv, write_est

SENSORS = 8
_RATE = 200


def write_every_format(folder: Path, positions: np.ndarray) -> dict[str, tuple[Path, EmaLayout]]:
    """Each format's file and the layout that reads it. `positions`: (T, SENSORS, 2) mm."""
    from scipy.io import savemat

    frames, sensors = len(positions), tuple(f"Ch{number + 1}" for number in range(SENSORS))
    times, flat = np.arange(frames) / _RATE, positions.reshape(frames, -1)
    columns = tuple(f"{sensor}_{axis}" for sensor in sensors for axis in "xy")

    write_est(folder / "a.ema", columns, times, flat)
    write_ema_csv(folder / "a.csv", Articulation(sensors, positions, times))
    np.save(folder / "a.npy", flat)
    savemat(folder / "a.mat", {"ema": flat}, do_compression=True)
    np.savetxt(folder / "a.txy", np.c_[1e6 * times, 1e3 * flat].round(), "%d", "\t")

    carstens = np.zeros((frames, 12, 7), "<f4")
    carstens[:, :SENSORS, :2] = positions
    (folder / "ag500.pos").write_bytes(carstens.tobytes())
    header = f"AG50xDATA_V003\n00004096\nNumberOfChannels=12\nSamplingFrequencyHz={_RATE}\n"
    (folder / "ag501.pos").write_bytes(header.encode().ljust(4096, b"\0") + carstens.tobytes())

    wave = np.pad(positions, ((0, 0), (0, 0), (2, 1))).reshape(frames, -1)
    names = "\t".join(f"{sensor} Id\t{sensor} Status\tX[mm]\tY[mm]\tZ[mm]" for sensor in sensors)
    np.savetxt(folder / "a.tsv", np.c_[times, wave], "%.4f", "\t", "\n", f"Time\t{names}", "", "")

    named = EmaLayout("named", sensors, forwards="+x", up="+y", units="mm")
    bare = EmaLayout("bare", forwards="+x", up="+y", units="mm", rate=_RATE, columns=columns)
    files = {
        "EST Track": ("a.ema", named),
        "CSV": ("a.csv", named),
        "NumPy": ("a.npy", bare),
        "MATLAB": ("a.mat", bare),
        "X-ray microbeam": ("a.txy", EmaLayout("pellets")),
        "Carstens AG500": ("ag500.pos", named),
        "Carstens AG501": ("ag501.pos", named),
        "NDI Wave": ("a.tsv", named),
    }
    return {name: (folder / file, layout) for name, (file, layout) in files.items()}
