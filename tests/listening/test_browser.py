"""The page, opened as a file in a real browser."""

import csv
import json
import os
import shutil

import pytest

from vtorch.cli import run
from vtorch.listening import ListeningSettings, write_listening_test

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")

# Sounds play faster, and without the pauses between them.
HURRY = """
const play = HTMLMediaElement.prototype.play, later = setTimeout;
HTMLMediaElement.prototype.play = function () {
  this.playbackRate = window.speed ?? 16;
  return play.call(this);
};
window.setTimeout = (action, _, ...rest) => later(action, 0, ...rest);
"""
OPEN = "document.querySelector('fieldset:enabled') !== null"


@pytest.fixture(scope="module")
def browser():
    root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium has no sandbox for root
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, chromium_sandbox=not root)


@pytest.fixture
def page(browser):
    """On a small phone."""
    with browser.new_context(viewport={"width": 320, "height": 568}, has_touch=True) as context:
        context.add_init_script(HURRY)
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda each: each.url.startswith("http") and problems.append(each))
        yield page
    assert not problems


def step(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return page.evaluate("state.steps[state.at]")


def save(page, action, folder):
    with page.expect_download() as download:
        action()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_from_the_first_trial_to_the_report(page, folders, key_of, tmp_path, capsys):
    test, answers, out = tmp_path / "test", tmp_path / "answers", tmp_path / "report"
    systems = f"systems=[{folders.zebra},{folders.quokka}]"
    assert run(["listen", systems, f"target={folders.bob}", "trials=3", f"out={test}"]) == 0
    sounds, rating = key_of(test)["sounds"], {"zebra": 1, "quokka": 3, "target (recordings)": 4}
    page.goto(f"{(test / 'site/index.html').as_uri()}?listener=2&worker=ann%40example.org")
    trials = 0
    while (now := step(page))["screen"] != "end":
        if now["screen"] == "trial":
            if (trials := trials + 1) == 13:
                count = page.inner_text("#count")
                save(page, lambda: page.click("#trial .save"), answers)
                page.reload()
                assert (step(page), page.inner_text("#count")) == (now, count)
                assert not page.evaluate(OPEN)
                page.keyboard.press("a")
            page.wait_for_function(OPEN)
            facts = [sounds[name] for name in now["sounds"]]
            if "beeps" in facts[0]:
                answer = facts[0]["beeps"]
            elif now["question"] == "preference":
                answer = 1 if facts[0]["system"] == "quokka" else 2
            else:
                answer = rating[facts[-1]["system"]]
            page.keyboard.press(str(answer))
        page.keyboard.press("Enter")
    path = save(page, lambda: page.keyboard.press("Enter"), answers)
    saved = json.loads(path.read_text())
    assert saved == json.loads(page.input_value("textarea"))
    assert set(saved) == {"format", "test", "number", "numbered", "sitting", "simulated", "answers"}
    assert "example.org" not in path.read_text()

    assert run(["listen", f"test={test}", f"results={answers}", f"out={out}"]) == 0
    assert "-unfinished.json: unfinished: 5 of 14 trials" in capsys.readouterr().out
    with (out / "results.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["measure"] in ("mean", "preferred")]
    assert [(row["system"], float(row["value"])) for row in rows] == [
        *rating.items(),
        *rating.items(),
        ("quokka", 100),
    ]
    page.goto((out / "report.html").as_uri())
    assert "SIMULATED answers, not listeners' ratings" in page.inner_text(".answer")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_both_sounds_must_be_heard_to_their_end(page, folders, tmp_path):
    settings = ListeningSettings(questions=("similarity",), sentences=2)
    write_listening_test([folders.zebra], folders.bob, tmp_path, settings=settings)
    page.goto((tmp_path / "site/index.html").as_uri())
    page.evaluate("state.at = state.steps.findIndex(each => each.beeps); keep()")
    page.reload()
    beeps = step(page)["beeps"]
    page.keyboard.press(str(beeps))
    page.keyboard.press("Enter")
    page.tap("text=Play B")
    page.wait_for_selector(".heard")
    assert not page.evaluate(OPEN)
    page.evaluate("""() => new Promise(done => {
        window.speed = 0.1;
        player.addEventListener("ended", done);
        const skip = () => player.currentTime = player.duration;
        player.addEventListener("playing", skip, {once: true});
        play(0);
    })""")
    assert not page.evaluate(OPEN)
    page.evaluate("window.speed = 16")
    page.tap("text=Play A")
    page.tap(f"fieldset:enabled input[value='{beeps % 4 + 1}']")
    page.tap("#next")
    assert page.is_visible("#miscounted")
    page.tap(f"fieldset:enabled input[value='{beeps}']")
    page.tap("#next")
    assert step(page) == {"screen": "ready"}


def test_a_link_without_a_number_and_a_shared_computer(page, written, tmp_path):
    link = (written / "site/index.html").as_uri()
    page.goto(f"{link}?listener=ann%40example.org")
    first = page.evaluate("state.at = state.steps.length - 1; keep(); show(); state")
    text = save(page, lambda: page.click("#end .save"), tmp_path).read_text()
    assert not json.loads(text)["numbered"]
    assert "example.org" not in text
    page.goto(f"{link}?listener=1")
    assert page.is_visible("#welcome")
    page.goto(link)
    assert not page.is_visible("#again")  # until the answers are saved
    save(page, lambda: page.click("#end .save"), tmp_path)
    page.click("#again")
    assert page.is_visible("#welcome")
    second = page.evaluate("state")
    assert all(first[name] != second[name] for name in ("sitting", "steps"))


def test_a_missing_sound_is_announced_and_cannot_be_rated(page, written, tmp_path):
    shutil.copytree(written / "site", tmp_path / "site", ignore=shutil.ignore_patterns("*.wav"))
    page.goto((tmp_path / "site/index.html").as_uri())
    page.click("#welcome .go")
    page.click("#about-naturalness .go")
    page.wait_for_selector("#no-sound")
    assert not page.evaluate(OPEN)
