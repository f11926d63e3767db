"""The engine of local processes."""

from __future__ import annotations

import contextlib
import multiprocessing.util
import os
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection

from i6_serialization.cache.side_effects import side_effects_of
from i6_serialization.errors import ArgumentError
from i6_serialization.run.errors import IgnoredResourceWarning
from i6_serialization.run.pending_call import PendingCall
from i6_serialization.run.resources import THREAD_VARIABLES, Resources
from i6_serialization.run.task import History, Outcome, run_task

_ONLY_ON_SLURM = ("gpus_per_core", "openmpi_oversubscribe", "slurm_cmd_args", "memory", "time", "partition")
_TIME_TO_EXIT = 30  # seconds


def _serve(connection: Connection) -> None:
    """Run tasks until the driver hangs up or dies. A call under way is still finished and stored."""
    with contextlib.suppress(EOFError, OSError, KeyboardInterrupt):
        history = History.NEW
        while True:
            outcome = run_task(connection.recv(), history=history)
            if outcome.traceback or side_effects_of(outcome.key):
                history = History.ALTERED
            elif history is History.NEW:
                history = History.USED
            with contextlib.suppress(ValueError, OSError):  # the call, or the reader, may have closed it
                sys.stdout.flush()
            connection.send(outcome)


class _Worker:
    """A loky process with a pipe of its own: in loky's pool, one killed worker would fail every call."""

    def __init__(self, variables: dict[str, str]) -> None:
        from loky.backend import get_context

        context = get_context("loky")
        self.variables = variables
        self.connection, other_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(other_end,), env=variables)
        with other_end:
            self.process.start()

    def kill(self) -> None:
        if self.process.is_alive():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.connection.close()
        self.process.join(_TIME_TO_EXIT)
        self.kill()


def _close_all(workers: dict[int, _Worker]) -> None:
    closing = [workers.pop(thread) for thread in list(workers)]
    for worker in closing:
        worker.connection.close()  # all at once, so that they exit side by side
    for worker in closing:
        worker.close()


class LocalEngine:
    """Each thread of a pool feeds one worker process, started when first needed."""

    def __init__(self, max_workers: int | None) -> None:
        from loky import cpu_count

        max_workers = max_workers or cpu_count()
        self._fair_threads = max(1, cpu_count() // max_workers)
        self._threads = ThreadPoolExecutor(max_workers, thread_name_prefix="i6_serialization.local")
        self._workers: dict[int, _Worker] = {}
        self._interrupted = False
        # With a priority, this runs at exit before multiprocessing waits for its children.
        self._close = multiprocessing.util.Finalize(self, _close_all, (self._workers,), exitpriority=10)

    def check(self, resources: Resources) -> None:
        if resources.cores > 1:
            raise ArgumentError(
                f"resource_dict['cores'] asks for {resources.cores} tasks, as for MPI, which engine='local' cannot "
                "start. Use engine='slurm', or 'threads_per_core' for threads."
            )
        if ignored := [repr(name) for name in _ONLY_ON_SLURM if getattr(resources, name)]:
            message = f"engine='local' cannot honour {', '.join(ignored)} in resource_dict; calls run regardless."
            warnings.warn(message, IgnoredResourceWarning, stacklevel=4)

    def launch(self, calls: list[PendingCall]) -> None:
        for call in calls:
            self._threads.submit(self._run, call)

    def shutdown(self, *, wait: bool) -> None:
        if wait:
            self._threads.shutdown()
            self._close()
        else:
            threading.Thread(target=self.shutdown, kwargs={"wait": True}).start()

    def interrupt(self) -> None:
        self._interrupted = True
        for worker in list(self._workers.values()):
            worker.kill()

    def _run(self, call: PendingCall) -> None:
        if not call.start():
            return
        try:
            # Asked twice: an interrupt cannot kill a worker that is just being started.
            worker = None if self._interrupted else self._worker_for(call.task.resources)
            if worker is None or self._interrupted:
                return call.fail("the executor was interrupted.")
            try:
                worker.connection.send(call.task)
                outcome = self._receive(worker)
            except (EOFError, ConnectionError):
                self._workers.pop(threading.get_ident()).close()
                return call.fail(_describe_exit(worker.process.exitcode))
        except Exception as error:
            return call.fail(f"cannot run a worker process: {error}", error)
        if outcome.needs_new_worker:
            self._workers.pop(threading.get_ident()).close()
            return self._run(call)
        call.finish(outcome)

    @staticmethod
    def _receive(worker: _Worker) -> Outcome:
        # The pipe alone does not tell: children of a dead worker may hold it open.
        while not worker.connection.poll(1):
            if not worker.process.is_alive() and not worker.connection.poll():
                raise EOFError
        outcome: Outcome = worker.connection.recv()
        return outcome

    def _worker_for(self, resources: Resources) -> _Worker:
        # Libraries read these variables when they are loaded, so other values need another process.
        fair = os.environ.get("OMP_NUM_THREADS", str(self._fair_threads))
        threads = resources.threads_per_core
        variables = {name: str(threads or os.environ.get(name, fair)) for name in THREAD_VARIABLES}
        thread = threading.get_ident()
        worker = self._workers.get(thread)
        if worker is None or worker.variables != variables or not worker.process.is_alive():
            if worker is not None:
                self._workers.pop(thread).close()
            worker = self._workers[thread] = _Worker(variables)
        return worker


def _describe_exit(code: int | None) -> str:
    if code is None or code >= 0:
        return f"its worker process exited with status {code}."
    hint = " That often means that memory ran out." if -code == signal.SIGKILL else ""
    return f"its worker process was killed by signal {-code} ({signal.strsignal(-code)}).{hint}"
