"""Whatever a user's text is, each format's reader gets it back as text."""

import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization.table import FORMATS, Table, render

PIECES = [
    *"\\`*_[]()<>|~&$#%^{}!=+-@:;,'\" \n\t\r\x1b\x9b\u202eaü語1",
    "&amp;",
    "www.a.de",
    "http://a",
    "\\input",
    "--",
]
ANY_TEXT = st.lists(st.one_of(st.sampled_from(PIECES), st.characters()), max_size=8).map("".join)
TEXT = ANY_TEXT.map(lambda text: "".join(filter(str.isprintable, text)).strip()).filter(bool)

EXAMPLE = Table(["name", "lr_max", "wer"], [{"name": "a&b", "lr_max": -0.5, "wer": 10}, {"name": "語", "lr_max": None}])


def one_cell(text):
    return Table([text], [{text: text}])


@pytest.mark.parametrize(
    ("format", "lines"),
    [
        ("text", ["name  lr_max  wer", "a&b     -0.5   10", "語      None"]),
        ("csv", ["name,lr_max,wer", "a&b,-0.5,10", "語,None,"]),
        (
            "markdown",
            [
                "| name    | lr_max | wer |",
                "| ------- | -----: | --: |",
                "| a&amp;b |   -0.5 |  10 |",
                "| 語      |   None |     |",
            ],
        ),
    ],
)
def test_the_layout(format, lines):
    assert render(EXAMPLE, format).splitlines() == lines


def test_values_that_look_alike_are_told_apart():
    assert render(Table(["x"], [{"x": 1}, {"x": "1"}, {"x": ""}, {}])).splitlines() == ["x", "1", "'1'", "''", ""]


@pytest.mark.parametrize("format", FORMATS)
@given(text=ANY_TEXT)
def test_no_control_character_reaches_a_terminal(format, text):
    lines = render(one_cell(text), format).split("\n")
    assert all(map(str.isprintable, lines)) and len(lines) == len(render(one_cell("a"), format).split("\n"))


@given(ANY_TEXT, st.floats())
def test_json_is_strict_and_exact(text, number):
    (row,) = json.loads(render(Table([text, "n!"], [{text: text, "n!": [number]}]), "json"), parse_constant=pytest.fail)
    assert row[text] == text and repr(float(row["n!"][0])) == repr(number)


@given(ANY_TEXT, st.sampled_from(",;"))
def test_no_csv_cell_is_a_formula(text, delimiter):
    rows = csv.reader(io.StringIO(render(Table(["a", text], [{"a": text, text: text}]), "csv")), delimiter=delimiter)
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


@given(TEXT)
def test_csv_adds_only_apostrophes(text):
    (heading,), (cell,) = csv.reader(io.StringIO(render(one_cell(text), "csv")))
    assert heading == cell and cell.replace("'", "") == text.replace("'", "")


@given(TEXT)
def test_markdown_reads_back_as_text(text):
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable(["table", "strikethrough"])
    cells = [token.children for token in parser.parse(render(one_cell(text), "markdown")) if token.type == "inline"]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [[("text", text)]] * 2


LATEX_WORDS = {"backslash": "\\", "asciicircum": "^", "asciitilde": "~", "less": "<", "greater": ">", "bar": "|"}
LATEX_WORDS |= {"asciigrave": "`", "quotesingle": "'"}
LATEX_PIECE = re.compile(
    r"""\\text(?P<word>[a-z]+)\{\} | (?P<quote>\\texttt\{\\char34\}) | \\(?P<escaped>[{}$&\#_%])
    | \{(?P<grouped>[][*]?)\} | (?P<plain>[^\\{}$&\#_%^~<>|`'"[\]*])""",
    re.VERBOSE,
)


def read_latex(cell):
    """Accept only what TeX sets as one character."""
    text, position = "", 0
    while position < len(cell):
        piece = LATEX_PIECE.match(cell, position)
        assert piece, cell[position:]
        text += {"word": LATEX_WORDS.get(piece["word"]), "quote": '"'}.get(piece.lastgroup) or piece[piece.lastgroup]
        position = piece.end()
    return text


@given(TEXT)
def test_latex_reads_back_as_text(text):
    begin, _, heading, _, row, _, end = render(one_cell(text), "latex").splitlines()
    assert (begin, end) == (r"\begin{tabular}{l}", r"\end{tabular}")
    assert heading == row and read_latex(row.removesuffix(r" \\")) == text and "--" not in row
