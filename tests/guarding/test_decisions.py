"""The file hashes.accepted."""

import pathlib
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import ArgumentError, DecisionError, LimitError, guard
from i6_serialization.decisions import file as decision_file
from i6_serialization.decisions.file import Decision, add_decisions, let_git_merge, read_decisions
from i6_serialization.decisions.ids import Decisions

SAMPLE = pathlib.Path(__file__).with_name("sample.accepted")
TEXT = SAMPLE.read_text("utf-8")
HEADER, *LINES = TEXT.splitlines()
JOB = "lab/jobs/TrainingJob"


def loaded(file):
    return Decisions(str(file), read_decisions(str(file)))


def without_lines(file):
    return sorted(decision[:-1] for decision in read_decisions(str(file)))


def test_format_1_keeps_its_meaning():
    decisions = loaded(SAMPLE)
    moves = decisions.moves_from(f"{JOB}.Aaaaaaaaaaaa")
    assert [(move.detail, move.line) for move in moves] == [("Bbbbbbbbbbbb", 2), ("0123456789ab", 3)]
    assert (moves[0].cause, moves[0].reason) == ('config["epsilon"]: 1e-08 -> 1e-16', "größer ist egal")
    assert decisions.is_kept(f"{JOB}.Cccccccccccc", "ba9876543210")
    assert not decisions.is_kept(f"{JOB}.Cccccccccccc", "000000000000")
    assert decisions.may_run_again(f"{JOB}.Dddddddddddd")
    assert not decisions.may_run_again("other/TrainingJob.Dddddddddddd")


def test_writing_gives_the_sample_whatever_the_order(tmp_path):
    for decision in [*reversed(read_decisions(str(SAMPLE))), read_decisions(str(SAMPLE))[0]]:
        add_decisions(str(tmp_path / "file"), [decision])
    assert (tmp_path / "file").read_text("utf-8") == TEXT


@given(texts=st.tuples(*[st.text(st.characters(exclude_categories=["Cs"]))] * 3))
def test_any_text_stays_on_its_line_and_comes_back(tmp_path_factory, texts):
    file = tmp_path_factory.mktemp("decisions") / "file"
    add_decisions(str(file), [Decision(f"{JOB}.A", "keep-id", "B", *texts)])
    assert [line.isprintable() for line in file.read_text("utf-8").splitlines()] == [True, True]
    assert read_decisions(str(file)) == [Decision(f"{JOB}.A", "keep-id", "B", *texts, line=2)]


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", " \n\n\t").encode(),
        TEXT.rstrip().encode(),
        "\n".join([*reversed(LINES), HEADER, "# a remark", HEADER]).encode(),
    ],
    ids=["windows", "blank lines", "no last line break", "unsorted"],
)
def test_how_it_was_saved_does_not_matter(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert without_lines(tmp_path / "file") == without_lines(SAMPLE)


def test_a_missing_or_empty_file_has_no_decisions(tmp_path):
    assert loaded(tmp_path / "file").count == 0
    (tmp_path / "file").touch()
    assert loaded(tmp_path / "file").count == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT[:-20].encode(), r":5: .* is no decision"),
        (TEXT.replace("new-id", "newid").encode(), r":3: .* is no decision"),
        (TEXT.replace(r"\"epsilon", r"\epsilon").encode(), r":2: .* is no decision"),
        (f"{HEADER}\n<<<<<<< HEAD\n{LINES[0]}\n".encode(), ":2: a merge conflict"),
        (TEXT.encode("latin-1"), ":2: this line is not UTF-8"),
        (TEXT.encode("utf-16"), ":1: this line is not UTF-8"),
        ("\n".join(LINES).encode(), ":1: the line with the format is missing"),
        (TEXT.replace("format 1", "format 2").encode(), ":1: format 2 is not known here; upgrade"),
        ((TEXT + LINES[0].replace("Bbbb", "Xxxx")).encode(), ":6: this line and line 2 decide differently"),
        ((TEXT + LINES[0].replace("keep-id", "run-again")).encode(), ":6: this line and line 2 decide differently"),
        (TEXT.replace("0123456789ab", "Aaaaaaaaaaaa").encode(), ":2: the ids go round in a circle"),
    ],
    ids=range(11),
)
def test_damage_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "hashes.accepted").write_bytes(content)
    with pytest.raises(DecisionError, match=f"hashes.accepted{message}"):
        loaded(tmp_path / "hashes.accepted")


def test_a_broken_link_is_not_taken_for_no_decisions(tmp_path):
    (tmp_path / "file").symlink_to("gone")
    with pytest.raises(FileNotFoundError):
        loaded(tmp_path / "file")


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(decision_file, "MAX_BYTES", 100)
    with pytest.raises(LimitError, match="more than 100 bytes"):
        loaded(SAMPLE)


def test_comments_stay_with_their_lines(tmp_path):
    (tmp_path / "file").write_text("\n".join([HEADER, "# ask first", LINES[2], f"# {LINES[3]}"]), "utf-8")
    add_decisions(str(tmp_path / "file"), read_decisions(str(SAMPLE))[:1])
    assert (tmp_path / "file").read_text("utf-8").splitlines()[1:] == [
        LINES[0],
        "# ask first",
        LINES[2],
        f"# {LINES[3]}",
    ]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_two_branches_merge_without_a_conflict(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True)

    def commit(decisions):
        add_decisions(str(tmp_path / "hashes.accepted"), decisions)
        let_git_merge(str(tmp_path / "hashes.accepted"))
        git("add", ".")
        git("commit", "-m", "decide")

    first, second, *others = read_decisions(str(SAMPLE))
    (tmp_path / ".gitattributes").write_text("*.bin binary")
    git("init", "-b", "one")
    commit(others)
    git("branch", "two")
    commit([first])
    git("checkout", "two")
    commit([second])
    git("merge", "one", "--no-edit")
    assert without_lines(tmp_path / "hashes.accepted") == without_lines(SAMPLE)
    assert (tmp_path / ".gitattributes").read_text() == "*.bin binary\n/hashes.accepted merge=union\n"


@pytest.mark.parametrize("hours", [-1, "1", None, True, float("nan")])
def test_guard_refuses_wrong_hours(hours):
    with pytest.raises(ArgumentError, match="pass a number that is 0 or more"):
        guard({"__name__": "sisyphus.global_settings"}, hours=hours)


def test_guard_belongs_in_the_settings():
    with pytest.raises(ArgumentError, match=r"settings\.py"):
        guard(globals())
