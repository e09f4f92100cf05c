"""`vtorch live`, on pipes and on a stand-in for PortAudio."""

import io
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from vtorch import Converter
from vtorch.cli import run
from vtorch.live import ports


def as_pcm(wave):
    return np.rint(wave * 32767).astype("<i2")


@pytest.fixture
def live(capfdbinary, monkeypatch, tmp_path):
    """Runs the command in this process, with some bytes as its standard input."""
    monkeypatch.chdir(tmp_path)

    def call(*words, piped=b""):
        # Odd reads cut samples in two.
        reader = io.BytesIO(piped)
        buffer = SimpleNamespace(read1=lambda size: reader.read(min(size, 999)))
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=buffer))
        capfdbinary.readouterr()
        status = run(["live", *map(str, words)])
        out, err = capfdbinary.readouterr()
        return SimpleNamespace(status=status, out=out, err=err.decode())

    return call


@pytest.fixture
def card(monkeypatch, speech):
    """A sound card that captures `speech`, and then raises its `ending`.

    After a second, `stall` samples arrive at once, as if the machine had fallen behind.
    """
    card = SimpleNamespace(stall=0, ending=KeyboardInterrupt, played=[], position=0, arrived=0)

    class Stream:
        latency, write_available = 0.01, 160
        start = close = __init__ = lambda *_: None

        @property
        def read_available(self):
            if card.arrived >= len(speech) - 80:
                if card.ending:
                    raise card.ending
                return 0
            card.arrived += 80 + card.stall * (card.arrived == 16000)
            return card.arrived - card.position

        def read(self, count):
            card.position += count
            return speech[card.position - count : card.position, None], False

        def write(self, samples):
            card.played.append(samples)
            return False

    def query_devices(choice=None, kind=None):
        if choice not in (None, 0, "USB"):
            raise ValueError(f"No {kind} device matching {choice!r}")
        return {"index": 0, "name": "USB headset", "default_samplerate": 16000.0}

    card.error = type("PortAudioError", (Exception,), {})
    library = SimpleNamespace(query_devices=query_devices, PortAudioError=card.error)
    library.InputStream = library.OutputStream = Stream
    monkeypatch.setitem(sys.modules, "sounddevice", library)
    monkeypatch.setattr(ports, "_PATIENCE_SECONDS", 0.01)
    return card


def recorded(folder):
    return [soundfile.read(f"{folder}/{name}.wav")[0] for name in ("input", "output")]


def test_pipes_carry_the_conversion_of_a_file(live, model, speech):
    soundfile.write("a.wav", samples := as_pcm(speech), 22050)
    done = live(f"model={model()}", "input=-", "out=-", "rate=22050", piped=samples.tobytes())
    assert done.status == 0 and "Delay: 30 ms" in done.err and "headphones" not in done.err
    assert run(["convert", f"model={model()}", "live=true", "input=a.wav", "out=b.wav"]) == 0
    heard = np.frombuffer(done.out, "<i2")[661:] / 32768
    np.testing.assert_allclose(heard, soundfile.read("b.wav")[0], atol=2e-3)


def test_positions_come_as_csv(live, ema_model):
    model, recording = ema_model
    samples = soundfile.read(recording.audio, dtype="int16")[0].tobytes()
    done = live(f"model={model}", "input=-", "record=kept", piped=samples)
    assert run(["convert", f"model={model}", "live=true", f"input={recording.audio}", "out=."]) == 0
    names = "kept/output.ema.csv", f"{recording.name}.ema.csv"
    tables = [np.genfromtxt(f, delimiter=",", names=True) for f in (io.BytesIO(done.out), *names)]
    assert len({table.dtype.names for table in tables}) == 1
    for table in tables[1:]:
        np.testing.assert_allclose(table.tolist(), tables[0].tolist(), atol=1e-3)


def test_devices_are_heard_and_recorded_in_step(live, model, card, speech):
    done = live(f"model={model()}", "microphone=USB", "headphones=0", "record=kept")
    assert done.status == 0 and done.err.count("Wear headphones") == 1
    assert "Delay: 50 ms, of which the sound devices report 20 ms" in done.err
    assert "Dropouts: 0" in done.err
    spoken, heard = recorded("kept")
    np.testing.assert_allclose(spoken, speech[: card.position], atol=1e-4)
    np.testing.assert_allclose(heard, np.concatenate(card.played[1:]), atol=1e-4)
    expected = Converter.load(model(), "cpu").stream(16000)(speech[: card.position])
    np.testing.assert_allclose(heard, expected, atol=2e-3)


def test_falling_behind_drops_sound_and_counts_it(live, model, card):
    card.stall = 4000
    assert "Dropouts: 1." in live(f"model={model()}", "record=kept").err
    assert sum(map(len, card.played[1:])) == card.position - card.stall
    assert card.arrived - card.position <= 80  # at most a block is left waiting
    spoken, heard = recorded("kept")
    assert len(spoken) == len(heard) == card.position
    assert spoken[16000:20000].any() and not heard[16000:20000].any()


@pytest.mark.parametrize("silently", [False, True])
def test_an_unplugged_device_is_an_error_that_keeps_the_recording(live, model, card, silently):
    card.ending = None if silently else card.error
    done = live(f"model={model()}", "record=kept")
    assert done.status == 1 and "USB headset: has stopped" in done.err
    assert list(map(len, recorded("kept"))) == [card.position] * 2


def test_devices_are_listed(live, card):
    assert b"USB headset" in live().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("microphone=Shure", "microphone=Shure was not found"),
        ("input=a.wav", "use `vtorch convert`"),
        ("out=- headphones=USB", "Leave one out"),
        ("rate=8000", "from 16000 to"),
        ("pitch_shift=30", "from -24 to 24"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(
    live, model, card, tmp_path, words, message
):
    done = live(f"model={model()}", "record=kept", *words.split())
    assert done.status == 1 and message in done.err and not (tmp_path / "kept").exists()


def test_other_refusals(live, model, teacher, monkeypatch):
    assert "init=RUN live=true" in live(f"model={teacher}").err
    pipes = f"model={model()}", "input=-", "out=-", "record=kept"
    assert "middle of a sample" in live(*pipes, piped=bytes(101)).err
    assert "already there" in live(*pipes).err and len(recorded("kept")[0]) == 50
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    assert "pip install '.[live]'" in live(f"model={model()}").err


def test_ctrl_c_keeps_the_recording(model, speech, tmp_path):
    words = f"model={model()}", "input=-", "out=-", f"record={tmp_path}"
    command = sys.executable, "-c", "from vtorch.cli import main; main('live')", *words
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(as_pcm(speech[:8000]).tobytes())
        process.stdin.flush()
        heard = np.frombuffer(process.stdout.read(16000), "<i2") / 32768
        process.send_signal(signal.SIGTERM)  # as Ctrl-C, which a background job would ignore
        assert process.wait(30) == 0
    np.testing.assert_array_equal(recorded(tmp_path)[1], heard)
