import base64
import io
import re
import shutil

import av
import numpy as np
import pytest

from vtorch.errors import DataError
from vtorch.files.audio import Audio, write_audio
from vtorch.reports import figures, samples
from vtorch.settings import Settings
from vtorch.settings.code import code_digest
from vtorch.study import write_report

PLAIN = np.linspace(5, 6, 12)
WOBBLE = np.resize([0.1, -0.1], 12)  # a standard error of 0.030 dB


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def test_a_sweep_becomes_one_table_and_one_self_contained_page(
    tmp_path, write_run_folder, read_csv, drawn
):
    for size in 16, 4:
        write_run_folder(f"deep/{size}/a", PLAIN, gmm={"M": size})
        write_run_folder(
            f"deep/{size}/b", PLAIN + WOBBLE - 1 / size, gmm={"M": size}, feature="ema"
        )
    text = write_report(tmp_path)
    assert re.search(r"M +mcep +ema\n +4 +5.50 \S+ +5.25 \S+\n +16 ", text)
    assert "EMA helps in 1 of 2 comparisons" in text

    rows = read_csv(tmp_path)
    assert ",".join(rows[0]).startswith("table,condition,feature,source,target,M,mcd_mean,mcd_std,")
    assert [row["verdict"] for row in rows] == ["", "helps", "", "unclear"]
    assert (rows[1]["difference"], rows[1]["analysis"]) == ("-0.25", "world")

    links = re.findall(r'(?:src|<image [^>]*href)="([^"]*)"', page(tmp_path))
    assert all(link.startswith("data:") for link in links)
    assert sum(link.startswith("data:image/svg") for link in links) == 1
    files = set(re.findall(r'<a href="([^"]*)"', page(tmp_path)))
    written = [*tmp_path.glob("*.csv"), *tmp_path.glob("[tf]*/*")]
    assert files == {path.relative_to(tmp_path).as_posix() for path in written}
    sounds = [base64.b64decode(link.split(",")[1]) for link in links if "audio/" in link[:12]]
    decoded = [av.open(io.BytesIO(sound)).decode(audio=0) for sound in sounds]
    assert [sum(frame.samples for frame in frames) for frames in decoded] == [1600] * 6


def test_a_gain_that_stands_alone_is_no_finding_among_many(tmp_path, write_run_folder):
    write_run_folder("plain", PLAIN)
    write_run_folder("lucky", PLAIN + WOBBLE - 0.075, feature="emamcep")
    assert re.search("(?s)EMA helps.*confirm it with generation=mlpg", write_report(tmp_path))
    for feature in "ema_distance", "lip_distance":
        write_run_folder(feature, PLAIN + WOBBLE, feature=feature)
    write_run_folder("worse", PLAIN + WOBBLE + 1, feature="ema")
    assert "not shown to help: it clearly lowers MCD in 0 of 4 comparisons and hurts in 1" in (
        write_report(tmp_path)
    )


def test_few_groups_get_no_verdict_however_large_the_gain(tmp_path, write_run_folder, read_csv):
    write_run_folder("a", PLAIN[:4])
    write_run_folder("b", PLAIN[:4] - 2, feature="emamcep")
    assert re.search("no verdict on EMA.* have 4, so cross-validate", write_report(tmp_path))
    assert read_csv(tmp_path)[1]["difference_low"] == ""


def test_seeds_pair_up_and_a_better_plain_run_is_pointed_out(tmp_path, write_run_folder, read_csv):
    for seed in 0, 1, 2:
        write_run_folder(f"a{seed}", PLAIN + seed, seed=seed)
    for seed in 1, 2:
        write_run_folder(f"b{seed}", PLAIN + seed + WOBBLE - 0.5, seed=seed, feature="emamcep")
    write_run_folder("c", PLAIN - 2, gmm={"M": 64})
    assert "MCEPs alone with M=64, mcep still reach a lower MCD (3.50 dB)" in write_report(tmp_path)
    assert [row["difference"] for row in read_csv(tmp_path)] == ["", "", "", "-0.5", "-0.5", ""]


@pytest.mark.parametrize(
    ("difference", "reason"),
    [
        ({"left_out": {"s40": "a dropout"}}, "same utterances"),
        ({"corpus": {"digest": "other"}}, "No finished run"),
        ({"other": {"code": {"vtorch": "edited"}}}, "No finished run"),
        ({"cleanup": {"first_frame": "delete"}}, "No finished run"),
    ],
)
def test_unmatched_runs_are_not_compared(tmp_path, write_run_folder, difference, reason):
    write_run_folder("a", PLAIN)
    write_run_folder("b", PLAIN + WOBBLE - 1, feature="emamcep", **difference)
    text = write_report(tmp_path)
    assert reason in text
    assert "EMA helps" not in text


