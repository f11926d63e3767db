"""Slurm jobs as files under ``<cache folder>/jobs``, so that the next driver can pick them up.

``KEY.job`` is a ticket: it names the batch and the index of the job that computes the key. A batch is one ``sbatch``.
It has a job name that no other has, and a folder of that name with submitit's logs and a report from each task.
"""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import shlex
import signal
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from i6_serialization.cache.identifier import key_prefix
from i6_serialization.cache.store import SUFFIX, PickleFileCache, make_folder
from i6_serialization.files import replacing, write_text
from i6_serialization.run.resources import THREAD_VARIABLES, Resources
from i6_serialization.run.task import Outcome, Task, run_task
from i6_serialization.source.homes import import_roots

_TICKET_FORMAT = 1
_LOG_TAIL_SIZE = 1500  # bytes


class Job(NamedTuple):
    """One element of a batch."""

    folder: str
    position: int

    @property
    def queue_key(self) -> tuple[str, int]:
        """How ``read_queue`` lists it. Unlike a job id, this is known before ``sbatch`` and never used again."""
        return os.path.basename(self.folder), self.position

    def report(self, *, failed: bool, rank: int = 0) -> str:
        """Return the name of the file in which a task leaves its outcome. Any task's failure is the job's."""
        return f"{self.position}.failed" if failed else f"{self.position}.{rank}.done"

    def read_outcome(self, names: set[str]) -> Outcome | None:
        """Return the outcome, if it is among the ``names`` in the folder."""
        # Rank 0 is done only after all others, so a failure beside its report is that of an earlier attempt.
        for name in self.report(failed=False), self.report(failed=True):
            if name in names:
                with contextlib.suppress(FileNotFoundError), open(os.path.join(self.folder, name), "rb") as file:
                    return Outcome(**pickle.load(file))
        return None

    def was_handed_over(self, job_id: str) -> bool:
        """Tell whether the driver lived to give the job its call, which submitit does only after ``sbatch``."""
        return bool(self._paths(job_id).submitted_pickle.exists())

    def log_tail(self, job_id: str) -> str:
        """Return where the job's errors are logged, and the last of them."""
        path = self._paths(job_id).stderr
        try:
            with open(path, "rb") as file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - _LOG_TAIL_SIZE))
                lines = file.read().decode(errors="replace").splitlines()
        except OSError:
            return "It wrote no log: it never started, or its node does not see the cache folder."
        return "\n  ".join([f"Its log is {path}", *(line if line.isprintable() else ascii(line) for line in lines)])

    def clean_up(self, task: Task, job_id: str) -> None:
        """Remove the ticket and the pickled call. The logs stay."""
        with contextlib.suppress(OSError):
            if find_job(task) == self:
                os.unlink(_ticket_path(task))
            os.unlink(self._paths(job_id).submitted_pickle)

    def _paths(self, job_id: str) -> Any:
        from submitit.core.utils import JobPaths

        return JobPaths(self.folder, job_id)


def _ticket_path(task: Task) -> str:
    name = os.path.basename(PickleFileCache(task.directory).path(task.key)).removesuffix(SUFFIX)
    return os.path.join(task.directory, "jobs", f"{name}.job")


def find_job(task: Task) -> Job | None:
    """Return the job that some driver submitted for this call. It may have left the queue since."""
    try:
        with open(_ticket_path(task), encoding="utf-8-sig") as file:
            ticket = json.load(file)
    except (OSError, ValueError):
        return None
    match ticket:
        case {"format": 1, "batch": str(batch), "index": int(index)} if batch == os.path.basename(batch):
            return Job(os.path.join(task.directory, "jobs", batch), index)
    return None


def submit_batch(tasks: list[Task], at_once: int) -> list[tuple[Job, str]]:
    """Submit tasks with equal resources as one array, and return each job with its id."""
    from i6_serialization.run.slurm.sbatch import Submitter, overridden_variables

    batch = key_prefix(tasks[0].name) + os.urandom(6).hex()
    folder = os.path.join(tasks[0].directory, "jobs", batch)
    make_folder(tasks[0].directory)
    os.makedirs(folder)
    jobs = [Job(folder, index) for index in range(len(tasks))]
    # Tickets first: a driver that is killed just after sbatch must not leave jobs that nobody can find.
    for task, job in zip(tasks, jobs, strict=True):
        write_text(_ticket_path(task), json.dumps({"format": _TICKET_FORMAT, "batch": batch, "index": job.position}))
    executor = Submitter(folder, overridden_variables(tasks[0].resources))
    executor.update_parameters(
        job_name=batch,
        array_parallelism=at_once,
        setup=[*executor.exports(), *_setup_lines(tasks[0].resources, folder, is_array=len(tasks) > 1)],
        **submitit_parameters(tasks[0].resources),
    )
    submitted = executor.map_array(_run_job, tasks, jobs)
    return [(job, handle.job_id) for job, handle in zip(jobs, submitted, strict=True)]


