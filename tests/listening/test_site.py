"""What is published: balanced, equal in level and rate, and blind."""

import json
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import torchaudio
from hypothesis import given
from hypothesis import strategies as st

from vtorch.cli import run
from vtorch.errors import VtorchError
from vtorch.files.audio import Audio, write_audio
from vtorch.listening import ListeningSettings, write_listening_test
from vtorch.listening.design import latin_lists

PITCHES = {"zebra": 200, "quokka": 300, "target (recordings)": 400, "target (reference)": 400}


def loudness(path):
    samples, rate = soundfile.read(path, dtype="float32")
    samples = np.tile(samples, 8 if len(samples) < rate else 1)  # to fill the meter's blocks
    return float(torchaudio.functional.loudness(torch.tensor(samples / 4)[None], rate)) + 12.04


def speech(key):
    return {name: facts for name, facts in key["sounds"].items() if "system" in facts}


@given(st.integers(2, 40), st.integers(2, 12), st.integers(1, 100))
def test_the_lists_are_balanced(sentences, conditions, trials):
    lists = latin_lists(sentences, conditions, trials)
    for pairs in lists:
        assert len(set(pairs)) == len(pairs) <= max(trials, conditions)
        assert np.ptp(np.bincount([c for _, c in pairs], minlength=conditions)) == 0
        assert np.ptp(np.bincount([s for s, _ in pairs], minlength=sentences)) <= 1
    for start in range(0, len(lists), conditions):
        counts = np.zeros((sentences, conditions))
        np.add.at(counts, tuple(np.concatenate(lists[start : start + conditions]).T), 1)
        assert not np.ptp(counts, axis=1).any()
    counts = Counter(pair for pairs in lists for pair in pairs)
    assert (len(counts), len(set(counts.values()))) == (sentences * conditions, 1)


def test_each_sound_is_what_the_key_says_at_one_rate_and_level(written, key_of):
    for name, facts in key_of(written)["sounds"].items():
        samples, rate = soundfile.read(path := written / f"site/audio/{name}.wav")
        assert rate == 16000
        if "beeps" in facts:
            sounding = abs(samples).reshape(-1, 400).max(1) > 0.01
            assert (np.diff(sounding.astype(int)) == 1).sum() == facts["beeps"]
            continue
        assert len(samples) / rate == pytest.approx(
            soundfile.info(facts["file"]).duration, abs=1e-4
        )
        assert abs(np.fft.rfft(samples, rate)).argmax() == pytest.approx(
            PITCHES[facts["system"]], 0.01
        )
        assert loudness(path) == pytest.approx(-26, abs=0.3)
        same = Path(facts["file"]).stem[-3:] == facts["sentence"][-3:]
        assert same == (facts["system"] != "target (reference)")


def test_nothing_published_gives_a_system_away(written, key_of):
    key, files = key_of(written), [p for p in (written / "site").rglob("*") if p.is_file()]
    assert sorted(path.name for path in written.iterdir()) == ["key.json", "site"]
    for path in files:
        assert not re.search(rb"zebra|quokka|ann_|bob_|Zo\S+s #|recordings", path.read_bytes())
        assert re.fullmatch(r"[0-9a-f]{12}\.wav|index\.html|(plan|page)\.(js|css)", path.name)
    assert len({path.read_bytes() for path in files}) == len(files)
    listing = defaultdict(set)
    for name, facts in speech(key).items():
        status = (written / f"site/audio/{name}.wav").stat()
        listing[facts["sentence"]].add((status.st_size, status.st_mtime_ns))
    assert {len(each) for each in listing.values()} == {1}

    plan = json.loads((written / "site/plan.js").read_text().partition("=")[2].rstrip(";\n"))
    assert set(plan) == {"format", "test", "parts"}
    used = set()
    for part in plan["parts"]:
        assert all(trials == sorted(trials) for trials in part["lists"])
        counts = Counter(trial[-1] for trials in part["lists"] for trial in trials)
        assert len({counts[name] for name in counts.keys() & speech(key)}) == 1
        assert not used & counts.keys()
        used |= counts.keys()


def test_the_same_command_gives_the_same_sentences_under_other_names(
    written, folders, key_of, tmp_path
):
    settings = ListeningSettings(sentences=12, trials=9)
    write_listening_test([folders.zebra, folders.quokka], folders.bob, tmp_path, settings=settings)
    first, second = (speech(key_of(test)) for test in (written, tmp_path))
    assert not first.keys() & second.keys()
    tested = [
        {
            sounds[trial[0]]["sentence"]
            for trials in part["lists"]
            for trial in trials
            if trial[0] in sounds
        }
        for sounds, test in ((first, written), (second, tmp_path))
        for part in key_of(test)["parts"]
    ]
    assert all(each == tested[0] and len(each) == 12 for each in tested)
    assert first[key_of(written)["parts"][0]["practice"][0][0]]["sentence"] not in tested[0]


