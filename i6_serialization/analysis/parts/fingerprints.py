"""Digests of all that a job was given. Where one is as in the lock file, the job need not be taken apart again."""

from __future__ import annotations

from collections.abc import Callable, Collection
from hashlib import sha256
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.imported import Folder, Need, NeedsFinder
from i6_serialization.analysis.parts.patterns import Pattern, Patterns, Same
from i6_serialization.analysis.parts.steps import Level
from i6_serialization.analysis.snapshot import Node
from i6_serialization.source.homes import import_path


class Fingerprint(NamedTuple):
    """What stands for a value in any process and checkout, and what lies outside of that value."""

    digest: bytes
    needs: tuple[Need, ...]
    jobs: tuple[Any, ...]  # that it refers to

    def covers(self, needs: Collection[Need]) -> bool:
        """Tell whether it has the ``needs`` that a walk has found. Only a walk knows the order of several folders."""
        return {*needs} == {*self.needs} and sum(isinstance(need, Folder) for need in needs) < 2

    def sealed(self, node: Node) -> str:
        """Return the text for a lock file. It holds only together with the node that the value gave."""
        return sha256(self.digest + node.key.encode()).hexdigest()[:16]


class Fingerprints(Patterns):
    """Gives each pattern a fingerprint. The order of a dict does not count, as it does not in a node.

    Args:
        finder: tells what a value imports.
        without_noise: takes from a text what differs between checkouts.
    """

    def __init__(self, finder: NeedsFinder, without_noise: Callable[[str], str]) -> None:
        super().__init__()
        self._finder, self._without_noise = finder, without_noise
        self._fingerprints: dict[Pattern, Fingerprint | None] = {}

    def of_level(self, level: Level) -> Fingerprint | None:
        """Return the fingerprint of a job's arguments, unless they hold something whose equals cannot be told."""
        parts = list(level.parts)
        named = {f"{step} {role._value_}": value for step, role, value in parts}
        return self._fingerprints.get(self.of(named)) if len(named) == len(parts) else None

    def _new_pattern(self, value: Any, content: tuple[Any, ...]) -> Pattern:
        pattern = Pattern()
        self._fingerprints[pattern] = self._fingerprint(value, content)
        return pattern

    def _fingerprint(self, value: Any, content: tuple[Any, ...]) -> Fingerprint | None:
        cls, *parts = content
        name = f"{cls.__module__}.{cls.__qualname__}"
        of_parts: list[Need] = []
        jobs: dict[int, Any] = {}
        for index, part in enumerate(parts):
            if type(part) is Pattern:
                inner = self._fingerprints[part]
                if inner is None:
                    return None
                parts[index] = inner.digest
                of_parts += inner.needs
                for job in inner.jobs:
                    jobs[id(job)] = job
            elif type(part) is Same:
                if not (path := import_path(part.value)):  # it goes by its logic
                    return None
                name, parts[index] = "definition", path
        try:
            if cls is dict:
                items = zip(parts[: len(value)], parts[len(value) :], strict=True)
                texts = sorted(map(repr, items))  # the keys decide the order, and they have no noise
            else:
                texts = [repr(parts)]
        except ValueError:  # more digits than Python writes
            return None
        needs = tuple(dict.fromkeys(of_parts)) if of_parts else ()
        if cls is not dict and cls is not list and cls is not tuple:
            needs = self._finder.completed(value, needs)
            jobs = _job_behind(value) or jobs
        text = self._without_noise("".join(texts))
        digest = sha256(f"{name} {text}".encode()).digest()[:16]
        return Fingerprint(digest, needs, tuple(jobs.values()))


def _job_behind(value: Any) -> dict[int, Any]:
    """Return, by its id, the job that a path is hashed with, or a job itself."""
    if getattr(value, "_sis_path", None) is True:
        value = (value.hash_overwrite or (value.creator,))[0]
    return {id(value): value} if hasattr(value, "_sis_id") and not isinstance(value, type) else {}
