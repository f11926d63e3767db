"""The rows of ``table`` that are Sisyphus jobs, from a graph or from a job's folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.job_graph import is_graph
from i6_serialization.cli.plain_configs import is_config_object
from i6_serialization.cli.saved_values import saved_value
from i6_serialization.cli.selection import NamedJob, matches, plain_names, selected_jobs
from i6_serialization.cli.targets import Target, about, is_config
from i6_serialization.cli.terminal import note, with_progress
from i6_serialization.decisions.ids import in_force
from i6_serialization.errors import TargetError
from i6_serialization.table import Cell, flatten
from i6_serialization.table.building import sort_key
from i6_serialization.values.markers import unwrapped
from i6_serialization.work.folder import JobFolder


class Experiment(NamedTuple):
    """A job under one of its aliases."""

    name: str
    aliases: list[str]
    job_id: str
    folder: str
    values: dict[str, Cell]


def has_config(job: Any) -> bool:
    """Tell whether a job was given a config, or has made one from its arguments."""
    arguments = _arguments(job)
    if any(is_config_object(value) or is_config(value) for value in map(unwrapped, arguments.values())):
        return True
    if any(isinstance(value, dict) and ("config" in name or "cfg" in name) for name, value in arguments.items()):
        return True
    return any(is_config(value) for name, value in vars(job).items() if not name.startswith("_sis_"))


def _arguments(job: Any) -> dict[str, Any]:
    return dict(getattr(job, "_sis_kwargs", {}))


def _aliases(named: NamedJob) -> list[str]:
    if not named.names:  # the target is this job, and no graph
        return sorted(named.job.get_aliases() or ())
    return plain_names(name for name in named.names if name.startswith("alias "))


def experiments_of(target: Target, patterns: list[str] | None) -> list[Experiment]:
    """Return the target's jobs that have an alias and a config, once for each alias, as far as they match."""
    selected = selected_jobs(target, patterns)
    jobs = selected
    if is_graph(target.value):
        jobs = [named for named in selected if has_config(named.job)]
        if any(map(_aliases, jobs)):
            jobs = list(filter(_aliases, jobs))
        elif jobs:
            note("no job with a config has an alias, so the rows are named by job id; job.add_alias(name) names one")
    if not jobs:
        which = f" that matches {' or '.join(map(repr, patterns))}" if patterns else ""
        raise TargetError(f"no job{which} has a config among its arguments; the command hash lists the jobs.")
    experiments: list[Experiment] = []
    for named in with_progress(jobs, len(jobs), "jobs"):
        job = named.job
        values = flatten(_arguments(job))
        experiments += _for_each_alias(_aliases(named), job._sis_id(), job._sis_path(abspath=True), values, patterns)
    experiments.sort(key=lambda experiment: sort_key(experiment.name))
    _note_kept(experiments)
    return experiments


def _note_kept(experiments: list[Experiment]) -> None:
    decisions = in_force()
    if kept := [each.name for each in experiments if decisions and decisions.keeps(each.job_id)]:
        note(f"kept by `accept`, and so perhaps run with other values than those shown: {', '.join(kept)}")
        note("to see what a job ran with, give its folder as the target")


def experiments_in(folder: JobFolder, text: str, patterns: list[str] | None) -> list[Experiment]:
    """Return the job that ran in a folder, if it matches. Reached through ``alias/``, it has just that name."""
    saved = folder.arguments()
    aliases = folder.info.aliases or list(map(str, saved.attributes.get("_sis_aliases") or ()))  # old `info`s lack them
    link = os.path.normpath(text)
    if os.path.islink(link) and os.path.basename(link) != folder.name:
        aliases = [f"/{link}".partition("/alias/")[2] or link]
    if not matches(patterns, [folder.place, *aliases]):
        return []
    with about(text):
        values = flatten(saved_value(saved.values))
    job_id = folder.place if folder.is_cleared else saved.job_id
    return list(_for_each_alias(sorted(aliases), job_id, folder.path, values, patterns))


def _for_each_alias(
    aliases: list[str], job_id: str, folder: str, values: dict[str, Cell], patterns: list[str] | None
) -> Iterator[Experiment]:
    matching = [alias for alias in aliases if matches(patterns, [alias])]
    for name in matching or aliases or [job_id.rpartition("/")[2]]:
        yield Experiment(name, aliases, job_id, folder, values)
