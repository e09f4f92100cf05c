"""Finding and refusing encoders. The hub is a stand-in, so nothing here uses a network."""

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file, save_file

from vtorch import Settings
from vtorch.cli import run
from vtorch.encoder import fetching
from vtorch.encoder.encoder import Encoder
from vtorch.errors import DataError, SettingsError
from vtorch.study import launch

hub = pytest.importorskip("huggingface_hub")


def opened(name, **changes):
    return Encoder.pretrained(Settings.create(encoder={"name": str(name)} | changes).encoder)


def refusal(kind, status, file=""):
    url = SimpleNamespace(path=f"/some/one/resolve/main/{file}")
    response = SimpleNamespace(status_code=status, headers={}, request=None, url=url)
    return kind("refused", response=response)


@pytest.fixture
def folder(tiny_encoder, tmp_path):
    return Path(shutil.copytree(tiny_encoder(), tmp_path / "encoder"))


@pytest.fixture
def served(folder, tmp_path, monkeypatch):
    """Serves `folder` under any name, and returns the list of the files that are asked for."""
    asked, cache = [], tmp_path / "hub" / "snapshots" / "0"

    def download(name, file):
        asked.append(file)
        if not (folder / file).exists():
            raise refusal(hub.errors.RemoteEntryNotFoundError, 404, file)
        cache.mkdir(parents=True, exist_ok=True)
        return str(shutil.copy(folder / file, cache))

    def cached(name, file):
        return str(cache / file) if (cache / file).exists() else None

    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(hub, "try_to_load_from_cache", cached)
    monkeypatch.setattr(hub, "file_exists", lambda name, file: (folder / file).exists())
    monkeypatch.setattr(hub, "get_hf_file_metadata", lambda url: SimpleNamespace(size=290e6))
    return asked


def test_a_download_tells_its_size_and_happens_once(served, folder, caplog):
    (folder / "pytorch_model.bin").touch()
    assert opened("some/one").facts == opened("some/one").facts == opened(folder).facts
    assert served == ["config.json", "model.safetensors"]
    assert caplog.text.count("Downloading some/one (290 MB)") == 1


def test_weights_in_several_files(served, folder):
    from transformers import AutoModel

    whole, model = opened(folder).facts["digest"], AutoModel.from_pretrained(folder)
    (folder / "model.safetensors").rename(folder.parent / "moved")
    model.save_pretrained(folder, max_shard_size="1MB")
    assert opened("some/one").facts["digest"] == whole
    assert sum(file.endswith(".safetensors") for file in served) > 1


def pickle_weights(folder, **more):
    torch.save(load_file(folder / "model.safetensors") | more, folder / "pytorch_model.bin")
    (folder / "model.safetensors").rename(folder.parent / "moved")


def test_pickled_tensors_give_the_same_encoder(served, folder):
    expected = opened(folder).facts
    pickle_weights(folder)
    assert opened(folder).facts == opened("some/one").facts == expected
    assert served == ["config.json", "pytorch_model.bin"]


def test_a_pickles_code_is_never_run(folder, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "it ran"),)

    pickle_weights(folder, extra=MakesFolder())
    with pytest.raises(DataError, match=r"more than tensors.*safetensors"):
        opened(folder)
    assert not (tmp_path / "it ran").exists()


@pytest.mark.parametrize("local", [True, False])
@pytest.mark.parametrize("file", ["config.json", "model.safetensors"])
def test_a_missing_file_is_named(served, folder, file, local):
    (folder / file).unlink()
    with pytest.raises(DataError, match=f"has no {file}"):
        opened(folder if local else "some/one")


def test_later_layers_are_left_out_and_integers_stay_whole(tiny_encoder):
    name = tiny_encoder("hubert", conv_pos_batch_norm=True)
    types = {key: each.dtype for key, each in opened(name, layers=[1]).state_dict().items()}
    assert types["encoder/pos_conv_embed/batch_norm/num_batches_tracked"] == torch.int64
    assert types["encoder/pos_conv_embed/batch_norm/running_var"] == torch.float16
    keys = opened(tiny_encoder(), layers=[1, 2]).state_dict()
    assert {key.split("/")[1] for key in keys if key.startswith("layers/")} == {"0", "1"}


