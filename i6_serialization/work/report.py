"""A status as text for the researcher, each cause once and the most hours first, and as plain data for tools."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterable, Iterator
from typing import Any

from i6_serialization.analysis.comparison.report import counted, first_lines
from i6_serialization.analysis.snapshot import escaped
from i6_serialization.work.differences import Difference
from i6_serialization.work.live import LiveJob
from i6_serialization.work.orphans import Neighbours, Orphan, Orphans, stale_links
from i6_serialization.work.reruns import Rerun
from i6_serialization.work.reuse import SINCE_IT_RAN, Reuse
from i6_serialization.work.status import Status

JSON_FORMAT = 1

_MOST_LINES = 20
_MOST_LINKS = 5


class StatusReport:
    """What ``status`` prints.

    Args:
        status: The comparison.
        shows_all: Show the quiet differences too, and shorten no list.
        lists_orphans: List each orphan, rather than count them.
    """

    def __init__(self, status: Status, *, shows_all: bool = False, lists_orphans: bool = False) -> None:
        self._status, self._graph = status, status.graph
        self._shows_all, self._lists_orphans = shows_all, lists_orphans
        self._most = None if shows_all else _MOST_LINES
        self._neighbours = Neighbours(status)

    @property
    def is_clean(self) -> bool:
        """Whether nothing will run again unasked, is reused although it differs, or resumes with stale files."""
        status = self._status
        is_reuse_clean = not any(each.loud for each in (*status.reused, *status.stale))
        return is_reuse_clean and all(rerun.is_accepted for rerun in status.reruns)

    @functools.cached_property
    def _orphans(self) -> Orphans:
        return Orphans(self._status)

    def text(self) -> str:
        """Return the report."""
        sections = [self._reruns(), self._reused(), self._stale(), self._links(), self._listed_orphans()]
        lines = [line for section in sections for line in section]
        lines += first_lines([f"skipped: {message}" for message in self._skipped()], self._most)
        return "\n".join(escaped(line) for line in [*lines, self._totals()])

    def _skipped(self) -> list[str]:
        return list(map(self._graph.work.shown, self._status.skipped))

    def _reruns(self) -> Iterator[str]:
        reruns = [rerun for rerun in self._status.reruns if not rerun.is_accepted]
        causes = [rerun for rerun in reruns if rerun.differences]
        if reruns:
            line = f"will run again: {counted(len(causes), 'job')} that took {duration(_hours(causes))}"
            if followers := [rerun for rerun in reruns if not rerun.differences]:
                verb = "follows" if len(followers) == 1 else "follow"
                line += f", and {len(followers):,} that {verb} ({duration(_hours(followers))})"
            yield line
        groups: dict[tuple[str, ...], list[Rerun]] = {}
        for rerun in sorted(causes, key=lambda each: (-each.hours, each.job.title)):
            groups.setdefault(tuple(each.digest for each in rerun.differences), []).append(rerun)
        ranked = sorted(groups.values(), key=lambda group: -_hours({*group, *(f for r in group for f in r.followers)}))
        for group in ranked[: self._most]:
            first, *rest = self._lines([each.text for each in group[0].differences], "  ")
            yield f"{first}    {self._names([rerun.job for rerun in group])}"
            yield from (f"  {line}" for line in rest)
        if self._most and len(ranked) > self._most:
            yield f"  ... and {counted(len(ranked) - self._most, 'more cause')}"
        if accepted := len(self._status.reruns) - len(reruns):
            yield f"accepted to run again: {counted(accepted, 'job')}"

    def _reused(self) -> Iterator[str]:
        yield from self._grouped("reused, but different", self._status.reused, is_quiet=False)
        if self._shows_all:
            stale = [each for each in self._status.stale if not each.loud]
            yield from self._grouped("quiet", [*self._status.reused, *stale], is_quiet=True)

    def _grouped(self, heading: str, reuses: list[Reuse], *, is_quiet: bool) -> Iterator[str]:
        """Yield each difference once, below all the jobs that have it."""
        jobs_with: dict[str, dict[LiveJob, None]] = {}
        for reuse in reuses:
            for difference in (each for each in reuse.differences if bool(each.quiet) == is_quiet):
                jobs_with.setdefault(_text_of(difference), {})[reuse.job] = None
        groups: dict[tuple[LiveJob, ...], list[str]] = {}
        for text, jobs in jobs_with.items():
            groups.setdefault(tuple(sorted(jobs, key=lambda job: (-job.folder.hours, job.title))), []).append(text)
        ranked = sorted(groups, key=lambda jobs: -sum(job.folder.hours for job in jobs))
        for group in ranked[: self._most]:
            ending = " since they ran" if len(group) > 1 else SINCE_IT_RAN
            yield f"{heading}: {self._names(list(group))}"
            yield from self._lines([text.replace(SINCE_IT_RAN, ending) for text in groups[group]], "  ")
        if self._most and len(ranked) > self._most:
            yield f"{heading}: ... and {counted(len(ranked) - self._most, 'more group')} of jobs"

    def _stale(self) -> Iterator[str]:
        stale = [each for each in self._status.stale if each.loud]
        for each in stale[: self._most]:
            yield f"stale files: {each.job.title} will resume with an older {' and '.join(each.files)}"
            yield from self._lines(map(_text_of, each.differences if self._shows_all else each.loud), "  ")
            yield f"  to renew, stop the job and the manager, then: {each.renewal}"
        if self._most and len(stale) > self._most:
            yield f"stale files: ... and {counted(len(stale) - self._most, 'more job')}"

    def _links(self) -> Iterator[str]:
        links = stale_links(self._graph)
        shown = links if self._shows_all else links[:_MOST_LINKS]
        yield from (f"stale link: {link.path} leads to a job that is no longer in the graph" for link in shown)
        if len(links) > len(shown):
            yield f"stale link: ... and {len(links) - len(shown):,} more"

    def _listed_orphans(self) -> Iterator[str]:
        if not self._lists_orphans:
            return
        for orphan in self._orphans.all:
            facts = [size(orphan.size), f"{duration((time.time() - orphan.folder.changed_at) / 3600, days=True)} old"]
            facts += [] if orphan.folder.is_finished else ["not finished"]
            facts += [f"last alias {orphan.alias}"] * bool(orphan.alias)
            yield f"orphan: {self._graph.work.shown(orphan.folder.path)} ({', '.join(facts)})"
            job, differences = self._neighbours.nearest(orphan.folder)
            if job:
                yield f"  nearest: {job.title}"
                yield from self._lines([each.text for each in differences], "    ", 5)
        for folder in self._orphans.in_use:
            yield f"in use: {self._graph.work.shown(folder.path)} is not in the graph, but a job names it by its path"

    def _lines(self, texts: Iterable[str], indent: str, most: int = _MOST_LINES) -> list[str]:
        shown = first_lines(list(texts), self._most and most)
        return [indent + line for text in shown for line in text.split("\n")]

    def _names(self, jobs: list[LiveJob]) -> str:
        """Name the job by which the user is most likely to know them all."""
        titles = [job.title for job in sorted(jobs, key=lambda job: not job.aliases)]
        if self._shows_all or len(titles) == 1:
            return ", ".join(titles)
        return f"{titles[0]} and {len(titles) - 1:,} more"

    def _counts(self) -> dict[str, int]:
        again = {rerun.job for rerun in self._status.reruns}
        rest = [job for job in self._graph.to_run if job not in again]
        started = sum(job.folder.is_started for job in rest)
        finished = sum(job.is_finished for job in self._graph.jobs.values())
        return {"finished": finished, "started": started, "again": len(again), "new": len(rest) - started}

    def _totals(self) -> str:
        counts, orphans = self._counts(), self._orphans.all
        parts = [f"{counts['finished']:,} finished"]
        parts += [f"{counts['started']:,} started"] * bool(counts["started"])
        parts += [f"{counts['new']:,} new", counted(len(orphans), "orphan")]
        return ", ".join(parts) + f" ({size(sum(orphan.size for orphan in orphans))})" * bool(orphans)

    def as_json(self) -> dict[str, Any]:
        """Return everything as plain data, the quiet differences too."""
        status = self._status
        data = {
            "format": JSON_FORMAT,
            "clean": self.is_clean,
            "will_run_again": list(map(_rerun_data, status.reruns)),
            "reused_but_different": [_reuse_data(each) for each in status.reused if each.loud],
            "stale_files": [_reuse_data(each) for each in status.stale if each.loud],
            "quiet": [_reuse_data(each) for each in (*status.reused, *status.stale) if not each.loud],
            "stale_links": [link._asdict() for link in stale_links(self._graph)],
            "orphans": list(map(self._orphan_data, self._orphans.all)),
            "in_use_by_path": [folder.path for folder in self._orphans.in_use],
            "counts": self._counts(),
        }
        return data | {"skipped": self._skipped()}

    def _orphan_data(self, orphan: Orphan) -> dict[str, Any]:
        folder = orphan.folder
        data = {"folder": folder.path, "bytes": orphan.size, "changed_at": folder.changed_at}
        data |= {"finished": folder.is_finished, "alias": orphan.alias or None}
        if self._lists_orphans:
            job, differences = self._neighbours.nearest(orphan.folder)
            data |= {"nearest": job and job.id, "differences": [each.as_json() for each in differences]}
        return data


def _job_data(job: LiveJob, differences: list[Difference]) -> dict[str, Any]:
    return {"job": job.id, "aliases": job.aliases, "differences": [each.as_json() for each in differences]}


def _rerun_data(rerun: Rerun) -> dict[str, Any]:
    return _job_data(rerun.job, rerun.differences) | {
        "predecessor": rerun.old_id,
        "predecessor_finished": rerun.predecessor.is_finished,
        "matched_by": rerun.matched_by,
        "hours": rerun.hours,
        "followers": [follower.job.id for follower in rerun.followers],
        "accepted": rerun.is_accepted,
    }


def _reuse_data(reuse: Reuse) -> dict[str, Any]:
    data = _job_data(reuse.job, reuse.differences)
    return data | {"renew": reuse.renewal} if reuse.renewal else data


def _text_of(difference: Difference) -> str:
    first, newline, rest = difference.text.partition("\n")
    return f"{first} ({difference.quiet}){newline}{rest}" if difference.quiet else difference.text


def _hours(reruns: Iterable[Rerun]) -> float:
    return sum(rerun.hours for rerun in reruns)


def duration(hours: float, *, days: bool = False) -> str:
    """Return a time in the unit that fits it.

    >>> duration(412.4), duration(1.54), duration(0.25), duration(0.001), duration(240, days=True)
    ('412 h', '1.5 h', '15 min', '4 s', '10 days')
    """
    if days and hours >= 48:
        return f"{hours / 24:,.0f} days"
    if hours >= 1:
        return f"{hours:,.0f} h" if hours >= 10 else f"{hours:.1f} h".replace(".0", "")
    return f"{hours * 60:.0f} min" if hours * 60 >= 1 else f"{max(hours, 0) * 3600:.0f} s"


def size(count: int) -> str:
    """Return a number of bytes in the unit that fits it.

    >>> size(3_100_000_000), size(512)
    ('3.1 GB', '512 B')
    """
    units = [("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("kB", 10**3)]
    return next((f"{count / step:,.1f} {unit}" for unit, step in units if count >= step), f"{count} B")
