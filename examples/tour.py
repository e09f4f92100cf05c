"""vtorch in a notebook, on its synthetic demo corpus: `python examples/tour.py`.

Each `# %%` starts a cell. In Jupyter, a cell's last value is shown, or played.
"""

# %% Train a small voice with EMA.
import my_parts  # noqa: F401 (importing it registers its parts)

import vtorch
from vtorch.files.audio import read_audio
from vtorch.files.ema import read_ema

training, test = vtorch.open_corpus("demo").split(test=6, train=12)
settings = vtorch.Settings.create("paper", feature="ema_projection", gmm={"M": 4})
voice = vtorch.train(training, settings)

# %% Convert arrays: (samples,) of audio, and (frames, sensors, 2) mm of EMA.
recording = test.pairs[0].source
samples = read_audio(recording.audio).samples
positions = read_ema(recording.ema, test.source.layout).positions
conversion = voice.convert(samples, rate=16000, ema=positions, ema_rate=500)
conversion.plot().savefig("conversion.png")
conversion  # noqa: B018 (a player)

# %% Look inside: how one sentence was aligned, and what ties the two tongue tips.
voice.alignment(voice.trained_on[0]).plot().savefig("alignment.png")
mixture = voice.mixture()
x, y = (mixture.columns.index(f"{side}.ema.tt_projection") for side in ("source", "target"))
print("Covariance of the tongue tips in each component:", mixture.covariances[:, x, y].round(2))

# %% Use the parts of my_parts.py as any others. Their model saves and loads.
changes = {"mapper": "ridge", "ridge.penalty": 10, "feature": "crossings", "synthesis": "whisper"}
vtorch.train(training, settings.changed(changes)).save("ridge.safetensors")
ridge = vtorch.Converter.load("ridge.safetensors")
ridge.convert(samples, rate=16000).save("whispered.wav")
print(f"MCD on synthetic speech: {voice.score(test).mcd:.2f} and {ridge.score(test).mcd:.2f} dB")
