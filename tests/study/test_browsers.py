"""The pages in real browsers, opened as files.

They run if VTORCH_TEST_BROWSERS lists chromium, firefox or both, and need selenium and each
browser's driver on PATH.
"""

import os
import shutil
import time

import numpy as np
import pytest

from vtorch.cli import run
from vtorch.files.audio import Audio, write_audio
from vtorch.files.ema import Articulation, write_ema_csv
from vtorch.study import write_report

CHROMIUM = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --autoplay-policy=no-user-gesture-required"
)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    driver = shutil.which({"chromium": "chromedriver", "firefox": "geckodriver"}[request.param])
    if not driver or request.param not in os.environ.get("VTORCH_TEST_BROWSERS", ""):
        pytest.skip(f"VTORCH_TEST_BROWSERS does not list {request.param}, or it has no driver")
    webdriver = pytest.importorskip("selenium.webdriver")
    if request.param == "chromium":
        options, root = webdriver.ChromeOptions(), hasattr(os, "geteuid") and os.geteuid() == 0
        options.arguments.extend(CHROMIUM.split() + ["--no-sandbox"] * root)
        opened = webdriver.Chrome(options, webdriver.ChromeService(driver))
    else:
        options = webdriver.FirefoxOptions()
        options.add_argument("--headless")
        options.set_preference("media.autoplay.default", 0)
        opened = webdriver.Firefox(options, webdriver.FirefoxService(driver))
    yield opened
    opened.quit()


def show(browser, page, width):
    """In a frame, as a window can't be as narrow as a phone."""
    frame = f'<iframe src="{page.name}" width="{width}" height="600" style="border: 0"></iframe>'
    (outer := page.with_name("frame.html")).write_text(frame)
    browser.set_window_size(1200, 900)
    browser.get(outer.as_uri())
    browser.switch_to.frame(0)


def value(browser, expression):
    return browser.execute_script(f"const $ = s => document.querySelector(s); return {expression}")


def soon(browser, expression):
    end = time.monotonic() + 5
    while not value(browser, expression) and time.monotonic() < end:
        time.sleep(0.02)
    return value(browser, expression)


@pytest.fixture(scope="module")
def animation(tmp_path_factory):
    folder, times = tmp_path_factory.mktemp("animation"), np.arange(2000) / 100
    write_audio(folder / "a.wav", Audio(np.sin(np.arange(160000, dtype=np.float32)) / 99, 8000))
    for path, shift in (folder / "a.ema.csv", 0), (folder / "p/a.ema.csv", 70):
        positions = 5 * np.c_[np.sin(times), np.cos(times)][:, None] + shift
        write_ema_csv(path, Articulation(("tt",), positions, times))
    words = f"input={folder}/a.wav", f"predicted={folder}/p", f"animation={folder}/a.html"
    assert run(["inspect", *words]) == 0
    return folder / "a.html"


@pytest.mark.parametrize("width", [360, 540])
def test_the_animations_controls_wrap_and_stay_in_view(browser, animation, width):
    show(browser, animation, width)
    assert value(browser, "$('audio').clientWidth") >= 300
    boxes = "[...$('.controls').children].map(each => each.getBoundingClientRect())"
    assert value(browser, f"{boxes}.every(b => b.right <= innerWidth && b.bottom <= innerHeight)")


@pytest.mark.parametrize("cached", [True, False])
def test_after_back_the_controls_show_what_is_in_effect(browser, animation, cached):
    browser.get(animation.as_uri())
    for control in "#repeat", "#shift", "option:nth-child(2)":
        browser.find_element("css selector", control).click()
    state = "[audio.loop, shown != tracks, audio.playbackRate]"
    assert value(browser, f"window.eval('{state}')") == [True, True, 0.5]
    if not cached:  # a page with this listener is loaded afresh
        value(browser, "window.onunload = () => {}")
    (other := animation.with_name("other.html")).write_text("<p>Another page")
    browser.get(other.as_uri())
    browser.back()
    time.sleep(0.2)  # browsers restore forms after the page has loaded
    controls = "[$('#repeat').checked, $('#shift').checked, +$('select').value]"
    assert value(browser, controls) == value(browser, f"window.eval('{state}')")


def test_the_keys_control_the_player_after_a_click_on_the_spectrogram(browser, animation):
    from selenium.webdriver import ActionChains

    browser.get(animation.as_uri())
    assert soon(browser, "$('audio').duration") == 20
    browser.find_element("id", "strip").click()
    assert value(browser, "$('audio').currentTime") == pytest.approx(10, abs=0.1)
    value(browser, "$('audio').addEventListener('play', () => document.title = 'played')")
    ActionChains(browser).send_keys(" ").perform()
    assert soon(browser, "document.title == 'played'")


@pytest.fixture
def report(tmp_path, write_run_folder, drawn):
    for target in "bob", "cy", "di":
        for mapper, mcd in ("gmm", 5.2), ("gmm_net", 5.0):
            write_run_folder(target + mapper, [mcd], {"target": target}, mapper=mapper)
    write_report(tmp_path)
    return tmp_path / "report.html"


def test_a_report_fits_a_phone_and_plays_one_clip_at_a_time(browser, report):
    show(browser, report, 360)
    assert value(browser, "document.documentElement.scrollWidth") <= 360
    panels = "[...document.querySelectorAll('.panels svg')].map(p => p.getBoundingClientRect())"
    boxes = value(browser, f"{panels}.map(box => [box.left, box.width])")
    assert boxes == [boxes[0]] * 3 and 9 / 72 / 3.3 * boxes[0][1] > 11  # px, of a 9 pt label
    value(browser, "window.clips = [...document.querySelectorAll('audio')].slice(0, 2)")
    for at in 0, 1:
        value(browser, f"window.clips[{at}].loop = true, void window.clips[{at}].play()")
    assert soon(browser, "window.clips[0].paused && !window.clips[1].paused")


@pytest.mark.parametrize("width", [360, 900])
def test_the_time_axis_lies_under_the_spectrogram(browser, animation, width):
    show(browser, animation, width)
    box = value(browser, "$('#strip img').getBoundingClientRect().toJSON()")
    spans = "[...document.querySelectorAll('#axis span')]"
    marks = value(
        browser, f"{spans}.map(s => [parseFloat(s.innerText), s.getBoundingClientRect().x])"
    )
    assert len(marks) >= 3
    for seconds, x in marks:
        assert x == pytest.approx(box["x"] + box["width"] * seconds / 20, abs=1)
