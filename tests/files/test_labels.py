import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.errors import DataError
from vtorch.files.labels import find_labels, read_labels, read_tier

PHONES = [(0, 1e-05, ""), (1e-05, 0.1, "ʃ"), (0.1, 0.25, 'a" 1'), (0.25, 0.3, " ")]
SAID = [(1e-05, 0.1, "ʃ"), (0.1, 0.25, 'a" 1')]
WORDS = [(0, 0.1, "item [2]:"), (0.1, 0.2, "two\nlines"), (0.2, 0.3, "!")]


def textgrid(tiers, short=False):
    """As Praat writes one. A tier of pairs holds points."""

    def line(name, value):
        value = '"' + value.replace('"', '""') + '"' if isinstance(value, str) else value
        return f"{value}" if short else f"    {name} = {value} "

    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [line("xmin", 0), line("xmax", 0.3), "<exists>" if short else "tiers? <exists> "]
    lines += [line("size", len(tiers)), *([] if short else ["item []: "])]
    for number, (name, items) in enumerate(tiers.items(), 1):
        points = len(items[0]) == 2
        lines += [] if short else [f"    item [{number}]:"]
        lines += [line("class", "TextTier" if points else "IntervalTier"), line("name", name)]
        lines += [line("xmin", 0), line("xmax", 0.3), line("intervals: size", len(items))]
        for at, item in enumerate(items, 1):
            lines += [] if short else [f"    intervals [{at}]:"]
            lines += map(line, ["number", "mark"] if points else ["xmin", "xmax", "text"], item)
    return "\n".join(lines) + "\n"


@pytest.fixture
def read(tmp_path):
    def call(text, name="a.TextGrid", encoding="utf-8", newline="\n", tier=None):
        (tmp_path / name).write_text(text, encoding, newline=newline)
        return read_labels(tmp_path / name, tier)

    return call


@pytest.mark.parametrize("short", [False, True])
@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [
        ("", "utf-8", "\n"),
        ("\ufeff", "utf-8", "\r\n"),
        ("\ufeff", "utf-16-be", "\n"),
        ("", "utf-16", "\r\n"),
    ],
)
def test_a_textgrid_is_read_however_it_is_saved(read, short, mark, encoding, newline):
    text = textgrid({"words": WORDS, "tones": [(0.1, "H*")], "Phones": PHONES}, short)
    assert read(mark + text, "a.TEXTGRID", encoding, newline) == SAID


@pytest.mark.parametrize(
    "tiers",
    [
        {"notes": WORDS, "ann - phones": PHONES},
        {"ORT-MAU": WORDS, "KAN-MAU": WORDS, "MAU": PHONES},
        {"Mary": WORDS[:1], "John": PHONES, "Syllables": WORDS},
        {"phonological word": WORDS, "SAMPA": PHONES},
        {"phonation": WORDS, "sounds": PHONES},
        {"segments": [(0, 3, "a sentence")], "phones": PHONES},
        {"mots": [(0, 0.25, "chat")], "sons": PHONES},
    ],
)
def test_the_tier_of_phones_is_chosen(read, tiers):
    assert read(textgrid(tiers)) == SAID


def test_of_two_speakers_tiers_the_folders_is_taken_or_a_name_is_asked_for(read, tmp_path):
    text = textgrid({"bob - phones": PHONES, "Sylvia - phones": WORDS, "empty": PHONES[:1]})
    with pytest.raises(
        DataError, match=r'labels\.tier= to one of "bob - phones", "Sylvia - phones"'
    ):
        read(text)
    assert read(text, tier="Bob - Phones") == SAID
    assert read(text, tier="empty") == []
    with pytest.raises(DataError, match=r'no tier "ann".*"empty"'):
        read(text, tier="ann")
    (tmp_path / "bob").mkdir()
    read(text, "bob/1.TextGrid")
    assert read_tier(tmp_path / "bob/1.TextGrid") == ("bob - phones", SAID)


@given(st.lists(st.integers(0, 9), min_size=3, max_size=3), st.integers(0, 3), st.booleans())
def test_wrong_counts_lose_no_phone(read, counts, tiers, short):
    class Miscounted(list):
        def __len__(self):
            return self.count

    items = {"words": WORDS, "tones": [(0.1, "H*")], "phones": PHONES}
    for name, count in zip(items, counts, strict=True):
        items[name] = Miscounted(items[name])
        items[name].count = count
    text = textgrid(items, short).replace("size = 3 \nitem", f"size = {tiers} \nitem")
    assert read(text) == SAID


