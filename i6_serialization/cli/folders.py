"""Targets that name a job's folder: by its path, by ``alias/...``, or by its hash."""

from __future__ import annotations

import argparse
import os
import re
from typing import TYPE_CHECKING, Any

from i6_serialization.cli.terminal import note
from i6_serialization.errors import TargetError

if TYPE_CHECKING:
    from i6_serialization.analysis.diff import Diff
    from i6_serialization.work.folder import JobFolder
    from i6_serialization.work.live import LiveJob

_ENDS_IN_A_HASH = re.compile(r"(?:.*[./])?[0-9A-Za-z]{12}")


def folder_of(text: str) -> JobFolder | None:
    """Return the job folder that a target names, if it names one."""
    if not (os.path.isdir(text) or os.path.islink(text.rstrip("/")) or _ENDS_IN_A_HASH.fullmatch(text)):
        return None
    from i6_serialization.work.work_folder import find_folder  # most targets need not pay for this

    return find_folder(text)


def folders_of(texts: list[str]) -> list[JobFolder]:
    """Return the folders if all targets name one, and none if no target does."""
    folders = list(filter(None, map(folder_of, texts)))
    if 0 < len(folders) < len(texts):
        raise TargetError(f"{folders[0].name} is a job's folder, and other targets are not; give one kind at a time.")
    return folders


def diff_of_folders(old: JobFolder | None, new: JobFolder | None, options: argparse.Namespace) -> Diff:
    """Compare two folders, or one with what the other target has in its place."""
    from i6_serialization.work.targets import diff_of_jobs, uses_in

    if old and new:
        before, after = old.arguments(), new.arguments()
        _note_new_ids({before.job_id, after.job_id})
        return diff_of_jobs(before, after, uses_in(after.job_id))
    if old:
        return _diff_with_recipe(old, options.new, options, is_saved_first=True)
    assert new
    return _diff_with_recipe(new, options.old, options, is_saved_first=False)


def _note_new_ids(job_ids: set[str]) -> None:
    """Name the cause of ``accept --rerun``, which no argument need show."""
    from i6_serialization.decisions.file import FILE_NAME, NEW_ID, read_decisions
    from i6_serialization.decisions.ids import moved_id

    for decision in read_decisions(FILE_NAME):
        if decision.action == NEW_ID and moved_id(decision) in job_ids:
            note(f"the hash {decision.detail} comes from a decision in {FILE_NAME}: {decision.cause}")


def _diff_with_recipe(folder: JobFolder, text: str, options: argparse.Namespace, *, is_saved_first: bool) -> Diff:
    from i6_serialization.analysis.lock import guards_suspended
    from i6_serialization.cli.graphs import load_targets
    from i6_serialization.cli.selection import has_jobs
    from i6_serialization.work.causes import uses_between
    from i6_serialization.work.targets import diff_of_jobs, diff_with_config

    saved = folder.arguments()
    with guards_suspended():
        target = load_targets([text], options, prefers_value=True)
    if not has_jobs(target):
        return diff_with_config(saved, target.value, is_saved_first=is_saved_first, setup=os.getcwd())
    job = _counterpart(folder, saved.job_id, target.value, text)
    sides = saved.beside(job.job), job.arguments()
    old, new = sides if is_saved_first else sides[::-1]
    return diff_of_jobs(old, new, uses_between(saved, job))


def _counterpart(folder: JobFolder, job_id: str, value: Any, text: str) -> LiveJob:
    """Return the job of a graph that has the folder's id, or else has taken its place, or else is most like it."""
    from i6_serialization.analysis.parts.job_graph import is_graph
    from i6_serialization.cli.status import graph_of
    from i6_serialization.work.orphans import Neighbours
    from i6_serialization.work.status import Status

    graph = graph_of(value)
    if not is_graph(value):
        return graph.wanted[0]
    job = graph.jobs.get(job_id) or Neighbours(Status(graph)).nearest_job(folder)
    if job is None:
        raise TargetError(f"{text} has no job of the class {folder.class_name} to compare {folder.name} with.")
    return job