def test_methods_and_analyses_are_named_and_kept_apart(tmp_path, write_run_folder):
    write_run_folder("a", PLAIN, method="paper", corpus={"synthetic": True})
    write_run_folder("b", PLAIN - 1, corpus={"synthetic": True})
    text = write_report(tmp_path)
    assert "(method paper, baseline analysis at 16 kHz, synthetic data)" in text
    assert "(method default, world analysis at 16 kHz, synthetic data)" in text
    assert "On synthetic data, with the world analysis at 16 kHz, the MCD is 4.50" in text
    assert "covariance" not in text
    assert "EMA" not in text + re.sub('"data:[^"]*"', "", page(tmp_path))


def test_runs_that_repeat_or_differ_in_data_are_all_shown(tmp_path, write_run_folder):
    write_run_folder("cpu", PLAIN)
    write_run_folder("cuda", PLAIN + 0.01)
    write_run_folder("small", PLAIN + 1, corpus={"train": 25})
    text = write_report(tmp_path)
    assert all(figure in text for figure in ("5.50", "5.51", "6.50", "corpus.train"))


def test_single_runs_of_different_code_are_marked(tmp_path, write_run_folder):
    write_run_folder("before", PLAIN, other={"code": {"vtorch": "earlier"}})
    write_run_folder("after", PLAIN + 1)
    text = write_report(tmp_path)
    assert re.search(r"vtorch.code .*earlier +5.50", text, re.DOTALL)
    assert "from other code or libraries than are installed" in text
    shutil.rmtree(tmp_path / "before")
    assert "code" not in write_report(tmp_path)


def test_a_users_feature_without_ema_is_compared_in_other_words(tmp_path, write_run_folder):
    settings = Settings.create().values() | {"feature": "tilt", "tilt": {"bands": 2}}
    own = {"settings": settings, "uses_ema": False, "code": {"vtorch": code_digest(), "tilt": "1"}}
    write_run_folder("plain", PLAIN)
    write_run_folder("own", PLAIN + WOBBLE - 1, other=own)
    text = write_report(tmp_path)
    assert "The added feature helps in 1 of 1 comparison" in text
    assert "EMA" not in text + re.sub('"data:[^"]*"', "", page(tmp_path))


def test_what_runs_left_out_or_noted_is_rightly_named(tmp_path, write_run_folder):
    other = {"left_out_of_test": {"s9": "silent"}, "notes": ["Could not check."]}
    write_run_folder("a", PLAIN, left_out={"s40": "a dropout"}, other=other)
    for shown in write_report(tmp_path), page(tmp_path):
        assert "Left out of training: s40. a dropout" in shown
        assert "Left out of the test set: s9. silent" in shown
        assert "Could not check." in shown


def test_failed_running_and_damaged_runs_are_shown(tmp_path, write_run_folder, read_csv):
    (tmp_path / "running" / ".hydra").mkdir(parents=True)
    assert "No run has a score yet" in write_report(tmp_path)
    for name in "good", "damaged":
        write_run_folder(name, PLAIN)
    write_run_folder("running/.partial", PLAIN)
    (tmp_path / "good/samples/s0.converted.wav").write_bytes(b"")
    (tmp_path / "damaged/metrics.json").write_text("{")
    (tmp_path / "failed").mkdir()
    (tmp_path / "failed/failure.txt").write_text("Too few frames.\nTraceback")
    text = write_report(tmp_path)
    for shown in text, page(tmp_path):
        assert "failed: failed: Too few frames." in shown
        assert "Runs not finished: 1" in shown
        assert "metrics.json: can" in shown
        assert "With some runs missing" in shown
    assert "s0.converted.wav is missing or damaged" in page(tmp_path)
    assert len(read_csv(tmp_path)) == 4


def test_names_stay_text(tmp_path, write_run_folder, read_csv, drawn):
    names = {"source": "<script>$\\x$", "target": "=1+1 张"}
    for size in 2, 4:
        write_run_folder(str(size), PLAIN, corpus=names, gmm={"M": size})
    (tmp_path / "failed").mkdir()
    (tmp_path / "failed/failure.txt").write_text("<script>")
    write_run_folder("poor", PLAIN + 3, corpus=names, gmm={"M": 8})
    write_report(tmp_path)
    assert page(tmp_path).count("<script>") == 1  # the page's own
    chart = base64.b64decode(re.search(r'svg\+xml;base64,([^"]*)', page(tmp_path))[1]).decode()
    assert "&lt;script&gt;$\\x$ to =1+1 张" in chart
    assert read_csv(tmp_path)[0]["target"] == "'=1+1 张"


