"""Ask Slurm about its queue and limits. submitit asks only ``sacct``, which needs accounting."""

from __future__ import annotations

import os
import re
import subprocess
from typing import NamedTuple

from i6_serialization.run.errors import JobFailedError

_COMMAND_TIMEOUT = 120  # seconds
_DEFAULT_MAX_ARRAY_SIZE = 1001
# From "JOB STATE CODES" in the manual of squeue. In any other state, a job may still deliver.
_FINAL_STATES = frozenset(
    {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
)


class QueuedJob(NamedTuple):
    """A line of ``squeue``: one job, or one element of an array."""

    id: str
    state: str
    reason: str = ""  # why it is pending

    @property
    def ended(self) -> bool:
        return self.state in _FINAL_STATES


def _run(*command: str) -> str:
    # These variables would filter what the commands see, or make them ask questions.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=environment,
            timeout=_COMMAND_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise JobFailedError(f"{command[0]} failed: {error}") from error
    if done.returncode:
        raise JobFailedError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def read_queue() -> dict[tuple[str, int], QueuedJob]:
    """Return this user's jobs by name and array index, including those that ended in the last few minutes."""
    listing = _run("squeue", "--noheader", "--array", "--all", "--states=all", f"--user={os.getuid()}", "-o%i|%T|%j|%r")
    found = re.finditer(r"^(\d+(?:_(\d+))?)\|(\w+)\|([^|\n]*)\|?(.*)$", listing, re.MULTILINE)
    return {(match[4], int(match[2] or 0)): QueuedJob(match[1], match[3], match[5]) for match in found}


def cancel_jobs(ids: list[str]) -> None:
    """Take jobs out of the queue, or kill them."""
    _run("scancel", *ids)


def read_array_limit() -> int:
    """Return how many jobs one array may hold on this cluster."""
    return array_limit(_run("scontrol", "show", "config"))


def array_limit(config: str) -> int:
    """Find the limit in Slurm's configuration. It is 1 where arrays are switched off.

    >>> array_limit("MaxArraySize = 100001\\nSchedulerParameters = defer,max_array_tasks=500")
    500
    """
    limits = re.findall(r"\b(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", config)
    return max(1, min(map(int, limits), default=_DEFAULT_MAX_ARRAY_SIZE))
