"""The one test that downloads: `.ci/run` asks for it by VTORCH_TEST_DOWNLOADS=1."""

import os

import pytest

from vtorch import Converter, Settings, Workspace, open_corpus, train
from vtorch.corpus import write_demo_corpus
from vtorch.encoder.fetching import fetched
from vtorch.errors import DataError


@pytest.mark.skipif(not os.environ.get("VTORCH_TEST_DOWNLOADS"), reason="it downloads 290 MB")
def test_the_default_encoder_converts_a_speaker_that_it_never_heard(tmp_path):
    quick = {"encoder.copies": 1, "neighbours.steps": 100, "synthesis": "mixed"}
    settings = Settings.create("encoder", **quick)
    try:
        fetched(settings.encoder.name)
    except DataError as error:
        pytest.skip(str(error))
    write_demo_corpus(tmp_path, sentences=14)
    pair = open_corpus(source=tmp_path / "synthetic_low", target=tmp_path / "synthetic_high")
    (known, held_out), workspace = pair.split(test=3), Workspace("cpu", tmp_path / "cache")
    train(known.target_alone(), settings, workspace).save(file := tmp_path / "model.safetensors")
    assert 25e6 < file.stat().st_size < 40e6
    score = Converter.load(file, "cpu").score(held_out, workspace, "mlpg")
    assert score.mcd < 0.8 * score.mcd_unconverted
