"""Joins what a lock file holds with a newer snapshot."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from i6_serialization.analysis.snapshot import Entry, Snapshot


def joined_snapshots(kept: Snapshot, more: Snapshot) -> Snapshot:
    """Return the entries of ``kept`` as they are, with their watched code, and what only ``more`` has."""
    names = {job_id: sorted({*kept.graph.get(job_id, ()), *each}) for job_id, each in more.graph.items()}
    return Snapshot(
        configs=more.configs | kept.configs,
        jobs=more.jobs | kept.jobs,
        graph=kept.graph | names,
        code=more.code | kept.code,
        definitions=more.definitions | kept.definitions,
        fingerprints=more.fingerprints | kept.fingerprints,
        passed_waits=max(kept.passed_waits, more.passed_waits),
    )


def with_new_names(snapshot: Snapshot, renamed: Iterable[tuple[str, str]]) -> Snapshot:
    """Return the snapshot with some configs under other names; ``renamed`` has pairs of the old and the new one."""
    names = dict(renamed)
    configs = {names.get(name, name): node for name, node in snapshot.configs.items()}
    code = {Entry(is_job, names.get(name, name)): key for (is_job, name), key in snapshot.code.items()}
    return attrs.evolve(snapshot, configs=configs, code=code)