def htk(*labels):
    return "".join(f"{at}000000 {at + 1}000000 {label}\n" for at, label in enumerate(labels))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (htk("x-a+a[2]", "x-a+a[3]", "a-a+s[2]", "a-a+s[3]", "a-s+x[2]"), "a2 a4 s5"),
        (htk("a[2]", "a[3]", "a[2]", "a[4]"), "a2 a4"),
        (htk("x^x-a+s=x@1/E:a^b-c[2] x^x-a+s=x@1/E:a^b-c", "x^x-a+s=x@1/E:a^b-c[3]"), "a2"),
        (htk("s2 -7.5 sil -20.1 SIL", "s4 -3", "s2 -1e-3", "s2 -8 a+s -9 AS", "s3 -1"), "sil3 a5"),
        (htk("sil", "a_s2", "a_s3", "s_s2", "sil"), "sil1 a3 s4 sil5"),
        (htk("sil", "dh+ih", "dh-ih+s", "ih-s", "sp"), "sil1 dh2 ih3 s4 sp5"),
        (htk("dh+ih", "ih+s", "s"), "dh1 ih2 s3"),
        (htk("dh", "dh-ih", "ih-s"), "dh1 ih2 s3"),
        (htk("t", "ax-h", "s2"), "t1 ax-h2 s23"),
    ],
    ids=range(9),
)
def test_states_and_contexts_give_each_phone_once(read, text, expected):
    assert " ".join(f"{phone}{10 * end:.0f}" for _, end, phone in read(text, "a.lab")) == expected


@pytest.mark.parametrize(
    "text",
    [
        "0 0.25 sil\n0.25 0.5 @\n\n",
        "0.0\t0.25\tsil\r\n0.25\t0.5\t@\r\n0.5\t0.6\t\r\n",
        "0 2500000 sil -41.2 SIL\n2500000 5000000 @ -3.0",
        "0 2500000 x^x-sil+@=x@x_x/A:0_0+1\n2500000 5000000 sil-@+sil",
        "signal a\nnfields 1\n#\n  0.25 121 sil\n  0.50 121 @\n",
    ],
    ids=["mocha", "tabs", "htk", "context", "esps"],
)
def test_lab_files(read, text):
    starts, ends, phones = zip(*read(text, "a.lab"), strict=True)
    assert (starts + ends, phones) == (pytest.approx((0, 0.25, 0.25, 0.5)), ("sil", "@"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.lab", "This was easy for us.", "no phones"),
        ("a.lab", "", "no phones"),
        ("a.lab", "0 1 a\n1 b", "start end phone"),
        ("a.lab", "0 1 a\n2 1 b", "b runs from 2 to 1"),
        ("a.lab", "0 1 a\n1 nan b", "b runs from"),
        ("a.TextGrid", textgrid({"words": WORDS}), "no phones"),
        ("a.TextGrid", textgrid({"cuts": [(0, 3, "one")]}), "no phones"),
        ("a.TextGrid", textgrid({"phones": PHONES})[:-60], "Save as text file"),
        ("a.TextGrid", "ooBinaryFile\x08TextGrid\0\0", "Save as text file"),
        ("a.TextGrid", textgrid({"phones": PHONES}).split("intervals [4]")[0], "Save as text"),
        ("a.TextGrid", textgrid({"a": WORDS, "b": PHONES}).split("    item [2]")[0], "Save as"),
        ("a.lab", htk("sil", "s2 -1.5", "s3 -2", "s2 -1"), "no phones.*HVite -m"),
        ("a.lab", "0 1 a\n1 2 b\n0 1 a", "two labels at 0 s"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_named_with_its_cause(read, name, text, cause):
    with pytest.raises(DataError, match=f"{name}: .*{cause}"):
        read(text, name)


@given(st.integers(0, 600), st.integers(0, 9), st.text(max_size=5), st.booleans())
def test_damage_gives_labels_or_an_error_that_users_can_read(read, at, lost, added, lab):
    text = "0 0.1 a\n0.1 0.2 b\n" * 40 if lab else textgrid({"phones": PHONES})
    try:
        labels = read(text[:at] + added + text[at + lost :], "a.lab" if lab else "a.TextGrid")
    except DataError as error:
        assert "a.lab: " in str(error) or "a.TextGrid: " in str(error)
    else:
        assert all(label.start <= label.end and label.phone for label in labels)


@pytest.mark.parametrize(
    ("audio", "labels", "found"),
    [
        ("bob/A1.wav", ["bob/a1.LAB"], 0),
        ("bob/a.wav", ["bob/a.lab", "bob/TextGrids/a.TextGrid"], 1),
        ("bob/wav/a.wav", ["bob/Lab/a.lab", "lab/a.lab"], 0),
        ("wavfiles/a.wav", ["labfiles/a.lab"], 0),
        ("wav/bob/a.wav", ["aligned/ann/a.TextGrid", "aligned/bob/a.TextGrid"], 1),
        ("bob/wav/sad/a.wav", ["bob/phone_labels/sad/a.lab"], 0),
        ("bob/a.wav", ["ann_lab/a.lab", "bob_lab/a.lab"], 1),
        ("bob/a.wav", ["ann/a.lab", "ann_lab/a.lab", "laban/a.lab", "bob/b.lab"], None),
    ],
)
def test_labels_are_found_but_never_another_speakers(tmp_path, audio, labels, found):
    for name in audio, *labels:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_labels([tmp_path / audio]) == [None if found is None else tmp_path / labels[found]]


def test_mochas_own_file(real_data):
    labels = read_labels(real_data / "samples/mocha/fsew0_001.lab")
    assert (labels[3], labels[-1]) == ((0.35, 0.42, "dh"), (1.67, 2.2, "sil"))
