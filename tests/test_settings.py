import copy
import re
from dataclasses import FrozenInstanceError, dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.errors import SettingsError
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings import Settings
from vtorch.settings.config import build, entries, merged

PAPER = Settings.create("paper")


def dotted_keys(values):
    for key, value in values.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in value)


@pytest.mark.parametrize("method", entries("method"))
def test_every_method_survives_a_trip_through_plain_values(method):
    settings = Settings.create(method)
    assert settings.method == method
    assert Settings.from_values(settings.values()) == settings


def test_the_paper_method_has_the_papers_values():
    gmm = PAPER.gmm
    assert (gmm.M, gmm.covariance, gmm.iterations, gmm.temperature) == (32, "diagonal", 20, 0)
    assert (PAPER.feature, PAPER.rate, PAPER.align.realignments) == ("mcep", 16000, 2)
    assert (PAPER.generation, PAPER.gv, PAPER.synthesis) == ("mlpg_gv", "sentence", "mlsa")


def test_nested_and_dotted_changes_agree_and_keep_the_rest():
    nested = Settings.create("paper", gmm={"M": 8})
    assert nested == PAPER.changed({"gmm.M": 8})
    assert nested.gmm.M == 8
    assert nested.changed({"gmm": {"M": 32}}) == PAPER


def test_settings_are_frozen():
    with pytest.raises(FrozenInstanceError):
        PAPER.gmm.M = 8


def test_equal_values_in_other_types_give_the_same_settings():
    """Cache keys are made from how settings print."""
    loose = PAPER.changed({"gmm.temperature": 1, "f0.source_range": [60, 300]})
    exact = PAPER.changed({"gmm.temperature": 1.0, "f0.source_range": (60.0, 300.0)})
    assert repr(loose) == repr(exact)


@pytest.mark.parametrize(
    ("key", "value", "complaint"),
    [
        ("gmm.M", 0, "must be from"),
        ("gmm.M", 10**6, "must be from"),
        ("gmm.iterations", 0, "must be from"),
        ("gmm.shrinkage", -1, "must be from"),
        ("gmm.temperature", -0.1, "must be from"),
        ("net.share", 1.5, "must be from"),
        ("net.units", 0, "must be from"),
        ("tree.leaf", 0, "must be from"),
        ("align.realignments", -1, "must be from"),
        ("cleanup.lowpass_hz", 0, "must be from"),
        ("f0.source_range", [300, 100], "must be from"),
        ("f0.target_range", [1, 300], "must be from"),
        ("rate", 16, "must be from"),
        ("seed", -1, "must be from"),
        ("gmm.M", 2.5, "whole number"),
        ("gmm.M", "8", "whole number"),
        ("gmm.M", True, "whole number"),
        ("gmm.M", None, "whole number"),
        ("gmm.temperature", float("nan"), "finite"),
        ("cleanup.lowpass_hz", "high", "a number"),
        ("align.screen", 1, "true or false"),
        ("f0.source_range", 100, "a list"),
        ("f0.source_range", [60, 200, 300], "takes 2 values"),
        ("gmm", 8, "a group"),
        ("gmm.covariance", "diag", "diagonal, full"),
        ("feature", "projection", "ema_projection"),
        ("mapper", "forest", "tree"),
    ],
)
def test_a_bad_value_is_refused_by_name(key, value, complaint):
    with pytest.raises(SettingsError, match=f"^{re.escape(key)}.*{complaint}"):
        PAPER.changed({key: value})


@pytest.mark.parametrize(
    ("typo", "meant"), [("featur", "feature"), ("gmm.iteration", "iterations"), ("gmm.m", "M")]
)
def test_a_mistyped_key_gets_a_suggestion(typo, meant):
    with pytest.raises(SettingsError, match=f"{typo} is not a setting. Did you mean {meant}"):
        PAPER.changed({typo: 1})


def test_a_method_is_chosen_only_on_creation():
    with pytest.raises(SettingsError, match="paper_best"):
        Settings.create("best")
    with pytest.raises(SettingsError, match=r"Settings\.create"):
        PAPER.changed({"method": "default"})


scalars = st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.floats() | st.text("ab1")


@given(scalars | st.lists(scalars, max_size=3) | st.dictionaries(st.text("M."), scalars))
def test_any_value_anywhere_is_taken_or_refused_cleanly(value):
    for key in dotted_keys(PAPER.values()):
        try:
            changed = PAPER.changed({key: value})
        except SettingsError:
            continue
        assert Settings.from_values(changed.values()) == changed


@pytest.mark.parametrize(
    ("key", "value"), [("pitch_shift", 25), ("strength", -1), ("strength", float("nan"))]
)
def test_conversion_settings_check_their_ranges(key, value):
    with pytest.raises(SettingsError, match=key):
        ConversionSettings(**{key: value})


def test_merging_leaves_its_arguments_alone():
    values = {"a": {"b": 1, "c": 2}, "d": 3}
    before = copy.deepcopy(values)
    assert merged(values, {"a.b": 4, "a": {"e": 5}}) == {"a": {"b": 4, "c": 2, "e": 5}, "d": 3}
    assert values == before


@dataclass
class Job:
    folder: Path
    sizes: tuple[int, ...] = ()


def test_building_converts_paths_and_lists():
    assert build(Job, {"folder": "~/a", "sizes": [1, 2]}) == Job(Path.home() / "a", (1, 2))
    assert build(Job, {"folder": 2007}) == Job(Path("2007"))


def test_building_names_a_missing_value():
    with pytest.raises(SettingsError, match=r"job\.folder needs a value"):
        build(Job, {}, "job.")


def test_numpys_numbers_are_numbers():
    settings = Settings.create(gmm={"M": np.int64(8), "temperature": np.float32(2)})
    assert repr([settings.gmm.M, settings.gmm.temperature]) == "[8, 2.0]"
