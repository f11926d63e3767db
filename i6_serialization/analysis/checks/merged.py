"""Experiments that became one job, because they differ only in what its hash leaves out.

Sisyphus answers a second call with the job of the first and keeps no trace of it, so calls are watched as they happen.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from i6_serialization.analysis.checks.images import Difference, differences, image_of
from i6_serialization.analysis.checks.problems import Place, Problem, place_of_job
from i6_serialization.analysis.checks.recurring import note_lines
from i6_serialization.analysis.parts.job_graph import graph_jobs, is_graph

_MOST_DIFFERENCES = 5  # for each job
_MOST_CALLS = 20  # that differ, for each job
_MOST_NAMES = 4
# What a job asks of the cluster, and how much it logs, is no part of an experiment.
_IMMATERIAL_ARGUMENT = re.compile(r"(\w+_)?rqmts?(_\w+)?|cpu|mem|time|rtf|mini_task|log_verbosity")


class JobCalls:
    """Remembers the arguments of each call that makes a job while `watched` is active."""

    def __init__(self) -> None:
        self._images: dict[tuple[type, str], list[bytes]] = {}

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """Watch the calls inside this block. Without Sisyphus, there are none."""
        from i6_serialization.delayed.binding import HAS_SISYPHUS  # only now, as it loads Sisyphus

        if not HAS_SISYPHUS:
            yield
            return
        job_class = sys.modules["sisyphus"].Job
        original = vars(job_class)["_sis_hash_static"]

        def hash_and_remember(cls: type, arguments: dict[str, Any]) -> Any:
            # A job's `hash` may delete arguments, which the job still gets, and may add to a config that it was given.
            given = {name: value for name, value in arguments.items() if _is_material(name)}
            digest = original.__func__(cls, arguments)
            image = _image_of_arguments(given)
            images = self._images.setdefault((cls, digest), [])
            if image and image not in images and len(images) < _MOST_CALLS:
                images.append(image)
            return digest

        job_class._sis_hash_static = classmethod(hash_and_remember)
        try:
            yield
        finally:
            job_class._sis_hash_static = original

    def problems(self, jobs: Iterable[tuple[Any, list[str]]]) -> Iterator[Problem]:
        """Yield a problem for each argument that a later call gave in vain. ``jobs`` come with their names."""
        for job, names in jobs:
            digest = job._sis_id().partition(f"{type(job).__name__}.")[2]
            first, *later = self._images.get((type(job), digest)) or [b""]
            found = itertools.chain.from_iterable(differences(first, image) for image in later)
            by_steps: dict[tuple[str, ...], Difference] = {}
            for difference in found:
                by_steps.setdefault(difference.steps, difference)
                if len(by_steps) == _MOST_DIFFERENCES:
                    break
            yield from (_problem(job, names, difference) for difference in by_steps.values())

    def notes(self, target: Any) -> list[str]:
        """Return the `problems` of a graph as lines, each distinct one once. Any other target has none."""
        if not is_graph(target) or all(len(images) < 2 for images in self._images.values()):
            return []
        return list(note_lines(self.problems(graph_jobs(target))))


def _image_of_arguments(arguments: dict[str, Any]) -> bytes | None:
    try:
        return image_of(arguments)
    except Exception:  # watching must never break a recipe
        return None


@functools.cache
def _is_material(argument: str) -> bool:
    return not _IMMATERIAL_ARGUMENT.fullmatch(argument)


def _problem(job: Any, names: list[str], difference: Difference) -> Problem:
    argument, *steps = difference.steps
    place = functools.reduce(Place.then, [f".{argument[2:-2]}", *steps], place_of_job(job))
    return place.problem(
        "merged-jobs",
        f"this is {difference.first} in one call and {difference.second} in a later one, but is not hashed, so both "
        f"are one job, which runs as first called{_listed(names)}. Hash the difference, or make the calls agree.",
    )


def _listed(names: list[str]) -> str:
    names = [name for name in names if name.startswith("alias ")] or names
    shown = [*names[:_MOST_NAMES], "..."] if len(names) > _MOST_NAMES else names
    return f" ({', '.join(shown)})" if shown else ""
