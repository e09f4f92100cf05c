"""EMA that isn't its audio's, is late, holds head movement or mixes sessions, is named as that."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.ema import on_grid
from vtorch.analysis.grid import Grid
from vtorch.analysis.workspace import Workspace
from vtorch.checks.ema_sessions import sessions
from vtorch.checks.ema_synchrony import check_articulation
from vtorch.checks.loose_sensors import faulty_in_session
from vtorch.corpus import Recording, Speaker, write_demo_corpus
from vtorch.files.ema import EmaLayout, read_ema

GRID = Grid("baseline", 16000)


class Recorded:
    """A speaker's analysed audio, to be checked against any tracks."""

    def __init__(self, audio, suffix, layout, cache):
        self.recordings = [Recording(file.stem, file, file.with_suffix(suffix)) for file in audio]
        self.layout = EmaLayout.named(layout)
        self.streams = Workspace("cpu", cache).analysed(self.recordings, Analyser(GRID))[0]
        self.tracks = [on_grid(read_ema(r.ema, self.layout), r.ema, GRID) for r in self.recordings]

    def check(self, tracks, role=None, **changes):
        """`tracks` is a list, or a dict by index."""
        indexed = tracks.items() if isinstance(tracks, dict) else enumerate(tracks)
        named = {self.recordings[at].name: track for at, track in indexed}
        speaker = Speaker("ann", replace(self.layout, **changes), "", ())
        return check_articulation(speaker, self.recordings, self.streams, named, GRID, role)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    write_demo_corpus(folder := tmp_path_factory.mktemp("demo"), sentences=14)
    return Recorded(sorted(folder.glob("synthetic_low/*.wav")), ".ema", "mocha", folder)


def late(track, seconds):
    return track[(np.arange(len(track)) - round(200 * seconds)).clip(0, len(track) - 1)]


def reordered(tracks, order):
    """Other files' tracks, cut or held to each file's length, so that durations tell nothing."""
    pairs = zip(tracks, order, strict=True)
    return [tracks[at][np.arange(len(own)).clip(max=len(tracks[at]) - 1)] for own, at in pairs]


def only(findings, effect):
    [finding] = findings
    assert finding.effect == effect
    return str(finding)


@given(st.sets(st.integers(0, 13)))
def test_any_subset_of_good_files_passes(demo, chosen):
    assert demo.check({at: demo.tracks[at] for at in chosen}) == []


@pytest.mark.parametrize(
    ("seconds", "effect", "words"),
    [
        (0.05, "note", "50 ms late. Set ema.offset=-0.05."),
        (-0.05, "note", "50 ms early. Set ema.offset=0.05."),
        (0.3, "refused", "300 ms late. Set ema.offset=-0.3."),
        (-0.3, "refused", "300 ms early. Set ema.offset=0.3."),
    ],
)
def test_a_lag_is_given_with_its_remedy(demo, seconds, effect, words):
    assert only(demo.check([late(t, seconds) for t in demo.tracks]), effect).endswith(words)


def test_ema_that_was_started_first_is_not_blamed_on_its_rate(demo):
    tracks = [np.pad(track, [(100, 0), (0, 0), (0, 0)], "edge") for track in demo.tracks]
    assert "500 ms late" in only(demo.check(tracks), "refused")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"offset": -0.1}, "Set ema.offset=-0.3."),
        ({"offset": 0.2}, "Set ema.offset=0."),
        ({"name": ".ema.csv"}, "Set ema=auto ema.offset=-0.2."),
        ({"role": "target"}, "Set target_ema=mocha target_ema.offset=-0.2."),
        ({"role": "source"}, "Set ema.offset=-0.2, and target_ema=mocha unless"),
    ],
)
def test_the_remedy_allows_for_the_present_settings(demo, changes, words):
    assert words in only(demo.check([late(t, 0.2) for t in demo.tracks], **changes), "refused")


def test_a_growing_lag_is_named(demo):
    tracks = [late(track, 0.01 * at) for at, track in enumerate(demo.tracks)]
    assert re.search("grows .* on time .* 130 ms late", only(demo.check(tracks), "refused"))


