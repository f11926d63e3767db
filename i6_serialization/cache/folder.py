"""Survey a cache folder, and choose what to prune. A file counts only if its name and its first bytes are ours."""

from __future__ import annotations

import fnmatch
import os
import time
from collections.abc import Callable, Iterable

import attrs

from i6_serialization.cache.authorship import full_names
from i6_serialization.cache.description import Description
from i6_serialization.cache.entry import MAGIC, read_description
from i6_serialization.cache.errors import DamagedEntryError
from i6_serialization.cache.store import SUFFIX, file_stem, has_our_name

_ABANDONED_AFTER = 24 * 3600  # seconds without a write


@attrs.frozen(kw_only=True)
class StoredFile:
    """An entry, or what a killed writer left of one. Its description is empty if it cannot be read."""

    path: str
    size: int
    last_used: float
    description: Description

    @property
    def name(self) -> str:
        return os.path.basename(self.path).removesuffix(SUFFIX)

    @property
    def unfinished(self) -> bool:
        return not self.path.endswith(SUFFIX)

    def belongs_to(self, pattern: str) -> bool:
        """Tell whether the function's full name, or an ending of it after a dot, fits the shell pattern."""
        names = full_names(self.description)
        return any(fnmatch.fnmatchcase(name, p) for name in names for p in (pattern, f"*.{pattern}"))


def survey(directory: str, wants_values: Callable[[StoredFile], bool] = lambda _: False) -> list[StoredFile]:
    """Return the files that the cache wrote, the least recently used first. Links and subfolders are left alone.

    To save memory, a description has the values of the arguments only if ``wants_values`` says so.
    """
    found = []
    with os.scandir(directory) as items:
        for item in items:
            if has_our_name(item.name) and item.is_file(follow_symlinks=False):
                found.append(_inspect(item.path, wants_values))
    return sorted(filter(None, found), key=lambda file: (file.last_used, file.path))


def _inspect(path: str, wants_values: Callable[[StoredFile], bool]) -> StoredFile | None:
    try:
        with open(path, "rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                return None
            file.seek(0)
            status = os.fstat(file.fileno())
            try:
                description = read_description(file)
            except DamagedEntryError:
                description = {}
    except (FileNotFoundError, PermissionError):  # pruned meanwhile, or somebody else's
        return None
    stored = StoredFile(path=path, size=status.st_size, last_used=status.st_mtime, description=description)
    if not wants_values(stored):
        description.pop("values", None)
    copied_by_user = description and not stored.unfinished and stored.name != file_stem(description["key"])
    return None if copied_by_user else stored


def to_prune(files: Iterable[StoredFile], *, older_than: float | None, max_size: float | None) -> list[StoredFile]:
    """Choose the entries unused for ``older_than`` seconds, then the least recently used above ``max_size`` bytes.

    With neither limit, all are chosen. Abandoned temporary files always are.
    """
    now = time.time()
    chosen, total = [], 0
    for file in sorted(files, key=lambda file: -file.last_used):
        age = now - file.last_used
        if file.unfinished:
            doomed = age > _ABANDONED_AFTER
        else:
            total += file.size
            limits = [value > limit for value, limit in ((age, older_than), (total, max_size)) if limit is not None]
            doomed = any(limits) or not limits
        if doomed:
            chosen.append(file)
    return chosen[::-1]
