"""F0 trackers against a laryngograph: `python -m benchmarks.f0 DIR`.

DIR holds WAV or FLAC files with speech in channel 1 and a laryngograph in channel 2, all at one
rate. The first three letters of a name tell the speaker. Praat needs praat-parselmouth.

A gross error is over 20%, among the frames that both call voiced; the fine error is the mean of
the rest. A voicing error is counted among all frames that have a truth.
"""

import argparse
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile
import torch
from scipy import ndimage, signal

from vtorch.analysis import f0 as native_f0
from vtorch.analysis.grid import Grid
from vtorch.analysis.tracker import track_f0
from vtorch.analysis.waves import Waves
from vtorch.files.audio import Audio

_DELAY_SECONDS = 0.0006  # from the glottis to the microphone
# In these files of STEM-E2VA, both channels hold the same faint speech under loud hum.
_NO_LARYNGOGRAPH = {"CXYFIA13", "CXYFIS06", "CXYFMA07", "CXYFMS10"}


def _band(wave: np.ndarray, low: float, high: float, rate: int) -> np.ndarray:
    return signal.sosfiltfilt(signal.butter(3, (low, high), "band", fs=rate, output="sos"), wave)


def glottal_cycles(egg: np.ndarray, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Closure instants in samples, and whether each span between two is a cycle of voice.

    A closure is where the contact rises most steeply. Voice is at least four spans in a row,
    each like its neighbour in length and in shape.
    """
    slope = np.gradient(_band(egg, 100, 1200, rate))
    steepest = ndimage.maximum_filter1d(slope, rate // 80)
    least = np.maximum(0.5 * steepest, 0.03 * np.percentile(steepest, 90))
    closures = signal.find_peaks(slope, least, distance=rate // 700)[0]
    alike = []
    for start, middle, stop in zip(closures, closures[1:], closures[2:], strict=False):
        shorter, longer = sorted([middle - start, stop - middle])
        shape = np.corrcoef(slope[start:][:shorter], slope[middle:][:shorter])[0, 1]
        alike.append(longer < min(1.25 * shorter, rate / 50) and shape > 0.75)
    alike = ndimage.binary_opening(alike, np.ones(3))
    return closures, np.r_[alike, False] | np.r_[False, alike]


def true_f0(speech: np.ndarray, egg: np.ndarray, grid: Grid) -> np.ndarray:
    """(T,) Hz, 0 if unvoiced, and NaN where the laryngograph misses 25 ms of loud sound."""
    closures, voiced = glottal_cycles(egg, grid.rate)
    centres = np.arange(grid.frames(len(egg))) * grid.hop
    times = centres - _DELAY_SECONDS * grid.rate
    middles, periods = (closures[1:] + closures[:-1]) / 2, np.diff(closures)
    f0 = np.interp(times, middles[voiced], grid.rate / periods[voiced])
    within = np.r_[False, voiced, False][np.searchsorted(closures, times)]
    power = ndimage.uniform_filter1d(_band(speech, 150, 1000, grid.rate) ** 2, 2 * grid.hop)
    loud = power[centres] > 0.01 * np.percentile(power, 95)
    lost = ndimage.binary_opening(loud & ~within, np.ones(5))
    return np.where(within, f0, np.where(lost, np.nan, 0))


def _vtorch(waves: list[np.ndarray], grid: Grid) -> list[np.ndarray]:
    tape = Waves.of([torch.from_numpy(wave) for wave in waves], grid)
    return [track.numpy() for track in track_f0(tape).split(tape.frames.lengths)]


def _rapt(waves: list[np.ndarray], grid: Grid) -> list[np.ndarray]:
    """Within the speaker's range, as a survey finds it."""
    limits = native_f0.estimate_range([Audio(wave, grid.rate) for wave in waves])
    tape = Waves.of([torch.from_numpy(wave) for wave in waves], grid)
    f0 = native_f0.find_f0(tape, "rapt", limits, strict=True)
    return [track.numpy() for track in tape.frames.like(f0).split()]


def _praat(waves: list[np.ndarray], grid: Grid) -> list[np.ndarray]:
    """Its autocorrelation method, with its default range of 75 to 600 Hz."""
    import parselmouth

    tracks = []
    for wave in waves:
        pitch = parselmouth.Sound(wave, grid.rate).to_pitch_ac(grid.frame_seconds)
        times = np.arange(grid.frames(len(wave))) * grid.frame_seconds
        tracks.append(np.nan_to_num([pitch.get_value_at_time(time) for time in times]))
    return tracks


TRACKERS = {"vtorch": _vtorch, "RAPT": _rapt, "Praat": _praat}


def with_noise(wave: np.ndarray, snr_db: float, seed: int) -> np.ndarray:
    """White noise, against the power of the whole recording."""
    noise = np.random.default_rng(seed).normal(0, wave.std() / 10 ** (snr_db / 20), len(wave))
    return (wave + noise).astype(np.float32)


def errors(tracks: list[np.ndarray], truths: list[np.ndarray]) -> str:
    """Cells of a table: gross, voicing, missed and false in percent, and fine in cents."""
    f0, truth = np.concatenate(tracks), np.concatenate(truths)
    f0, truth = f0[~np.isnan(truth)], truth[~np.isnan(truth)]
    both = (f0 > 0) & (truth > 0)
    ratio = f0[both] / truth[both]
    gross = np.abs(ratio - 1) > 0.2
    missed, false = np.mean((f0 == 0) & (truth > 0)), np.mean((f0 > 0) & (truth == 0))
    cents = 1200 * np.abs(np.log2(ratio[~gross])).mean()
    shares = gross.mean(), missed + false, missed, false
    return " | ".join([*(f"{share:.2%}" for share in shares), f"{cents:.1f}"])


def read(folder: Path) -> tuple[list[str], list[np.ndarray], list[np.ndarray], Grid]:
    """The speaker, the speech and the true F0 of each file that has a laryngograph."""
    speakers, waves, truths = [], [], []
    for path in sorted([*folder.glob("*.wav"), *folder.glob("*.flac")]):
        if path.stem in _NO_LARYNGOGRAPH:
            continue
        channels, rate = soundfile.read(path, dtype="float32")
        speech, egg = channels[:, 0] - channels[:, 0].mean(), channels[:, 1]
        grid = Grid("baseline", rate)
        speakers.append(path.name[:3])
        waves.append(speech)
        truths.append(true_f0(speech, egg, grid))
    if not waves:
        raise SystemExit(f"{folder} has no WAV or FLAC file with a laryngograph in channel 2.")
    return speakers, waves, truths, grid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    speakers, clean, truths, grid = read(parser.parse_args().folder)
    noisy = [with_noise(wave, 10, seed) for seed, wave in enumerate(clean)]
    truth = np.concatenate(truths)
    print(f"{len(clean)} files, {len(truth)} frames, {np.isnan(truth).mean():.1%} with no truth.\n")
    print("| Noise | Tracker | Files | Gross | Voicing | Missed | False | Fine, cents |")
    print("|---" * 8 + "|")
    for noise, waves in {"none": clean, "10 dB SNR": noisy}.items():
        for name, track in TRACKERS.items():
            tracks = []
            for _, own in groupby(zip(speakers, waves, strict=True), lambda pair: pair[0]):
                tracks += track([wave for _, wave in own], grid)
            # vtorch's constants were fitted to the 1st, 3rd, ... files of STEM-E2VA.
            for files, rows in {"all": slice(None), "2nd, 4th, ...": slice(1, None, 2)}.items():
                print(f"| {noise} | {name} | {files} | {errors(tracks[rows], truths[rows])} |")


if __name__ == "__main__":
    main()
