"""Loads drafts with RETURNN in child processes, and words what fails."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import os
import re
import sys
from typing import Any, NamedTuple

from i6_serialization.analysis.checks.placeholders import UNKNOWN
from i6_serialization.analysis.rehearsal.drafts import ConfigFile, Draft
from i6_serialization.analysis.rehearsal.probe_process import ProbeProcess, Runtime
from i6_serialization.errors import SerializationError
from i6_serialization.source.homes import has_module, import_roots, is_installed_path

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


class Loader:
    """Loads each distinct config once.

    Args:
        seconds: how long one config may take.
        python: the interpreter for all configs, instead of each job's own.
        kept: a folder in which no config may change anything.
    """

    def __init__(self, *, seconds: float, python: str | None, kept: str | None) -> None:
        self._seconds, self._python, self._kept = seconds, python, kept
        self._probes: dict[Runtime, ProbeProcess] = {}
        self._outcomes: dict[tuple[Runtime, bytes], Outcome] = {}
        self._hanging: set[str] = set()
        self.count = 0

    def close(self) -> None:
        """End the child processes."""
        for probe in self._probes.values():
            probe.close()

    def load(self, draft: Draft, file: ConfigFile) -> Outcome:
        """Return what comes of loading one file of a draft."""
        runtime, notes = self._runtime_of(draft)
        # What the config writes into its job's folder goes into the temporary one.
        text = file.text.replace(draft.real_folder or draft.folder, draft.folder)
        key = runtime, _digest(text, file, draft)
        if key not in self._outcomes:
            hanging = self._hanging.intersection(map(str.strip, text.split("\n")))
            if hanging:
                note = f"not loaded, as another config hangs in the same line, `{_brief(min(hanging))}`"
                return Outcome(notes=(note,))
            with open(file.path, "w", encoding="utf-8") as stream:
                stream.write(text)
            self.count += 1
            self._outcomes[key] = self._outcome(self._ask(runtime, draft, file), text, draft, runtime)
        outcome = self._outcomes[key]
        return outcome._replace(notes=(*notes, *outcome.notes))

    def _runtime_of(self, draft: Draft) -> tuple[Runtime, list[str]]:
        """Choose the job's Python and RETURNN, or else the nearest that starts here."""
        root, notes = draft.returnn_root, []
        if _lacks_returnn(draft):
            root = ""
            notes.append(f"there is no RETURNN in {draft.returnn_root} yet, so the installed one stood in")
        root = root or _own_returnn_root()
        pythons = [self._python] if self._python else [draft.python, sys.executable]
        for python in filter(None, pythons):
            environment = dict(draft.environment, PYTHONDONTWRITEBYTECODE="1")
            if python != draft.python:
                environment.update({name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ})
            runtime = Runtime(python, root, tuple(sorted(environment.items())))
            if runtime not in self._probes:
                self._probes[runtime] = ProbeProcess(runtime)
            failure = self._probes[runtime].failure
            if not failure:
                return runtime, notes
            notes.append(f"{python} cannot start RETURNN here ({failure}), so {sys.executable} stood in")
        raise SerializationError(
            f"--load needs RETURNN, which {python} cannot import ({failure}). "
            "Install it with `pip install returnn`, or name a Python that has it with --python."
        )

    def _ask(self, runtime: Runtime, draft: Draft, file: ConfigFile) -> dict[str, Any]:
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
        answer = self._probes[runtime].ask(request)
        if answer is None or answer.get("is_shadowed"):  # the imports of other configs are in its way
            with contextlib.closing(ProbeProcess(runtime)) as fresh:
                answer = fresh.ask({**request, "shares_imports": False})
        return answer or {"step": "load", "error": "it ends or blocks the process that watches it"}

    def _outcome(self, answer: dict[str, Any], text: str, draft: Draft, runtime: Runtime) -> Outcome:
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
        is_stand_in_python = not self._python and draft.python not in ("", runtime.python)
        if package and has_module(package) and import_roots(package) and package == answer["module"]:
            message += "; the recipe finds that package, but the config does not put its folder on sys.path"
        elif package and not has_module(package) and is_stand_in_python:
            code = "missing-package"
            message += "; install it, or silence this code if the job's environment has it"
        elif "fromstring" in answer["error"] and code == "worker-fails":
            message += "; since NumPy 2.3 RETURNN cannot send an array that pasted code makes, so use Assign for it"
        elif answer.get("is_hung"):
            message += "; --timeout allows more"
        return Outcome(code, message.replace(draft.folder, "JOB") + ".", tuple(notes))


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
