"""The engine of Slurm: one thread submits, picks up and watches the jobs."""

from __future__ import annotations

import collections
import contextlib
import importlib.util
import logging
import os
import shutil
import threading
import time

import attrs

from i6_serialization.cache.store import PickleFileCache
from i6_serialization.errors import ArgumentError
from i6_serialization.run.errors import JobFailedError
from i6_serialization.run.pending_call import PendingCall
from i6_serialization.run.resources import Resources
from i6_serialization.run.slurm.commands import QueuedJob, cancel_jobs, read_array_limit, read_queue
from i6_serialization.run.slurm.jobs import Job, find_job, submit_batch
from i6_serialization.run.task import Outcome

logger = logging.getLogger("i6_serialization.run")

# All in seconds. The pauses start short and grow with the wait, to spare the file server and the controller.
_FILE_PAUSE = (0.2, 5.0)
_QUEUE_PAUSE = (1.0, 30.0)
_NFS_DELAY = 75.0  # NFS may show a new file up to a minute late
_REQUEUE_DELAY = 2.0  # a job that Slurm is about to requeue looks ended for a moment
_OUTAGE_LIMIT = 900.0  # how long squeue may keep failing

# From "JOB REASON CODES" in the manual of squeue. For any other reason, a job may wait until somebody steps in.
_ORDINARY_REASONS = frozenset({"BeginTime", "Cleaning", "JobArrayTaskLimit", "Priority", "Prolog", "Resources"})


@attrs.define(eq=False)
class _Watched:
    call: PendingCall
    job: Job
    id: str
    at_once: int  # how many jobs of its batch may run together
    ended_at: float | None = None
    reported_at: float | None = None
    failure: Outcome | None = None  # it counts once the job has ended, since Slurm may run the job again

    def finish(self, outcome: Outcome) -> None:
        self.job.clean_up(self.call.task, self.id)
        self.call.finish(outcome)


