"""The encoder's stream against transformers' own, on tiny random encoders."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import warping
from vtorch.analysis.streams import Streams
from vtorch.encoder import encoder as module
from vtorch.encoder.content import Content
from vtorch.encoder.encoder import Encoder, unfolded
from vtorch.settings import EncoderSettings

transformers = pytest.importorskip("transformers")

FAMILIES = [
    ("whisper", {}),
    ("whisper", {"num_mel_bins": 128}),
    ("wav2vec2", {}),
    ("wav2vec2", {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}),
    ("hubert", {}),
    ("wavlm", {}),
]


def opened(folder, layers=(1, 3), shortest_ms=0):
    return Encoder.pretrained(EncoderSettings(folder, layers, None, 0, 0, shortest_ms))


@torch.no_grad()
def encoded(encoder, waves):
    """Each recording's vectors, with no change of gain."""
    level = torch.full((sum(waves.frames.lengths),), 0.06**2, device=waves.tape.device)
    return [each.cpu() for each in unfolded(waves.frames.like(encoder(waves, level))).split()]


def babble(rng, samples):
    return (0.1 * rng.normal(size=samples) * np.sin(np.arange(samples) / 700)).astype("float32")


@torch.no_grad()
@pytest.mark.parametrize(("family", "changes"), FAMILIES)
def test_its_features_are_those_of_transformers(tiny_encoder, tape, rng, family, changes):
    wave, layers = babble(rng, 49 * 320), (0, 1, 3)
    if family == "whisper":  # whose own code takes one length alone
        folder = tiny_encoder(family, max_source_positions=50, **changes)
        model = transformers.AutoModel.from_pretrained(folder).encoder
        front = transformers.WhisperFeatureExtractor(model.config.num_mel_bins, chunk_length=1)
        wave[:201] = 0  # it mirrors the start, where we pad with silence
    else:
        folder = tiny_encoder(family, **changes)
        model = transformers.AutoModel.from_pretrained(folder)
        front = transformers.Wav2Vec2FeatureExtractor()
    padded = wave if family == "whisper" else np.pad(wave, (200, 120))
    inputs = front(padded, sampling_rate=16000, return_tensors="pt")[model.main_input_name]
    states = model(inputs, output_hidden_states=True).hidden_states
    expected = torch.cat([states[layer][0, :49] for layer in layers], 1)

    [found] = encoded(opened(folder, layers), tape(wave))
    assert (found - expected).norm() < 0.004 * expected.norm()


@pytest.mark.parametrize("family", ["whisper", "wav2vec2"])
def test_a_word_is_encoded_as_if_silence_were_around_it(tiny_encoder, tape, rng, family):
    folder, word, sentence = tiny_encoder(family), babble(rng, 20 * 320), babble(rng, 80 * 320)
    found = encoded(opened(folder, shortest_ms=1400), tape(word, sentence))
    padded, plain = encoded(opened(folder), tape(np.pad(word, 25 * 320), sentence))
    torch.testing.assert_close(found, [padded[25:45], plain], atol=0.01, rtol=0.01)


@pytest.mark.parametrize(("family", "changes"), FAMILIES)
def test_recordings_of_a_batch_do_not_affect_each_other(tiny_encoder, tape, rng, family, changes):
    encoder = opened(tiny_encoder(family, **changes))
    waves = [babble(rng, samples) for samples in (9000, 100, 20_011, 641)]
    for wave, together in zip(waves, encoded(encoder, tape(*waves)), strict=True):
        torch.testing.assert_close(together, encoded(encoder, tape(wave))[0], atol=0.01, rtol=0.01)


@pytest.mark.parametrize("family", ["whisper", "wavlm"])
def test_it_keeps_only_the_layers_in_use_in_half_precision(tiny_encoder, family):
    state = opened(tiny_encoder(family), (2,)).state_dict()
    del state["description"]
    assert {each.dtype for each in state.values()} == {torch.float16}
    layers = {name.split("/")[-4] for name in state if "q_proj" in name}
    assert layers == {"0", "1"} and not any("decoder" in name for name in state)


@given(st.integers(1, 100_000))
def test_windows_cover_any_length_and_overlap(count):
    windows = module._windows(count)
    assert windows[0][0] == 0 and windows[-1][1] == count
    assert all(0 < stop - start <= 350 for start, stop in windows)
    assert all(a[1] - b[0] == 50 for a, b in pairwise(windows))


class Clock:
    """Gives each vector its first sample, and its place in the window."""

    first_centre = 0

    def __call__(self, waves, layers):
        samples = torch.nn.utils.rnn.pad_sequence(waves, batch_first=True)[:, ::320]
        places = torch.arange(samples.shape[1], device=samples.device).expand_as(samples)
        return torch.stack([samples, places / 100], 2)


@pytest.mark.parametrize("rate", [16000, 22050, 44100])
def test_a_long_recording_keeps_time_and_has_no_seam(tape, monkeypatch, rate):
    grid, encoder = Grid("world", rate), Encoder(EncoderSettings("any", (1,), None, 0, 0, 0))
    monkeypatch.setattr(Encoder, "_network", lambda *_: Clock())
    [vectors] = encoded(encoder, tape(np.sin(np.arange(40 * rate) / grid.hop / 50), grid=grid))
    expected = np.sin(4 * np.arange(len(vectors)) / 50)
    np.testing.assert_allclose(vectors[:-1, 0], expected[:-1], atol=0.005)
    assert vectors[:, 1].diff().abs().max() < 0.08  # a cut would jump by 3


def streams_of(vectors, tensor):
    folded = tensor(np.concatenate(vectors)).view(4 * sum(map(len, vectors)), -1)
    ones = folded.new_ones(len(folded))
    lengths = tuple(4 * len(each) for each in vectors)
    return Streams({"encoder": folded, "power": ones, "level": ones}, lengths)


def test_content_is_the_principal_components(tensor, rng):
    from sklearn.decomposition import PCA

    vectors = rng.normal(size=(300, 8)) @ rng.normal(size=(8, 8)) + 5
    measured, content = streams_of([vectors[:100], vectors[100:]], tensor), Content(3, False)
    content.fit(measured)
    found = content(measured).cpu().numpy()
    expected = PCA(3).fit_transform(vectors / vectors.std(0))
    np.testing.assert_allclose(abs(found[::4]), abs(expected) / expected.std(), atol=1e-3)
    np.testing.assert_allclose(found[2], (found[0] + found[4]) / 2, atol=1e-5)
    np.testing.assert_allclose(found[399], found[396], atol=1e-5)  # not towards the next recording


def test_content_for_any_speaker_loses_most_of_a_recordings_offset(tensor, rng):
    vectors, content = rng.normal(size=(1350, 8)), Content(8, True)
    content.fit(streams_of([vectors], tensor))
    plain, shifted = (content(streams_of([vectors + by], tensor)) for by in (0, 1))
    assert (shifted - plain).norm(dim=1).mean().item() == pytest.approx(0.1 * 8**0.5, rel=0.1)


@pytest.mark.parametrize("alpha", [-0.15, 0.0, 0.1])
def test_warping_is_sptks(tensor, rng, alpha):
    import pysptk

    cepstrum = rng.normal(size=25) / np.arange(1, 26)
    found = tensor(cepstrum) @ warping(tensor([alpha]), 25)[0]
    np.testing.assert_allclose(found.cpu(), pysptk.freqt(cepstrum, 24, alpha), atol=1e-4)
