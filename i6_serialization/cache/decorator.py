"""``@checkpoint``: look a call up, or run it and keep the result."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec, SupportsIndex, TypeVar, cast, overload

from i6_serialization.cache.checkpointed import Checkpointed
from i6_serialization.cache.context import BoundCall, FuncCallContext
from i6_serialization.cache.errors import CheckpointNotExist, ExpensiveOverheadWarning
from i6_serialization.cache.identifier import AutoFuncCallIdentifier, FuncCallIdentifierBase
from i6_serialization.cache.lookup import find_result, other_entries, save_result
from i6_serialization.cache.second_name import CachedFunction, keeps_its_name
from i6_serialization.cache.settings import OnError, report_failure, resolve_on_error
from i6_serialization.cache.side_effects import note_call, side_effects_of, warn_of_side_effects
from i6_serialization.cache.sources import keep_sources
from i6_serialization.cache.store import CacheBase, PickleFileCache
from i6_serialization.errors import ArgumentError
from i6_serialization.values.markers import standing_in, unwrapped

if TYPE_CHECKING:
    import logging

    from i6_serialization.cache.why import Why

P = ParamSpec("P")
R = TypeVar("R")

_TOLERATED_OVERHEAD = 0.1  # seconds
_USER_FRAME = 3  # as a stacklevel: DecoratorCheckpoint._call, the wrapper, its caller
_INFO = 20  # logging.INFO
_NO_KEY = object()


class DecoratorCheckpoint:
    """A decorator like `checkpoint`, for caching calls under your own keys or in your own store.

    Args:
        identifier: Makes the key of each call, and so decides which calls share a result.
        cache: Keeps the results by their keys.
        on_error: What to do if making the key, loading or saving fails: ``"raise"``, ``"warn"`` or ``"ignore"``.
            ``None`` stands for the entry in `defaults`. The function's own exceptions always pass through, and are not
            cached.
    """

    def __init__(self, identifier: FuncCallIdentifierBase, cache: CacheBase, on_error: OnError | None = None) -> None:
        for name, value, base in ("identifier", identifier, FuncCallIdentifierBase), ("cache", cache, CacheBase):
            if not isinstance(value, base):
                raise ArgumentError(f"{name} is {value!r}; give an instance of a subclass of {base.__name__}.")
        resolve_on_error(on_error)
        self.identifier = identifier
        self.cache = cache
        self.on_error = on_error

    def __call__(self, func: Callable[P, R]) -> Checkpointed[P, R]:
        if isinstance(func, staticmethod | classmethod):
            return cast(Any, type(func)(self(func.__func__)))  # type: ignore[no-any-return]
        _check_cacheable(func)
        self.identifier.check(func)
        keep_sources()

        # As a rule a plain function, so that pickle, cloudpickle and inspect treat it as they would the original.
        @functools.wraps(func, updated=("__dict__",) if inspect.isfunction(func) else ())
        def cached(*args: Any, **kwargs: Any) -> Any:
            return self._call(func, args, kwargs, force=False)

        def rerun(*args: Any, **kwargs: Any) -> Any:
            return self._call(func, args, kwargs, force=True)

        def why(*args: Any, **kwargs: Any) -> Why:
            from i6_serialization.cache.why import explain_call

            return explain_call(FuncCallContext(func, args, kwargs), self.identifier, self.cache)

        def accept(*args: Any, **kwargs: Any) -> Any:
            from i6_serialization.cache.accept import accept_call

            context = FuncCallContext(func, args, kwargs)
            key, result = accept_call(context, self.identifier, self.cache)
            _logger().info("accept: %s (%s)", context.full_name, key)
            warn_of_side_effects(context.full_name, key, stacklevel=2)
            return result

        def entries(*, results: bool = True) -> list[dict[str, Any]]:
            from i6_serialization.cache.listing import list_calls

            return list_calls(FuncCallContext(func, (), {}), self.identifier, self.cache, self.on_error, results)

        vars(cached).update(rerun=rerun, why=why, accept=accept, entries=entries, _checkpoint=(self, cached))
        version = getattr(self.identifier, "version", None)
        standing_in(cached, func if version is None else (func, version))
        owner = cached.__qualname__.rpartition(".")[0]
        in_class = inspect.isfunction(func) and owner and not owner.endswith("<locals>")
        if in_class:
            return cast("Checkpointed[P, R]", _CachedMethod(cached))
        return cast("Checkpointed[P, R]", CachedFunction(cached) if keeps_its_name(func) else cached)

    def _call(self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], *, force: bool) -> Any:
        _load("keys", "entry")  # before the clock starts: importing is no overhead of this call
        started = time.perf_counter()
        context = FuncCallContext(func, args, kwargs)
        try:
            key = self.identifier.identify(context)
        except Exception as error:
            key = _NO_KEY
            report_failure(self.on_error, f"make the key of {context.full_name}", error, stacklevel=_USER_FRAME)
        if key is not _NO_KEY and not force:
            try:
                key, result = find_result(context, key, self.identifier, self.cache)
            except CheckpointNotExist:
                pass
            except Exception as error:
                report_failure(self.on_error, f"load the result of {context.full_name}", error, stacklevel=_USER_FRAME)
            else:
                if _logger().isEnabledFor(_INFO):
                    _logger().info("hit: %s (%s)", context.full_name, key)
                if side_effects_of(key):
                    warn_of_side_effects(context.full_name, key, stacklevel=_USER_FRAME)
                return result
        if key is _NO_KEY:
            return call_unwrapped(func, args, kwargs)

        lookup_seconds = time.perf_counter() - started
        _load("remembered", "pickling")
        name = context.full_name
        _logger().info("%s: %s (%s)", "rerun" if force else "miss", name, key)
        started = time.perf_counter()
        others = []
        try:
            key = self.identifier.describe(context, key)  # now, for the function may change what it is given
            if force:
                others = other_entries(context, key, self.identifier, self.cache)
        except Exception as error:
            report_failure(self.on_error, f"describe the call of {name}", error, stacklevel=_USER_FRAME)
        called = time.perf_counter()
        with _without_choices(name):
            result = call_unwrapped(func, args, kwargs)
        seconds = time.perf_counter() - called
        try:
            key = note_call(context, key, self.identifier, seconds, since=key)
            save_result(key, others, result, self.cache)
        except Exception as error:
            report_failure(self.on_error, f"save the result of {name}", error, stacklevel=_USER_FRAME)
        warn_of_side_effects(context.full_name, key, stacklevel=_USER_FRAME)
        overhead = lookup_seconds + time.perf_counter() - started - seconds
        if overhead > seconds + _TOLERATED_OVERHEAD:
            warnings.warn(
                f"caching {name} took {overhead:.2f} s and the call {seconds:.2f} s; it is faster without the cache.",
                ExpensiveOverheadWarning,
                stacklevel=_USER_FRAME,
            )
        return result


@functools.cache
def _load(*modules: str) -> None:
    for module in modules:
        importlib.import_module(f"i6_serialization.cache.{module}")


@functools.cache
def _logger() -> logging.Logger:
    import logging  # slow to import

    return logging.getLogger("i6_serialization.cache")


def call_unwrapped(func: Callable[..., Any], args: Iterable[Any], kwargs: Mapping[str, Any]) -> Any:
    """Call ``func`` with the values inside arguments such as ``Unhashed(4)``, which speak to the key alone."""
    return func(*map(unwrapped, args), **{name: unwrapped(value) for name, value in kwargs.items()})


@contextlib.contextmanager
def _without_choices(name: str) -> Iterator[None]:
    """Refuse a call that makes a sweep's choices: they are not in its key, so all points would get one result."""
    from i6_serialization.sweep.errors import SweepError
    from i6_serialization.sweep.run import active_runner

    runner = active_runner()
    before = runner.choice_count() if runner else 0
    yield
    if runner and runner.choice_count() != before:
        raise SweepError(f"{name} is cached, so it cannot make choices. Choose outside, and pass the values to it.")