def test_missing_files_and_a_target_who_said_other_sentences(record, key_of, tmp_path, caplog):
    systems = record(tmp_path / "zebra", [1, 2, 3, 4]), record(tmp_path / "quokka", [2, 3, 4, 5])
    target = record(tmp_path / "bob", range(21, 29))
    source = record(tmp_path / "ann", [1, 2, 3, 4], ("ann_", 16000, 0.1, 0.1, 150))
    write_listening_test(systems, target, tmp_path / "test", source)
    assert f"as {systems[0]} lacks them: ann_to_bob_005." in caplog.text
    assert f"as {systems[1]} lacks them: ann_001." in caplog.text
    files = defaultdict(set)
    for facts in speech(key_of(tmp_path / "test")).values():
        files[facts["system"]].add(facts["file"])
    assert {system: len(own) for system, own in files.items()} == dict.fromkeys(
        [*PITCHES, "source (recordings)"], 3
    )
    assert not files["target (recordings)"] & files["target (reference)"]


def test_a_sound_that_would_clip_lowers_all(record, key_of, tmp_path):
    system, target = (record(tmp_path / name, [1, 2]) for name in ("zebra", "bob"))
    click = 0.005 * np.sin(np.arange(16000) / 5)
    click[8000] = 0.9
    write_audio(system / "ann_001.wav", Audio(click, 16000))
    write_listening_test({"mine": system}, target, test := tmp_path / "test")
    key = key_of(test)
    assert [part["question"] for part in key["parts"]] == ["naturalness", "similarity"]
    assert key["loudness"] < -30
    for path in (test / f"site/audio/{name}.wav" for name in speech(key)):
        assert loudness(path) == pytest.approx(key["loudness"], abs=0.3)
        assert abs(soundfile.read(path)[0]).max() < 0.99


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_instructions_stay_text(folders, tmp_path, encoding):
    (path := tmp_path / "words.txt").write_bytes("Hören <b>Sie</b>\r\n\r\n{{ 1 }}".encode(encoding))
    settings = ListeningSettings(instructions=path, sentences=2)
    write_listening_test([folders.zebra], folders.bob, tmp_path, settings=settings)
    page = (tmp_path / "site/index.html").read_text(encoding="utf-8")
    shown = [each.strip() for each in re.findall(r'dir="auto">([^<]*)</p>', page)]
    assert shown == ["Hören &lt;b&gt;Sie&lt;/b&gt;", "{{ 1 }}"]


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(np.zeros(8000), "is silent"), (np.ones(31 * 8000) / 9, "longer than 30 s"), (None, "empty")],
)
def test_a_bad_recording_is_named_and_nothing_is_written(folders, tmp_path, samples, cause):
    bad = shutil.copytree(folders.zebra, tmp_path / "zebra") / "ann_002.wav"
    bad.write_bytes(b"") if samples is None else write_audio(bad, Audio(samples, 8000))
    with pytest.raises(VtorchError, match=f"ann_002.wav: .*{cause}"):
        write_listening_test([bad.parent], folders.bob, tmp_path / "test")
    assert not (tmp_path / "test").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Give systems= and target="),
        ("systems=zebra target=bob results=answers", "Not both"),
        ("systems=[zebra,zebra] target=bob", "once"),
        ("systems=[zebra,other] target=bob", "Convert the same recordings"),
        ("systems=zebra target=bob questions=preference", "two or more"),
        ("systems=zebra target=bob questions=naturalness,mos", "questions=mos is not known"),
        ("systems=zebra target=bob instructions=a.docx", "a.docx: save it as plain text"),
        ("systems=zebra target=bob group=x", "matches nothing"),
        ("systems=zebra target=bob out=bob/test", "among the recordings"),
        ("systems=zebra target=bob out=old", "already holds a test"),
        ("systems=zebra/ann_001.wav target=bob", "2 or more sentences"),
        ("test=old/site results=answers", "holds no key.json"),
        ("test=old results=answers", "no such folder"),
        ("test=old results=answers out=old/site/report", "would be published"),
    ],
)
def test_refusals(words, message, record, written, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in "zebra", "bob":
        record(Path(name), [1, 2])
    record(Path("other"), [7, 8], ("x", 8000, 0.1, 0.1, 200))
    Path("old").symlink_to(written)
    before = set(tmp_path.rglob("*"))
    assert run(["listen", *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert set(tmp_path.rglob("*")) == before
