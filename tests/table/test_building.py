import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization.errors import ArgumentError
from i6_serialization.table import Row, build_table, flatten, render
from i6_serialization.table.cells import DottedName
from i6_serialization.table.names import short_names

NAN = float("nan")


def table(*configs, **options):
    return build_table([Row({"name": f"run{n}"}, flatten(each)) for n, each in enumerate(configs)], **options)


def order(*configs, sort):
    return [int(row["name"][3:]) for row in table(*configs, sort=sort).rows]


def test_only_what_differs_is_a_column():
    first = {"same": NAN, "kind": 1, "none": None, "enc": {"ff": {"p": 1}}, "dec": {"ff": {"p": 1}, "opt": {"lr": 1}}}
    second = {"same": NAN, "kind": 1.0, "enc": {"ff": {"p": 2}}, "dec": {"ff": {"p": 2}, "opt": {"lr": 2}}}
    assert table(first, second).headings == ["name", "kind", "none", "enc.ff.p", "dec.ff.p", "lr"]


def test_digits_change_how_results_are_written_but_not_their_order():
    wers = {"a": 6.104, "b": 6.101, "c": [7.0, 3], "d": NAN}
    rows = [Row({"name": name}, {"lr": 0.0001}, {"wer": wer}) for name, wer in wers.items()]
    rounded = build_table(rows, columns=["lr"], sort=["wer"], digits=2)
    assert render(rounded, "csv") == 'name,lr,wer\nb,0.0001,6.10\na,0.0001,6.10\nc,0.0001,"[7.00, 3]"\nd,0.0001,nan\n'
    assert '"wer": 6.1}' in render(rounded, "json")
    assert "{lr}" in render(build_table(rows[:2], digits=0), "latex")


def test_naming_a_label_or_a_result_leaves_the_others_out():
    rows = [Row({"name": "a", "hash": n}, {"lr": n, "name": n}, {"dev/wer": 1, "test/wer": 2}) for n in (2, 1)]
    assert build_table(rows, columns=["lr"]).headings == ["name", "hash", "lr", "dev/wer", "test/wer"]
    assert build_table(rows, columns=["dev*"]).headings == ["name", "hash", "dev/wer"]
    assert build_table(rows, columns=["config.name"]).headings[:3] == ["name", "hash", "config.name"]
    narrow = build_table(rows, columns=["name", "lr", "test/wer"], sort=["hash"])
    assert narrow.rows == [{"name": "a", "lr": n, "test/wer": 2} for n in (1, 2)]


def test_no_value_hides_a_label_or_a_result():
    rows = [Row({"name": "a"}, {"name": n, "x.name": n, "wer": n}, {"wer": 5, "name": 6}) for n in (1, 2)]
    assert build_table(rows).rows[0] == {
        "name": "a",
        "config.name": 1,
        "x.name": 1,
        "config.wer": 1,
        "wer": 5,
        "result.name": 6,
    }


def test_classes_are_as_short_as_tells_them_apart():
    names = ["lab.v1.Model", "lab.v2.Model", "torch.nn.ReLU"]
    rows = build_table(Row({}, {"net": DottedName(name)}) for name in names).rows
    assert [row["net"] for row in rows] == ["v1.Model", "v2.Model", "ReLU"]


@given(st.sets(st.lists(st.sampled_from(["a", "b", "config", "name"]), min_size=1, max_size=3).map(".".join)))
def test_short_names_are_unique(names):
    short = short_names(sorted(names), taken=["name"])
    assert len({*short.values(), "name"}) == len(names) + 1


@pytest.mark.parametrize(
    ("columns", "headings"),
    [(["dim"], ["dim"]), (["opt"], ["lr", "eps"]), (["*r", "name"], ["lr"]), (["layers[0]"], ["size"])],
)
def test_columns_pick_values_that_need_not_differ(columns, headings):
    config = {"dim": 8, "opt": {"lr": 1, "eps": 2}, "layers": [{"size": 1}, {"size": 2}]}
    assert table(config, config, columns=columns).headings == ["name", *headings]


def test_sorting():
    values = [{"x": x} for x in (NAN, "a10", 10, None, "a2", 9.5)] + [{}]
    assert order(*values, sort=["x"]) == [5, 2, 4, 1, 0, 3, 6]
    assert order(*values, sort=["-x"]) == [1, 4, 2, 5, 0, 3, 6]
    assert order({"a": 1, "b": 1}, {"a": 0, "b": 1}, {"a": 1, "b": 2}, sort=["a", "-b"]) == [1, 2, 0]


def test_a_wrong_column_is_named():
    configs = [{"a": {"rate": n}, "b": {"rate": -n}} for n in (1, 2)]
    with pytest.raises(ArgumentError, match="did you mean 'rate'"):
        table(*configs, columns=["rte"])
    with pytest.raises(ArgumentError, match=r"may be 'a\.rate' or 'b\.rate'"):
        table(*configs, sort=["rate"])


@pytest.mark.parametrize("heading", ["dev/wer", "result.wer"])
def test_results_are_sorted_by_the_end_of_their_name(heading):
    rows = [Row({"name": name}, {}, {heading: wer}) for name, wer in (("a", 2), ("b", 1))]
    assert [row["name"] for row in build_table(rows, sort=["wer"]).rows] == ["b", "a"]
    with pytest.raises(ArgumentError, match=f"may be 'test/wer' or '{heading}'"):
        build_table(rows, sort=["wer"], results=["test/wer"])


def test_a_long_list_that_differs_throughout_is_one_column():
    rates = [n / 100 for n in range(100)]
    assert table({"rates": rates}, {"rates": [*rates[:-1], 0]}).headings == ["name", "rates[99]"]
    lists = [rates, [0.0, *rates[:-2], 0.99], [1], rates]
    cells = [row["rates"] for row in table(*({"rates": each} for each in lists)).rows]
    assert cells[0].startswith("[0.0, ..., 0.99] (100 #") and cells[3] == cells[0] != cells[1] and cells[2] == [1]


def test_what_only_another_kind_of_row_has_is_no_difference():
    rows = [Row({}, {"lr": lr, "epochs": 9, "device": "gpu"}, kind="train") for lr in (1, 2)]
    assert build_table([*rows, Row({}, {"beam": 4, "device": "cpu"}, kind="search")]).headings == ["lr", "device"]


def test_a_class_gets_no_column_if_its_fields_tell_that_it_is_there():
    assert table({"a": 1}, {"a": 1, "opt": types.SimpleNamespace(lr=1)}).headings == ["name", "lr"]