def test_a_folder_without_runs_is_refused_and_left_alone(tmp_path):
    with pytest.raises(DataError, match="holds no runs"):
        write_report(tmp_path)
    with pytest.raises(DataError, match="no such folder"):
        write_report(tmp_path / "absent")
    assert not list(tmp_path.iterdir())


def test_a_cause_that_many_runs_share_is_given_once(tmp_path):
    for name in "abc":
        (tmp_path / name).mkdir()
        (tmp_path / name / "failure.txt").write_text("Too few frames.")
    assert "a and 2 more: failed: Too few frames." in write_report(tmp_path)
    assert "Runs failed: 3\n\nNo run has" in write_report(tmp_path, causes=False)


def test_the_page_says_what_was_run_on_what_and_when(tmp_path, write_run_folder):
    corpus = {"sensors": {"ann": ["tt", "ul"], "bob": []}, "examples": {"ann": "a/1", "bob": "b/1"}}
    own = {"settings": Settings.create().values() | {"feature": "tilt"}, "feature": "Its\n slope."}
    write_run_folder("a", PLAIN, corpus, other={"date": "2030-01-02"}, feature="lip_distance")
    write_run_folder("b", PLAIN, corpus, other=own | {"date": "2030-01-05"})
    write_report(tmp_path)
    for text in (
        "Trained from 2030-01-02 to 2030-01-05 with vtorch 9.9.",
        "ann (a/1 and so on): sensors tt, ul",
        "bob (b/1 and so on): audio alone",
        "lip_distance</code>: Mel-cepstra and the distance between the lips",
        "tilt</code>: Its slope.",
    ):
        assert page(tmp_path).count(text) == 1


def test_all_spectrograms_have_the_same_axes(tmp_path, write_run_folder, monkeypatch, drawn):
    write_run_folder("a", PLAIN)
    write_audio(tmp_path / "a/samples/s0.target.wav", Audio(np.zeros(24000, np.float32), 48000))
    limits = []

    def saved(figure, *_, **__):
        limits.append((*figure.axes[0].get_xlim(), *figure.axes[0].get_ylim()))
        return b""

    monkeypatch.setattr(figures, "saved", saved)
    write_report(tmp_path)
    assert limits == [(0, 0.5, 0, 8)] * 3


def test_each_phone_gets_its_own_difference_and_verdict(tmp_path, write_run_folder, read_csv):
    changes = {"a": WOBBLE, "p": WOBBLE - 1, "s": WOBBLE + 1, "t": WOBBLE - 0.075}
    with_ema = {phone: PLAIN + change for phone, change in changes.items()} | {"ʒ": PLAIN[:3] - 2}
    write_run_folder("a", PLAIN, phones=dict.fromkeys(changes, PLAIN) | {"ʒ": PLAIN[:3]})
    write_run_folder("b", PLAIN + WOBBLE, phones=with_ema, feature="emamcep")
    assert "helps in p; hurts in s" in write_report(tmp_path)
    assert "helps in p; hurts in s" in page(tmp_path)
    rows = {r["phone"]: r for r in read_csv(tmp_path, "mcd_by_phone.csv") if r["verdict"]}
    assert [(r["count"], r["groups"], r["difference"], r["verdict"]) for r in rows.values()] == [
        ("24", "12", "0.0", "unclear"),
        ("24", "12", "-1.0", "helps"),
        ("24", "12", "1.0", "hurts"),
        ("24", "12", "-0.075", "unclear"),  # alone it would be a finding
        ("6", "3", "-2.0", "no verdict"),
    ]
    assert float(rows["t"]["difference_high"]) < 0
    assert rows["ʒ"]["mcd_low"] == rows["ʒ"]["difference_low"] == ""


