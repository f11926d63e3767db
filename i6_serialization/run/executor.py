"""``Executor``: futures for cached calls, on this machine or on a cluster."""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import itertools
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from types import TracebackType
from typing import Any, Literal, TypeVar

from i6_serialization.cache.errors import CheckpointNotExist
from i6_serialization.cache.lookup import find_result
from i6_serialization.cache.settings import defaults, report_failure
from i6_serialization.cache.side_effects import warn_of_side_effects
from i6_serialization.cache.sources import keep_sources
from i6_serialization.cache.store import PickleFileCache
from i6_serialization.errors import ArgumentError
from i6_serialization.run.local import LocalEngine
from i6_serialization.run.packing import prepare_key
from i6_serialization.run.pending_call import Engine, PendingCall
from i6_serialization.run.resources import Resources, read_resources
from i6_serialization.run.task import Task, pack_call

logger = logging.getLogger("i6_serialization.run")

R = TypeVar("R")

_USER_FRAME = 4  # as a stacklevel: _prepare, _submit_all, submit or map, its caller


class Executor(concurrent.futures.Executor):
    """Runs function calls in parallel, on this machine or on a Slurm cluster, and caches their results.

    It is used like the executors of ``concurrent.futures``. A call that has finished before comes from the cache, and
    equal calls that are pending share one run. The keys and entries are those of `checkpoint`: the function's name, its
    logic and its arguments count, and the resources do not.

    The workers store their results themselves. So a script that is started again repeats nothing that has finished, and
    picks up the Slurm jobs that are still queued.

    Args:
        directory: The cache folder, which a cluster's nodes must see. `defaults` says which is used without it.
        engine: ``"local"`` for processes on this machine, or ``"slurm"``.
        max_workers: How many calls run at once. The default is one for each CPU, or as many as Slurm allows.
        resource_dict: What each call needs, such as ``{"gpus_per_core": 1, "memory": 16, "time": 90}``, in gigabytes
            and minutes. The other keys are ``cores``, ``threads_per_core``, ``partition``, ``cwd``, ``error_log_file``,
            ``slurm_cmd_args`` and ``openmpi_oversubscribe``.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder, Executor(directory=folder) as executor:
        ...     list(executor.map(pow, [2, 3], [5, 2]))
        [32, 9]
    """

    def __init__(
        self,
        directory: str | os.PathLike[str] | None = None,
        engine: Literal["local", "slurm"] = "local",
        max_workers: int | None = None,
        resource_dict: Mapping[str, Any] | None = None,
    ) -> None:
        if max_workers is not None and (type(max_workers) is not int or max_workers < 1):
            raise ArgumentError(f"max_workers is {max_workers!r}; give 1 or more, or None.")
        keep_sources()
        self.directory = PickleFileCache(directory).directory
        self._cache = PickleFileCache(self.directory)
        self._engine: Engine
        if engine == "local":
            self._engine = LocalEngine(max_workers)
        elif engine == "slurm":
            from i6_serialization.run.slurm import SlurmEngine

            self._engine = SlurmEngine(self.directory, max_workers)
        else:
            raise ArgumentError(f"engine is {engine!r}; choose 'local' or 'slurm'.")
        self._resources = Resources()
        self._resources = self._read_resources(resource_dict)
        self._pending: dict[str, PendingCall] = {}  # by the path of the entry
        self._lock = threading.RLock()
        self._closed = False

    def submit(  # type: ignore[override]
        self, fn: Callable[..., R], /, *args: Any, resource_dict: Mapping[str, Any] | None = None, **kwargs: Any
    ) -> Future[R]:
        """Start one call, unless its result is stored, and return a future for the result.

        A call that cannot be hashed or pickled raises an exception at once.

        Args:
            fn: The function to call.
            *args: Its positional arguments.
            resource_dict: Entries that replace those of the executor's ``resource_dict`` for this call.
            **kwargs: Its keyword arguments.
        """
        return self._submit_all(fn, [(args, kwargs)], self._read_resources(resource_dict))[0]

    def map(  # type: ignore[override,unused-ignore]
        self,
        fn: Callable[..., R],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        resource_dict: Mapping[str, Any] | None = None,
        progress: bool = False,
    ) -> Iterator[R]:
        """Submit a call for each item now, on Slurm as job arrays, and return an iterator over the results in order.

        A failed call raises its exception in its turn, while the other calls run on and are stored.

        Args:
            fn: The function to call.
            *iterables: One iterable for each positional argument, as for the built-in ``map``.
            timeout: The seconds to wait for all results. After that, the iterator raises a ``TimeoutError`` and cancels
                the calls that have not started.
            chunksize: Has no effect, since each call has an entry of its own in the cache.
            resource_dict: Entries that replace those of the executor's ``resource_dict`` for these calls.
            progress: Show a progress bar on stderr.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        calls = [(args, dict[str, Any]()) for args in zip(*iterables, strict=False)]
        futures = self._submit_all(fn, calls, self._read_resources(resource_dict))
        return _results(futures, deadline, label=prepare_key(fn, (), {})[0].name if progress else None)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Take no more calls. Leaving a ``with`` block does this too.

        Args:
            wait: Return only when the pending calls have ended.
            cancel_futures: Cancel the calls that have not started, also in Slurm's queue.
        """
        with self._lock:
            self._closed = True
            calls = list(self._pending.values())
        if cancel_futures:
            for call in calls:
                call.cancel()
        try:
            self._engine.shutdown(wait=wait)
        except KeyboardInterrupt:
            self._engine.interrupt()
            raise

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, KeyboardInterrupt):
            self._engine.interrupt()
        self.shutdown()

    def _read_resources(self, resource_dict: Mapping[str, Any] | None) -> Resources:
        resources = read_resources(resource_dict, self._resources)
        self._engine.check(read_resources(resource_dict))  # the executor's own were reported when it was made
        return resources

    def _submit_all(
        self, fn: Callable[..., R], calls: Sequence[tuple[Sequence[Any], Mapping[str, Any]]], resources: Resources
    ) -> list[Future[R]]:
        self._check_open()
        # Everything that can be refused comes first, so that bad input starts nothing.
        prepared = list(itertools.starmap(functools.partial(self._prepare, fn, resources=resources), calls))
        new: list[PendingCall] = []
        with self._lock:
            self._check_open()
            futures = [item if isinstance(item, Future) else self._join(item, new) for item in prepared]
            if new:
                self._engine.launch(new)
        return futures

    def _prepare(
        self, fn: Callable[..., R], args: Sequence[Any], kwargs: Mapping[str, Any], resources: Resources
    ) -> Future[R] | Task:
        """Return a finished future from the cache, or else the task."""
        context, identifier = prepare_key(fn, args, kwargs)
        key, name = identifier.identify(context), context.full_name
        overwrite = False
        try:
            key, result = find_result(context, key, identifier, self._cache)
        except CheckpointNotExist:
            pass
        except Exception as error:
            report_failure(None, f"load the result of {name}", error, stacklevel=1)
            overwrite = True
        else:
            logger.info("hit: %s (%s)", name, key)
            warn_of_side_effects(name, key, stacklevel=_USER_FRAME)
            future: Future[R] = Future()
            future.set_result(result)
            return future
        logger.info("miss: %s (%s)", name, key)
        return Task(
            key=identifier.describe(context, key),
            name=name,
            **pack_call(name, fn, args, kwargs),
            directory=self.directory,
            overwrite=overwrite,
            resources=resources,
            cwd=resources.cwd or os.getcwd(),
            sys_path=tuple(map(os.path.abspath, sys.path)),
            defaults={**defaults, "cache.filesystem.directory": PickleFileCache().directory},
        )

    def _join(self, task: Task, new: list[PendingCall]) -> Future[Any]:
        """Join an equal call that is pending, or add this one to ``new``."""
        path = self._cache.path(task.key)
        while path not in self._pending or (future := self._pending[path].join()) is None:
            self._pending[path] = PendingCall(task, self._forget)
            new.append(self._pending[path])
        return future

    def _forget(self, call: PendingCall) -> None:
        path = self._cache.path(call.task.key)
        with self._lock:
            if self._pending.get(path) is call:
                del self._pending[path]

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError("cannot schedule new futures after shutdown")


def _results(futures: list[Future[R]], deadline: float | None, *, label: str | None) -> Iterator[R]:
    with _progress_bar(futures, label) if label else contextlib.nullcontext():
        futures.reverse()  # popped from the end, so that no result is kept longer than the caller keeps it
        while futures:
            try:
                futures[-1].exception(None if deadline is None else deadline - time.monotonic())
            except concurrent.futures.TimeoutError:
                for future in futures:
                    future.cancel()
                raise
            yield futures.pop().result()


@contextlib.contextmanager
def _progress_bar(futures: list[Future[Any]], label: str) -> Iterator[None]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        row = bar.add_task(label, total=len(futures))
        for future in futures:
            future.add_done_callback(lambda _: bar.advance(row))
        yield
        bar.update(row, completed=bar.tasks[0].total)  # the last callback may come after the last result
