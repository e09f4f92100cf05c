"""Source-filter synthesis from gestures: pulses and noise through a concatenated-tube model."""

import numpy as np

from vtorch.corpus.demo import gestures as movement
from vtorch.corpus.demo.gestures import Gestures
from vtorch.corpus.demo.voices import DemoSpeaker

RATE = 16_000
_HOP = 160
_FFT = 4 * _HOP  # a window of two hops, and room for it to ring
_HZ = np.fft.rfftfreq(_FFT, 1 / RATE)
_DELAY = np.exp(-2j * np.pi * _HZ / RATE).astype(np.complex64)  # z^-1


def speak(gestures: Gestures, voice: DemoSpeaker, rng: np.random.Generator) -> np.ndarray:
    """(N,) samples at RATE, full scale 1."""
    frames = Gestures(*(track[:: _HOP * movement.RATE // RATE, None] for track in gestures))
    length = (len(frames.jaw) - 1) * _HOP
    noise = _spectra(rng.standard_normal(length, np.float32))
    glottis = _spectra(_pulses(length, voice, rng)) + voice.breath * noise

    areas = _areas(frames, voice)
    gap = areas.min(axis=1, keepdims=True)
    through_mouth = gap / (gap + 0.25)
    through_nose = 0.25 * frames.velum.clip(0) + 0.03  # a little always leaks through the walls
    nose = _resonance(260, 120) + 0.2 * _resonance(17_000 / voice.sections, 250)
    tract = _tube(areas) * _single(through_mouth * frames.voicing)
    tract += 9 * nose * _single(through_nose * frames.voicing)
    voiced = glottis * tract * ((1 + 0.4 * _DELAY) / (1 - voice.tilt * _DELAY))

    # Air hisses through a narrow gap, which also gives a stop its burst. The cavity in front of
    # the gap colours the hiss: the shorter, the higher.
    turbulence = (gap / 0.08 * np.exp(1 - gap / 0.08)) * (1 - frames.velum).clip(0) ** 2
    cavity = voice.sections - areas.argmin(axis=1, keepdims=True)
    peak_hz = (11_000 / cavity * 16 / voice.sections).clip(max=7500)
    hiss = noise * _resonance(peak_hz, 0.35 * peak_hz) * _single(1.2 * turbulence * frames.pressure)

    samples = _overlap_add(voiced + hiss)[:length]
    return 0.014 * samples + 2e-4 * rng.standard_normal(length, np.float32)


def _areas(frames: Gestures, voice: DemoSpeaker) -> np.ndarray:
    """(T, sections) cm², from the glottis to the lips."""
    place = (np.arange(voice.sections) + 0.5) / voice.sections

    def narrowing(degree: np.ndarray, centre: np.ndarray | float, width: float) -> np.ndarray:
        distance = np.abs(place - centre)
        distance -= distance.min(axis=-1, keepdims=True)  # so that a closure is complete
        return (1 - degree * np.exp(-((distance / width) ** 2))).clip(0.01) ** 2

    hump = 0.25 + 0.5 * frames.front
    rest = np.where(place < 0.45, 3.5 * voice.pharynx, 3 + 3 * frames.jaw)
    rest[:, :2] *= 0.5  # the larynx
    displaced = 1 + 0.8 * frames.body  # the tongue keeps its volume: a hump widens the rest
    tongue = narrowing(frames.body, hump, 0.17) * narrowing(frames.tip, 0.9, 0.07)
    return rest * displaced * tongue * narrowing(frames.lips, 1.0, 0.08)


def _tube(areas: np.ndarray) -> np.ndarray:
    """(T, bins) response of the tube: an all-pole filter from its junctions' reflections."""
    areas = np.pad(areas, ((0, 0), (0, 1)), constant_values=60)  # the open air
    reflections = (areas[:, 1:] - areas[:, :-1]) / (areas[:, 1:] + areas[:, :-1])
    polynomial = np.zeros_like(areas)
    polynomial[:, 0] = 1
    for order, reflection in enumerate(reflections.T, 1):
        polynomial[:, : order + 1] += reflection[:, None] * polynomial[:, order::-1]
    lossy_delays = (0.987 * _DELAY) ** np.arange(areas.shape[1], dtype=np.float32)[:, None]
    return 1 / (_single(polynomial) @ lossy_delays)


def _resonance(hz: np.ndarray | float, bandwidth_hz: np.ndarray | float) -> np.ndarray:
    """A resonator's response, 1 at its peak."""
    detuning = _single(hz / bandwidth_hz) - _single(_HZ**2) / _single(hz * bandwidth_hz)
    return 1 / (detuning + 1j * _single(_HZ) / _single(hz))


def _pulses(length: int, voice: DemoSpeaker, rng: np.random.Generator) -> np.ndarray:
    """(length,) band-limited pulses of about unit power, on a falling melody with accents."""
    progress = np.linspace(0, 1, length, dtype=np.float32)
    accents = np.sin(2 * np.pi * (rng.uniform(2, 4) * progress + rng.random()))
    f0 = voice.f0_hz * np.exp(rng.normal(0.12, 0.04) - 0.24 * progress + 0.09 * accents)
    cycles = np.cumsum(f0 / RATE, dtype=np.float64)
    period = RATE / f0
    samples_from_pulse = _single(cycles - np.rint(cycles)) * period
    taper = np.cos(np.pi * samples_from_pulse / period)
    return (np.sinc(samples_from_pulse) * taper - 1 / period) * np.sqrt(period)


def _spectra(samples: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, _HOP), 2 * _HOP)[::_HOP]
    return np.fft.rfft(windows * _single(np.hanning(2 * _HOP + 1)[:-1]), _FFT)


def _overlap_add(spectra: np.ndarray) -> np.ndarray:
    hops = np.fft.irfft(spectra).reshape(len(spectra), -1, _HOP)
    total = np.zeros((len(spectra) + hops.shape[1], _HOP))
    for offset in range(hops.shape[1]):
        total[offset : offset + len(spectra)] += hops[:, offset]
    return total.ravel()[_HOP:]


def _single(values: np.ndarray | float) -> np.ndarray:
    """Single precision halves the wait on first use."""
    return np.asarray(values, np.float32)
