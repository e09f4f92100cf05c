import csv
from pathlib import Path

import pytest

from vtorch.files.tables import read_rows, write_csv


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'source,target\n"é, 1",2\n',
        "source;target\r\n;\r\né, 1;2\r\n\r\n",
        "sep=;\rsource;target\ré, 1;2",
        '"source"\t"target"\n é, 1 \t2\n',
    ],
)
def test_spreadsheet_dialects(saved, text, encoding):
    assert read_rows(saved(text.encode(encoding))) == [["source", "target"], ["é, 1", "2"]]


def test_a_list_keeps_its_commas_and_spaces(saved):
    assert read_rows(saved("a 1\nb, again\n\nc\n")) == [["a 1"], ["b, again"], ["c"]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "name", ["é1", "José", "Größe", "niño", "Søren", "œuvre", "ação", "Ü", "µ°"]
)
def test_accents(saved, name, encoding):
    assert read_rows(saved(f"{name}\r\n".encode(encoding))) == [[name]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_one_accent_far_down(saved, encoding):
    assert read_rows(saved((("a" * 99 + "\n") * 3000 + "é\n").encode(encoding)))[-1] == ["é"]


def test_only_a_closed_quote_spans_lines(saved):
    text = 'a\t"one\r\n\n""two"""\nb\t"Well," he said\nc\t"open\nd\tend\n'
    rows = read_rows(saved(text))
    assert [row[0] for row in rows] == ["a", "b", "c", "d"]
    assert rows[0][1] == 'one  "two"'


def test_written_text_is_never_a_formula(tmp_path):
    row = ["=1+1", " @x", "@U", Path("-a"), "+A1", "-0.5", -0.5, None, 'é,"\n', "\udcff"]
    write_csv(tmp_path / "a.csv", ["=h"], [row])
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [
            ["'=h"],
            ["'=1+1", "' @x", "@U", "'-a", "'+A1", "-0.5", "-0.5", "", 'é,"\n', "\\udcff"],
        ]
