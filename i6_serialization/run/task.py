"""A call on its way to a worker, and what the worker does with it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import io
import marshal
import os
import pickle
import sys
import time
import traceback
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cloudpickle

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.decorator import call_unwrapped, undecorated
from i6_serialization.cache.description import CallKey
from i6_serialization.cache.identifier import AutoFuncCallIdentifier
from i6_serialization.cache.pickling import ResultPickler, copies, has_name
from i6_serialization.cache.settings import defaults
from i6_serialization.cache.store import PickleFileCache
from i6_serialization.errors import SerializationError
from i6_serialization.run.errors import JobFailedError, RemoteTraceback
from i6_serialization.run.packing import prepare_key
from i6_serialization.run.resources import Resources


class Task(NamedTuple):
    """Everything a worker needs. The call is a pickle of its own, to be read once ``sys.path`` is set."""

    key: Any
    name: str
    call: bytes
    imported: dict[str, str]  # the digests of the code and globals that the worker will import for itself
    directory: str
    overwrite: bool  # there is an entry, but the driver cannot load it
    resources: Resources
    cwd: str
    sys_path: tuple[str, ...]
    defaults: dict[str, Any]


class Outcome(NamedTuple):
    """How a task ended. A result is in the cache under ``key``, unless saving it failed."""

    key: Any = None
    changed: tuple[str, ...] = ()  # what the worker has in another state than the driver
    unsaved: tuple[bytes, OSError] | None = None  # the pickled result, and why it is not in the cache
    traceback: str | None = None
    exception: bytes | None = None

    def error(self) -> BaseException | None:
        """Return the exception of the call, with the worker's traceback as its cause."""
        if self.traceback is None:
            return None
        try:
            error: BaseException = pickle.loads(self.exception or b"")
        except Exception:
            last_line = self.traceback.rstrip().rpartition("\n")[2]
            error = JobFailedError(f"the call raised an exception that does not survive pickling: {last_line}")
        if not error:  # as with a __len__ of 0; a Future would then return None
            error = JobFailedError(f"the call raised {error!r}.")
        error.__cause__ = RemoteTraceback(f"\n{self.traceback.rstrip()}")
        return error


class _CallPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the classes and functions that are sent by value."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.by_value: set[str] = set()
        self.copies: list[tuple[Any, str]] = []  # those that have a name here, which cloudpickle may shorten

    def reducer_override(self, obj: Any) -> Any:
        # cloudpickle would drop the file name and copy the sentinel. Tracebacks need one, and equal keys both.
        if isinstance(obj, types.CodeType):
            return marshal.loads, (marshal.dumps(obj),)
        if obj is dataclasses.MISSING:
            return getattr, (dataclasses, "MISSING")
        reduced = super().reducer_override(obj)
        if reduced is not NotImplemented and isinstance(obj, type | types.FunctionType):
            self.by_value.add(f"{obj.__module__}.{obj.__qualname__.replace('.<locals>', '')}")
            if has_name(obj):
                self.copies.append((obj, obj.__qualname__))
        return reduced