def test_the_digest_follows_the_weights_and_not_their_place(folder, tiny_encoder):
    before = fetching.weights_digest(str(folder))
    assert before == fetching.weights_digest(tiny_encoder())
    file = folder / "model.safetensors"
    save_file({key: 2 * each for key, each in load_file(file).items()}, file)
    assert fetching.weights_digest(str(folder)) != before


def test_a_models_own_code_is_never_run(folder):
    (folder / "own.py").write_text("raise SystemExit('it ran')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config))
    assert opened(folder).facts["config"]["model_type"] == "whisper"


def test_another_kind_of_model_is_refused_before_its_weights_are_fetched(served, folder):
    (folder / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(DataError, match=r"type gpt2.*whisper, wav2vec2, hubert, wavlm"):
        opened("some/one")
    assert served == ["config.json"]


def not_cached(cause):
    error = hub.errors.LocalEntryNotFoundError("Please check your connection")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (lambda: not_cached(OSError(101, "Network is unreachable")), "unreachable.*give a folder"),
        (lambda: not_cached(ImportError("'socksio' is not installed")), "socksio"),
        (lambda: ImportError("'socksio' is not installed"), "socksio"),
        (lambda: PermissionError(13, "Permission denied", "/hub"), "Permission denied: '/hub'"),
        (lambda: OSError(28, "No space left on device"), "No space left"),
        (lambda: refusal(hub.errors.RepositoryNotFoundError, 401), "Check the name"),
    ],
)
def test_a_failed_download_says_what_to_do(served, monkeypatch, error, message):
    def fail(*_):
        raise error()

    monkeypatch.setattr(hub, "hf_hub_download", fail)
    with pytest.raises(DataError, match=message):
        opened("some/one")


def test_offline_mode_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(DataError, match="HF_HUB_OFFLINE"):
        fetching.fetched("openai/whisper-base")


def test_without_the_extra_it_says_what_to_install(folder, monkeypatch):
    monkeypatch.setattr(fetching, "find_spec", lambda name: None)
    with pytest.raises(SettingsError, match=r"pip install '\.\[encoder\]'"):
        opened(folder)


def test_bad_folders_and_layers(folder):
    with pytest.raises(SettingsError, match="has layers 0 to 4"):
        opened(folder, layers=[2, 5])
    for layers in [], [-1], [2, 2]:
        with pytest.raises(SettingsError, match="must list some layers"):
            opened(folder, layers=layers)
    with pytest.raises(DataError, match="no such folder"):
        opened(folder / "absent")
    with pytest.raises(DataError, match="neither a folder nor a model"):
        opened("not a name")
    file = folder / "model.safetensors"
    save_file({k: v.clone() for k, v in load_file(file).items() if "conv2" not in k}, file)
    with pytest.raises(DataError, match=r"weights lack encoder\.conv2"):
        opened(folder)
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(DataError, match="can't be read"):
        opened(folder)
    (folder / "config.json").write_text("[")
    with pytest.raises(DataError, match=r"config\.json is damaged"):
        opened(folder)


def test_a_sweep_fetches_before_its_jobs(served, tmp_path, monkeypatch):
    from vtorch.corpus import write_demo_corpus

    write_demo_corpus(tmp_path, sentences=2)
    seen = []
    monkeypatch.setattr(launch.Job, "execute", lambda *_: seen.append(list(served)))
    words = "train -m method=encoder encoder.name=some/one encoder.layers=[1],[2,3] corpus=folders"
    run([*words.split(), f"corpus.target={tmp_path}/synthetic_low", f"out={tmp_path}/sweep"])
    assert seen == [["config.json", "model.safetensors"]] * 2
