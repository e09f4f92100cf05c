"""The judges' models. Each takes one (N,) wave at 16 kHz, since padding would change its output.

Only installed libraries' code runs: a model's folder or hub page supplies settings and weights.
"""

import io
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis.waveform import resample
from vtorch.corpus import Recording
from vtorch.encoder.fetching import encoder_error, read_config
from vtorch.encoder.pretrained import quietly_reading
from vtorch.files.audio import read_audio
from vtorch.judges.settings import Judge, JudgeSettings
from vtorch.settings.config import require

RATE = 16000
Model = Callable[[Tensor], np.ndarray]


def read_wave(recording: Recording, device: torch.device) -> Tensor:
    """With a peak of 0.5, so that level counts for nothing, and a second or more long."""
    audio = read_audio(recording.audio, recording.channel)
    wave = resample(torch.as_tensor(audio.samples, device=device), audio.rate, RATE)
    return torch.nn.functional.pad(0.5 * wave / wave.abs().max(), (0, max(0, RATE - len(wave))))


def recogniser(settings: JudgeSettings, device: torch.device) -> Model:
    """Gives the transcript's UTF-8 bytes, by greedy decoding with CTC or Whisper."""
    from transformers import AutoTokenizer

    with settings.folder("words") as folder, quietly_reading(name := settings.recogniser):
        whisper = read_config(folder, name)["model_type"] == "whisper"
        tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    model, inputs = _pretrained(settings, "words", "SpeechSeq2Seq" if whisper else "CTC", device)
    known = (
        [tag[2:-2] for tag in getattr(model.generation_config, "lang_to_id", ())] if whisper else []
    )
    require(
        settings.language in (None, *known),
        f"language={settings.language}: {name} takes {', '.join(sorted(known)) or 'no language'}.",
    )
    options = {"language": settings.language, "task": "transcribe"} if known else {}

    def transcribe(wave: Tensor) -> np.ndarray:
        if not whisper:
            text = tokenizer.decode(model(**inputs(wave)).logits[0].argmax(-1))
        else:
            long = len(wave) > 30 * RATE  # which Whisper takes a window at a time
            given = inputs(wave, truncation=False, padding="longest") if long else inputs(wave)
            with quietly_reading(name):  # which also quietens `generate`
                tokens = model.generate(**given, **options, return_timestamps=long)
            text = tokenizer.decode(
                tokens[0], skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        return np.frombuffer(text.strip().encode(), np.uint8)

    return transcribe


def speaker_encoder(settings: JudgeSettings, device: torch.device) -> Model:
    """Gives a (D,) speaker embedding: Resemblyzer's d-vector (Wan et al. 2018), or an x-vector."""
    if settings.speaker_model != "resemblyzer":
        model, inputs = _pretrained(settings, "similarity", "AudioXVector", device)
        return lambda wave: model(**inputs(wave)).embeddings[0].cpu().numpy()
    with warnings.catch_warnings(action="ignore"):  # of its old imports
        from resemblyzer import VoiceEncoder, preprocess_wav
    # Its weights are in a legacy format, which torch reads only as a full pickle. The file is
    # part of the package, and so is trusted as far as its code is.
    legacy = files("resemblyzer") / "pretrained.pt"
    weights = torch.load(str(legacy), "cpu", weights_only=False)["model_state"]
    with TemporaryDirectory() as folder:
        torch.save({"model_state": weights}, path := Path(folder, "weights.pt"))
        encoder = VoiceEncoder(device, verbose=False, weights_fpath=path)
    return lambda wave: encoder.embed_utterance(preprocess_wav(wave.cpu().numpy()))


def mos_predictor(settings: JudgeSettings, device: torch.device) -> Model:
    """Gives (1,) Distill-MOS (Stahl & Gamper), a predicted mean opinion score from 1 to 5."""
    from distillmos import ConvTransformerSQAModel

    with redirect_stdout(io.StringIO()), torch.random.fork_rng([]):  # it prints its weights' path
        model = ConvTransformerSQAModel().to(device).eval()
    return lambda wave: model(wave[None])[0].cpu().numpy()


LOADERS = {"words": recogniser, "similarity": speaker_encoder, "naturalness": mos_predictor}


def _pretrained(
    settings: JudgeSettings, judge: Judge, head: str, device: torch.device
) -> tuple[Any, Callable[..., Any]]:
    """A transformers model with that head, and what turns a wave into its inputs."""
    import transformers

    safely: Any = {"local_files_only": True, "trust_remote_code": False}
    with settings.folder(judge) as folder:
        with quietly_reading(name := settings.model(judge)):
            extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, **safely)
            # Pickles give up their tensors alone, and the config can't name a kernel to fetch.
            model, report = getattr(transformers, f"AutoModelFor{head}").from_pretrained(
                folder,
                **safely,
                weights_only=True,
                attn_implementation="eager",
                dtype=torch.float32,
                output_loading_info=True,
            )
        if lacking := [key for key in report["missing_keys"] if "masked_spec" not in key]:
            problem = f"isn't trained to judge {judge}: it lacks {min(lacking)}. Choose another."
            raise encoder_error(name, problem)

    def inputs(wave: Tensor, **options: Any) -> Any:
        samples = wave.cpu().numpy()
        return extractor(samples, sampling_rate=RATE, return_tensors="pt", **options).to(device)

    return model.to(device).eval(), inputs
