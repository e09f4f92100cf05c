import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.align import chain as module
from vtorch.align.chain import Side, chain

STEP_PENALTIES = {2: 0.1, 1: 0.0, 0: 0.15}


def best_total(gains, ours, theirs):
    """By plain loops over every way into every cell."""
    inside, ended = np.zeros(gains.shape), np.zeros(gains.shape)
    for i, j in np.ndindex(gains.shape):
        ways = [ended[:i, :j].max(initial=0) - ours[i] - theirs[j]]
        ways += [inside[i - 1, j - k] - cost for k, cost in STEP_PENALTIES.items() if i and j >= k]
        inside[i, j] = gains[i, j] + max(ways)
        ended[i, j] = inside[i, j] - ours[i + 1] - theirs[j + 1]
    return ended.max(initial=0)


def total(stretch, gains, ours, theirs):
    i, j = stretch.T
    assert (np.diff(i) == 1).all()
    gaps = ours[i[0]] + theirs[j[0]] + ours[i[-1] + 1] + theirs[j[-1] + 1]
    return gains[i, j].sum() - gaps - sum(STEP_PENALTIES[k] for k in np.diff(j))


@given(st.integers(1, 25), st.integers(1, 25), st.integers(0, 1000))
def test_the_chain_is_the_best_there_is(tensor, monkeypatch, rows, columns, seed):
    monkeypatch.setattr(module, "_BLOCK", 4)
    rng = np.random.default_rng(seed)
    gains = rng.normal(-0.5, 1, (rows, columns))
    gaps = rng.uniform(0, 0.6, rows + 1), rng.uniform(0, 0.6, columns + 1)
    found = chain(*map(Side, map(tensor, (gains, np.eye(columns))), map(tensor, gaps)))
    reached = sum(total(stretch, gains, *gaps) for stretch in found)
    assert reached == pytest.approx(best_total(gains, *gaps), abs=1e-4)


def test_the_band_follows_the_chain_past_what_either_side_lacks(tensor, monkeypatch, rng):
    for name, value in ("_BEHIND", 20), ("_AHEAD", 80), ("_BLOCK", 8):
        monkeypatch.setattr(module, name, value)
    text = rng.normal(0, 0.1, (900, 100))
    ours, theirs = np.r_[0:100, 150:700], np.r_[0:300, 500:900]
    source, target = (
        Side(tensor(np.c_[text[said], np.full(len(said), bar)]), tensor(np.ones(len(said) + 1)))
        for said, bar in ((ours, -0.5), (theirs, 1))
    )
    found = chain(source, target)
    shared = [list(range(*span)) for span in ((0, 100), (150, 300), (500, 700))]
    assert [ours[stretch[:, 0]].tolist() for stretch in found] == shared
    assert [theirs[stretch[:, 1]].tolist() for stretch in found] == shared
