import csv

import pytest

from vtorch.errors import SettingsError
from vtorch.reports.tables import published
from vtorch.results.cells import Cell
from vtorch.results.design import variants
from vtorch.settings.config import build, entries
from vtorch.study import StudySettings


def study(**table):
    return build(StudySettings, {"name": "own", "tables": {"a": table}}, "study.")


@pytest.fixture(scope="module")
def paper():
    return variants(StudySettings.named("paper"), {})


@pytest.mark.parametrize("name", entries("study"))
def test_shipped_studies_are_valid(name):
    assert variants(StudySettings.named(name), {})


def test_the_papers_tables_have_their_recipes_and_need_no_added_match(paper):
    numbered = [variant for variant in paper if variant.table.isdigit()]
    assert 2 * len(numbered) == 120
    for variant in numbered:
        assert variant.settings.generation == ("means" if variant.table in "689" else "mlpg_gv")
        assert variant.settings.align.features == ("mcep" if variant.table >= "5" else "all")
    assert {v.table for v in paper if v not in numbered} == {"lowpass45", "lowpass10", "cart"}


def test_every_published_cell_is_run_and_restated_rightly(paper, real_data):
    places = {
        (v.table, v.settings.feature, v.labels.get("gmm.M", "")): v.settings.dotted() for v in paper
    }
    with (real_data / "paper_tables.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 122
    for row in rows:
        settings = places[row["table"], row["feature"], row["M"]]
        cell = Cell(
            row["table"], "", {}, row["source"], row["target"], "", False, settings, "paper"
        )
        expected = f"{row['mcd_mean']} ({row['mcd_std']})" if row["mcd_mean"] else "N/A"
        assert published(cell) == expected


def test_published_figures_are_for_mocha_and_the_papers_method_alone(paper):
    def shown(source="msak0", synthetic=False, method="paper", name="paper"):
        settings = paper[0].settings.dotted() | {"method": method}
        return published(Cell("1", "", {}, source, "fsew0", "", synthetic, settings, name))

    assert shown() == "6.33 (1.62)"
    assert shown("ann") is shown(synthetic=True) is shown(method="default") is None
    assert shown(name="own") is None


@pytest.mark.parametrize(("method", "analysis"), [("paper", "baseline"), ("default", "world")])
def test_the_ema_study_follows_the_method_and_other_changes(method, analysis):
    found = variants(StudySettings.named("ema"), {"method": method, "gmm": {"M": 3}})
    assert {(v.settings.analysis, v.settings.gmm.M) for v in found} == {(analysis, 3)}


def test_labelled_rows_cross_with_the_grid():
    rows = {"as it is": {}, "the paper's": {"method": "paper", "align": {"realignments": 0}}}
    found = variants(study(rows=rows, grid={"gmm.M": [2, 4]}), {"align.realignments": 1})
    assert [(*v.labels.values(), v.settings.align.realignments) for v in found] == [
        ("as it is", "2", 1),
        ("as it is", "4", 1),
        ("the paper's", "2", 0),
        ("the paper's", "4", 0),
    ]


def test_a_missing_match_is_added_once_and_keeps_the_frame_shift():
    cleanup = {"cleanup": {"drift": True, "first_frame": "delete"}}
    *_, last, match = variants(study(settings=cleanup, grid={"feature": ["ema", "emamcep"]}), {})
    assert (last.settings.feature, match.settings.feature) == ("emamcep", "mcep")
    assert (match.settings.cleanup.drift, match.settings.cleanup.first_frame) == (False, "delete")


@pytest.mark.parametrize(
    ("table", "changes", "message"),
    [
        ({}, {}, "needs rows"),
        ({"grid": {"gmm.M": []}}, {}, "needs rows"),
        ({"grid": {"gmm.M": 4}}, {}, "must be a list"),
        ({"grid": {"gmm.m": [4]}}, {}, "Table a of the study: gmm.m is not a setting"),
        (
            {"grid": {"corpus.source": ["a", "b"]}},
            {},
            "sweep it: vtorch train -m corpus.source=A,B$",
        ),
        ({"rows": {"a": {"ema": {"rate": 9}}}}, {}, "Give ema.rate= on the command line"),
        ({"grid": {"seed": [0, 1]}}, {}, r"study.seeds=\[0,1\]"),
        ({"grid": {"gmm.M": [4]}}, {"gmm.M": 8}, "sets gmm.M itself"),
        ({"grid": {"gmm.M": [4] * 999, "rate": [8000] * 999}}, {}, "998,001 runs"),
    ],
)
def test_mistakes_are_named(table, changes, message):
    with pytest.raises(SettingsError, match=message):
        variants(study(**table), changes)


@pytest.mark.parametrize("changes", [{"seeds": []}, {"seeds": [1, 1]}, {"folds": 1}])
def test_bad_seeds_and_folds_are_refused(changes):
    with pytest.raises(SettingsError, match=f"study.{next(iter(changes))}"):
        StudySettings.named("ema", **changes)
