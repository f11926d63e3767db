"""What people expect of any command line: a version, help, hints after a slip, completion and project settings."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

import i6_serialization
from i6_serialization.cli.commands import COMMANDS
from i6_serialization.cli.main import main
from i6_serialization.cli.parser import make_parser
from tests.support import ROOT, run_command, write_files

RECIPE = "from i6_serialization import ReturnnConfig\nconfig = ReturnnConfig({'size': 1})\n"
SETTINGS = '[tool.i6-serialization]\ntargets = ["exp.py:config"]\nlock-file = "meta/my.lock"\n'


@pytest.fixture
def exits(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return stop.value.code, "".join(capsys.readouterr())

    return call


@pytest.fixture
def project(tmp_path):
    write_files(tmp_path, {"exp.py": RECIPE, "pyproject.toml": SETTINGS, "sub/keep": ""})
    return tmp_path


def test_version(exits):
    assert exits("--version") == (0, f"i6-serialization {i6_serialization.__version__}\n")


def test_a_bare_call_lists_the_commands(exits):
    status, text = exits()
    assert status == 2
    assert [name for name in COMMANDS if not re.search(rf"^ +{name}\b", text, re.MULTILINE)] == []


@pytest.mark.parametrize(
    ("arguments", "usage", "meant"),
    [
        ("verfy x", "i6-serialization [", "verify"),
        ("--versoin", "i6-serialization [", "--version"),
        ("verify x --stirct", "i6-serialization verify", "--strict"),
        ("verify x --fiel=a", "i6-serialization verify", "--file"),
        ("cache lsit", "i6-serialization cache", "list"),
        ("cache prune --dryrun", "i6-serialization cache prune", "--dry-run"),
    ],
)
def test_a_slip_gets_the_commands_own_usage_and_the_near_name(exits, arguments, usage, meant):
    status, text = exits(*arguments.split())
    assert status == 2
    assert text.startswith(f"usage: {usage}")
    assert f"Did you mean {meant!r}?" in text


def test_a_number_is_no_slip_for_another(exits):
    assert "invalid choice: 20. Choose from" in str(exits("table", "--digits", "20"))


def test_a_slip_sends_no_control_characters_to_the_terminal(exits):
    assert "\x1b" not in exits("hash", "x", "--\x1b[2J")[1]


@pytest.mark.parametrize("command", [*COMMANDS, "cache list", "cache show", "cache prune"])
def test_help_has_the_statuses_and_an_example_that_parses(exits, command):
    status, text = exits(*command.split(), "--help")
    example = re.search(r"example:\n  i6-serialization ([^>\n]*)", text)[1]
    assert (status, "exit status:\n  0" in text) == (0, True)
    assert example.startswith(command)
    assert make_parser(COMMANDS)[0].parse_args(shlex.split(example)).command == command.split()[0]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("words", "completed"), [("ver", "verify"), ("verify --str", "--strict"), ("lock e", "exp.py")]
)
def test_bash_completes(project, words, completed):
    script = run_command("completion", "bash", check=True).stdout
    function = re.search(r"^complete .*-F (\w+)", script, re.MULTILINE)[1]
    script += f"COMP_WORDS=(i6-serialization {words}); COMP_CWORD={len(words.split())}; {function}; echo $COMPREPLY"
    assert (
        subprocess.run(["bash"], input=script, cwd=project, capture_output=True, text=True).stdout.strip() == completed
    )


def test_bare_commands_use_the_projects_settings_from_any_folder(project):
    assert run_command("lock", cwd=project / "sub", check=True).stdout == "meta/my.lock: locked 1 config\n"
    assert run_command("verify", "--strict", cwd=project).returncode == 0
    assert run_command("verify", "../exp.py:config", cwd=project / "sub").returncode == 0
    write_files(project, {"exp.py": RECIPE.replace("1", "22")})
    result = run_command("verify", cwd=project / "sub")
    assert (result.returncode, "1 -> 22" in result.stdout) == (1, True)


def test_paths_on_the_command_line_count_from_the_current_folder(project):
    run_command("write", "-o", "out", cwd=project / "sub", check=True)
    run_command("lock", "--file", "own.lock", cwd=project / "sub", check=True)
    assert sorted(path.name for path in (project / "sub").iterdir()) == ["keep", "out", "own.lock"]


def test_a_nearer_file_without_the_table_is_passed_over(project):
    write_files(project, {"sub/pyproject.toml": "[tool.ruff]\n"})
    assert run_command("hash", cwd=project / "sub").returncode == 0


@pytest.mark.reference
def test_sisyphus_reads_the_settings_of_the_projects_folder(project):
    recipe = "from sisyphus import gs\n" + RECIPE.replace("1", "gs.WORK_DIR")
    write_files(project, {"settings.py": "WORK_DIR = 'elsewhere'", "exp.py": recipe})
    assert 'size = "elsewhere"' in run_command("show", cwd=project / "sub", reference=True, check=True).stdout


def test_the_projects_ignore_list_silences_check(project):
    write_files(project, {"exp.py": RECIPE.replace("1", "lambda: 1")})
    problems = json.loads(run_command("check", "--json", cwd=project).stdout)
    codes = [problem["code"] for problem in problems]
    assert codes
    write_files(project, {"pyproject.toml": f"{SETTINGS}ignore = {codes!r}"})
    assert run_command("check", cwd=project).returncode == 0


def test_without_targets_the_error_names_both_ways(tmp_path):
    result = run_command("verify", cwd=tmp_path)
    assert result.returncode == 2
    assert "name a TARGET" in result.stderr
    assert "[tool.i6-serialization]" in result.stderr


def test_settings_as_windows_saves_them(project):
    (project / "pyproject.toml").write_bytes(SETTINGS.replace("\n", "\r\n").encode("utf-8-sig"))
    assert run_command("hash", cwd=project).returncode == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SETTINGS.replace("lock-file", "lock_file").encode(), "Did you mean 'lock-file'?"),
        (SETTINGS.replace("i6-", "i6_").encode(), "start the settings with the line [tool.i6-serialization]"),
        (b'[tool.i6-serialization]\ntargets = "exp.py:config"', "must be a list of strings"),
        (b"[tool.i6-serialization]\nlock-file = 3", "must be a path in quotes"),
        (b"[tool.i6-serialization]\ntargets = [", "is not valid TOML"),
        (SETTINGS.encode("utf-16"), "is not UTF-8"),
        (b"#" * 1_000_001, "more than 1,000,000 bytes"),
    ],
    ids=range(7),
)
def test_wrong_settings_are_named_with_their_file(project, monkeypatch, capsys, exits, content, message):
    (project / "pyproject.toml").write_bytes(content)
    monkeypatch.chdir(project)
    assert main(["verify"]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert str(project / "pyproject.toml") in error
    assert exits("verify", "--help")[0] == 0


def test_the_pre_commit_hooks_are_commands_that_need_no_arguments():
    entries = re.findall(r"entry: i6-serialization (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())
    assert [make_parser(entries)[0].parse_args([entry]).targets for entry in entries] == [[], []]
