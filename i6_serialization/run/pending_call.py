"""A task between submission and its end, with the futures that wait for it."""

from __future__ import annotations

import pickle
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from i6_serialization.cache.settings import report_failure
from i6_serialization.cache.side_effects import warn_of_side_effects
from i6_serialization.cache.store import PickleFileCache
from i6_serialization.run.errors import CodeChangedWarning, JobFailedError
from i6_serialization.run.resources import Resources
from i6_serialization.run.task import Outcome, Task, log_error


class PendingCall:
    """Equal calls share one run, but each has its own future and its own copy of the result."""

    def __init__(self, task: Task, on_end: Callable[[PendingCall], None]) -> None:
        self.task = task
        self.ended = False  # settled, or every future cancelled
        self._on_end = on_end
        self._futures: list[Future[Any]] = []
        self._started = False
        self._lock = threading.Lock()

    def join(self) -> Future[Any] | None:
        """Return a new future for this call, or ``None`` if it is too late."""
        future: Future[Any] = Future()
        future.add_done_callback(self._leave)
        with self._lock:
            if self.ended:
                return None
            if self._started:
                future.set_running_or_notify_cancel()
            self._futures.append(future)
        return future

    def cancel(self) -> None:
        """Cancel the futures, unless the call is running."""
        for future in list(self._futures):
            future.cancel()

    def start(self) -> bool:
        """Mark the futures as running, and tell whether any is left."""
        with self._lock:
            if not self._started:
                self._started = True
                self._futures = [future for future in self._futures if future.set_running_or_notify_cancel()]
                self.ended = not self._futures
            return not self.ended

    def finish(self, outcome: Outcome) -> None:
        """Give each future the result or the exception."""
        for future in self._end():
            try:
                error = outcome.error()
                result = None if error is not None else self._load(outcome)
            except BaseException as failure:  # unpickling runs the user's code, which may even exit
                error = failure
            if error is None:
                future.set_result(result)
            else:
                future.set_exception(error)

    def fail(self, reason: str, cause: BaseException | None = None) -> None:
        """End a call that left no outcome."""
        futures = self._end()
        complaint = log_error(self.task, reason) if futures else ""
        for future in futures:
            error = JobFailedError(f"{self.task.name} has no result: {reason} {complaint}".rstrip())
            error.__cause__ = cause
            future.set_exception(error)

    def _load(self, outcome: Outcome) -> Any:
        if outcome.changed:
            warnings.warn(
                f"the worker that ran {self.task.name} differs from this process in {', '.join(outcome.changed)}, so "
                "its result is stored under the worker's key. A file was edited after import, or a global is set at "
                "run time: make that an argument, or send its module as it is here with cloudpickle_register().",
                CodeChangedWarning,
                stacklevel=1,
            )
        if outcome.unsaved is None:
            result = PickleFileCache(self.task.directory).retrieve(outcome.key)
        else:
            pickled, error = outcome.unsaved
            report_failure(None, f"save the result of {self.task.name}", error, stacklevel=1)
            result = pickle.loads(pickled)
        warn_of_side_effects(self.task.name, outcome.key, stacklevel=1)
        return result

    def _end(self) -> list[Future[Any]]:
        self.start()
        with self._lock:
            self.ended = True
            futures, self._futures = self._futures, []
        self._on_end(self)
        return futures

    def _leave(self, future: Future[Any]) -> None:
        with self._lock:
            if not future.cancelled():
                return
            if future in self._futures:
                self._futures.remove(future)
                future.set_running_or_notify_cancel()  # wakes `wait` and `as_completed`
            self.ended = abandoned = not self._futures
        if abandoned:
            self._on_end(self)


class Engine(Protocol):
    """Gets tasks to workers, and ends every call it is given."""

    def check(self, resources: Resources) -> None:
        """Refuse, or warn of, what this engine cannot honour."""

    def launch(self, calls: list[PendingCall]) -> None:
        """Take calls on, without waiting for them."""

    def shutdown(self, *, wait: bool) -> None:
        """Release everything once the calls have ended."""

    def interrupt(self) -> None:
        """Stop waiting at once, as after Ctrl-C."""
