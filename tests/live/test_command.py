"""`vtorch live`, on pipes and on a stand-in for PortAudio."""

import io
import signal
import subprocess
import sys
import threading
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
    """A sound card at 16 kHz that captures `speech`, and then gets Ctrl-C or is `unplugged`.

    Its time passes when the command waits. At 0.25 s, `stall` blocks pass at once.
    """
    card = SimpleNamespace(stall=0, unplugged=False, played=[], position=0, callbacks={})

    def tick():
        if capture := card.callbacks.get("Microphone"):
            capture(speech[card.position : card.position + 80, None], 80, None, False)
        card.position += 80
        card.callbacks["Headphones"](played := np.ones((80, 1), np.float32), 80, None, False)
        card.played.append(played[:, 0])

    class Clockwork(threading.Condition):
        def wait_for(self, ready, timeout):
            while not ready():
                if "Microphone" in card.callbacks and card.position + 80 > len(speech):
                    if card.unplugged:
                        return False
                    raise KeyboardInterrupt
                for _ in range(1 + card.stall * (card.position == 4000)):
                    tick()
            return True

    class Stream:
        latency = 0.01
        start = close = lambda self: None

        def __init__(self, *settings, callback):
            card.callbacks[type(callback.__self__).__name__] = callback

    def query_devices(choice=None, kind=None):
        if choice not in (None, 0, "USB"):
            raise ValueError(f"No {kind} device matching {choice!r}")
        return {"index": 0, "name": "USB headset", "default_samplerate": 16000.0}

    library = SimpleNamespace(query_devices=query_devices, PortAudioError=RuntimeError)
    library.InputStream = library.OutputStream = Stream
    monkeypatch.setitem(sys.modules, "sounddevice", library)
    monkeypatch.setattr(ports, "Condition", Clockwork)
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
    done = live(f"model={model()}", "microphone=USB", "headphones=0", "record=kept", "buffer_ms=10")
    assert done.status == 0 and done.err.count("Wear headphones") == 1
    assert "Delay: 60 ms, of which the sound devices take 30 ms" in done.err
    assert "Dropouts: 0" in done.err
    spoken, heard = recorded("kept")
    np.testing.assert_allclose(spoken, speech[: card.position], atol=1e-4)
    np.testing.assert_allclose(heard[:-240], np.concatenate(card.played)[240:], atol=1e-4)
    expected = Converter.load(model(), "cpu").stream(16000)(speech[: card.position])
    np.testing.assert_allclose(heard, expected, atol=2e-3)


@pytest.mark.parametrize("stall", [4, 50])
def test_falling_behind_is_counted_and_the_delay_comes_back(live, model, card, stall):
    card.stall = stall
    assert "Dropouts: 0" not in live(f"model={model()}", "record=kept", "buffer_ms=10").err
    (spoken, heard), played = recorded("kept"), np.concatenate(card.played)
    assert len(spoken) == len(heard) == card.position
    assert heard[4000 : 4000 + 80 * stall].any() == (stall == 4)
    # The last block but three is played last, as before the stall.
    np.testing.assert_allclose(heard[-2240:-240], played[-2000:], atol=2e-5)


def test_a_pipe_waits_for_the_headphones(live, model, card, speech):
    done = live(
        f"model={model()}", "input=-", "record=kept", "buffer_ms=10", piped=as_pcm(speech).tobytes()
    )
    assert done.status == 0 and "Dropouts: 0" in done.err
    heard, played = recorded("kept")[1], np.concatenate(card.played)
    assert len(heard) == len(speech) + 480
    np.testing.assert_allclose(played[160:][: len(heard)], heard, atol=1e-4)


def test_an_unplugged_device_is_an_error_that_keeps_the_recording(live, model, card):
    card.unplugged = True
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
