import dataclasses
import functools
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    ABSENT,
    Assign,
    ByContent,
    CallImport,
    Collection,
    HashAs,
    Import,
    NonhashedCode,
    Path,
    ReturnnConfig,
    Unhashed,
    UnstableHashError,
    added_later,
    diff,
    short_hash,
    sis_hash_helper,
)
from i6_serialization.analysis.alignment import aligned
from tests.analysis.values import PLACES, Colour, Layer, OwnHash, Recorded, nested, partial, shared_dag, values


def lines(old, new):
    return [("" if change.hashed else "~ ") + str(change) for change in diff(old, new).changes]


@given(st.lists(st.tuples(st.sampled_from(PLACES), values), min_size=1, max_size=4))
def test_one_edit_is_named_at_exactly_its_place(way):
    old, new, path, hashed = 0.125, 0.25, "", True
    for (step, is_hashed, put), other in way:
        old, new, path, hashed = put(old, other), put(new, other), step + path, hashed and is_hashed
    result = diff(old, new)
    assert [(c.path, c.old, c.new, c.hashed) for c in result.changes] == [(path.lstrip("."), 0.125, 0.25, hashed)]
    assert result.same_hash != hashed


@given(values, values)
def test_there_is_a_hashed_change_just_if_the_hash_differs(old, new):
    result = diff(old, new)
    assert result.same_hash == (short_hash(old) == short_hash(new)) != any(c.hashed for c in result.changes)
    assert json.dumps(result.as_json()) and str(result)
    assert diff(old, old).changes == []


def test_a_config_reads_as_its_user_wrote_it():
    def config(dropout, optimizer, device):
        epilog = [NonhashedCode("import os\n"), Import("a.b"), partial({"dropout": dropout})]
        return ReturnnConfig({"optimizer": {"class": optimizer}}, {"device": device}, python_epilog=Collection(epilog))

    old, new = config(0.1, "adam", "cpu"), config(0.2, "sgd", "gpu")
    assert str(diff(old, new)).splitlines() == [
        f"other hash: {short_hash(old)} -> {short_hash(new)}",
        """  config["optimizer"]["class"]: 'adam' -> 'sgd'""",
        '  python_epilog[2].hashed_arguments["dropout"]: 0.1 -> 0.2',
        "not hashed:",
        """  post_config["device"]: 'cpu' -> 'gpu'""",
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (1, 1.0, ["1 -> 1.0"]),
        ([1], [True], ["[0]: 1 -> True"]),
        ({"a": [1, 2]}, {"a": (1, 2)}, ['["a"]: [1, 2] -> (1, 2)']),
        ([1, 2, 3], [1, 9, 2, 3], ["[1]: (absent) -> 9"]),
        ([1, 2, 3], [1, 3], ["[1]: 2 -> (absent)"]),
        ([0, 0, 1, 0], [0, 1, 1, 0], ["[1]: 0 -> 1"]),
        ([Layer(1)], ["new", Layer(2)], ["[0]: (absent) -> 'new'", "[1].inner: 1 -> 2"]),
        ({1, 2, 3}, {1, 2, 4}, ["{...}: 3 -> 4"]),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, []),
        ({"a": 1}, {"a": Unhashed(1)}, ['["a"]: 1 -> 1 (no longer hashed)']),
        ({"a": 1}, {"a": 1, "b": Unhashed(2)}, ['~ ["b"]: (absent) -> 2']),
        (["old"], [HashAs("new", "old")], ["~ [0]: 'old' -> HashAs(key='old')"]),
        (Colour.RED, Colour.BLUE, ["Colour.RED -> Colour.BLUE"]),
        (Path("a"), Path("b"), ["path: 'a' -> 'b'"]),
        (Path("a", hash_overwrite="A"), Path("b", hash_overwrite="A"), ["~ rel_path(): 'a' -> 'b'"]),
        (partial({}), partial({}, cls=CallImport), ["~ PartialImport -> CallImport (the class)"]),
        (Recorded(1), Recorded(1, dropout=0.1), ["dropout: 0.1 -> 0.1 (now hashed)"]),
        (Assign("f", min), Assign("f", max), ["value: builtins.min -> builtins.max"]),
        (ByContent({"a": 1}), ByContent({"a": 2}), ['value["a"]: 1 -> 2 (perhaps not hashed)']),
        (
            ByContent(ReturnnConfig({}, {"a": 1})),
            ByContent(ReturnnConfig({}, {"a": 2})),
            ['value.post_config["a"]: 1 -> 2 (perhaps not hashed)'],
        ),
        (
            ByContent(partial({})),
            ByContent(partial({}, cls=CallImport)),
            ["value: PartialImport -> CallImport (the class; perhaps not hashed)"],
        ),
        (
            Assign("f", partial({"a": 1})),
            Assign("f", partial({"a": 2}, cls=CallImport)),
            [
                "value: i6_serialization.PartialImport -> i6_serialization.CallImport (the class)",
                'value.hashed_arguments["a"]: 1 -> 2',
            ],
        ),
        ("a\nb\nc\nd", "a\nB\nc\nd", ["text:\n  - b\n  + B"]),
    ],
)
def test_changes_read_as_what_they_are(old, new, expected):
    assert lines(old, new) == expected


def test_a_change_holds_the_values():
    layer = Layer([1])
    (change,) = diff({}, {"a": layer}).changes
    assert change.old is ABSENT and change.new is layer


