"""Which definitions behind a job's imports have been edited, by the record beside its config or its package copy."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from i6_serialization.errors import SerializationError
from i6_serialization.returnn.code_record import CodeRecord, folders_of, imports_of, parsed_record, record_path
from i6_serialization.source.search_path import note_search_path, roots_of, using_search_path
from i6_serialization.watch.edits import compare
from i6_serialization.watch.record import Definition, key_in
from i6_serialization.watch.watcher import Imported, Watcher
from i6_serialization.work.differences import Difference, digest_of
from i6_serialization.work.folder import FolderError, JobFolder

NOT_RECORDED = "it was not recorded"

_IMPORTED_PACKAGE = re.compile(r"""^(?:from|import) (\w+)|__import__\(\s*["'](\w+)""", re.M)
_STAND_IN = b'__path__ = __import__("pkgutil")'  # how our `__init__.py` above a copied package starts


class CodeEdit(NamedTuple):
    """An edited definition, or a file of a package copy."""

    name: str
    verb: str
    digest: str
    is_copied: bool  # whether the job has its own copy of the file
    edited_at: float | None = None  # the last change to today's file, if that is known
    quiet: str = ""

    def difference(self, kind: str, ending: str, quiet: str) -> Difference:
        """Return it for a report. ``ending`` says since when it has changed."""
        verb, colon, detail = self.verb.partition(":")
        text = f"{self.name} {verb}{'' if self.quiet == NOT_RECORDED else ending}{colon}{detail}"
        return Difference(kind=kind, path=self.name, text=text, digest=self.digest, quiet=self.quiet or quiet)


class CodeComparison:
    """Compares jobs with today's source files, each of which is read once.

    Args:
        setup: The folder of the setup.
        tells_of_gaps: Also give a quiet edit for a job whose code was not recorded, which takes reading its config.
    """

    def __init__(self, setup: str, *, tells_of_gaps: bool) -> None:
        self._setup, self._tells_of_gaps = setup, tells_of_gaps
        self._today = Watcher()
        self._known: dict[object, list[tuple[CodeEdit, str]]] = {}
        self._roots_of = functools.cache(roots_of)
        self._digest_of_file = functools.cache(_digest_of_file)

    def edits(self, folder: JobFolder, config: str, moved: Mapping[str, str]) -> list[CodeEdit]:
        """Return what has become of the code that a written config imports.

        Args:
            folder: The job's.
            config: The config's path below that folder.
            moved: The dotted names that the recipe imports today in place of others.
        """
        inner, _, name = config.partition("/")
        copied = self._copied_files(folder, inner)
        edits = self._of_copy(folder, config, copied, moved) if copied else []
        if record_path(name) in folder.listed(inner):
            recorded = self._of_record(folder, record_path(config), moved)
            places = {os.path.dirname(file) for file in copied}
            return edits + [edit for edit, file in recorded if os.path.dirname(file) not in places]
        if not copied and (moved or (self._tells_of_gaps and self._imports_own_code(folder.read_text(config)))):
            return [gap("the code behind its imports")]
        return edits

    def _imports_own_code(self, text: str) -> bool:
        return any(self._roots_of(first or second) for first, second in _IMPORTED_PACKAGE.findall(text))

    def _of_record(self, folder: JobFolder, name: str, moved: Mapping[str, str]) -> list[tuple[CodeEdit, str]]:
        text = folder.read_text(name)
        key = digest_of(text), *moved.items()
        if key not in self._known:
            try:
                record = parsed_record(text)
            except SerializationError as error:
                raise FolderError(f"{os.path.join(folder.path, name)} {error}") from None
            self._known[key] = list(self._compared(record, moved, is_copied=False))
        return self._known[key]

    def _compared(
        self, old: CodeRecord, moved: Mapping[str, str], *, is_copied: bool
    ) -> Iterator[tuple[CodeEdit, str]]:
        """Yield each edit with its file."""
        folders = [os.path.join(self._setup, folder) for folder in old.folders]
        key = self._today.record([_moved(each, moved) for each in old.imports], folders)
        edits, not_compared = compare(old.key, old.definitions, key, self._today.definitions)
        for edit in edits:
            path = self._today.paths.get(edit.key)
            digest = digest_of(edit.name, edit.verb, *_own_text(self._today.definitions.get(edit.key)))
            yield CodeEdit(edit.name, edit.verb, digest, is_copied, _changed_at(path) if path else None), edit.file
        for name in not_compared or ["the code behind its imports"] * bool(old.key and not key):
            yield gap(name), "?/"
        followed = {each.name for each in old.definitions.values() if not each.file and any(map(key_in, each.uses))}
        for before, after in moved.items():
            if before not in followed or not self._roots_of(after.partition(".")[0]):
                yield gap(before), ""

    def _copied_files(self, folder: JobFolder, inner: str) -> dict[str, str]:
        """Return the digests of the Python files in the package copies beside a config, by relative path."""
        top, files = os.path.join(folder.path, inner), {}
        for package in (name for name in folder.listed(inner) if name.isidentifier() and self._roots_of(name)):
            for parent, _, names in os.walk(f"{top}/{package}"):
                for path in (f"{parent}/{name}" for name in names if name.endswith(".py")):
                    if digest := _digest_of_file(path):
                        files[path[len(top) + 1 :]] = digest
        return files

    def copied_packages(self, folder: JobFolder, inner: str) -> list[str]:
        """Return the folders of the package copies, as paths below the job's folder."""
        return sorted({f"{inner}/{file.partition('/')[0]}" for file in self._copied_files(folder, inner)})

    def _of_copy(
        self, folder: JobFolder, config: str, copied: dict[str, str], moved: Mapping[str, str]
    ) -> list[CodeEdit]:
        changed = [file for file, digest in sorted(copied.items()) if digest not in self._digests_today(file)]
        if not (changed or moved):
            return []
        text = folder.read_text(config)
        imports, top = imports_of(text), os.path.join(folder.path, os.path.dirname(config))
        key = tuple(imports), *sorted(copied.items()), *moved.items()
        if key not in self._known:
            folders = [each for each in folders_of(text) if os.path.basename(each) != "recipe"]
            old = _record_of_copy(imports, folders, top, {file.partition("/")[0] for file in copied})
            places = {os.path.dirname(file) for file in copied} | {""}
            found = [pair for pair in self._compared(old, moved, is_copied=True) if os.path.dirname(pair[1]) in places]
            rest = sorted({*changed} - {file for _, file in found})
            why = "no definition in it that the config reaches has changed"
            found += [(CodeEdit(file, "has changed", digest_of(file), True, quiet=why), file) for file in rest]
            self._known[key] = found
        return [edit for edit, _ in self._known[key]]

    def _digests_today(self, file: str) -> list[str]:
        return [self._digest_of_file(os.path.join(root, file)) for root in self._roots_of(file.partition("/")[0])]


def _record_of_copy(imports: list[Imported], folders: list[str], top: str, packages: set[str]) -> CodeRecord:
    """Follow the imports into the copies alone: the originals beside them would win, as they are whole packages."""
    note = json.loads(note_search_path())
    note["loaded"].update({package: [top] for package in packages})
    watcher = Watcher()
    with using_search_path(json.dumps(note)):
        key = watcher.record(imports, folders)
    return CodeRecord(imports, folders, key, watcher.definitions)


def gap(name: str) -> CodeEdit:
    """Return the quiet edit for code of which there is no record."""
    return CodeEdit(name, "cannot be compared", digest_of(name), False, quiet=NOT_RECORDED)


def _moved(imported: Imported, moved: Mapping[str, str]) -> Imported:
    new = moved.get(f"{imported.module}.{imported.qualname}")
    return imported._replace(module=new.rpartition(".")[0], qualname=new.rpartition(".")[2]) if new else imported


def _own_text(definition: Definition | None) -> list[str]:
    """Return what tells one state of a definition from the next, but not the state of what it uses."""
    return [definition.digest, *(use for use in definition.uses if use[:1] != "@")] if definition else []


def _changed_at(path: str) -> float | None:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return max(status.st_mtime, status.st_ctime)  # an older file may have been moved here
    return None


def _digest_of_file(path: str) -> str:
    """Return nothing for a file that cannot be read, or that is no copy."""
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            data = file.read()
            return "" if data.startswith(_STAND_IN) else hashlib.sha256(data).hexdigest()
    return ""
