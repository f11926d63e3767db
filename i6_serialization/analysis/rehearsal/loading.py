"""Loads drafts with RETURNN in child processes, and words what fails."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import json
import os
import re
import select
import signal
import subprocess
import sys
from typing import Any, NamedTuple

from i6_serialization.analysis.checks.placeholders import UNKNOWN
from i6_serialization.analysis.rehearsal.drafts import ConfigFile, Draft
from i6_serialization.errors import SerializationError
from i6_serialization.source.homes import has_module, import_roots, is_installed_path

_PROBE = os.path.join(os.path.dirname(__file__), "probe.py")
_SECONDS_TO_IMPORT = 300  # for RETURNN and torch, from a slow file system
_NEEDED_TO_START = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUSERBASE")
_FAILURES = {
    "load": ("load-fails", "RETURNN cannot load this"),
    "pickle": ("worker-fails", "RETURNN cannot pickle this for its loader worker"),
    "unpickle": ("worker-fails", "RETURNN's loader worker cannot unpickle this"),
}


class Outcome(NamedTuple):
    """The ``code`` and ``message`` of a problem, if there is one, and ``notes`` on what could not be tried."""

    code: str = ""
    message: str = ""
    notes: tuple[str, ...] = ()


class _Runtime(NamedTuple):
    python: str
    returnn_root: str
    environment: tuple[tuple[str, str], ...]


class Loader:
    """Loads each distinct config once.

    Args:
        seconds: how long one config may take.
        python: the interpreter for all configs, instead of each job's own.
        kept: a folder in which no config may change anything.
    """

    def __init__(self, *, seconds: float, python: str | None, kept: str | None) -> None:
        self._seconds, self._python, self._kept = seconds, python, kept
        self._servers: dict[_Runtime, _Server] = {}
        self._outcomes: dict[tuple[_Runtime, bytes], Outcome] = {}
        self._hanging: set[str] = set()
        self.count = 0

    def close(self) -> None:
        """End the child processes."""
        for server in self._servers.values():
            server.close()

    def load(self, draft: Draft, file: ConfigFile) -> Outcome:
        """Return what comes of loading one file of a draft."""
        runtime, notes = self._runtime_of(draft)
        # What the config writes into its job's folder goes into the temporary one.
        text = file.text.replace(draft.real_folder or draft.folder, draft.folder)
        key = runtime, _digest(text, file, draft)
        if key not in self._outcomes:
            if hanging := self._hanging.intersection(map(str.strip, text.split("\n"))):
                return Outcome(
                    notes=(f"not loaded, as another config hangs in the same line, `{_brief(min(hanging))}`",)
                )
            with open(file.path, "w", encoding="utf-8") as stream:
                stream.write(text)
            self.count += 1
            self._outcomes[key] = self._outcome(self._ask(runtime, draft, file), text, draft, runtime)
        outcome = self._outcomes[key]
        return outcome._replace(notes=(*notes, *outcome.notes))

    def _runtime_of(self, draft: Draft) -> tuple[_Runtime, list[str]]:
        """Choose the job's Python and RETURNN, or else the nearest that starts here."""
        root, notes = draft.returnn_root, []
        if _lacks_returnn(draft):
            root = ""
            notes.append(f"there is no RETURNN in {draft.returnn_root} yet, so the installed one stood in")
        root = root or _own_returnn_root()
        pythons = [self._python] if self._python else [*filter(None, [draft.python]), sys.executable]
        for python in pythons:
            environment = dict(draft.environment, PYTHONDONTWRITEBYTECODE="1")
            if python != draft.python:
                environment.update({name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ})
            runtime = _Runtime(python, root, tuple(sorted(environment.items())))
            if runtime not in self._servers:
                self._servers[runtime] = _Server(runtime)
            failure = self._servers[runtime].failure
            if not failure:
                return runtime, notes
            notes.append(f"{python} cannot start RETURNN here ({failure}), so {sys.executable} stood in")
        raise SerializationError(
            f"--load needs RETURNN, which {python} cannot import ({failure}). "
            "Install it with `pip install returnn`, or name a Python that has it with --python."
        )

    def _ask(self, runtime: _Runtime, draft: Draft, file: ConfigFile) -> dict[str, Any]:
        imported = set(re.findall(r"^\s*(?:from|import) (\w+)", file.text, re.MULTILINE))
        request = {
            "file": file.path,
            "folder": draft.folder,
            "seconds": self._seconds,
            "kept": self._kept,
            "unknown": UNKNOWN,
            "awaited": draft.awaited,
            "own_packages": [package for package in imported if import_roots(package)],
            "lacks_returnn": _lacks_returnn(draft),
            "shares_imports": True,
        }
        answer = self._servers[runtime].ask(request)
        if answer is None or answer.get("is_shadowed"):  # the imports of other configs are in its way
            with contextlib.closing(_Server(runtime)) as fresh:
                answer = fresh.ask({**request, "shares_imports": False})
        return answer or {"step": "load", "error": "it ends or blocks the process that watches it"}

    def _outcome(self, answer: dict[str, Any], text: str, draft: Draft, runtime: _Runtime) -> Outcome:
        lines = text.strip().split("\n")
        notes = list(answer.get("skipped", ()))
        if UNKNOWN in text:
            notes.append("loaded with placeholders for results that are not known yet")
        if "error" not in answer:
            return Outcome(notes=tuple(notes))

        code, message = _FAILURES[answer["step"]]
        number = answer.get("line") or _defining_line(answer.get("option"), lines)
        if answer.get("option"):
            message += f", because of {answer['option']!r}"
        message += f": {answer['error']}"
        if number and number <= len(lines):
            message += f", in line {number}, `{_brief(lines[number - 1].strip())}`"
            if answer.get("is_hung"):
                self._hanging.add(lines[number - 1].strip())
        if answer.get("raised_at"):
            message += f", raised at {answer['raised_at']}"
        package = (answer.get("module") or "").partition(".")[0]
        if package and has_module(package) and import_roots(package) and package == answer["module"]:
            message += "; the recipe finds that package, but the config does not put its folder on sys.path"
        elif package and not has_module(package) and draft.python not in ("", runtime.python) and not self._python:
            code = "missing-package"
            message += "; install it, or silence this code if the job's environment has it"
        elif answer.get("is_hung"):
            message += "; --timeout allows more"
        return Outcome(code, message.replace(draft.folder, "JOB") + ".", tuple(notes))