def pack_call(
    name: str, fn: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[bytes, dict[str, str]]:
    """Return a task's ``call`` and ``imported``. Later changes to the arguments do not reach the worker."""
    buffer = io.BytesIO()
    pickler = _CallPickler(buffer)
    try:
        # The list is pickled last, and is complete by then.
        pickler.dump((fn, args, kwargs, pickler.copies))
    except Exception as error:
        raise SerializationError(
            f"cannot send the call of {name} to a worker: {error}. Create such values inside the function."
        ) from error
    # A part's name may go on after a space, as in "lambda (2)", or follow one, as in "wrapper around f".
    parts = _code_behind(fn, args, kwargs).items()
    return buffer.getvalue(), {part: digest for part, digest in parts if pickler.by_value.isdisjoint(part.split())}


def _code_behind(fn: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, str]:
    context, identifier = prepare_key(fn, args, kwargs)
    return identifier.code_behind(context) if isinstance(identifier, AutoFuncCallIdentifier) else {}


# What this worker has found to be as in the driver. Its own calls may change it afterwards, as by filling a table.
_confirmed: set[tuple[str, str]] = set()


def _changed_parts(task: Task, *call: Any) -> tuple[str, ...]:
    """Name what this process has imported in another state than the one that the key was made from."""
    unconfirmed = task.imported.items() - _confirmed
    here = _code_behind(*call) if unconfirmed else {}
    changed = tuple(sorted(part for part, digest in unconfirmed if here.get(part, digest) != digest))
    if not changed:
        _confirmed.update(unconfirmed)
    return changed


def _without_second_save(fn: Callable[..., Any], args: Any, kwargs: Any, directory: str) -> Callable[[], Any]:
    """Return the call, past a checkpoint of its own that would write the same entry."""
    context = FuncCallContext(fn, args, kwargs)
    original = undecorated(context.function)
    if original and type(store := original[1].cache) is PickleFileCache and store.directory == directory:
        return functools.partial(call_unwrapped, original[0], context.args, context.kwargs)
    return functools.partial(fn, *args, **kwargs) if original else functools.partial(call_unwrapped, fn, args, kwargs)


def run_task(task: Task, *, replaceable: bool = False, should_save: Callable[[], bool] = lambda: True) -> Outcome:
    """Run the call and store its result under the key of the code that ran.

    A ``replaceable`` worker whose code differs from the driver's runs nothing, and returns no key.
    ``should_save`` is asked after the call, for jobs of several tasks.
    """
    cache = PickleFileCache(task.directory)
    try:
        sys.path[:] = task.sys_path
        defaults.update(task.defaults)
        os.makedirs(task.cwd, exist_ok=True)
        os.chdir(task.cwd)
        fn, args, kwargs, named = pickle.loads(task.call)
        for copy, qualname in named:
            copy.__qualname__, copies[id(copy)] = qualname, copy
        key = task.key
        if changed := _changed_parts(task, fn, args, kwargs):
            if replaceable:
                return Outcome(changed=changed)
            context, identifier = prepare_key(fn, args, kwargs)
            key = identifier.describe(context, identifier.identify(context))
        if task.resources.cores == 1 and not task.overwrite and os.path.exists(cache.path(key)):
            return Outcome(key=key, changed=changed)  # another driver was faster
        call = _without_second_save(fn, args, kwargs, task.directory)
        started = time.perf_counter()
        result = call()
        if isinstance(key, CallKey):
            key.description["seconds"] = time.perf_counter() - started
        try:
            if should_save():
                cache.save(key, result)
        except OSError as error:
            return Outcome(key=key, changed=changed, unsaved=(_dumps(result), error))
        except Exception as error:
            raise SerializationError(f"{task.name} ran, but its result cannot be pickled: {error}") from error
        return Outcome(key=key, changed=changed)
    except BaseException as error:
        return _failure(task, error)


def _dumps(value: Any) -> bytes:
    buffer = io.BytesIO()
    ResultPickler(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
    return buffer.getvalue()


def _failure(task: Task, error: BaseException) -> Outcome:
    text = "".join(traceback.format_exception(error))
    text += log_error(task, text)
    exception = None
    with contextlib.suppress(Exception):
        exception = _dumps(error)
    return Outcome(traceback=text, exception=exception)


def log_error(task: Task, text: str) -> str:
    """Append the call and ``text`` to its ``error_log_file``. Return a line of complaint if that fails."""
    path = task.resources.error_log_file
    if path is None:
        return ""
    previews = task.key.description.get("previews", {}) if isinstance(task.key, CallKey) else {}
    arguments = ", ".join(f"{name}={value}" for name, value in previews.items())
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "ab", buffering=0) as file:  # one write, so that workers do not interleave
            file.write(f"{task.name}({arguments})\n{text.rstrip()}\n\n".encode(errors="backslashreplace"))
    except OSError as error:
        return f"(cannot write the error_log_file: {error})\n"
    return ""
