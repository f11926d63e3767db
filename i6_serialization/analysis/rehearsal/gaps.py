"""Loads a config past the statements that fail only because other jobs have not run yet.

`probe` runs this with the job's Python, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

_WRONG_ARGUMENTS = re.compile("unexpected keyword argument|required (positional|keyword-only) argument|multiple values")
_NO_ATTRIBUTE = re.compile(r"module '([\w.]+)' has no attribute '(\w+)'")
_CANNOT_IMPORT = re.compile(r"cannot import name '(\w+)'")
_FOLLOWS = "a statement that was skipped"


class Gaps:
    """Tells the failures that a placeholder, or a file that is yet to be made, explains from those that none does."""

    def __init__(self, request: dict[str, Any], refusal: str) -> None:
        self._unknown: str = request["unknown"]
        self._awaited: dict[str, str] = request["awaited"]
        self._own_packages: list[str] = request["own_packages"]
        self._lacks_returnn: bool = request["lacks_returnn"]
        self._refusal = refusal
        self._doubtful: set[str] = set()  # names whose values come from what is not known yet
        self._stand_ins: set[str] = set()  # names from an installed package of which the job gets a clone
        self._missing: set[str] = set()  # names that a skipped statement would have defined
        self._lacks_code = False
        self._skipped: list[str] = []  # what the skipped statements wait for

    def reasons(self) -> list[str]:
        """Return, as sentences, what could not be tried."""
        reasons = [
            f"loaded only in part, as it waits for {reason}"
            for reason in dict.fromkeys(self._skipped)
            if reason != _FOLLOWS
        ]
        if not reasons and (folders := self._awaited_folders()):
            reasons.append(f"loaded without {folders[0]}, which does not exist yet; what is installed stood in")
        return reasons

    @contextlib.contextmanager
    def skipping(self, returnn_util: Any) -> Iterator[None]:
        """Make RETURNN's loader run a file statement by statement."""
        execute = returnn_util.custom_exec
        returnn_util.custom_exec = lambda source, file, *spaces: self._run(source, lambda s: execute(s, file, *spaces))
        try:
            yield
        finally:
            returnn_util.custom_exec = execute

    def import_networks(self) -> None:
        """Import the staged networks, as the first epoch will."""
        try:
            importlib.import_module("networks")
        except Exception as error:
            reason = self._excuse(error, "", set())
            if not reason:
                raise
            self._skipped.append(reason)

    def _run(self, source: str, execute: Callable[[str], None]) -> None:
        try:
            compile(source, "", "exec")
            statements = list(_statements(source))
        except SyntaxError:
            return execute(source)
        for name in re.findall(rf"\w*{self._unknown}\w*", source):
            setattr(builtins, name, self._unknown)
        futures = ""
        for line, text, nodes in statements:
            used, bound = _names(nodes)
            if text.strip() == self._unknown:
                self._lacks_code = True
                self._skipped.append("code that a job has yet to make")
            try:
                execute(futures + "\n" * (line - 1) + text)
            except Exception as error:
                reason = self._excuse(error, text, used)
                if not reason:
                    raise
                self._skipped.append(reason)
                self._missing |= bound
                self._lacks_code |= "*" in bound
            if text.startswith("from __future__") and isinstance(nodes[0], ast.ImportFrom):
                futures += f"from __future__ import {', '.join(alias.name for alias in nodes[0].names)};"
            if self._is_doubtful(text, used):
                self._doubtful |= bound - {"sys", "os"}
            if any(map(self._is_to_be_cloned, _imported_packages(nodes))) or used & self._stand_ins:
                self._stand_ins |= bound
        return None

    def _is_doubtful(self, text: str, used: set[str]) -> bool:
        mentions_gap = self._unknown in text or any(path in text for path in self._awaited)
        return mentions_gap or bool(used & (self._doubtful | self._missing))

    def _excuse(self, error: Exception, text: str, used: set[str]) -> str:
        """Return what the failed statement waits for; nothing if it will fail in the job too."""
        message = str(error)
        if self._refusal in message:
            return "the real job to write into the work folder"
        if self._unknown in message:
            return "a result that is not known yet"
        if isinstance(error, NameError):
            is_missing = self._lacks_code or any(f"'{name}'" in message for name in self._missing)
            return _FOLLOWS if is_missing else ""
        absent = _absent_from_module(error)
        if absent and self._may_come_with_clone(absent.partition(".")[0]):
            return f"a repository that is not cloned yet, and may have {absent}"
        if isinstance(error, ImportError):
            return ""
        if used & self._stand_ins:
            return "a repository that is not cloned yet"
        if isinstance(error, TypeError) and _WRONG_ARGUMENTS.search(message) and not used & self._missing:
            return ""
        if any(path in message for path in self._awaited):
            return "a file that a job has yet to make"
        return "a result that is not known yet" if self._is_doubtful(text, used) else ""

    def _may_come_with_clone(self, package: str) -> bool:
        """Tell whether the job will get this package, or another version of it, from a folder that is still missing."""
        if package == "returnn":
            return self._lacks_returnn or self._is_to_be_cloned(package)
        if package in sys.modules or package in self._own_packages:
            return self._is_to_be_cloned(package)
        return self._lacks_code or bool(self._awaited_folders())

    def _awaited_folders(self) -> list[str]:
        """Return the awaited paths that the config searches for modules, or that lie directly in such a folder."""
        searched = [os.path.normpath(entry) for entry in sys.path]
        return [
            path
            for path in self._awaited
            if any(f"{entry}/".startswith(f"{path}/") or entry == os.path.dirname(path) for entry in searched)
        ]

    def _is_to_be_cloned(self, package: str) -> bool:
        names = [name for path in self._awaited_folders() for name in (path, self._awaited[path])]
        return any(re.sub(r"\.git$", "", os.path.basename(name)).replace("-", "_") == package != "" for name in names)


def _absent_from_module(error: Exception) -> str:
    """Return the dotted name of the module, or of its member, whose absence is the cause of the error, if it is."""
    if isinstance(error, ImportError):
        member = _CANNOT_IMPORT.match(str(error))
        return f"{error.name}.{member[1]}" if member and error.name else error.name or ""
    attribute = _NO_ATTRIBUTE.match(str(error))
    return ".".join(attribute.groups()) if attribute else ""


def _statements(source: str) -> Iterator[tuple[int, str, list[ast.stmt]]]:
    """Yield the first line, text and trees of each top-level statement, or of those that share a line."""
    lines = source.split("\n")
    groups: list[tuple[int, list[ast.stmt]]] = []
    for node in ast.parse(source).body:
        first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
        if groups and groups[-1][1][-1].end_lineno == first:
            groups[-1][1].append(node)
        else:
            groups.append((first, [node]))
    for first, nodes in groups:
        yield first, "\n".join(lines[first - 1 : nodes[-1].end_lineno]), nodes


def _names(nodes: list[ast.stmt]) -> tuple[set[str], set[str]]:
    """Return the names that statements read, and those that they define or fill."""
    used: set[str] = set()
    bound: set[str] = set()
    for statement in nodes:
        is_definition = isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))
        defined: set[str] = set()
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                names = used if isinstance(node.ctx, ast.Load) else defined
                names.add(node.id)
            elif isinstance(node, ast.alias):
                defined.add(node.asname or node.name.partition(".")[0])
            elif isinstance(getattr(node, "ctx", None), ast.Store):
                defined.update(inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name))
        bound |= {statement.name} if is_definition else defined  # type: ignore[attr-defined]
    return used, bound


def _imported_packages(nodes: list[ast.stmt]) -> list[str]:
    modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return [module.partition(".")[0] for module in modules]
