"""The configs that the jobs of a target write, for ``show``, ``write`` and ``check --load``."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from typing import Any

from i6_serialization.analysis.checks.placeholders import UNKNOWN
from i6_serialization.analysis.rehearsal.drafts import Draft
from i6_serialization.analysis.rehearsal.tasks import may_write_config
from i6_serialization.analysis.rehearsal.writing import drafts_of
from i6_serialization.cli.failures import PROGRAM, ReportedError
from i6_serialization.cli.selection import NamedJob, selected_jobs
from i6_serialization.cli.targets import Target
from i6_serialization.cli.terminal import note, printable, with_progress
from i6_serialization.errors import TargetError


def rehearsed(subjects: list[Any], options: argparse.Namespace, **settings: bool) -> Iterator[Draft]:
    """Yield the draft of each job or config."""
    drafts = drafts_of(subjects, seconds=options.timeout, **settings)
    return with_progress(drafts, len(subjects))


def written_drafts(
    target: Target, options: argparse.Namespace, *, with_copies: bool
) -> Iterator[tuple[NamedJob, Draft]]:
    """Yield the selected jobs that write a config, and tell the user of placeholders, doubts and failures."""
    jobs = [named for named in selected_jobs(target, options.only) if may_write_config(named.job)]
    drafts = rehearsed([named.job for named in jobs], options, with_copies=with_copies, with_black=True)
    is_any = has_failed = False
    unset: set[str] = set()
    for draft, named in zip(drafts, jobs, strict=True):
        if draft.doubt:
            note(f"{named.title}: {draft.doubt}")
        if draft.error:
            has_failed = True
            print(printable(f"{PROGRAM}: error: {named.title}: {draft.error}"), file=sys.stderr)
        elif draft.files:
            is_any = True
            if any(UNKNOWN in file.text for file in draft.files):
                unset.update(draft.unset_variables or draft.awaited)
            yield named, draft
    if unset:
        more = f" and {len(unset) - 3} more" if len(unset) > 3 else ""
        note(f"{UNKNOWN} stands for results that jobs have yet to give: {', '.join(sorted(unset)[:3])}{more}")
    if has_failed:
        raise ReportedError
    if not is_any:
        which = f"that matches {' or '.join(map(repr, options.only))}" if options.only else f"of {options.targets[0]}"
        raise TargetError(f"no job {which} writes a RETURNN config; the command hash lists the jobs.")
