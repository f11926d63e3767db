import os
import pathlib
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from i6_serialization import (
    ArgumentError,
    HashChangedError,
    LimitError,
    LockFileError,
    SameHashWarning,
    Select,
    Unhashed,
    assert_locked,
    diff,
    explain,
    generator,
    moved_from,
    serialize_cls,
)
from i6_serialization.analysis.comparison.report import Report
from i6_serialization.analysis.lock.reader import parse_lock, read_lock
from i6_serialization.analysis.lock.writer import MAX_BYTES, lock_text, write_lock
from i6_serialization.analysis.parts.capture import Capture
from tests.analysis import sample
from tests.analysis.values import Recorded, nested, shared_dag, values

SAMPLE = pathlib.Path(__file__).with_name("sample.lock")
TEXT = SAMPLE.read_text(encoding="utf-8")
REWRITTEN = lock_text(read_lock(SAMPLE))
LINES = TEXT.splitlines()


def snapshot(configs):
    capture = Capture(portable=True)
    for name, config in configs.items():
        capture.add(name, config)
    return capture.snapshot


def test_the_sample_of_format_1_has_the_values_of_today():
    assert_locked(sample.configs, SAMPLE)
    today = snapshot(dict(reversed(sample.configs.items())))
    today.code.clear()
    assert lock_text(today) == REWRITTEN


def test_a_failure_shows_the_diff_without_the_old_code():
    with pytest.raises(AssertionError) as failure:
        assert_locked({"base": sample.config(0.2), "other": sample.config(0.4)}, SAMPLE)
    _, changed, *rest = str(failure.value).splitlines()
    assert changed == f"changed: base {explain(sample.config(0.1)).hash} -> {explain(sample.config(0.2)).hash}"
    assert rest == [
        '  python_epilog[2].hashed_arguments["dropout"]: 0.1 -> 0.2',
        "vanished: it's wet",
        "new: other",
        "0 configs unchanged, 1 changed, 1 vanished, 1 new",
    ]


def test_new_and_renamed_experiments_pass():
    assert_locked({"renamed": sample.config(0.1), "it's wet": sample.config(0.3), "new": sample.config(0.5)}, SAMPLE)


def test_one_config_and_sweeps(tmp_path):
    write_lock(snapshot({"any name": [1]}), tmp_path / "one")
    assert_locked([1], tmp_path / "one")
    with pytest.raises(HashChangedError, match=r"\[0\]: 1 -> 2"):
        assert_locked([2], tmp_path / "one")
    with pytest.raises(ArgumentError, match="pass a dict"):
        assert_locked([1], SAMPLE)

    reused = {}

    @generator
    def space():
        reused["dim"] = Select([1, 2], uid="dim")
        return [reused]

    write_lock(snapshot({"dim-1": [{"dim": 1}], "dim-2": [{"dim": 2}]}), tmp_path / "sweep")
    assert_locked(space, tmp_path / "sweep")


def test_a_changed_default_of_a_recorded_class_warns(tmp_path):
    @serialize_cls
    @moved_from("tests.analysis.values.Recorded")
    class Earlier:
        def __init__(self, inner, dropout=0.5): ...

    write_lock(snapshot({"a": [Earlier(1)]}), tmp_path / "f")
    with pytest.warns(SameHashWarning, match=r"\[0\]\.dropout: 0.5 -> 0.1"):
        assert_locked({"a": [Recorded(1)]}, tmp_path / "f")


@given(st.dictionaries(st.text(max_size=4), values, max_size=3))
def test_any_values_survive_the_file(configs):
    text = lock_text(snapshot(configs))
    read = parse_lock(text, "f")
    assert lock_text(read) == text
    assert {name: node.hash for name, node in read.configs.items()} == {n: explain(c).hash for n, c in configs.items()}


@given(values, values)
def test_the_locked_state_gives_the_same_changes_as_the_old_value(old, new):
    report = Report(parse_lock(lock_text(snapshot({"a": old})), "f"), snapshot({"a": new}))
    changes = [change["path"] for entry in report.as_json()["entries"] for change in entry["changes"]]
    assert changes == [change.path for change in diff(old, new).changes]
    assert report.holds == diff(old, new).same_hash