class _Server:
    """One running `probe`. Its ``failure`` says why it could not start."""

    def __init__(self, runtime: _Runtime) -> None:
        self._runtime = runtime
        self._process: subprocess.Popen[bytes] | None = None
        self.failure = self._start()

    def _start(self) -> str:
        try:
            self._process = subprocess.Popen(
                [self._runtime.python, _PROBE, self._runtime.returnn_root],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=dict(self._runtime.environment),
                bufsize=0,
                start_new_session=True,  # so that whatever a config starts can be ended with it
            )
        except OSError as error:
            return str(error.strerror)
        greeting = self._read(_SECONDS_TO_IMPORT)
        failure = "it does not run a Python script" if greeting is None else str(greeting.get("error", ""))
        if failure:
            self.close()
        return failure

    def ask(self, request: dict[str, Any]) -> dict[str, Any] | None:
        """Return the probe's answer, or ``None`` if it gives none."""
        if self._process is None and self._start():
            return None
        assert self._process and self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
        answer = self._read(2 * request["seconds"] + _SECONDS_TO_IMPORT)
        if answer is None:
            self.close()
        return answer

    def _read(self, seconds: float) -> dict[str, Any] | None:
        assert self._process and self._process.stdout
        while select.select([self._process.stdout], [], [], seconds)[0] and (line := self._process.stdout.readline()):
            if line.startswith(b"{"):  # a script that starts Python may print first
                answer: dict[str, Any] = json.loads(line)
                return answer
        return None

    def close(self) -> None:
        if self._process:
            with self._process, contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process = None


def _lacks_returnn(draft: Draft) -> bool:
    """Tell whether the job names a RETURNN of its own that is not there yet. It may be a fork, such as MiniReturnn."""
    return bool(draft.returnn_root) and not os.path.isdir(os.path.join(draft.returnn_root, "returnn"))


def _own_returnn_root() -> str:
    """Return the checkout that this process would import RETURNN from; nothing if RETURNN is installed or missing."""
    spec = importlib.util.find_spec("returnn")
    if spec is None or not spec.origin or is_installed_path(spec.origin):
        return ""
    folder = os.path.dirname(os.path.realpath(spec.origin))
    return folder if os.path.isfile(os.path.join(folder, "rnn.py")) else os.path.dirname(folder)


def _digest(text: str, file: ConfigFile, draft: Draft) -> bytes:
    digest = hashlib.sha256(text.replace(draft.folder, "").encode())
    for top in file.beside:
        for folder, _, names in sorted(os.walk(top)):
            for path in (os.path.join(folder, name) for name in sorted(names)):
                with open(path, "rb") as stream:
                    digest.update(os.fsencode(os.path.relpath(path, draft.folder)) + b"\0" + stream.read())
    return digest.digest()


def _defining_line(name: str | None, lines: list[str]) -> int | None:
    if not name:
        return None
    defines = re.compile(rf"(?:def |class )?{re.escape(name)}\b|(?:from|import) .*\b{re.escape(name)}\b").match
    return next((number for number, line in enumerate(lines, 1) if defines(line)), None)


def _brief(line: str) -> str:
    return line if len(line) <= 100 else f"{line[:100]}..."
