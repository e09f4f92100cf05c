"""Training that goes on from a saved model, and training in threads."""

from functools import partial

import numpy as np
import pytest
import torch

from vtorch import Converter, Workspace, train
from vtorch.errors import DataError, SettingsError

BRIEF = {"net.steps": 1, "learned.steps": 1}


@pytest.fixture
def few(demo, opened):
    return opened(demo, train=3).split()[0]


def test_init_starts_from_the_saved_weights_and_leaves_them_alone(voice, few, held_out, workspace):
    earlier = voice(mapper="net")
    before = {name: each.clone() for name, each in earlier.voice.state_dict().items()}
    settings = earlier.settings.changed(BRIEF | {"net.learning_rate": 1e-6})
    resumed, fresh = (train(few, settings, workspace, init) for init in (earlier, None))
    old, new, untrained = (
        m.score(held_out, workspace, "mlpg").mcd for m in (earlier, resumed, fresh)
    )
    assert new == pytest.approx(old, abs=0.1) and untrained > old + 1
    assert resumed.trained_on == tuple(pair.name for pair in few.pairs)
    assert all(each.equal(before[name]) for name, each in earlier.voice.state_dict().items())
    weights = [each.voice.vocoder.net.output.weight for each in (earlier, resumed, fresh)]
    assert (weights[1] - weights[0]).norm() > 0 and not weights[1].equal(weights[2])


def test_the_settings_are_the_models_own(model_file, device, few, workspace):
    path = model_file(device, "paper")
    assert train(few, workspace=workspace, init=path).settings == Converter.load(path).settings


@pytest.mark.parametrize(
    "change", [{"gmm.M": 2}, {"net.units": 8}, {"rate": 8000}, {"mapper": "gmm"}], ids=str
)
def test_settings_that_do_not_fit_are_refused(voice, few, change):
    earlier, [(key, value)] = voice(), change.items()
    with pytest.raises(SettingsError, match=f"{key}={value} doesn't fit the model that init="):
        train(few, earlier.settings.changed(change), init=earlier)


def test_a_corpus_without_the_models_sensors_is_refused(voice, demo, opened, workspace):
    with pytest.raises(DataError, match="init="):
        train(opened(demo, target_ema="none"), None, workspace, voice("paper_best"))


def test_parts_trained_side_by_side_are_those_trained_in_turn(few, small, tmp_path, request):
    def trained(threads):
        torch.set_num_threads(threads)
        converter = train(few, settings, Workspace("cpu", tmp_path / str(threads)))
        return converter.convert(few.pairs[0].source.audio).mcep, converter.voice.state_dict()

    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    settings = small(**{"net.steps": 10, "room.steps": 3, "align.realignments": 0})
    (alone, ours), (together, theirs) = trained(1), trained(2)
    np.testing.assert_allclose(together, alone, atol=1e-3)
    for name in ours:
        torch.testing.assert_close(theirs[name], ours[name], atol=1e-3, rtol=1e-3)