def test_the_file_holds_nothing_of_this_machine(tmp_path, monkeypatch):
    def text_in(folder):
        folder.mkdir()
        monkeypatch.chdir(folder)
        noisy = [f"cd\n{os.getcwd()}/work", object(), repr(object()), lambda: 0, folder / "log", {object(): 1}]
        return lock_text(snapshot({"a": {"noise": Unhashed(noisy)}}))

    assert text_in(tmp_path / "here") == text_in(tmp_path / "there")


@pytest.mark.parametrize(
    "make",
    [
        lambda n: {"a": shared_dag(n, 1)},
        lambda n: {"a": nested(5 * n, 1)},
        lambda n: dict.fromkeys(map(str, range(n)), ["x" * 50 * n, list(range(n))]),  # noqa: RUF024
    ],
)
def test_size_and_memory_are_linear(make):
    def measured(size):
        configs = make(size)
        tracemalloc.start()
        text = lock_text(snapshot(configs))
        assert lock_text(parse_lock(text, "f")) == text
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return len(text), peak

    assert all(large < 15 * small for small, large in zip(measured(200), measured(2000), strict=True))


@pytest.mark.parametrize(
    "saved",
    [TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, TEXT.rstrip(), TEXT.replace("\n", "  \n\n"), "# ours\n" + TEXT],
    ids=["crlf", "mark", "no final newline", "blanks", "comment"],
)
def test_what_editors_do_reads_the_same(tmp_path, saved):
    (tmp_path / "f").write_bytes(saved.encode())
    assert lock_text(read_lock(tmp_path / "f")) == REWRITTEN


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*LINES[:7], "<<<<<<< HEAD", *LINES[7:]], "line 8: a merge has left a conflict marker"),
        (["<<<<<<< HEAD", *LINES], "line 1: a merge"),
        (LINES[:20], "line 20: the file stops here"),
        ([], "line 1: the file stops here"),
        ([*LINES[:9], *LINES[10:]], "line 4: the section from here to line .* was edited"),
        ([*LINES[:6], "oops", *LINES[6:]], "line 7: 'oops' is no line"),
        ([*LINES[:6], "      .a = 'x' 'y'", *LINES[6:]], "line 7: .* is no value"),
        ([*LINES[:6], "      .a = '\udce4'", *LINES[6:]], "line 7: .*not UTF-8"),
        ([*LINES[:6], "    .a = @0123456789abcdef", *LINES[6:]], "line 4: .* was edited"),
        ([LINES[0], "shared @" + "0" * 16, "  = @" + "0" * 16, "end"], "line 2: .* refers to itself"),
        ([line.replace('"it\'s wet"', "'base'") for line in LINES], "'base' is there twice"),
        (["i6-serialization lock 3", *LINES[1:]], "line 1: the format is 3.*upgrade"),
        (["import os"], "line 1: this is no lock file"),
    ],
)
def test_damage_is_reported_with_its_line(tmp_path, lines, message):
    (tmp_path / "f").write_bytes("\n".join(lines).encode(errors="surrogateescape"))
    with pytest.raises(LockFileError, match=message):
        read_lock(tmp_path / "f")


@settings(max_examples=500)
@given(
    st.lists(
        st.tuples(st.integers(0, len(TEXT)), st.integers(0, 80), st.text(" \n@#='\"\\.[end0") | st.text(max_size=3)),
        min_size=1,
        max_size=3,
    )
)
def test_a_fuzzed_file_is_refused_or_holds_only_what_was_locked(edits):
    text = TEXT
    for start, length, inserted in edits:
        text = text[:start] + inserted + text[start + length :]
    try:
        read = parse_lock(text, "f")
    except LockFileError as error:
        assert str(error).startswith("f, line ") and str(error).isprintable()
    else:
        assert {node.key for node in read.configs.values()} <= {n.key for n in read_lock(SAMPLE).configs.values()}


def test_a_missing_or_oversized_file(tmp_path):
    with pytest.raises(LockFileError, match="make it with `i6-serialization lock"):
        assert_locked({}, tmp_path / "f")
    with open(tmp_path / "f", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(LimitError, match="256 MB"):
        read_lock(tmp_path / "f")
