import pytest

from vtorch.errors import DataError
from vtorch.judges.settings import JudgeSettings
from vtorch.judges.words import read_texts, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("'Well-read,' she said; I DON\u2019T mind.", "well read she said i don't mind"),
        ("Gru\u0308\u00dfe aus K\u00f6ln!", "gr\u00fcsse aus k\u00f6ln"),
        ("\u4f60\u597d\u3002ok", "\u4f60 \u597d ok"),
        ("\u0939\u093f\u0902\u0926\u0940\u0964", "\u0939\u093f\u0902\u0926\u0940"),
    ],
)
def test_words_lose_case_and_punctuation_in_any_script(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    "content",
    [
        b"s1\tYes, it is.\ns2\tNo.\ns3\tWhy?\n",
        b"s1 Yes, it is.\ns2 No.\ns3 Why?\n",
        b'( s1 "Yes, it is." )\n( s2 "No." )\n( s3 "Why?" )\n',
        b'\xef\xbb\xbffile,text\r\ns1.wav,"Yes, it is."\r\ns2.wav,No.\r\ns3.wav,Why?\r\n',
        "# read twice\nS01;Yes, it is.;\nS02;No.;\nS03;Why?;\n".encode("utf-16"),
    ],
)
def test_lists_as_people_save_them(tmp_path, content):
    (path := tmp_path / "texts").write_bytes(content)
    texts = JudgeSettings(("words",), path).texts_of(["ann_s1", "ann_s2", "ann_s3"])
    assert [words(text) for text in texts.values()] == [["yes", "it", "is"], ["no"], ["why"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("s1,Yes, it is\ns2,No\n", "3 columns"),
        ("s1\tYes\ns1\tNo\n", "two texts"),
        ("s1\n", "no texts"),
    ],
)
def test_a_list_that_would_give_wrong_words_is_refused(tmp_path, content, cause):
    (path := tmp_path / "texts").write_text(content)
    with pytest.raises(DataError, match=cause):
        read_texts(path)
