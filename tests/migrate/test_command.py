"""The command's output, and what it does to files."""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest

from i6_serialization.errors import SourceError
from i6_serialization.migrate.plan import make_plan
from tests.migrate.support import command
from tests.support import environment, run_command

OLD = b"from i6_core.returnn import ReturnnConfig, Checkpoint\n"
NEW = b"from i6_core.returnn import Checkpoint\nfrom i6_serialization import ReturnnConfig\n"
ENCODED = {
    "bom.py": b"\xef\xbb\xbf%s# \xc3\xa4\n",
    "latin 1.py": b"# coding: latin-1\n%sx = '\xe4'",
    "escape.py": b"%sx = '\\d'\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_bytes(OLD)


def test_the_diff_comes_first_and_write_applies_it(tmp_path):
    shown = run_command("migrate", ".", cwd=tmp_path, check=True)
    assert shown.stdout.splitlines() == [
        "--- a.py",
        "+++ a.py",
        "@@ -1 +1,2 @@",
        "-from i6_core.returnn import ReturnnConfig, Checkpoint",
        "+from i6_core.returnn import Checkpoint",
        "+from i6_serialization import ReturnnConfig",
    ]
    assert shown.stderr == "1 of 1 file would change. Add --write to apply this.\n"
    assert (tmp_path / "a.py").read_bytes() == OLD
    assert run_command("migrate", "--write", "a.py", ".", cwd=tmp_path, check=True).stdout == shown.stdout
    assert (tmp_path / "a.py").read_bytes() == NEW
    assert run_command("migrate", "--write", ".", cwd=tmp_path, check=True).stderr == "0 of 1 file changed.\n"


def test_a_mistyped_path_changes_nothing(tmp_path):
    result = run_command("migrate", "--write", "a.py", "recipe", cwd=tmp_path)
    assert result.returncode == 2 and "recipe" in result.stderr and "Traceback" not in result.stderr
    assert (tmp_path / "a.py").read_bytes() == OLD


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("name", ENCODED)
def test_encoding_line_ends_and_permissions_are_kept(tmp_path, name, ending):
    file = tmp_path / name
    file.write_bytes((ENCODED[name] % OLD).replace(b"\n", ending))
    file.chmod(0o750)
    assert command("--write", name) == 0
    assert file.read_bytes() == (ENCODED[name] % NEW).replace(b"\n", ending)
    assert file.stat().st_mode & 0o777 == 0o750


@pytest.mark.skipif(not shutil.which("patch"), reason="needs patch")
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_patch_takes_the_diff(tmp_path, capsysbinary, ending):
    for name, content in ENCODED.items():
        (tmp_path / name).write_bytes((content % OLD).replace(b"\n", ending))
    command(*ENCODED)
    subprocess.run(["patch", "-p0", "--binary", "--batch"], input=capsysbinary.readouterr().out, check=True)
    for name, content in ENCODED.items():
        assert (tmp_path / name).read_bytes() == (content % NEW).replace(b"\n", ending)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (OLD + b"print 'old'\n", "not valid Python"),
        (OLD + b"\n\n# \xe4\n", "cannot be decoded"),
        (b"# coding: unheard-of\n" + OLD, "cannot be decoded"),
        (b"# coding: hex\n" + OLD, "cannot be decoded"),
        (OLD + b"\0", "null bytes"),
        (OLD + b"x = " + b"(" * 5000 + b")" * 5000, "not valid Python"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_reported_and_the_others_are_migrated(tmp_path, capsys, content, message):
    (tmp_path / "bad.py").write_bytes(content)
    assert command("--write", ".") == 1
    first, last = capsys.readouterr().err.splitlines()
    assert first.startswith("bad.py: skipped: ") and message in first
    assert last == "1 of 2 files changed, 1 skipped."
    assert [(tmp_path / name).read_bytes() for name in ("a.py", "bad.py")] == [NEW, content]


def test_a_long_expression_is_no_problem(tmp_path):
    tail = b"x = ReturnnConfig({})" + b" + y.z" * 900 + b"\nstr(x)\n"
    (tmp_path / "a.py").write_bytes(OLD + tail)
    assert command("--write", ".") == 0
    assert (tmp_path / "a.py").read_bytes() == NEW + tail


def test_a_named_pipe_is_not_opened(capsys):
    os.mkfifo("pipe.py")
    assert command(".") == 1
    assert "pipe.py: skipped: it is not a regular file" in capsys.readouterr().err


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read and write anything")
@pytest.mark.parametrize("mode", [0o000, 0o444])
def test_a_protected_file_is_reported(tmp_path, capsys, mode):
    (tmp_path / "a.py").chmod(mode)
    assert command("--write", ".") == 1
    assert "a.py: skipped: Permission denied" in capsys.readouterr().err


def test_links_hidden_folders_and_environments_are_entered_only_when_named(tmp_path, capsys):
    for name in "other", "mine/.git", "mine/env":
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "b.py").write_bytes(OLD)
    (tmp_path / "mine/env/pyvenv.cfg").touch()
    (tmp_path / "mine/clone").symlink_to("../other")
    (tmp_path / "mine/link.py").symlink_to("../a.py")
    assert command("--write", "mine") == 0
    assert "mine/clone: a symbolic link, not followed" in capsys.readouterr().err
    assert {file.read_bytes() for file in tmp_path.rglob("*.py")} == {OLD}
    assert command("--write", "mine/clone", "mine/link.py") == 0
    assert (tmp_path / "other/b.py").read_bytes() == (tmp_path / "a.py").read_bytes() == NEW
    assert (tmp_path / "mine/link.py").is_symlink()


def test_an_edit_made_in_the_meantime_is_not_overwritten(tmp_path):
    [change] = make_plan(["a.py"]).changes
    (tmp_path / "a.py").write_bytes(OLD + b"x = 1\n")
    with pytest.raises(SourceError, match="has changed"):
        change.source.replace(change.text)
    assert (tmp_path / "a.py").read_bytes() == OLD + b"x = 1\n"


def test_a_failed_write_leaves_the_old_file(tmp_path, capsys, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert command("--write", ".") == 1
    assert capsys.readouterr() == ("", "a.py: skipped: No space left on device\n0 of 1 file changed, 1 skipped.\n")
    assert os.listdir() == ["a.py"] and (tmp_path / "a.py").read_bytes() == OLD


def test_control_characters_do_not_reach_a_terminal(tmp_path, capsys, monkeypatch):
    (tmp_path / "\x1b[2J.py").write_bytes(
        OLD + b"# \x1b[2J\nf(ReturnnConfig)\nfrom i6_core.returnn import CodeWrapper\n"
    )
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    command(".")
    out, err = capsys.readouterr()
    assert "\x1b" not in out + err and " # \\x1b[2J\n" in out
    assert "\\x1b[2J.py:1: left as it is: ReturnnConfig is used as a value at" in err


def test_each_long_step_has_a_progress_bar_in_a_terminal(tmp_path):
    pty = pytest.importorskip("pty")
    (tmp_path / "b.py").write_bytes(OLD)
    script = "from i6_serialization.cli import main, terminal; terminal._SECONDS_WITHOUT_BAR = -1; main.main()"
    screen, device = pty.openpty()
    arguments = [sys.executable, "-c", script, "migrate", ".", "--write"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=device, env=environment(TERM="xterm")) as process:
        os.close(device)
        shown = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while chunk := os.read(screen, 4096):
                shown += chunk
        diff = process.stdout.read()
    os.close(screen)
    assert all(label in shown for label in (b"reading files", b"moving imports", b"writing files", b"2 of 2 files"))
    assert diff.startswith(b"--- a.py\n") and b"\x1b" not in diff and (tmp_path / "b.py").read_bytes() == NEW
