"""``--only``: which jobs or configs of a target a command is about."""

from __future__ import annotations

import argparse
import ast
import contextlib
import fnmatch
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.job_graph import graph_jobs, is_graph
from i6_serialization.cli.targets import Target, configs_of
from i6_serialization.errors import TargetError
from i6_serialization.values.contents import is_job, is_path

ONLY_HELP = "take only what has this text in its name, alias or job id, or matches it with * and ?; may be repeated"


class NamedJob(NamedTuple):
    """A job, with its aliases and output names as `graph_jobs` gives them."""

    job: Any
    names: list[str]

    @property
    def short_id(self) -> str:
        """The last part of the id, such as ``ReturnnTrainingJob.Ab3dEf6hIj9k``."""
        return str(self.job._sis_id().rpartition("/")[2])

    @property
    def title(self) -> str:
        """The short id, and the first name if there is one."""
        return " ".join([self.short_id, *(f"({name})" for name in self.names[:1])])


def add_only_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--only``, which gives a list of patterns."""
    parser.add_argument("--only", action="append", metavar="PATTERN", help=ONLY_HELP)


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    """Add ``--only`` and ``--timeout``, for the commands that let jobs write their configs."""
    add_only_argument(parser)
    parser.add_argument(
        "--timeout", type=_seconds, default=60.0, metavar="S", help="the seconds that one config may take (default: 60)"
    )


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 86400:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is no number of seconds between 0 and 86400")


def plain_names(names: Iterable[str]) -> list[str]:
    """Return ``train`` for ``alias 'train'``."""
    return [ast.literal_eval(name.partition(" ")[2]) for name in names]


def matches(patterns: list[str] | None, names: list[str]) -> bool:
    """Tell whether a name holds one of the patterns, or fits it with wildcards. No pattern means all."""
    if not patterns:
        return True
    return any(pattern in name or fnmatch.fnmatchcase(name, pattern) for pattern in patterns for name in names)


def has_jobs(target: Target) -> bool:
    """Tell whether the target is a graph, a job, or a job's output."""
    value = target.value
    return is_graph(value) or is_job(value) or (is_path(value) and is_job(value.creator))


def selected_jobs(target: Target, patterns: list[str] | None) -> list[NamedJob]:
    """Return the jobs of a target that `has_jobs`, as far as they match."""
    if is_graph(target.value):
        jobs = [NamedJob(*pair) for pair in graph_jobs(target.value)]
    else:
        jobs = [NamedJob(target.value if is_job(target.value) else target.value.creator, [])]
    patterns = patterns and [pattern.rstrip("/") for pattern in patterns]  # the shell completes a folder with one
    selected = [each for each in jobs if matches(patterns, _names_of(each))]
    if not selected:
        raise nothing_matches(patterns, "job's id, alias or output name")
    return selected


def selected_configs(target: Target, options: argparse.Namespace) -> Iterator[tuple[str, Any]]:
    """Like `configs_of`, for those that match ``--only``."""
    is_any = False
    for name, config in configs_of(target, options):
        if matches(options.only, [name]):
            is_any = True
            yield name, config
    if not is_any:
        raise nothing_matches(options.only, "config's name")


def _names_of(named: NamedJob) -> list[str]:
    return [named.job._sis_path(), named.job._sis_id(), named.short_id, *plain_names(named.names)]


def nothing_matches(patterns: list[str] | None, what: str) -> TargetError:
    """Return the error for patterns that select nothing."""
    return TargetError(f"no {what} matches {' or '.join(map(repr, patterns or ()))}; try a shorter text.")