class _CachedMethod:
    """What stands in a class, so that ``obj.method.rerun(x)`` needs no second ``obj``."""

    def __init__(self, cached: Callable[..., Any]) -> None:
        functools.update_wrapper(self, cached)
        self.__wrapped__ = cached

    @property
    def __stands_in_for__(self) -> tuple[Any, ...]:
        return (self.__wrapped__,)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self.__wrapped__ if instance is None else BoundCall(self.__wrapped__, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        original = undecorated(self)
        if original and keeps_its_name(original[0]):  # as after `cached = checkpoint(Scorer.score)`
            return original[1], (original[0],)
        return super().__reduce_ex__(protocol)


def undecorated(func: Callable[..., Any]) -> tuple[Callable[..., Any], DecoratorCheckpoint] | None:
    """Return the original and the decorator of a cached function; ``None`` for any other callable."""
    if isinstance(func, _CachedMethod):
        func = func.__wrapped__
    elif isinstance(func, CachedFunction):
        func = func.cached
    decorator, cached = vars(func).get("_checkpoint", (None, None)) if inspect.isfunction(func) else (None, None)
    # `functools.wraps` copies the attribute to a decorator around ours, whose logic must count.
    return (vars(func)["__wrapped__"], decorator) if decorator and cached is func else None


def _check_cacheable(func: Any) -> None:
    if not callable(func):
        raise ArgumentError(f"{func!r} cannot be called. Put @checkpoint directly above `def`, below @property.")
    if inspect.isgeneratorfunction(func) or inspect.iscoroutinefunction(func) or inspect.isasyncgenfunction(func):
        raise ArgumentError(
            f"{func!r} returns a generator or coroutine, which cannot be stored. Cache a function that returns values."
        )


@overload
def checkpoint(directory: Callable[P, R], /) -> Checkpointed[P, R]: ...
@overload
def checkpoint(
    directory: str | os.PathLike[str] | None = None,
    on_error: OnError | None = None,
    cache_pickle_protocol: int | None = None,
    unhashed: Iterable[str] = (),
    version: str | int | None = None,
) -> DecoratorCheckpoint: ...
def checkpoint(
    directory: Any = None,
    on_error: OnError | None = None,
    cache_pickle_protocol: int | None = None,
    unhashed: Iterable[str] = (),
    version: str | int | None = None,
) -> Any:
    """Store a function's results on disk, so that a call runs again only when its arguments or its code have changed.

    A result is stored under a key. That is a hash of the function's name, of the arguments by their content, and of the
    function's logic, which includes the helpers and globals that it reaches in your own code. Comments, docstrings,
    annotations, formatting and the names of local variables do not count. A call that changes an argument or a global
    gives a `SideEffectWarning`, also each time that its stored result is used.

    The cached function gains four methods:

    - ``f.why(...)`` says whether a call would find a stored result and, if not, what differs.
    - ``f.rerun(...)`` runs the call in any case, and stores the result.
    - ``f.accept(...)`` declares an edit harmless, and keeps the result that the call had before it.
    - ``f.entries()`` returns a flat dict for each stored call.

    Args:
        directory: The cache folder. `defaults` says which folder is used without it.
        on_error: What to do if making the key, loading or saving fails: ``"raise"``, ``"warn"`` or ``"ignore"``.
            ``None`` stands for the entry in `defaults`.
        cache_pickle_protocol: The pickle protocol of new entries. ``None`` stands for the entry in `defaults`.
        unhashed: The names of the arguments to leave out of the key. Their values are not stored either.
        version: Enters the key in place of the logic, the globals and the closed-over values. Edits then keep the
            stored results, until you change the version.

    Examples:
        >>> import tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> @checkpoint(folder.name)
        ... def vocabulary(text):
        ...     print("counting")
        ...     return sorted(set(text.split()))
        >>> vocabulary("b a b")
        counting
        ['a', 'b']
        >>> vocabulary(text="b a b")
        ['a', 'b']
        >>> folder.cleanup()
    """
    bare = not isinstance(directory, str | os.PathLike | None)
    decorator = DecoratorCheckpoint(
        AutoFuncCallIdentifier(unhashed=unhashed, version=version),
        PickleFileCache(None if bare else directory, cache_pickle_protocol),
        on_error,
    )
    return decorator(directory) if bare else decorator
