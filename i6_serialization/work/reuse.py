"""What differs for a job whose folder is used again: the result of a finished one, or the files of a started one."""

from __future__ import annotations

import contextlib
import os
import shlex
from collections.abc import Iterator

from attrs import Factory, define, evolve

from i6_serialization.analysis.rehearsal.tasks import may_write
from i6_serialization.decisions.ids import in_force
from i6_serialization.work.code import NOT_RECORDED, CodeComparison, CodeEdit, gap
from i6_serialization.work.differences import RAN_WITH, Difference, Found
from i6_serialization.work.folder import JobFolder, Skipping, modified_at
from i6_serialization.work.levels import Use
from i6_serialization.work.live import LiveJob
from i6_serialization.work.quiet import ACCEPTED, QuietList, name_in
from i6_serialization.work.same_id import argument_differences
from i6_serialization.work.work_folder import WorkFolder
from i6_serialization.work.written import config_differences, pasted_differences

SINCE_IT_RAN = " since it ran"

_SECONDS_OF_ONE_SET_UP = 0.5


@define(eq=False)
class Reuse:
    """A job whose folder is used again, although something differs. Any of the differences may be quiet."""

    job: LiveJob
    differences: list[Difference]
    files: list[str] = Factory(list)  # for stale files: what is out of date, such as ``returnn.config``
    renewal: str = ""  # for stale files: the command after which the job writes them anew

    @property
    def loud(self) -> list[Difference]:
        """The differences that may change the result."""
        return [each for each in self.differences if not each.quiet]


def was_resumed(folder: JobFolder) -> bool:
    """Tell whether ``job.save`` was written again after the config, and so may not be what ran."""
    times = (modified_at(os.path.join(folder.path, name)) for name in folder.config_files())
    return any(folder.set_up_at > time + _SECONDS_OF_ONE_SET_UP for time in times)


def writing_tasks(job: LiveJob) -> list[str]:
    """Return the finished tasks of an unfinished job that may have written its config, and will not do so again."""
    return [task for task in sorted(job.folder.finished_tasks) if may_write(job.job.__class__, task)]


class ReuseFinder:
    """Compares jobs with their own folders."""

    def __init__(self, work: WorkFolder, quiet: QuietList, skipping: Skipping, *, tells_of_gaps: bool) -> None:
        self._work, self._quiet, self._skipping = work, quiet, skipping
        self._code = CodeComparison(work.setup, tells_of_gaps=tells_of_gaps)

    def reused(self, job: LiveJob, texts: dict[str, str]) -> Reuse | None:
        """Return how a result differs from what the recipe says. An unfinished job's result is what it has so far.

        Args:
            job: One that has started.
            texts: By path below the folder, the configs that it would write today, if it was resumed or is unfinished.
        """
        if not job.is_finished:
            of_files = self._of_configs(job, texts)[0] if job.folder.has_result else []
            return _settled(Reuse(job, of_files + self.code_differences(job)))
        found = argument_differences(job, self._quiet)
        moved = _moved_names(found)
        edits = self._edits(job, moved)
        if texts:
            of_files, options = self._of_configs(job, texts)
            found = [pair for pair in found if not _is_in_config(job, pair[0], options)]
        else:
            of_files = _of_pasted_code(job)
        differences = [each.difference(wording=RAN_WITH, quiet=reason) for each, reason in found] + of_files
        if job.folder.config_files() and not any(edit.quiet == NOT_RECORDED for edit in edits):
            differences = [_quiet_if_moved(each, moved) for each in differences]
        return _settled(Reuse(job, differences + self._of_edits(job, edits)))

    def code_differences(self, job: LiveJob) -> list[Difference]:
        """Return the differences in the code that a started job has run."""
        return self._of_edits(job, self._edits(job, {})) + (_of_pasted_code(job) if job.is_finished else [])

    def _of_edits(self, job: LiveJob, edits: list[CodeEdit]) -> list[Difference]:
        differences = []
        for edit in edits:
            if not edit.is_copied or job.folder.has_result:  # until then, the copy is a stale file
                reason = self._quiet.own_reason(_steps_of(edit)) or _made_no_result(job, edit)
                differences.append(edit.difference("code", SINCE_IT_RAN, reason))
        return differences

    def stale(self, job: LiveJob, texts: dict[str, str]) -> Reuse | None:
        """Return how the files that an unfinished job will resume with differ from the recipe's."""
        differences, _ = self._of_configs(job, texts)
        files = [os.path.basename(name) for name in texts if any(not each.quiet for each in differences)]
        edits = [edit for edit in self._edits(job, {}) if edit.is_copied]
        copies = [
            edit.difference("copy", " since it was copied", self._quiet.own_reason(_steps_of(edit))) for edit in edits
        ]
        files += ["package copy"] * any(not each.quiet for each in copies)
        return _settled(Reuse(job, differences + copies, files, self._renewal(job)))

    def _edits(self, job: LiveJob, moved: dict[str, str]) -> list[CodeEdit]:
        with self._skipping(job.folder):  # the arguments can still be compared
            edits = (edit for name in job.folder.config_files() for edit in self._code.edits(job.folder, name, moved))
            return list(dict.fromkeys(edits))
        return [gap("the code behind its imports")]

    def _of_configs(self, job: LiveJob, texts: dict[str, str]) -> tuple[list[Difference], set[str]]:
        differences: list[Difference] = []
        options: set[str] = set()
        for name, text in texts.items():
            of_file, names = config_differences(job, name, text, self._work.setup, self._quiet)
            differences += of_file
            options |= names
        return differences, options

    def _renewal(self, job: LiveJob) -> str:
        """With its log left, a task counts as interrupted. Upstream's copying fails if the copy is still there."""
        folder = job.folder
        prefixes = tuple(f"{kind}.{task}." for task in writing_tasks(job) for kind in ("finished", "log"))
        marks = [name for name in folder.files if name.startswith(prefixes)]
        copies = self._code.copied_packages(folder, "output")
        paths = [self._work.shown(os.path.join(folder.path, name)) for name in (*sorted(marks), *copies)]
        return shlex.join(["rm", *["-r"] * bool(copies), *paths])


