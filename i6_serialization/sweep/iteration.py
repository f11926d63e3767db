"""The loop that runs a generator's function until its strategy is finished."""

from __future__ import annotations

import contextlib
import copy
import functools
import threading
from collections.abc import Callable, Generator, Iterator
from typing import Any

from attrs import frozen

from i6_serialization.sweep.errors import ExceptionAsContinue, SweepError
from i6_serialization.sweep.hooks import GeneratorModel, Hook
from i6_serialization.sweep.randomized import RandStrategy
from i6_serialization.sweep.replay import FullReplay, PartialReplay
from i6_serialization.sweep.run import Place, Runner
from i6_serialization.sweep.strategy import Strategy
from i6_serialization.sweep.tracing import GeneratorTrace

MAX_FRUITLESS_DRAWS = 100_000
"""Random draws never run out, so this many dropped runs in a row end the iteration with an error."""

_busy: set[int] = set()
_busy_lock = threading.Lock()


@frozen(kw_only=True)
class Settings:
    """How a generator is run."""

    strategy: Strategy
    model: GeneratorModel | None = None
    hooks: tuple[Hook, ...] = ()
    tracing: bool = False
    replay: GeneratorTrace | dict[str, list[Any]] | None = None
    ignore_exceptions: bool = False


@contextlib.contextmanager
def _exclusive(strategy: Strategy) -> Iterator[Strategy]:
    """Yield the strategy itself, so that its owner can read what it gathered, or a copy if it is in use."""
    with _busy_lock:
        taken = id(strategy) in _busy
        _busy.add(id(strategy))
    if taken:
        yield copy.copy(strategy)
        return
    try:
        yield strategy
    finally:
        _busy.discard(id(strategy))  # without the lock: the garbage collector may get here while it is held


def iterate(
    func: Callable[..., Any],
    place: Place,
    settings: Settings,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    *,
    only_one: bool = False,
) -> Generator[Any, None, None]:
    """Yield the function's results, with their traces if the settings ask for them."""
    replay: FullReplay | PartialReplay | None = None
    if isinstance(settings.replay, GeneratorTrace):
        replay = FullReplay(settings.replay)
        if not args and not kwargs:
            args, kwargs = settings.replay.f_inputs
    elif settings.replay:
        replay = PartialReplay(settings.replay)

    with _exclusive(settings.strategy) as strategy, contextlib.ExitStack() as finishing:
        for hook in settings.hooks:
            hook.init(args, kwargs)
            finishing.callback(hook.finish)
        strategy.init()
        finishing.callback(strategy.finish)
        runner = Runner(strategy, settings.model, settings.hooks, replay)
        fruitless = 0
        while not strategy.is_finished() and fruitless < MAX_FRUITLESS_DRAWS:
            if isinstance(replay, PartialReplay):
                replay.init_run()
            results = _attempt(runner, func, place, settings, args, kwargs)
            if isinstance(replay, FullReplay):
                if not results:
                    raise replay.misfit("the generator drops this point")
                yield from results
                return
            if results and only_one and replay is not None:
                replay.check_all_used()
            yield from results
            fruitless = fruitless + 1 if not results and isinstance(strategy, RandStrategy) else 0
            strategy.finish_run()
        if isinstance(replay, PartialReplay):
            replay.check_all_used()
        if fruitless == MAX_FRUITLESS_DRAWS:
            raise SweepError(
                f"{place.name} dropped {fruitless:,} random draws in a row. "
                "Narrow its domains instead of dropping points, or use strategy='dfs'."
            )


def _attempt(
    runner: Runner,
    func: Callable[..., Any],
    place: Place,
    settings: Settings,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> list[Any]:
    """Make one run, and return a list of its result, which is empty if the run was dropped."""
    trace = GeneratorTrace((args, kwargs)) if settings.tracing else None
    for hook in settings.hooks:
        hook.init_run(args, kwargs)
    runner.strategy.init_run()
    try:
        result = runner.run(place, functools.partial(func, *args, **kwargs), trace)
    except ExceptionAsContinue:
        return []
    except Exception as error:
        if settings.ignore_exceptions and not isinstance(error, SweepError):
            return []
        if (choices := runner.describe_choices()) and hasattr(error, "add_note"):
            error.add_note(f"in the generator {place.name}, after choosing {choices}")
        raise
    finally:
        for hook in settings.hooks:
            hook.finish_run()
    return [result if trace is None else (result, trace)]