def test_a_long_string_is_shown_where_it_differs():
    (line,) = lines("a" * 5000 + "X" + "b" * 5000, "a" * 5000 + "Y" + "b" * 5000)
    assert "aXb" in line and "aYb" in line and len(line) < 250


def test_edits_far_apart_in_a_long_list_are_one_change_each():
    old = list(range(5000))
    assert lines(old, [-1, *old[:2500], *old[2501:], -2]) == [
        "[0]: (absent) -> -1",
        "[2500]: 2500 -> (absent)",
        "[5000]: (absent) -> -2",
    ]


@given(st.lists(st.sampled_from("abcd")), st.lists(st.sampled_from("abcd")), st.sampled_from([1, 30]))
def test_alignment_keeps_every_element_in_order(old, new, times):
    pairs = aligned(old * times, new * times, lambda i, j: (i * j) % 3)
    assert [i for i, _ in pairs if i is not None] == list(range(len(old) * times))
    assert [j for _, j in pairs if j is not None] == list(range(len(new) * times))


def test_a_field_added_later_counts_once_it_leaves_its_default():
    @added_later("dropout")
    @dataclasses.dataclass(frozen=True, slots=True)
    class Config:
        dim: int
        dropout: float = 0.0

    assert lines(Config(1), Config(1, 0.1)) == ["dropout: 0.0 -> 0.1 (now hashed)"]


def test_a_shared_value_is_named_at_each_place_unless_there_are_too_many():
    assert len(diff(shared_dag(2, 1), shared_dag(2, 2)).changes) == 4
    assert lines(shared_dag(60, 1), shared_dag(60, 2)) == ['["left"]' * 60 + '["dim"]: 1 -> 2']


def test_depth_costs_no_recursion():
    (change,) = diff(nested(20_000, 1), nested(20_000, 2)).changes
    assert (change.old, change.new) == (1, 2) and len(change.path) <= 1000


class Pair(OwnHash):
    def _sis_hash(self):
        return sis_hash_helper((self.inner, self.note))


class Framed(OwnHash):
    def _sis_hash(self):
        return b"(Framed, " + sis_hash_helper(self.inner) + b")"


class Derived(OwnHash):
    def _sis_hash(self):
        return sis_hash_helper({"base": super()._sis_hash(), "note": self.note})


class Opaque(OwnHash):
    def _sis_hash(self):
        sis_hash_helper(self.note)  # and the result is dropped
        return repr(self.inner).encode()


class Altering(OwnHash):
    def _sis_hash(self):
        state = {"inner": self.inner}
        encoding = sis_hash_helper(state)
        state["inner"] = "spoiled"
        return encoding


@pytest.mark.parametrize(
    ("cls", "expected"),
    [
        (Pair, "inner: 1 -> 2"),
        (Framed, "inner: 1 -> 2"),
        (Derived, "base.inner: 1 -> 2"),
        (Opaque, "inner: 1 -> 2 (perhaps not hashed)"),
        (Altering, "inner: 1 -> 2 (perhaps not hashed)"),
    ],
)
def test_an_own_hash_is_seen_into_as_far_as_its_record_can_be_trusted(cls, expected):
    assert [line for line in lines(cls(1, 1), cls(2, 1)) if line[0] != "~"] == [expected]


def test_a_hash_that_differs_for_no_visible_reason_is_still_a_change():
    def hidden(digest):
        return type("Hidden", (), {"_sis_hash": lambda self: digest})()

    assert lines([hidden(b"a")], [hidden(b"b")]) == [
        f"[0]: Hidden() #{short_hash(hidden(b'a'))} -> Hidden() #{short_hash(hidden(b'b'))}"
    ]


def test_a_debugger_keeps_its_trace_function_and_threads_do_not_mix():
    before, tracer = sys.gettrace(), lambda *_: None
    sys.settrace(tracer)
    try:
        diff(OwnHash(1), OwnHash(2))
        assert sys.gettrace() is tracer
    finally:
        sys.settrace(before)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: lines(OwnHash([n] * 50), OwnHash([n] * 51)), range(40)))
    assert found == [[f"inner[50]: (absent) -> {n}"] for n in range(40)]


def test_unhashed_parts_may_be_anything_and_hashed_ones_give_the_hashs_error():
    loop = []
    loop.append(loop)
    odd = [loop, lambda: 1, sys.stdout, (n for n in ()), functools.partial(print, 1), 10**5000, {object(): 1}]
    assert lines({"a": Unhashed([*odd, 1])}, {"a": Unhashed([*odd, 2])}) == ['~ ["a"][7]: 1 -> 2']
    with pytest.raises(UnstableHashError, match=r"value\['a'\].*contains itself"):
        diff({}, {"a": loop})


def test_arrays_and_modules():
    np, torch = pytest.importorskip("numpy"), pytest.importorskip("torch")
    assert lines([np.float64(0.5), np.float32(1)], [np.float64(0.25), np.float32(2)]) == [
        "[0]: float64(0.5) -> float64(0.25)",
        "[1]: numpy.float32(1.0) -> numpy.float32(2.0)",
    ]
    assert [change.hashed for change in diff(np.zeros(3), np.ones(3)).changes] == [True]
    (change,) = diff(Assign("m", torch.nn.Dropout(0.1)), Assign("m", torch.nn.Dropout(0.2))).changes
    assert (change.path, change.old, change.new) == ("value.p", 0.1, 0.2)