def _of_pasted_code(job: LiveJob) -> list[Difference]:
    configs = job.folder.config_files()
    return list(pasted_differences(job, configs)) if configs else []


def _settled(reuse: Reuse) -> Reuse | None:
    if decisions := in_force():
        reuse.differences = [
            evolve(each, quiet=ACCEPTED) if decisions.is_kept(reuse.job.id, each.digest) else each
            for each in reuse.differences
        ]
    return reuse if reuse.differences else None


def _steps_of(edit: CodeEdit) -> tuple[str, ...]:
    return tuple(f".{word}" for word in edit.name.split("."))


def _is_in_config(job: LiveJob, found: Found, options: set[str]) -> bool:
    """Tell whether the written file has the better word on this difference."""
    name = name_in(found.steps[0])
    return name in options or name == "job" or hasattr(type(job.job._sis_kwargs.get(name)), "check_consistency")


def _dotted_names(found: Found) -> tuple[str, str] | None:
    """Return the old and new name if the difference is that of an import's path, or of a function or class."""
    if not (found.before and found.after):
        return None
    old, new = found.before.label, found.after.label
    if found.steps[-1] == ".path" and found.before.kind == found.after.kind == "literal":
        old, new = old.strip("'"), new.strip("'")
    elif not (found.before.kind == found.after.kind == "name" and found.use is Use.BOTH):
        return None
    is_dotted = all("." in name and name.replace(".", "_").isidentifier() for name in (old, new))
    return (old, new) if is_dotted else None


def _moved_names(found: list[tuple[Found, str]]) -> dict[str, str]:
    return dict(filter(None, (_dotted_names(each) for each, _ in found)))


def _quiet_if_moved(difference: Difference, moved: dict[str, str]) -> Difference:
    old, new = ((text or "").strip("'") for text in (difference.old, difference.new))
    if difference.quiet or moved.get(old) != new:
        return difference
    return evolve(difference, quiet="the code behind both names is compared instead")


def _made_no_result(job: LiveJob, edit: CodeEdit) -> str:
    """Return a reason if the edit came after the config, but before the work: as when it mended a crash."""
    folder = job.folder
    if edit.is_copied or edit.quiet:
        return ""
    first_result = min(_times_of_results(folder), default=None)
    if first_result is None and not folder.has_result:
        return "the job has no result yet"
    written_at = folder.config_written_at
    starts = [start for run in folder.runs if (start := run.end - run.hours * 3600) > written_at]
    if edit.edited_at is None or first_result is None or not starts:
        return ""
    is_earlier = written_at < edit.edited_at < min(first_result, *starts)
    return "it was edited before the job's work began" if is_earlier else ""


def _times_of_results(folder: JobFolder) -> Iterator[float]:
    configs = folder.config_files()
    for name in folder.listed("output"):
        path = os.path.join(folder.path, "output", name)
        if name.startswith(".") or f"output/{name}" in configs:
            continue
        if not os.path.isdir(path):
            yield modified_at(path)
            continue
        with contextlib.suppress(OSError):
            inside = (entry for entry in os.scandir(path) if entry.is_file() and not entry.name.endswith(".py"))
            yield from (entry.stat().st_mtime for entry in inside)
