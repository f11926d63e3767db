"""A job's folder as what ``show``, ``explain`` and ``diff`` work on. The job's class is not needed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from i6_serialization.analysis.changes import Change
from i6_serialization.analysis.diff import Diff, JobDiff
from i6_serialization.analysis.explain import Explanation
from i6_serialization.analysis.snapshot import Node, Role, Snapshot, escaped
from i6_serialization.errors import LimitError, TargetError
from i6_serialization.work.arguments import Arguments, as_stand_in
from i6_serialization.work.causes import argument_parts
from i6_serialization.work.differences import Differ
from i6_serialization.work.folder import JobFolder
from i6_serialization.work.levels import Part, Use, level_of
from i6_serialization.work.nodes import Nodes

_TOOLS = "returnn_config returnn_python_exe returnn_root"
# What the `hash` of i6_core's commonest jobs takes. Of any other class, only a live job can tell.
_HASHED_ARGUMENTS = {
    "i6_core/returnn/training/ReturnnTrainingJob": f"{_TOOLS} horovod_num_processes multi_node_slots",
    "i6_core/returnn/forward/ReturnnForwardJobV2": f"{_TOOLS} model_checkpoint",
    "i6_core/returnn/search/ReturnnSearchJobV2": f"{_TOOLS} search_data model_checkpoint output_mode output_gzip",
    "i6_core/returnn/config/WriteReturnnConfigJob": "returnn_config",
}


def uses_in(job_id: str) -> Callable[[str], Use]:
    """Return what tells whether an argument of a saved job is hashed."""
    hashed = _HASHED_ARGUMENTS.get(job_id.partition(".")[0])
    if hashed is None:
        return lambda name: Use.PERHAPS
    return lambda name: Use.BOTH if name in hashed.split() else Use.WRITTEN


def written_configs(folder: JobFolder) -> dict[str, str]:
    """Return the text of each config that the job has written, by its path below the folder."""
    if names := folder.config_files():
        return {name: folder.read_text(name) for name in names}
    raise TargetError(f"{folder.name} has written no RETURNN config; the command explain shows its arguments.")


@contextlib.contextmanager
def _within_limits() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise LimitError("the job's arguments are nested too deeply; the limit is about 200 levels.") from None


@_within_limits()
def explanation_of(folder: JobFolder) -> Explanation:
    """Return the tree of a saved job's arguments."""
    arguments = folder.arguments()
    job_id, nodes = escaped(arguments.job_id), Nodes(None)
    edges = map(nodes.edge, argument_parts(arguments, uses_in(arguments.job_id)))
    job = Node("object", job_id, edges=sorted(edges, key=lambda edge: (edge.role is Role.UNHASHED, edge.step)))
    return Explanation(Node("job", job_id), Snapshot(jobs={job_id: job}), is_saved=True)


def diff_of_jobs(old: Arguments, new: Arguments, use_of: Callable[[str], Use]) -> JobDiff:
    """Return the changes between two jobs, each saved or live."""
    ids = escaped(old.job_id), escaped(new.job_id)
    parts = argument_parts(old, use_of), argument_parts(new, use_of)
    changes = _changes(*parts, (old.setup, new.setup), is_same_hash=ids[0] == ids[1])
    old_class, new_class = (Node("name", job_id.partition(".")[0].replace("/", ".")) for job_id in ids)
    if old_class.label != new_class.label:
        changes.insert(0, Change("", Role.HASHED, old_class, new_class, remark="the class"))
    return JobDiff(old_hash=ids[0], new_hash=ids[1], changes=changes, job_ids=ids)


def diff_with_config(saved: Arguments, config: Any, *, is_saved_first: bool, setup: str) -> Diff:
    """Return the changes between the config that a job was given and a live one."""
    configs = [value for value in saved.values.values() if level_of(value).label == "ReturnnConfig"]
    if len(configs) != 1 or not hasattr(config, "python_epilog_hash"):
        raise TargetError(
            "a job's folder is compared with another folder, a job or a graph, or with a ReturnnConfig if its job "
            "was given just one; name one of these."
        )
    sides = [(saved.job_id.rpartition("/")[2], configs[0]), ("the recipe's config", as_stand_in(config))]
    (old_name, old), (new_name, new) = sides if is_saved_first else sides[::-1]
    changes = _changes([Part("", Use.BOTH, old)], [Part("", Use.BOTH, new)], (saved.setup, setup), is_same_hash=False)
    if not any(change.hashed for change in changes):
        old_name = new_name = sides[0][0]
    return Diff(old_hash=old_name, new_hash=new_name, changes=changes)


@_within_limits()
def _changes(old: list[Part], new: list[Part], setups: tuple[str, ...], *, is_same_hash: bool) -> list[Change]:
    hashed = [] if is_same_hash else Differ(Use.HASHED).between(old, new)
    if len(hashed) == 1:  # nothing else can be the cause
        hashed = [hashed[0]._replace(use=Use.BOTH)]
    told = {found.steps for found in hashed}

    written = [found for found in Differ(Use.WRITTEN, setups).between(old, new) if found.steps not in told]
    unhashed = [found._replace(use=Use.WRITTEN) for found in written if is_same_hash or Use.HASHED not in found.use]
    return [found.change() for found in (*hashed, *unhashed)]