class SlurmEngine:
    """Calls that wait together and have equal resources become one array."""

    def __init__(self, directory: str, max_workers: int | None) -> None:
        if importlib.util.find_spec("submitit") is None:
            raise ArgumentError("engine='slurm' needs submitit: pip install 'i6_serialization[slurm]'")
        if missing := [name for name in ("sbatch", "srun", "squeue", "scancel", "scontrol") if not shutil.which(name)]:
            raise ArgumentError(f"engine='slurm' needs {', '.join(missing)}. Run on a submit host, or use 'local'.")
        if not directory.isprintable() or set(directory) & set("%\\'"):
            raise ArgumentError(f"Slurm cannot log to {directory!r}; choose a directory without %, \\ or '.")
        self._max_workers = max_workers
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._interrupted = False
        self._arrived: list[PendingCall] = []
        # The rest belongs to the thread.
        self._new: list[PendingCall] = []  # not yet looked for in the queue
        self._waiting: list[PendingCall] = []  # to be submitted
        self._watched: list[_Watched] = []
        self._logged_reasons: set[tuple[str, str]] = set()  # with the batch
        self._array_limit: int | None = None
        self._changed_at = self._asked_at = self._answered_at = self._retry_at = time.monotonic()

    def check(self, resources: Resources) -> None:
        """Slurm itself refuses what the cluster lacks."""

    def launch(self, calls: list[PendingCall]) -> None:
        with self._lock:
            self._arrived += calls
            self._wake.set()
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="i6_serialization.slurm", daemon=False)
                self._thread.start()

    def shutdown(self, *, wait: bool) -> None:
        self._wake.set()
        if wait and (thread := self._thread) is not None:
            thread.join()

    def interrupt(self) -> None:
        self._interrupted = True
        self._wake.set()

    def _work(self) -> None:
        while True:
            with self._lock:
                self._wake.clear()
                self._new += self._arrived
                self._arrived = []
                if not (self._new or self._waiting or self._watched):
                    self._thread = None
                    return
            try:
                if self._interrupted:
                    self._give_up("the executor was interrupted.")
                    continue
                self._cancel_unwanted()
                self._collect_reports()
                self._talk_to_slurm()
            except Exception as error:  # whatever it is, nobody may be left waiting
                self._give_up(f"cannot follow the jobs: {error}", error)
            if self._watched:
                self._wake.wait(self._pause(*_FILE_PAUSE))

    def _pause(self, shortest: float, longest: float) -> float:
        return min(longest, max(shortest, (time.monotonic() - self._changed_at) / 10))

    def _talk_to_slurm(self) -> None:
        """While jobs are out, wait for a controller that does not answer; they may deliver without it."""
        if self._watched and time.monotonic() < self._retry_at:
            return
        try:
            self._pick_up()
            self._follow_queue()
            self._submit_waiting()
        except JobFailedError as error:
            if not self._watched or time.monotonic() - self._answered_at > _OUTAGE_LIMIT:
                raise
            logger.warning("%s", error)
            self._deliver_failures()
            self._retry_at = time.monotonic() + self._pause(*_QUEUE_PAUSE)

    def _deliver_failures(self) -> None:
        """Take the reported failures as final, when Slurm cannot say whether their jobs run again."""
        for watched in self._watched:
            if watched.failure:
                watched.finish(watched.failure)
        self._watched = [watched for watched in self._watched if not watched.failure]

    def _give_up(self, reason: str, cause: Exception | None = None) -> None:
        calls = [*self._new, *self._waiting, *(watched.call for watched in self._watched)]
        self._new, self._waiting, self._watched = [], [], []
        for call in calls:
            call.fail(f"{reason} Jobs in the queue go on, and the next run picks them up.", cause)

    def _pick_up(self) -> None:
        """Watch the jobs that an earlier driver left in the queue, and line the other calls up."""
        jobs = [find_job(call.task) for call in self._new]
        queue = read_queue() if any(jobs) else {}
        if queue:
            self._changed_at = self._answered_at = time.monotonic()
        listings = self._list_folders([job for job in jobs if job])
        for call, job in zip(self._new, jobs, strict=True):
            queued = queue.get(job.queue_key) if job else None
            if (
                job
                and queued
                and not queued.ended
                and queued.state != "COMPLETING"
                and job.was_handed_over(queued.id)
                and job.report(failed=False) not in listings[job.folder]
            ):
                logger.info("picked up: %s (%s) is Slurm job %s", call.task.name, call.task.key, queued.id)
                self._watched.append(_Watched(call, job, queued.id, self._max_workers or 1))
            else:
                self._waiting.append(call)
        self._new = []

    def _submit_waiting(self) -> None:
        groups: dict[Resources, list[PendingCall]] = {}
        for call in self._waiting:
            if not call.ended:
                groups.setdefault(call.task.resources, []).append(call)
        for calls in groups.values():
            while calls and not self._interrupted:
                self._array_limit = self._array_limit or read_array_limit()
                size = min(len(calls), self._array_limit)
                at_once = min(size, self._max_workers or size)
                if self._max_workers and self._slots_taken() + at_once > self._max_workers:
                    break
                self._submit(calls[:size], at_once)
                del calls[:size]
        self._waiting = [call for calls in groups.values() for call in calls]

    def _slots_taken(self) -> int:
        batches = collections.Counter((watched.job.folder, watched.at_once) for watched in self._watched)
        return sum(min(count, at_once) for (_, at_once), count in batches.items())

    def _submit(self, calls: list[PendingCall], at_once: int) -> None:
        try:
            submitted = submit_batch([call.task for call in calls], at_once)
        except Exception as error:
            for call in calls:
                call.fail(f"its job could not be submitted: {error}", error)
            return
        self._changed_at = self._answered_at = time.monotonic()
        for call, (job, job_id) in zip(calls, submitted, strict=True):
            logger.info("submitted: %s (%s) as Slurm job %s", call.task.name, call.task.key, job_id)
            self._watched.append(_Watched(call, job, job_id, at_once))

    def _cancel_unwanted(self) -> None:
        if unwanted := {watched for watched in self._watched if watched.call.ended}:
            self._watched = [watched for watched in self._watched if watched not in unwanted]
            for watched in unwanted:
                watched.job.clean_up(watched.call.task, watched.id)
            try:
                cancel_jobs([watched.id for watched in unwanted])
            except JobFailedError as error:
                logger.warning("%s", error)

    @staticmethod
    def _list_folders(jobs: list[Job]) -> dict[str, set[str]]:
        """One listing serves a whole array, and makes NFS look again."""
        listings: dict[str, set[str]] = {job.folder: set() for job in jobs}
        for folder, names in listings.items():
            with contextlib.suppress(OSError):  # if it stays so, the end of the job is reported
                names.update(os.listdir(folder))
        return listings

    def _collect_reports(self) -> None:
        listings = self._list_folders([watched.job for watched in self._watched])
        remaining = []
        for watched in self._watched:
            outcome = watched.job.read_outcome(listings[watched.job.folder])
            if outcome is not None and outcome.traceback is not None:
                if watched.failure is None:
                    self._changed_at = time.monotonic()
                watched.failure = outcome
                remaining.append(watched)
                continue
            watched.failure = None
            if outcome is not None and outcome.unsaved is None:
                watched.reported_at = watched.reported_at or time.monotonic()
                entry = PickleFileCache(watched.call.task.directory).path(outcome.key)
                if not os.path.exists(entry) and time.monotonic() - watched.reported_at < _NFS_DELAY:
                    outcome = None
            if outcome is None:
                remaining.append(watched)
            else:
                watched.finish(outcome)
        self._watched = remaining

    def _follow_queue(self) -> None:
        now = time.monotonic()
        if not self._watched or now - self._asked_at < self._pause(*_QUEUE_PAUSE):
            return
        self._asked_at = now
        queue = read_queue()
        self._answered_at = now
        by_id = {queued.id: queued for queued in queue.values()}
        self._watched = [watched for watched in self._watched if self._may_deliver(watched, by_id.get(watched.id), now)]

    def _may_deliver(self, watched: _Watched, queued: QueuedJob | None, now: float) -> bool:
        """Fail the call if its job has ended without a result."""
        if watched.reported_at is not None:
            return True
        if queued is not None and not queued.ended:
            watched.ended_at = None
            if queued.state == "RUNNING":
                watched.call.start()
            elif queued.state == "PENDING":
                self._log_reason(watched, queued.reason)
            return True
        watched.ended_at = watched.ended_at or now
        completed = queued is not None and queued.state == "COMPLETED" and not watched.failure
        if now - watched.ended_at < (_NFS_DELAY if completed else _REQUEUE_DELAY):
            return True
        if watched.failure:
            watched.finish(watched.failure)
            return False
        state = f"ended as {queued.state}" if queued else "was cancelled, or has otherwise left the queue"
        watched.job.clean_up(watched.call.task, watched.id)
        watched.call.fail(f"Slurm job {watched.id} {state}. {watched.job.log_tail(watched.id)}")
        return False

    def _log_reason(self, watched: _Watched, reason: str) -> None:
        """Say why a job waits, once for each batch and reason."""
        if reason in ("", "None") or (watched.job.folder, reason) in self._logged_reasons:
            return
        self._logged_reasons.add((watched.job.folder, reason))
        level = logging.INFO if reason in _ORDINARY_REASONS else logging.WARNING
        logger.log(
            level, "pending: Slurm job %s (%s) waits with the reason %r", watched.id, watched.call.task.name, reason
        )
