"""Finds mistakes in configs and their hashes before a job is queued."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from i6_serialization.analysis.checks.code import CodeChecker
from i6_serialization.analysis.checks.collisions import Lookalike, collisions, lookalike_of, shared_hash
from i6_serialization.analysis.checks.hashed import hashed_values, unhashable
from i6_serialization.analysis.checks.known_classes import is_a, is_collection, is_returnn_config, is_serializer
from i6_serialization.analysis.checks.old_hasher import old_hasher_problems
from i6_serialization.analysis.checks.problems import UNCHECKED, Place, Problem, place_of_job, silencer
from i6_serialization.analysis.checks.returnn_source import own_returnn_of
from i6_serialization.analysis.checks.shapes import ANY_JOB, Shapes, holds_for_the_shape, moved_to
from i6_serialization.analysis.checks.stale import stale_code
from i6_serialization.analysis.checks.values import value_problems
from i6_serialization.analysis.parts.inspector import Inspector
from i6_serialization.analysis.parts.job_graph import graph_jobs, is_graph
from i6_serialization.analysis.parts.steps import attribute_step
from i6_serialization.analysis.rehearsal.tasks import may_write_config
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.values.contents import is_job
from i6_serialization.values.markers import unwrapped

__all__ = ["MADE_IN_A_TASK", "Checker", "Problem", "check", "place_of_job"]

MADE_IN_A_TASK = "the job makes its config only when it runs, so that text was not checked. `check --load` does that."


def check(obj: Any, *, ignore: str | Iterable[str] = ()) -> list[Problem]:
    """Find what would make a job fail, or its hash mislead, before the job is queued.

    The modules that a config names are imported, but none of their functions is called, and no config is run.

    Args:
        obj: A config, a serializer object or collection, a Sisyphus job or graph, any other value, or a dict or list of
            these.
        ignore: One or several codes of problems to leave out. ``"absolute-path"`` silences that code everywhere, and
            ``"absolute-path:dev"`` only where the problem's path contains ``dev``.

    Returns:
        A `Problem` for each finding. A sound config gives an empty list.

    Examples:
        >>> from i6_serialization import Import, ReturnnConfig
        >>> for problem in check(ReturnnConfig({}, python_epilog=[Import("math.sqr")])):
        ...     print(problem)
        python_epilog[0]: math has no 'sqr'; did you mean 'sqrt'? [unresolved-import]
    """
    checker = Checker(ignore)
    return [problem for value, place in _subjects(obj) for problem in checker.problems(value, place)]


class Checker:
    """Checks experiments one after another, and remembers their hashes to tell when two share one."""

    def __init__(self, ignore: str | Iterable[str] = ()) -> None:
        #: What could not be checked so far.
        self.notes: list[Problem] = []
        self._is_silenced = silencer(ignore)
        self._code = CodeChecker()
        self._shapes = Shapes()
        self._by_shape: dict[tuple[bytes | None, str], list[Problem]] = {}
        self._firsts: dict[bytes, tuple[Place, list[Lookalike]]] = {}

    def problems(self, value: Any, place: Place) -> list[Problem]:
        """Return the problems of one experiment, job or value. What could not be checked is added to `notes`."""
        found = self._of_job(value, place) if is_job(value) else self._findings(value, place)
        self.notes += [note for note in found if note.code == UNCHECKED]
        return [problem for problem in found if problem.code != UNCHECKED and not self._is_silenced(problem)]

    def _of_job(self, job: Any, place: Place) -> list[Problem]:
        """Check only the first job of each shape, as writing and compiling a config is slow."""
        shape = self._shapes.of(job, [config for config, _ in _configs_of_job(job, place)])
        key = shape, own_returnn_of(job)
        found = self._by_shape.get(key)
        if found is None:
            found = self._findings(job, ANY_JOB)
            if shape and all(map(holds_for_the_shape, found)):
                self._by_shape[key] = found
        return [moved_to(place, problem) for problem in found]

    def _findings(self, value: Any, place: Place) -> list[Problem]:
        inspector = Inspector(with_places=False)  # anew, as a sweep may change a shared value between two configs
        if is_job(value):
            files = list(_configs_of_job(value, place))
        else:
            files = [(value, place)] if _is_experiment(value) or _is_code_list(value) else []
        own_returnn = own_returnn_of(value) if is_job(value) else ""
        found = [problem for file, where in files for problem in self._code.of_file(file, where, own_returnn)]
        if not files and is_job(value):
            if may_write_config(value):
                found.append(place.unchecked(MADE_IN_A_TASK))
            for name, argument in value._sis_kwargs.items():
                found += self._code.of_value(argument, place.then(attribute_step(name)), is_in_job=True)
        elif not files:
            found += self._code.of_value(value, place, is_in_job=False)
        found += self._hash_problems(_as_hashed(value), place, inspector)
        return list(dict.fromkeys(found))

    def _hash_problems(self, root: Any, place: Place, inspector: Inspector) -> list[Problem]:
        found: list[Problem] = []
        failures: list[Problem] = []
        lookalikes: list[Lookalike] = []
        for hashed in hashed_values(root, place, inspector, failures):
            found += old_hasher_problems(hashed, inspector.encode)
            found += value_problems(hashed)
            if hashed.is_sure and is_returnn_config(hashed.value):
                found += stale_code(hashed.value, hashed.place, inspector.encode)
            if lookalike := lookalike_of(hashed):
                lookalikes.append(lookalike)
        found += [note for note in failures if note.code == UNCHECKED]
        try:
            encoding = inspector.encode(root)
        except Exception as error:  # a cycle shows only here
            return found + (failures or [unhashable(error, place)])

        found += collisions(lookalikes, inspector.encode)
        if isinstance(root, list) and any(map(is_serializer, root)):
            found += _twins(root, place, inspector, {problem.path for problem in found})
        elif _is_experiment(root) and (is_a(root, "PartialImport") or not is_a(root, "Import")):
            first, earlier = self._firsts.setdefault(encoding, (place, lookalikes))
            if first is not place:
                meetings = collisions(earlier + lookalikes, inspector.encode)
                known = {*found, *collisions(earlier, inspector.encode)}
                paths = {problem.path for problem in known}
                found += [p for p in meetings if p.path not in paths] or [shared_hash(place, first)]
        return found


def _twins(members: Any, place: Place, inspector: Inspector, reported: set[str]) -> Iterator[Problem]:
    """A list of objects may as well be one of experiments; no epilog needs the same arguments fixed twice."""
    firsts: dict[bytes, int] = {}
    for index, member in enumerate(members):
        if any(is_a(member, name) for name in ("PartialImport", "PyTorchModel", "Assign")):
            first = firsts.setdefault(inspector.encode(member), index)
            if first != index and str(place.item(index)) not in reported:
                yield shared_hash(place.item(index), place.item(first))


def _is_experiment(value: Any) -> bool:
    return is_returnn_config(value) or is_collection(value) or is_serializer(value)


def _is_code_list(value: Any) -> bool:
    """Tell whether this is a list like an epilog, whose objects use each other's names."""
    members = list(map(unwrapped, value)) if isinstance(value, list | tuple) else []
    return any(map(is_serializer, members)) and all(is_serializer(each) or isinstance(each, str) for each in members)


