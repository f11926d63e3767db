import io

from hypothesis import given

from i6_serialization import Collection, Import, NonhashedCode, ReturnnConfig, explain, short_hash
from tests.analysis.values import Layer, nested, partial, scalars, shared_dag, values


@given(values)
def test_the_root_hash_is_the_short_hash(value):
    explanation = explain(value)
    assert explanation.hash == explanation.as_json()["parts"][0]["hash"] == str(explanation)[:12] == short_hash(value)


@given(scalars, values)
def test_each_part_has_its_own_short_hash(scalar, value):
    hashes = {row.path: row.hash for row in explain(Layer([scalar, value])).rows(depth=2)}
    assert (hashes["inner[0]"], hashes["inner[1]"]) == (short_hash(scalar), short_hash(value))


def test_the_tree_of_a_config():
    epilog = Collection([NonhashedCode("import os\n"), Import("a.b"), partial({"dims": [1, 2]})])
    rows = str(explain(ReturnnConfig({"lr": 0.1}, {"device": "cpu"}, python_epilog=epilog))).splitlines()
    assert [("~" if row.startswith("not hashed") else " ") + row[14:] for row in rows] == [
        " ReturnnConfig",
        "   .config: dict",
        '     ["lr"]: 0.1',
        "   .python_epilog: Collection",
        "~    [0]: NonhashedCode(code='import os\\n')",
        "     [1]: Import(code_object='a.b')",
        "     [2]: PartialImport",
        "       'models.train_step'",
        "       .hashed_arguments: dict",
        '         ["dims"]: [1, 2]',
        "~      .unhashed_arguments: {}",
        "   .python_prolog: None",
        "~  .post_config: dict",
        "~    [\"device\"]: 'cpu'",
    ]


def test_big_values_are_folded_but_json_has_them_whole():
    explanation = explain({"ids": list(range(1000)), "text": "x" * 10_000, "deep": nested(30, 1)})
    text = str(explanation)
    assert "... and 980 more" in text and "list, 1 part" in text and len(text) < 2500
    parts = {part["path"]: part["text"] for part in explanation.as_json()["parts"]}
    assert parts['["ids"][999]'] == "999" and parts['["text"]'] == repr("x" * 10_000)


def test_shared_and_deep_values_take_linear_room():
    text = explain(shared_dag(100, 1)).text(depth=None, most=None)
    assert len(text.splitlines()) == 202 and text.endswith('["right"]: dict, as at ["left"]')
    assert len(explain(nested(10_000, 1)).text(depth=None, most=None)) < 120 * 10_000


def test_rich_colours_the_same_text_and_users_text_stays_text():
    from rich.console import Console

    explanation = explain({"[red]a\x1b[2J": "[/bold]\x07"})
    assert explanation.coloured().plain == str(explanation) and str(explanation).replace("\n", "").isprintable()
    console = Console(file=io.StringIO(), force_terminal=True, color_system="standard", no_color=False, width=200)
    console.print(explanation)
    assert "\x1b[32m" in console.file.getvalue() and "[/bold]" in console.file.getvalue()
