"""Decide, for a set of files, which imports move and which must stay."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import Factory, define, frozen

from i6_serialization.errors import SourceError
from i6_serialization.migrate import hazards, sources, upstream
from i6_serialization.migrate.hazards import Hazard
from i6_serialization.migrate.modules import Modules, Origin, location_of
from i6_serialization.migrate.recipe import Recipe
from i6_serialization.migrate.rewrite import Rewriter
from i6_serialization.migrate.sources import Source
from i6_serialization.migrate.upstream import Name


@frozen
class Change:
    """A file and its new text."""

    source: Source
    text: str


@frozen(order=True)
class Left:
    """An import that stays upstream's."""

    path: str
    line: int
    name: str
    reason: str


@define
class Plan:
    """What migrating some files would do, and what it cannot do."""

    changes: list[Change] = Factory(list)
    left: list[Left] = Factory(list)
    failures: list[tuple[str, Exception]] = Factory(list)  # by path
    links: list[str] = Factory(list)  # not followed
    files: int = 0


Progress = Callable[[Sequence[Any], str], Iterable[Any]]


def make_plan(paths: Iterable[str], progress: Progress = lambda items, label: items) -> Plan:
    """Work out the new text of each file below ``paths``. Nothing is written.

    The files that these import are read too, for tests of an object's class, but never changed.

    Args:
        paths: Python files, and folders to search for them.
        progress: takes the items of a long step and a label for that step, and yields the items.
    """
    plan = Plan()
    errors: list[OSError] = []
    files = list(sources.find(paths, plan.links, errors))
    plan.files = len(files)
    plan.links = [link for link in plan.links if not upstream.is_library(location_of(link))]
    plan.failures += [(error.filename, error) for error in errors]
    survey = _Survey()
    candidates = []
    for path in progress(files, "reading files"):
        try:
            source = survey.examine(path)
        except (OSError, SourceError) as error:
            plan.failures.append((path, error))
            continue
        if source and not upstream.is_library(location_of(path)):
            candidates.append(source)
    survey.examine_imported(files)
    for source in progress(candidates, "moving imports"):
        # Parsed anew, because the syntax trees of a whole lab's recipes would take gigabytes.
        recipe = Recipe(source.path, sources.parse(source.text), survey.modules)
        real = survey.modules.real(source.path)
        left = dict(survey.names_to_leave(source.path, recipe))
        plan.left += sorted(left.values())
        text = Rewriter(source.text, recipe).rewritten(left, survey.passed_on[real] | recipe.public_names())
        if text != source.text:
            try:
                sources.parse(text)
                plan.changes.append(Change(source, text))
            except SourceError:
                plan.failures.append((source.path, SourceError("its imports are laid out oddly; move them by hand")))
    return plan


class _Survey:
    """What is known across files. They are keyed by their real paths."""

    def __init__(self) -> None:
        self.modules = Modules()
        self.passed_on: dict[str, set[str]] = defaultdict(set)  # the names that others import from a file
        self._examined: set[str] = set()
        self._imports: dict[str, set[str]] = {}
        self._reasons: dict[tuple[str, Name], str] = {}  # why a file's import of a name must stay
        # Tests that our objects fail, as the class and the reason: those in a file, and those that its objects reach.
        self._class_tests: dict[str, list[tuple[Name, str]]] = defaultdict(list)
        self._tests_reached: dict[str, list[tuple[Name, str]]] = defaultdict(list)
        self._used_by_others: set[tuple[str, Name]] = set()

    def examine(self, path: str) -> Source | None:
        """Note a file's hazards. Return its text if it imports a name from upstream."""
        self._examined.add(self.modules.real(path))
        summary = self.modules.summary(path)
        if summary.failure:
            raise summary.failure
        origins: list[Origin] = []
        for location in [*summary.imported, *((*star, "*") for star in summary.stars)]:
            if file := self.modules.file_at(location[:-1]):
                self.passed_on[self.modules.real(file)].add(location[-1])
            origins += filter(None, [self.modules.origin(location)])
        has_upstream_star = any(upstream.names_in(star) for star in summary.stars)
        if not (origins or has_upstream_star or summary.may_use_unimported_name):
            return None
        source = sources.read(path)
        recipe = Recipe(path, sources.parse(source.text), self.modules)
        origins += [use.origin for use in recipe.uses]
        self._used_by_others |= {(origin.importer, origin.name) for origin in origins if origin.importer}
        if upstream.names_in(location_of(path)) is None:
            for hazard in hazards.find(recipe):
                self._note(path, hazard)
        if has_upstream_star or any(origin.is_direct for origin in origins):
            return source
        return None

    def _note(self, path: str, hazard: Hazard) -> None:
        real = self.modules.real(path)
        reason = hazard.reason.replace("{}", f"{path}:{hazard.line}", 1)
        self._reasons.setdefault((hazard.importer or real, hazard.name), reason)
        if hazard.rejects_ours:
            self._class_tests[real].append((hazard.name, reason))

    def examine_imported(self, files: list[str]) -> None:
        """Examine all that ``files`` import, and work out which files' objects can reach which class tests."""
        todo = list(files)
        importers: dict[str, set[str]] = defaultdict(set)
        while todo:
            path = todo.pop()
            if (real := self.modules.real(path)) in self._imports:
                continue
            if real not in self._examined:
                with contextlib.suppress(OSError, SourceError):  # not among the user's paths, so not reported
                    self.examine(_short(path))
            imported = sorted(self.modules.imported_files(path))
            todo += imported
            self._imports[real] = set(map(self.modules.real, imported))
            for file in self._imports[real]:
                importers[file].add(real)
        # An object can reach a test if some file imports both its maker and the tester, however indirectly.
        for tester, tests in self._class_tests.items():
            for file in _reachable(_reachable([tester], importers), self._imports):
                self._tests_reached[file] += tests

    def names_to_leave(self, path: str, recipe: Recipe) -> Iterator[tuple[Name, Left]]:
        """Yield each of upstream's names whose import in this file must stay."""
        real = self.modules.real(path)
        public = recipe.public_names()
        is_package = os.path.basename(path) == "__init__.py"
        lines: dict[Name, int] = {}
        exported = set()
        for binding in recipe.bindings:
            names = [binding.name] if binding.name else [use.name for use in binding.uses if use.is_direct]
            if binding.is_star:
                offered = upstream.names_in(binding.location) or {}
                names += [offered[name] for name in (self.passed_on[real] | public) & offered.keys()]
            for name in names:
                lines.setdefault(name, binding.alias.lineno)
            if (binding.alias.asname or binding.alias.name) in public or (is_package and not binding.loads):
                exported.add(binding.name)
        for name, line in lines.items():
            reason = self._reasons.get((real, name)) or self._failed_test(real, name)
            if name in exported and not name.is_shared and (real, name) not in self._used_by_others:
                reason = reason or "is re-exported, and no file that imports it from here is among the given paths"
            if reason:
                yield name, Left(path, line, name.ours, reason)

    def _failed_test(self, real: str, name: Name) -> str:
        """Return the first test of a class that the file's objects would no longer pass, in words."""
        for tested, reason in self._tests_reached[real]:
            if name == tested:
                return reason
            if name.gives_instances_of(tested):
                return f"gives instances of {tested.ours}, which {reason}"
        return ""


def _reachable(starts: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    found = set(starts)
    todo = list(found)
    while todo:
        new = edges.get(todo.pop(), set()) - found
        found |= new
        todo += new
    return found


def _short(path: str) -> str:
    relative = os.path.relpath(path)
    return path if relative.startswith("..") else relative