def test_one_late_file_is_left_out(demo):
    tracks = [late(track, 0.2 * (at == 4)) for at, track in enumerate(demo.tracks)]
    assert "005.ema: is 200 ms late" in only(demo.check(tracks), "left out")


def test_exchanged_files_are_left_out(demo):
    findings = demo.check(reordered(demo.tracks, [0, 1, 9, *range(3, 9), 2, *range(10, 14)]))
    assert [(f.effect, f.recording[-3:]) for f in findings] == [
        ("left out", "003"),
        ("left out", "010"),
    ]


@pytest.mark.parametrize(("slip", "owner"), [(1, "002"), (-1, "001")])
def test_a_numbering_that_slips_is_refused_as_that(demo, slip, owner):
    message = only(demo.check(reordered(demo.tracks, np.roll(range(14), -slip))), "refused")
    assert re.search(f"numbering .* is the EMA of synthetic_low_{owner}", message)


def test_a_slip_near_the_end_costs_only_those_files(demo):
    findings = demo.check(reordered(demo.tracks, [*range(10), 11, 12, 13, 10]))
    assert [f.recording[-2:] for f in findings] == ["11", "12", "13", "14"]
    assert "is the EMA of synthetic_low_012" in findings[0].cause


def test_shuffled_files_are_refused(demo):
    tracks = reordered(demo.tracks, (5 * np.arange(14) + 3) % 14)
    assert "doesn't follow its audio" in only(demo.check(tracks), "refused")


def test_a_wrong_rate_and_a_short_file_are_told_by_their_durations(demo):
    assert "ema.rate=HZ" in only(demo.check([track[::2] for track in demo.tracks]), "refused")
    assert "lasts 0.90 s" in only(demo.check([demo.tracks[0][:180], *demo.tracks[1:]]), "left out")


def test_head_movement_is_named(demo, rng):
    def swaying(track):
        phase = np.arange(len(track))[:, None, None] * rng.uniform(0.005, 0.03, 2)
        return track + 5 * np.sin(phase + rng.uniform(0, 7, 2))

    assert "head movement" in only(demo.check(list(map(swaying, demo.tracks))), "note")
    assert demo.check([track[:, 3:6] for track in demo.tracks]) == []  # the tongue moves as one


@given(st.lists(st.sampled_from([0, 8, 50]), min_size=14, max_size=14))
def test_sessions_are_told_apart_in_any_order_and_proportion(demo, shifts):
    tracks = [track + shift for track, shift in zip(demo.tracks, shifts, strict=True)]
    groups = [[at for at in range(14) if shifts[at] == shift] for shift in set(shifts)]
    assert sorted(sessions(tracks)) == sorted(groups)
    assert faulty_in_session(tracks, demo.layout.sensors) == {}


@pytest.mark.parametrize("sensors", [[3], [3, 4]])
def test_sensors_that_came_off_make_no_second_session(demo, sensors):
    off = np.isin(range(7), sensors)[:, None]
    assert len(sessions([t + 60 * off * (at > 5) for at, t in enumerate(demo.tracks)])) == 1


def test_a_second_session_is_refused_and_a_stray_file_left_out(demo):
    message = only(demo.check([t + 30 * (at > 8) for at, t in enumerate(demo.tracks)]), "refused")
    assert re.search(r"2 speakers or sessions.*_001.*_010.*corpus.target=\[A,B\]", message)
    stray = demo.check([track + 30 * (at == 8) for at, track in enumerate(demo.tracks)])
    assert "009.ema: all its sensors lie elsewhere" in only(stray, "left out")


@pytest.mark.parametrize(
    ("folder", "suffix", "layout"),
    [
        ("stem/CXYF", ".mat", "stem_e2va"),
        ("stem/DPM", ".mat", "stem_e2va"),
        ("mngu0", ".ema.csv", "auto"),
    ],
)
def test_real_speech_passes_until_it_is_late(real_data, tmp_path, folder, suffix, layout):
    audio = sorted((real_data / "data" / folder).glob("*.flac"))
    real = Recorded(audio[:: 1 + len(audio) // 12], suffix, layout, tmp_path)
    assert real.check(real.tracks) == []
    assert "300 ms late" in only(real.check([late(t, 0.3) for t in real.tracks]), "refused")
