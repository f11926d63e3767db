"""What tests share: executing emitted text, and running Python or the command in a fresh process."""

import os
import pathlib
import subprocess
import sys
import textwrap

ROOT = pathlib.Path(__file__).resolve().parent.parent
REFERENCE = os.path.abspath(os.environ["I6_REFERENCE"]) if os.environ.get("I6_REFERENCE") else None
# Holds a folder with the sisyphus and i6_core of January for each of these years.
PINNED = os.path.abspath(os.environ.get("I6_PINNED") or os.path.dirname(REFERENCE)) if REFERENCE else None
PINNED_YEARS = ("2023", "2024", "2025")

# The settings.py for a real manager. WAIT_PERIOD_BETWEEN_CHECKS must be 0, not just short: for that long, Sisyphus
# calls a job unfinished without looking, so a manager can quit with "nothing I can do" just as a job ends.
SISYPHUS_SETTINGS = """
    import sys

    def engine():
        from sisyphus.localengine import LocalEngine
        return LocalEngine(cpus=4, mem=64)

    for _name in [name for name in globals() if name.startswith("WAIT_PERIOD_")]:
        globals()[_name] = 0
    SIS_COMMAND = [sys.executable, "-m", "sisyphus"]
    USE_VERBOSE_TRACEBACK = CLEANUP_ENVIRONMENT = JOB_AUTO_CLEANUP = False
    MAIL_ADDRESS = ""
"""


def execute(text, **names):
    """Run emitted text in an empty namespace, and return that."""
    before = list(sys.path)
    try:
        exec(compile(text, "<emitted>", "exec", dont_inherit=True), names)
    finally:
        sys.path[:] = before
    return names


def environment(*, reference=False, **variables):
    """Variables for a subprocess that imports this checkout and, with `reference`, upstream or that folder."""
    inherited = {name: value for name, value in os.environ.items() if name != "I6_SERIALIZATION_STANDALONE"}
    path = [str(ROOT), REFERENCE if reference is True else str(reference)] if reference else [str(ROOT)]
    return {**inherited, "PYTHONPATH": os.pathsep.join(path), **variables}


def run_python(*arguments, cwd=None, check=True, timeout=600, **variables):
    """Run the interpreter. `variables` go to `environment`."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def run_code(code, **options):
    """Run indented source text in a fresh process, and return what it printed."""
    return run_python("-c", textwrap.dedent(code), **options).stdout


def run_command(*arguments, check=False, **options):
    """Run `i6-serialization`."""
    return run_python("-m", "i6_serialization", *arguments, check=check, **options)


def write_files(folder, files):
    """Create files from a dict of relative name to indented text."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
