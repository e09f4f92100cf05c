import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.corpus import find_recordings, pair_recordings
from vtorch.errors import DataError


def series(pattern, numbers=range(1, 13)):
    return [pattern.format(number) for number in numbers]


@pytest.fixture(scope="session")
def paired(named):
    """{pair: (source, target)} and the unpaired names, checked to be alike in both directions."""

    def pair(source, target):
        pairs, unpaired = pair_recordings(named("a", source), named("b", target))
        back, _ = pair_recordings(named("b", target), named("a", source))
        assert [(p.name, p.source, p.target) for p in pairs] == [
            (p.name, p.target, p.source) for p in back
        ]
        return {p.name: (p.source.name, p.target.name) for p in pairs}, [r.name for r in unpaired]

    return pair


@pytest.mark.parametrize(
    ("source", "target", "key"),
    [
        ("arctic_a{:04}", "arctic_a{:04}", "arctic_a{:04}"),
        ("msak0_{:03}", "fsew0_{:03}", "{:03}"),
        ("CXYFNE{:02}", "DPMNE{:02}", "NE{:02}"),
        ("anna_{:02}", "maria_{:02}", "{:02}"),
        ("anna{:02}", "maria{:02}", "{:02}"),
        ("{:02}_anna", "{:02}_andy", "{:02}"),
        ("s{:02}_ann_rep1", "s{:02}_robert_rep1", "s{:02}_rep1"),
        ("p225_{:03}_mic1", "p226_{:03}_mic2", "{:03}"),
        ("F01_B01_S{:02}_R01_N", "M01_B01_S{:02}_R01_N", "B01_S{:02}_R01_N"),
        ("1_{}", "2_{}", "{}"),
        ("{}", "{:03}", "{:03}"),
        ("{:02}", "bob {:02}", "{:02}"),
        ("Take {:02}", "take_{}", "Take {:02}"),
        ("caf\u00e9{}", "cafe\u0301{}", "caf\u00e9{}"),
        ("monday/ann_{}", "bob_{}", "{}"),
    ],
)
@pytest.mark.parametrize("strays", [[], ["room tone"], ["a", "zz 9", "palate"]])
def test_pairs_by_sentence(paired, source, target, key, strays):
    pairs, unpaired = paired(series(source) + strays, series(target))
    assert pairs == {key.format(n): (source.format(n), target.format(n)) for n in range(1, 13)}
    assert list(pairs) == series(key)
    assert unpaired == strays


@given(
    st.sets(st.integers(1, 120), min_size=3, max_size=30),
    st.sets(st.integers(1, 120), max_size=30),
    st.sets(st.integers(1, 120), max_size=30),
    st.permutations(["msak0_{:03}", "fsew0_{}", "{:02}_ann", "BOB{:04}", "s{}", "p2-{}-m1"]),
)
def test_exactly_the_shared_sentences_pair(paired, both, ours, theirs, patterns):
    ours, theirs = ours | both, theirs | both
    pairs, _ = paired(series(patterns[0], ours), series(patterns[1], theirs))
    assert set(pairs.values()) == {tuple(p.format(n) for p in patterns[:2]) for n in ours & theirs}


@pytest.mark.parametrize("strays", [["bite", "palate"], ["fsew0_001"]])
def test_strays_that_match_each_other_dont_win(paired, strays):
    target = list(dict.fromkeys(series("fsew0_{:03}") + strays))
    pairs, _ = paired(series("msak0_{:03}") + strays, target)
    assert list(pairs) == series("{:03}")


def test_a_few_true_pairs_beat_many_false_ones(paired):
    pairs, _ = paired(series("arctic_a{}"), series("arctic_a{}", [1, 2, 3]) + series("arctic_b{}"))
    assert list(pairs) == series("arctic_a{}", [1, 2, 3])
    pairs, _ = paired(series("CXYFNE{}") + series("CXYFIA{}", [1, 2, 3]), series("DPMIA{}"))
    assert list(pairs) == series("IA{}", [1, 2, 3])


def test_a_lone_file_pairs_by_its_number(paired):
    assert paired(["msak0_007"], series("fsew0_{:03}"))[0] == {"007": ("msak0_007", "fsew0_007")}
    assert list(paired(["msak0_007"], ["fsew0_007"])[0]) == ["007"]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (series("msak0_00{}", range(1, 10)), series("fsew0_01{}", range(1, 10))),
        (["msak0_001"], ["fsew0_002"]),
        (["msak0_001", "msak0_002"], ["fsew0_003", "fsew0_004"]),
        (["F01_S01_R01"], ["M01_S02_R01"]),
        (["cat", "dog"], ["bat", "fog"]),
        (["_"], ["1"]),
    ],
)
def test_different_sentences_are_refused(paired, source, target):
    with pytest.raises(DataError, match="No sentence is in both"):
        paired(source, target)


def test_subfolders_tell_repeated_names_apart(paired):
    pairs, unpaired = paired(["sad/1", "glad/1", "sad/2"], ["Sad/01", "glad/1", "glad/2"])
    assert set(pairs.values()) == {("sad/1", "Sad/01"), ("glad/1", "glad/1")}
    assert unpaired == ["sad/2", "glad/2"]
    assert paired(["x/1", "y/1", "2"], ["1", "2"])[1] == ["x/1", "y/1", "1"]
    with pytest.raises(DataError, match="more than once"):
        paired(["x/1", "y/1"], ["1"])


@pytest.mark.parametrize("twice", [["1.wav", "1.flac"], ["1.wav", "01.wav"]])
def test_the_same_sentence_twice_is_named(touch, twice):
    source, target = touch("a", [*twice, "2.wav"]), touch("b", ["1.wav", "2.wav"])
    with pytest.raises(DataError, match="more than once") as caught:
        pair_recordings(find_recordings(source), find_recordings(target))
    assert all(str(source / name) in str(caught.value) for name in twice)


def test_thousands_of_files(named):
    source, target = (series(f"rec_{name}_{{}}", range(5000)) for name in ("ann", "bob"))
    pairs, _ = pair_recordings(named("a", source), named("b", target[::-1]))
    assert [pair.target.name for pair in pairs] == target
