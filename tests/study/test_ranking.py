from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from vtorch.evaluate.ema_score import EmaScore, SentenceErrors
from vtorch.reports.ranking import margin
from vtorch.results.cells import Cell
from vtorch.results.store import Result
from vtorch.study import write_report

PLAIN = np.linspace(5, 6, 12)
WOBBLE = np.resize([0.1, -0.1], 12)


def cell(*scores, task="voice"):
    """With a score for each seed."""
    results = {seed: [Result({}, score, {})] for seed, score in enumerate(scores)}
    return Cell("", "", {}, "ann", "bob", "", False, {"task": task}, results=results)


def t_interval(differences):
    return stats.ttest_1samp(differences, 0).confidence_interval()


def test_the_headline_gives_the_margin_over_all_directions(tmp_path, write_run_folder):
    gaps = {"b": 0.05, "c": 0.21, "d": 0.1, "e": 0.12}
    for target, gap in gaps.items():
        write_run_folder(f"{target}1", PLAIN + gap + WOBBLE, {"target": target}, mapper="gmm")
        write_run_folder(f"{target}2", PLAIN, {"target": target}, mapper="net")
    # The directions share their sentences, so four of them narrow nothing here.
    low, high = t_interval(0.12 + WOBBLE)
    assert write_report(tmp_path).splitlines()[-2] == (
        "The lowest MCD is 5.50 dB as a mean over 4 directions, with mapper=net: "
        f"0.120 dB below mapper=gmm (95% interval {low:.3f} to {high:.3f})."
    )


@pytest.mark.parametrize(
    ("others", "ending"),
    [
        ([PLAIN + WOBBLE + 0.07], "to 0.136)."),
        ([PLAIN + WOBBLE + 0.06], "to 0.126), which may be chance."),
        ([PLAIN + WOBBLE + 0.07, PLAIN + 1], "to 0.136), which may be chance among 3 settings."),
        ([PLAIN[1:]], "(no interval, as their test sentences or seeds differ)."),
    ],
)
def test_a_margin_that_may_be_chance_says_so(tmp_path, write_run_folder, others, ending):
    for size, mcds in enumerate([PLAIN, *others], 1):
        write_run_folder(str(size), mcds, gmm={"M": size})
    assert f"{ending}\n" in write_report(tmp_path) + "\n"


def test_systems_are_ranked_on_the_directions_that_all_have(tmp_path, write_run_folder):
    write_run_folder("a", PLAIN[:4] + 1, mapper="gmm")
    write_run_folder("easy", PLAIN[:4] - 3, {"target": "cy"}, mapper="gmm")
    write_run_folder("b", PLAIN[:4], mapper="net")
    assert write_report(tmp_path).endswith(
        "for ann to bob, with mapper=net: 1.000 dB below mapper=gmm "
        "(no interval: it takes 12 test sentences, not 4)."
    )


def test_repeats_of_a_text_count_once_and_seeds_widen_the_interval(make_score):
    def repeated(mcds):
        score = make_score(mcds)
        again = tuple(replace(each, name=f"{each.name}b") for each in score.sentences)
        return replace(score, sentences=score.sentences + again)

    best = repeated(PLAIN)
    one = margin([cell(best)], [cell(repeated(PLAIN + WOBBLE + 0.2))])
    assert one.interval() == pytest.approx(t_interval(WOBBLE + 0.2))
    by_seed = [0.1, 0.2, 0.3]
    three = margin([cell(best, best, best)], [cell(*(repeated(PLAIN + db) for db in by_seed))])
    assert three.interval() == pytest.approx(t_interval(by_seed))


def test_many_sentences_give_about_the_t_interval(make_score, rng):
    gaps = rng.normal(0.1, 0.3, 400)
    found = margin([cell(make_score(np.full(400, 5.0)))], [cell(make_score(5 + gaps))])
    assert np.ptp(found.interval()) == pytest.approx(np.ptp(t_interval(gaps)), rel=0.2)


def test_the_interval_of_a_margin_in_rmse_covers_the_truth(rng):
    """Sentences differ in difficulty, and the true RMSEs are 1 and 1.2 mm."""

    def predicted(measured, errors):
        sentences = tuple(
            SentenceErrors.of(f"s{at}", f"g{at}", track + error, track, np.zeros((1, 2)))
            for at, (track, error) in enumerate(zip(measured, errors, strict=True))
        )
        return [cell(EmaScore(sentences, ("tt",), ""), task="speech_to_ema")]

    covered = []
    for _ in range(40):
        measured, first, second = rng.normal(size=(3, 14, 20, 1, 2))
        difficulty = np.sqrt(rng.uniform(0.5, 1.5, (14, 1, 1, 1)))
        sides = (predicted(measured, difficulty * errors) for errors in (first, 1.2 * second))
        low, high = margin(*sides).interval()
        covered.append(low < 0.2 < high < low + 0.35)
    assert np.mean(covered) >= 0.85
