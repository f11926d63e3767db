"""A call on its way to a worker, and what the worker does with it."""

from __future__ import annotations

import contextlib
import enum
import functools
import io
import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.decorator import call_unwrapped, undecorated
from i6_serialization.cache.description import CallKey
from i6_serialization.cache.futures import ADVICE_ON_FUTURES, holds_future
from i6_serialization.cache.identifier import AutoFuncCallIdentifier, FuncCallIdentifierBase
from i6_serialization.cache.pickling import ResultPickler, copies
from i6_serialization.cache.settings import defaults
from i6_serialization.cache.side_effects import note_call
from i6_serialization.cache.store import PickleFileCache
from i6_serialization.errors import SerializationError
from i6_serialization.run.call_pickle import CallPickler
from i6_serialization.run.errors import JobFailedError, RemoteTraceback
from i6_serialization.run.packing import prepare_key
from i6_serialization.run.registrations import pack_registrations, registering
from i6_serialization.run.resources import Resources
from i6_serialization.run.script import Script
from i6_serialization.source.parsed import remembered_texts
from i6_serialization.values.markers import unwrapped
from i6_serialization.values.origin import own_packages, register_own_code

_ADVICE_ON_PICKLING = "Create such values inside the function."


class History(enum.Enum):
    """What a worker process has done before a task."""

    NEW = "nothing"
    USED = "it has run calls, which may have added to a global list or have imported what is outdated now"
    ALTERED = "one of its calls failed or had side effects"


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
    # Jobs that the first release has queued lack the rest.
    sources: tuple[tuple[str, str], ...] = ()  # the names and texts of the files whose functions are sent by value
    script: Script | None = None
    own_packages: tuple[str, ...] = ()
    registrations: tuple[bytes, ...] = ()  # of register_state and register


class Outcome(NamedTuple):
    """How a task ended. A result is in the cache under ``key``, unless saving it failed."""

    key: Any = None
    changed: tuple[str, ...] = ()  # what the worker has in another state than the driver
    unsaved: tuple[bytes, OSError] | None = None  # the pickled result, and why it is not in the cache
    traceback: str | None = None
    exception: bytes | None = None
    needs_new_worker: bool = False  # nothing was run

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


def pack_call(name: str, fn: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a task that carry the call. Later changes to the arguments do not reach the worker."""
    buffer = io.BytesIO()
    pickler = CallPickler(buffer)
    try:
        # The list is pickled last, and is complete by then.
        pickler.dump((fn, args, kwargs, pickler.copies))
    except Exception as error:
        values = list(map(unwrapped, [*args, *kwargs.values()]))
        problem = ADVICE_ON_FUTURES if holds_future(values) else f"{error}. {_ADVICE_ON_PICKLING}"
        raise SerializationError(f"cannot send the call of {name} to a worker: {problem}") from error
    # A part's name may go on after a space, as in "lambda (2)", or follow one, as in "wrapper around f".
    parts = _code_behind(fn, args, kwargs).items()
    return {
        "call": buffer.getvalue(),
        "imported": {part: digest for part, digest in parts if pickler.by_value.isdisjoint(part.split())},
        "sources": tuple(pickler.sources),
        "own_packages": own_packages(),
        "registrations": pack_registrations(),
        "script": Script.running(),
    }


def _code_behind(fn: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, str]:
    context, identifier = prepare_key(fn, args, kwargs)
    return identifier.code_behind(context) if isinstance(identifier, AutoFuncCallIdentifier) else {}


def _changed_parts(task: Task, *call: Any) -> tuple[str, ...]:
    """Name what this process has imported in another state than the one that the key was made from."""
    here = _code_behind(*call) if task.imported else {}
    differing = [part for part, digest in task.imported.items() if here.get(part, digest) != digest]
    missing = task.imported.keys() - here.keys()  # as what the script has added to a module
    return tuple(sorted(differing or missing))


def _key_here(task: Task, context: FuncCallContext, identifier: FuncCallIdentifierBase) -> Any:
    """Return the described key of the call as it is in this process, or ``None`` if it has none here."""
    if not isinstance(identifier, AutoFuncCallIdentifier):  # the user's key does not say what it rests on
        return task.key
    try:
        key = identifier.identify(context)
        return task.key if key == task.key else identifier.describe(context, key)
    except Exception:
        return None


def _unpack_call(task: Task) -> tuple[Callable[..., Any], Any, Any]:
    """Make this process like the driver, and return the function with its arguments."""
    sys.path[:] = task.sys_path
    defaults.update(task.defaults)
    register_own_code(*task.own_packages)
    os.makedirs(task.cwd, exist_ok=True)
    os.chdir(task.cwd)
    for filename, text in task.sources:
        remembered_texts.setdefault(filename, {})[text] = None
    with registering(task.registrations):
        fn, args, kwargs, named = pickle.loads(task.call)
    for copy, qualname in named:
        copy.__qualname__, copies[id(copy)] = qualname, copy
    if task.script:
        task.script.install(named)
    return fn, args, kwargs


def _without_second_save(fn: Callable[..., Any], args: Any, kwargs: Any, directory: str) -> Callable[[], Any]:
    """Return the call, past a checkpoint of its own that would write the same entry."""
    context = FuncCallContext(fn, args, kwargs)
    original = undecorated(context.function)
    if original and type(store := original[1].cache) is PickleFileCache and store.directory == directory:
        return functools.partial(call_unwrapped, original[0], context.args, context.kwargs)
    return functools.partial(fn, *args, **kwargs) if original else functools.partial(call_unwrapped, fn, args, kwargs)


def run_task(task: Task, *, history: History = History.NEW, should_save: Callable[[], bool] = lambda: True) -> Outcome:
    """Run the call and store its result under the key of the code that ran.

    A worker with a ``history`` whose state differs from the driver's runs nothing, and asks to be replaced.
    ``should_save`` is asked after the call, for jobs of several tasks.
    """
    cache = PickleFileCache(task.directory)
    try:
        fn, args, kwargs = _unpack_call(task)
        context, identifier = prepare_key(fn, args, kwargs)
        key, key_here = task.key, _key_here(task, context, identifier)
        changed: tuple[str, ...] = ()
        if key_here is not key:
            if history is History.ALTERED or (history is History.USED and key_here is None):
                return Outcome(needs_new_worker=True)
            # Pickling alone may have changed the key of an argument, so only what was imported is compared.
            if changed := _changed_parts(task, fn, args, kwargs):
                if history is History.USED:
                    return Outcome(needs_new_worker=True)
                key = key_here = identifier.describe(context, identifier.identify(context))
        if task.resources.cores == 1 and not task.overwrite and os.path.exists(cache.path(key)):
            return Outcome(key=key, changed=changed)  # another driver was faster
        call = _without_second_save(fn, args, kwargs, task.directory)
        started = time.perf_counter()
        result = call()
        key = note_call(context, key, identifier, time.perf_counter() - started, since=key_here)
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
