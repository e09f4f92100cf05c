import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from vtorch import open_corpus
from vtorch.corpus import write_demo_corpus
from vtorch.corpus.demo import acoustics, gestures
from vtorch.corpus.demo.voices import VOICES
from vtorch.corpus.staging import make_once
from vtorch.errors import DataError, SettingsError
from vtorch.files.audio import read_audio
from vtorch.files.ema import read_ema
from vtorch.files.labels import read_labels


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def demo(cache):
    return open_corpus("demo", cache=cache)


def test_is_synthetic_and_in_mochas_formats(demo):
    assert demo.synthetic and len(demo.pairs) == 60 and demo.notes == ()
    for speaker in (demo.source, demo.target):
        first = speaker.recordings[0]
        assert "synthetic" in speaker.name
        assert "synthetic" in (first.audio.parent / "SYNTHETIC.txt").read_text()
        assert first.audio.read_bytes().startswith(b"NIST_1A")
        assert b"NumChannels 20" in first.ema.read_bytes()
        ema = read_ema(first.ema, speaker.layout)
        assert np.diff(ema.times) == pytest.approx(0.002, abs=1e-5)
        assert 0.05 < read_audio(first.audio).seconds - ema.times[-1] < 0.2
        place = dict(zip(ema.sensors, ema.positions.mean(axis=0), strict=True))
        assert place["ul"][0] > 0 > place["tt"][0] > place["tb"][0] > place["td"][0] > -80
        assert 10 < place["ul"][1] - place["ll"][1] < 40
        assert all(0.05 < abs(read_audio(r.audio).samples).max() < 0.9 for r in speaker.recordings)


def test_labels_mark_where_the_lips_close(demo):
    gaps = {"p": [], "a": []}
    for recording in demo.target.recordings[:20]:
        labels = read_labels(recording.audio.with_suffix(".lab"))
        assert labels[0].phone == labels[-1].phone == "sil"
        assert labels[-1].end == pytest.approx(read_audio(recording.audio).seconds, abs=0.011)
        ema = read_ema(recording.ema, demo.target.layout)
        upper, lower = (ema.positions[:, ema.sensors.index(lip), 1] for lip in ("ul", "ll"))
        for start, end, phone in labels:
            gaps.get(phone, []).append(np.interp((start + end) / 2, ema.times, upper - lower))
    assert max(gaps["p"]) + 10 < min(gaps["a"])


@pytest.mark.filterwarnings("ignore:pkg_resources")
def test_pitch_can_be_tracked(demo):
    import pysptk

    for recording, hz in ((demo.pairs[0].source, 110), (demo.pairs[0].target, 205)):
        f0 = pysptk.rapt(read_audio(recording.audio).samples * 32768, 16000, 80, min=60, max=400)
        assert 0.4 < np.mean(f0 > 0) < 0.9
        assert np.median(f0[f0 > 0]) == pytest.approx(hz, rel=0.15)


def test_a_uniform_tube_resonates_at_odd_quarter_waves():
    response = abs(acoustics._tube(np.full((1, 16), 3.0)))[0]
    peaks = np.flatnonzero((response[1:-1] > response[:-2]) & (response[1:-1] > response[2:])) + 1
    assert peaks[:4] * 25 == pytest.approx([500, 1500, 2500, 3500], abs=25)


@pytest.mark.parametrize(
    ("phone", "low", "high"),
    [("i", 200, 400), ("a", 600, 1300), ("m", 100, 400), ("s", 4000, 8000)],
)
def test_phones_are_loudest_where_real_ones_are(phone, low, high):
    voice, rng = VOICES["synthetic_low"], np.random.default_rng(0)
    samples = acoustics.speak(gestures.articulate([".", *[phone] * 5, "."], voice, rng), voice, rng)
    loudest = np.fft.rfftfreq(len(samples), 1 / 16000)[abs(np.fft.rfft(samples)).argmax()]
    assert low < loudest < high


def test_the_seed_decides(tmp_path):
    def written(name, seed):
        write_demo_corpus(tmp_path / name, sentences=2, seed=seed)
        return [path.read_bytes() for path in sorted((tmp_path / name).glob("*/*"))]

    assert written("a", 0) == written("b", 0) != written("c", 1)


def test_is_written_once_and_serves_both_directions(demo, cache):
    written = demo.pairs[0].source.audio.stat().st_mtime_ns
    back = open_corpus("demo", cache=cache, source="synthetic_high", target="synthetic_low")
    assert back == demo.reversed()
    assert demo.pairs[0].source.audio.stat().st_mtime_ns == written
    with pytest.raises(SettingsError, match="corpus=folders"):
        open_corpus("demo", cache=cache, source="my/recordings")


def test_fifty_jobs_fill_a_folder_once(tmp_path):
    folder, calls = tmp_path / "made", []

    def fill(partial):
        calls.append(partial)
        (partial / "first").touch()
        time.sleep(0.1)
        (partial / "last").touch()

    def job(_):
        make_once(folder, fill)
        return sorted(path.name for path in folder.iterdir())

    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(job, range(50))) == [["first", "last"]] * 50
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "full"), DataError)],
)
def test_a_failed_fill_leaves_nothing(tmp_path, failure, seen):
    def fill(partial):
        (partial / "half").touch()
        raise failure

    with pytest.raises(seen):
        make_once(tmp_path / "made", fill)
    assert not [path for path in tmp_path.iterdir() if path.suffix != ".lock"]