def test_exhibits_that_no_longer_apply_go_and_the_users_files_stay(
    tmp_path, write_run_folder, drawn
):
    write_run_folder("a", PLAIN, phones={"p": PLAIN})
    write_run_folder("b", PLAIN + WOBBLE, phones={"p": PLAIN + WOBBLE}, feature="emamcep")
    write_report(tmp_path)
    for name in "mcd-1", "differences-1", "phones-1":
        assert (tmp_path / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert "<svg" in (tmp_path / f"figures/{name}.svg").read_text("utf-8")
        table = (tmp_path / f"tables/{name}.tex").read_text("utf-8")
        assert table.partition("\n")[2] in (tmp_path / "tables/all.tex").read_text("utf-8")
    (tmp_path / "figures/mcd-final.pdf").touch()
    shutil.rmtree(tmp_path / "b")
    write_run_folder("a", PLAIN)
    write_report(tmp_path)
    left = {path.name for path in tmp_path.glob("[tf]*/*")}
    assert left == {"all.tex", "mcd-1.tex", "mcd-final.pdf"}
    assert not (tmp_path / "mcd_by_phone.csv").exists()


@pytest.mark.parametrize("swept", [{"mapper": ["gmm", "net"]}, {"gmm.M": [2, 4]}])
def test_panels_wrap_and_share_one_span(tmp_path, write_run_folder, monkeypatch, drawn, swept):
    [(key, values)], charts = swept.items(), []
    for target, level, gap in ("b", 0, 0.05), ("c", -1, 0.21), ("d", 1, 0.1):
        for value, mcds in zip(values, [PLAIN + level, PLAIN + level - gap], strict=True):
            other = {"sample": {}}
            write_run_folder(
                f"{target}{value}", mcds, {"target": target}, None, other, **{key: value}
            )
    saved = figures.saved
    monkeypatch.setattr(figures, "saved", lambda f, *a, **k: charts.append(f) or saved(f, *a, **k))
    write_report(tmp_path)
    figure, scores = charts[0], int(key == "gmm.M")  # the axis that they are on
    assert figure.get_figwidth() < 7 and page(tmp_path).count("<svg viewBox") == 3
    spans = [axes.viewLim.size[scores] for axes in figure.axes]
    assert spans == pytest.approx([1.2 * 0.21] * 3)
    lengths = [axes.bbox.size[scores] for axes in figure.axes]
    assert max(lengths) < 1.1 * min(lengths)  # a tick's label at the very end takes some room
    for at, axes in enumerate(figure.axes):  # each lies within the part that the page shows for it
        box = axes.get_tightbbox().transformed(figure.transFigure.inverted())
        assert (box.corners() // 0.5 == [at % 2, 1 - at // 2]).all()


def test_every_system_can_be_heard_though_the_page_stays_small(
    tmp_path, write_run_folder, monkeypatch
):
    monkeypatch.setattr(samples, "MOST_EMBEDDED", 4)
    for size in 2, 4, 8:
        write_run_folder(f"a #{size}", PLAIN - size / 10, gmm={"M": size})
    write_report(tmp_path)
    clips = re.findall(r'<audio [^>]*src="(data:|[^"]*)[^>]*aria-label="([^"]*)', page(tmp_path))
    assert clips == [
        ("data:", "Source: ann"),
        ("data:", "Target: bob"),
        ("data:", "Converted: M=8, 4.70 dB"),
        ("data:", "Converted: M=4, 5.10 dB"),
        ("a%20%232/samples/s0.converted.wav", "Converted: M=2, 5.30 dB"),
    ]


def test_the_recipe_lists_the_settings_in_use_that_do_not_vary(tmp_path, write_run_folder):
    for mapper, own in ("gmm", {}), ("gmm_net", {"net.units": 9}):
        used = {"settings_in_use": {"mapper": mapper, "gmm.M": 32} | own}
        write_run_folder(mapper, PLAIN, other=used, mapper=mapper)
    write_report(tmp_path)
    assert re.findall("<li><code>(.*?)<", page(tmp_path)) == ["gmm.M=32", "net.units=9"]


def test_a_cell_that_does_not_beat_its_baseline_is_plain(tmp_path, write_run_folder, read_csv):
    write_run_folder("good", PLAIN, mapper="gmm")
    assert "baseline" not in write_report(tmp_path)
    write_run_folder("bad", PLAIN + 3, mapper="tree")
    text = write_report(tmp_path)
    assert text.splitlines()[-1] in page(tmp_path)
    assert text.splitlines()[-1] == (
        "No better than the baseline on held-out data: "
        "mapper=tree, ann to bob (8.50 dB; before conversion, 8.00)."
    )
    for shown in text, page(tmp_path), (tmp_path / "tables/mcd-1.tex").read_text("utf-8"):
        assert re.findall(r"(\d\.50) \(\S+\)!", shown) == ["8.50"]
        assert "!: no better than the baseline (before conversion)" in shown
    assert [row["beats_baseline"] for row in read_csv(tmp_path)] == ["yes", "no"]