def submitit_parameters(resources: Resources) -> dict[str, Any]:
    """Translate resources for submitit, which leaves out of the script what is ``None``."""
    threads = resources.threads_per_core or 1
    # Since Slurm 22.05, srun does not inherit --cpus-per-task from sbatch.
    srun_args = [f"--cpus-per-task={threads}", "--kill-on-bad-exit=1"]
    # submitit would pin all tasks to one node.
    sbatch_options = {"ntasks": resources.cores, "nodes": f"1-{resources.cores}"}
    if resources.openmpi_oversubscribe:
        srun_args.append("--oversubscribe")
        sbatch_options["oversubscribe"] = True
    return {
        "partition": resources.partition,
        "time": resources.time,  # None is the partition's default; submitit's is five minutes
        "mem": resources.memory,
        "cpus_per_task": threads,
        "gpus_per_task": resources.gpus_per_core or None,
        "signal_delay_s": 0,  # submitit would end the job 90 seconds before its time is up
        "wckey": None,  # a cluster that enforces keys would refuse submitit's own
        "additional_parameters": sbatch_options,
        "srun_args": [*srun_args, *resources.slurm_cmd_args],
    }


def _setup_lines(resources: Resources, folder: str, *, is_array: bool) -> list[str]:
    # A requeued job starts without the reports of its last attempt.
    reports = f"{shlex.quote(folder)}/{'$SLURM_ARRAY_TASK_ID' if is_array else 0}"
    lines = [f"rm -f {reports}.failed {reports}.[1-9]*.done"]
    if resources.threads_per_core:
        lines += [f"export {name}={resources.threads_per_core}" for name in THREAD_VARIABLES]
    for root in import_roots("i6_serialization"):  # a clone that only sys.path leads to
        lines.append(f"export PYTHONPATH={shlex.quote(root)}${{PYTHONPATH:+:$PYTHONPATH}}")
    if "SLURM_JOB_ID" in os.environ:  # The driver is a job itself, and what describes it would mislead srun.
        lines.append('unset "${!SLURM_CPU_BIND@}" "${!SLURM_MEM_PER_@}" "${!SLURM_NTASKS_PER_@}"')
        if not resources.gpus_per_core:
            lines.append('unset "${!SLURM_GPUS@}"')
        if not is_array:
            lines.append('unset "${!SLURM_ARRAY_@}"')
    return lines


def _watch_for_sigterm() -> Callable[[], bool]:
    """Return a test of whether this process has got SIGTERM, which works under any handler that the call sets."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))  # a pool ends its children by SIGTERM
    received: set[int] = set()

    def was_terminated() -> bool:
        with contextlib.suppress(BlockingIOError):
            received.update(os.read(reader, 1 << 16))
        return signal.SIGTERM in received

    return was_terminated


def _run_job(task: Task, job: Job) -> None:
    """Run in each task of a job. The result is that of rank 0, stored once every other rank has succeeded."""
    import submitit

    # submitit ignores SIGTERM, and on SIGUSR2 raises inside the user's code. Slurm requeues preempted jobs by itself.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGUSR2, lambda *_: None)
    was_terminated = _watch_for_sigterm()
    environment = submitit.JobEnvironment()
    rank = environment.global_rank

    def should_save() -> bool:
        if was_terminated():
            return False
        others = {job.report(failed=False, rank=other) for other in range(1, task.resources.cores)}
        while rank == 0 and others and not others <= set(os.listdir(job.folder)):
            time.sleep(0.5)  # if one of them fails, srun kills this task
        return rank == 0

    outcome = run_task(task, should_save=should_save)
    if was_terminated():
        # Whatever a call returns or raises when it is told to stop is not its outcome. A requeued job runs it again.
        print(outcome.traceback or "", "The call was stopped by SIGTERM.", file=sys.stderr, flush=True)
        os._exit(128 + signal.SIGTERM)
    failed = outcome.traceback is not None
    with replacing(os.path.join(job.folder, job.report(failed=failed, rank=rank))) as file:
        pickle.dump(outcome._asdict(), file)
    if failed:
        print(outcome.traceback, file=sys.stderr, flush=True)
        os._exit(1)  # MPI's exit handler would wait for the other tasks
    if rank == 0:
        job.clean_up(task, environment.job_id)  # there may be no driver left to do it
