import json
import shutil
import string

import numpy as np
import pytest
import torch

from vtorch import runtime
from vtorch.cli import run
from vtorch.corpus.demo import write_demo_corpus
from vtorch.files.reading import file_digest
from vtorch.judges import judging
from vtorch.judges.settings import JudgeSettings

TEXT = "one two three four"


@pytest.fixture(scope="session")
def speakers(tmp_path_factory):
    """Two synthetic speakers' folders, with files named 1 to 6, and a cache."""
    folder = tmp_path_factory.mktemp("judged")
    write_demo_corpus(folder / "demo", sentences=6)
    for name, made in ("ann", "synthetic_low"), ("bob", "synthetic_high"):
        (folder / name).mkdir()
        for number, file in enumerate(sorted((folder / "demo" / made).glob("*.wav")), 1):
            shutil.copy(file, folder / name / f"{name}_{number}.wav")
    (folder / "texts.tsv").write_text("".join(f"{n}\t{TEXT}\n" for n in range(1, 7)))
    return folder


@pytest.fixture
def vtorch(speakers, tmp_path, monkeypatch, capfd):
    """Runs a command beside copies of the speakers' folders, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VTORCH_CACHE", str(tmp_path / "cache"))
    for name in "ann", "bob":
        shutil.copytree(speakers / name, name)
    shutil.copy(speakers / "texts.tsv", ".")

    def call(*words, status=0):
        capfd.readouterr()
        found = run([*map(str, words), *["device=cpu"] * (words[0] != "report")])
        printed = "".join(capfd.readouterr())
        assert bool(found) == bool(status), printed
        return printed

    return call


@pytest.fixture
def known_judges(speakers, monkeypatch):
    """Judges whose answers are known: ann's files get one, bob's another, and all else a third.

    Returns the list of the (judge, speaker) that they are asked about.
    """
    owners = {file_digest(file): file.parent.name for file in speakers.glob("[ab]*/*.wav")}
    answers = {
        "words": {"ann": "ONE TWO THREE FOR", "bob": TEXT.upper(), "": "ONE THREE"},
        "similarity": {"ann": [3.0, 4.0], "bob": [2.0, 0.0], "": [4.0, 3.0]},
        "naturalness": {"ann": [4.0], "bob": [4.5], "": [3.0]},
    }
    asked = []

    def loader(kind):
        def model(owner):
            asked.append((kind, owner))
            answer = answers[kind][owner]
            return np.frombuffer(answer.encode(), np.uint8) if kind == "words" else np.array(answer)

        return lambda *_: model

    monkeypatch.setattr(judging, "LOADERS", {kind: loader(kind) for kind in answers})
    monkeypatch.setattr(judging, "code_digest", lambda _: "")
    monkeypatch.setattr(judging, "read_wave", lambda r, _: owners.get(file_digest(r.audio), ""))
    for method in "title", "model_digest":
        monkeypatch.setattr(JudgeSettings, method, JudgeSettings.model)
    return asked


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """The folders of a small random CTC recogniser, a Whisper and an x-vector model."""
    hub = pytest.importorskip("transformers")
    folders = {name: tmp_path_factory.mktemp(name) for name in ("ctc", "whisper", "xvector")}
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 32, "conv_dim": [16] * 7, "initializer_range": 0.3}
    sizes |= {"num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}
    letters = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ABC"]
    (vocabulary := folders["ctc"] / "vocab.json").write_text(
        json.dumps({letter: n for n, letter in enumerate(letters)})
    )
    tags = ["endoftext", "startoftranscript", "en", "de", "transcribe", "notimestamps"]
    tags = [f"<|{tag}|>" for tag in tags]
    ids = {token: n for n, token in enumerate([*string.ascii_lowercase, *tags])}
    ends = {f"{kind}_token_id": ids[tags[0]] for kind in ("pad", "bos", "eos")}
    ends["decoder_start_token_id"] = ids[tags[1]]
    layers = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    layers = {f"{side}coder_{key}": n for side in ("en", "de") for key, n in layers.items()}
    with runtime.seeded(0, torch.device("cpu")):
        ctc = hub.Wav2Vec2ForCTC(hub.Wav2Vec2Config(vocab_size=len(letters), **sizes))
        xvector = hub.WavLMForXVector(hub.WavLMConfig(tdnn_dim=[16] * 5, **sizes))
        whisper = hub.WhisperForConditionalGeneration(
            hub.WhisperConfig(vocab_size=len(ids), d_model=16, init_std=0.5, **layers, **ends)
        )
    whisper.generation_config = hub.GenerationConfig(
        max_length=12,
        is_multilingual=True,
        lang_to_id={tag: ids[tag] for tag in tags[2:4]},
        task_to_id={"transcribe": ids[tags[4]]},
        no_timestamps_token_id=ids[tags[5]],
        suppress_tokens=[ids[tag] for tag in tags],
        **ends,
    )
    parts = {
        "ctc": [ctc, hub.Wav2Vec2FeatureExtractor(), hub.Wav2Vec2CTCTokenizer(str(vocabulary))],
        "whisper": [whisper, hub.WhisperFeatureExtractor(), hub.WhisperTokenizer(ids, [])],
        "xvector": [xvector, hub.Wav2Vec2FeatureExtractor()],
    }
    for name, own in parts.items():
        for each in own:
            each.save_pretrained(folders[name])
    return {name: str(folder) for name, folder in folders.items()}
