"""The jobs of a Sisyphus graph, with their names. Every command asks for these, so this imports little."""

from __future__ import annotations

import os
from typing import Any

from i6_serialization.values.contents import is_job


def is_graph(obj: Any) -> bool:
    """Tell whether ``obj`` is a graph, such as ``tk.sis_graph``."""
    return hasattr(type(obj), "add_target") and hasattr(type(obj), "for_all_nodes")


def graph_jobs(graph: Any) -> list[tuple[Any, list[str]]]:
    """Return the jobs that the registered outputs need, each with its aliases and output names.

    Unlike ``graph.jobs()``, this does not depend on what has finished in the work folder.
    """
    jobs: dict[str, tuple[Any, set[str]]] = {}
    pending = []

    def names_of(job: Any) -> set[str]:
        if job._sis_id() not in jobs:
            jobs[job._sis_id()] = job, _prefixed("alias", job, job.get_aliases() or ())
            pending.append(job)
        return jobs[job._sis_id()][1]

    for target in graph.targets:
        names = _names_of_target(target)
        for path in target.required_full_list:
            if is_job(path.creator):
                names_of(path.creator).update(_prefixed("output", path.creator, names))
    while pending:
        for path in pending.pop()._sis_inputs:
            if is_job(path.creator):
                names_of(path.creator)
    return [(job, sorted(names)) for _, (job, names) in sorted(jobs.items())]


def _names_of_target(target: Any) -> list[str]:
    if len(target.required_full_list) != 1:  # a report needs many jobs, and names none of them
        return []
    if type(target).__name__ == "OutputCall":  # the name of a callback holds a memory address
        return []
    return [target.name] if target.name else []


def _prefixed(kind: str, job: Any, names: Any) -> set[str]:
    prefixes = getattr(job, "_sis_alias_prefixes", None) or [""]
    return {f"{kind} {os.path.join(prefix, str(name))!r}" for prefix in prefixes for name in names}