def _as_hashed(value: Any) -> Any:
    """Leave out of a list of objects what a collection would."""
    if _is_code_list(value):
        return [member if getattr(member, "use_for_hash", True) else NotHashed(member) for member in value]
    return None if is_serializer(value) and not value.use_for_hash else value


def _subjects(obj: Any) -> Iterator[tuple[Any, Place]]:
    """Split dicts and lists of experiments into these; what holds none stays one value."""
    if is_graph(obj):
        yield from ((job, place_of_job(job)) for job, _ in graph_jobs(obj))
        return
    holders = _holders_of_experiments(obj)
    pending = [(obj, Place())]
    while pending:
        value, place = pending.pop()
        if isinstance(value, NotHashed) and value is not obj:
            continue
        if id(value) not in holders:
            yield value, place
        elif holders[id(value)]:
            holders[id(value)] = False  # it may be shared, or hold itself
            pending += [(entry, place.item(key)) for key, entry in reversed(_entries(value))]


def _holders_of_experiments(root: Any) -> dict[int, bool]:
    """Return the ids of the containers that hold a config or job at any depth, or directly a serializer object."""
    holders_of: dict[int, list[int]] = {id(root): []}
    found, pending = [], [root]
    while pending:
        container = pending.pop()
        for _, entry in _entries(container):
            if isinstance(entry, dict | list | tuple) and not _is_code_list(entry):
                if id(entry) not in holders_of:
                    pending.append(entry)
                holders_of.setdefault(id(entry), []).append(id(container))
            elif is_job(entry) or _is_experiment(entry) or _is_code_list(entry):
                found.append(id(container))
    holders: dict[int, bool] = {}
    while found:
        if (holder := found.pop()) not in holders:
            holders[holder] = True
            found += holders_of[holder]
    return holders


def _entries(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list | tuple) and not _is_code_list(value) else []


def _configs_of_job(job: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    """Yield the configs that the job keeps, which have the options that it adds; or else those that it was given."""
    for attributes in (vars(job), getattr(job, "_sis_kwargs", {})):
        configs = {id(value): (value, name) for name, value in attributes.items() if is_returnn_config(value)}
        if configs:
            yield from ((value, place.then(attribute_step(name))) for value, name in configs.values())
            return
