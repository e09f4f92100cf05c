"""What the names of files get wrong, and their content tells."""

import numpy as np
import pytest
import soundfile

from vtorch import Workspace, open_corpus
from vtorch.cli import run
from vtorch.files.audio import read_audio
from vtorch.prepare import slips

ALL = list(range(1, 15))


def without(*skipped):
    return [number for number in ALL if number not in skipped]


@pytest.fixture
def numbered(demo, tmp_path, cache_folder):
    """Opens the demo's sentences in the given orders, each speaker's files numbered from 1."""

    def open_(ours, theirs, samples=None, **changes):
        for name, voice, said in ("ann", "synthetic_low", ours), ("bob", "synthetic_high", theirs):
            (tmp_path / name).mkdir(exist_ok=True)
            for at, number in enumerate(said, 1):
                if number:
                    sound = read_audio(demo / voice / f"{voice}_{number:03}.wav").samples
                    padded = np.pad(sound, (0, (samples or len(sound)) - len(sound)))
                    soundfile.write(tmp_path / name / f"{name}_{at:02}.wav", padded, 16000)
        folders = {"source": tmp_path / "ann", "target": tmp_path / "bob"}
        return open_corpus(**folders, **{"cache": cache_folder / "cpu"} | changes)

    return open_


@pytest.mark.parametrize(
    ("ours", "theirs", "samples"),
    [
        (ALL, without(5), None),
        (without(1), ALL, None),
        (ALL, without(3, 4, 9), None),
        (without(11), without(4), None),  # as many files on each side
        (without(11), without(4), 60_000),  # and all of one size
    ],
)
def test_slipped_files_are_paired_by_content(numbered, ours, theirs, samples):
    corpus = numbered(ours, theirs, samples)
    said = [
        (ours[int(pair.source.name[-2:]) - 1], theirs[int(pair.target.name[-2:]) - 1])
        for pair in corpus.pairs
    ]
    assert said == [(number, number) for number in ALL if number in ours and number in theirs]
    assert any("paired by content" in note for note in corpus.notes)


def test_mended_pairs_have_the_texts_numbers_and_the_skipped_file_is_named(numbered):
    corpus = numbered(ALL, without(5))
    assert [int(pair.name) for pair in corpus.pairs] == without(5)
    assert corpus.notes[-1] == "Left out of ann's pairs, having no partner: ann_05."
    assert numbered(ALL, without(5)) == corpus  # from the cache


@pytest.mark.parametrize("theirs", [[*ALL[:4], None, *ALL[5:]], [1, 9, 3, 12, *ALL[4:]], ALL[::-1]])
def test_missing_and_wrong_files_are_no_slip(numbered, theirs):
    pairs = numbered(ALL, theirs).pairs
    kept = [pair for pair in pairs if pair.source.name[-2:] == pair.target.name[-2:]]
    assert len(kept) == len(pairs) == sum(map(bool, theirs))


def test_files_whose_sizes_agree_are_not_analysed(numbered, monkeypatch):
    monkeypatch.setattr(slips, "_slipped_runs", lambda *_: pytest.fail("analysed"))
    assert len(numbered(ALL, ALL).pairs) == len(ALL)


def test_the_callers_workspace_does_the_analysis(numbered, tmp_path):
    workspace = Workspace("cpu", tmp_path / "own")
    corpus = numbered(ALL[:7], [1, 2, 4, 5, 6, 7], cache=None, workspace=workspace)
    assert [int(pair.name) for pair in corpus.pairs] == [1, 2, 4, 5, 6, 7]
    assert workspace._memory["streams"] and any(workspace.cache.folder.iterdir())


def test_inspect_mends_a_slip_as_training_does(numbered, tmp_path, cache_folder, capsys):
    numbered(ALL, without(5))
    words = f"input={tmp_path}/ann", f"target={tmp_path}/bob", f"cache={cache_folder}/cpu"
    assert run(["inspect", *words]) == 0
    out = capsys.readouterr().out
    assert "paired by content" in out and "ann_05.wav" in out and "Leaves out" not in out
