"""One run of a generator's function. A context variable tells choice points which run they are in."""

from __future__ import annotations

import contextlib
import functools
import reprlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from i6_serialization.sweep.errors import SweepError
from i6_serialization.sweep.hooks import GeneratorModel, Hook
from i6_serialization.sweep.replay import FREE, FullReplay, PartialReplay
from i6_serialization.sweep.strategy import Handler, Strategy, find_operator
from i6_serialization.sweep.tracing import GeneratorTrace, OpInfo, OpTrace

# Set only while the function executes, never across a yield: so interleaved iterations do not meet.
_RUNNER: ContextVar[Runner | None] = ContextVar("i6_serialization.sweep", default=None)


class Place(NamedTuple):
    """The generator whose body is executing."""

    name: str
    group: str | None


class _Request(NamedTuple):
    point: OpInfo
    handler: Handler
    domain: Any
    context: Any
    kwargs: dict[str, Any]


class _CachedCall(NamedTuple):
    """A sub-generator's result, its choices, and the counters of the run as it left them."""

    result: Any
    requests: list[_Request]
    free_choices: int
    cached_calls: int
    counts: dict[str | None, int]


class Runner:
    """Runs a function again and again for one iteration, and answers its choice points."""

    def __init__(
        self,
        strategy: Strategy,
        model: GeneratorModel | None,
        hooks: Sequence[Hook],
        replay: FullReplay | PartialReplay | None,
    ) -> None:
        self.strategy, self._model, self._hooks, self._replay = strategy, model, hooks, replay
        self._cache: dict[int, _CachedCall] = {}
        self._resolve = functools.lru_cache(maxsize=4096)(functools.partial(_resolve, strategy))

    def run(self, place: Place, call: Callable[[], Any], trace: GeneratorTrace | None) -> Any:
        """Return the result of one run, and add its choices to ``trace``."""
        self._place, self._trace = place, trace
        self._counts: dict[str | None, int] = {}
        self._made: list[tuple[_Request, Any]] = []
        self._free_choices = self._cached_calls = 0
        if self._cache:
            repeated = self.strategy.repeated_choices()
            kept = (
                () if repeated is None else [item for item in self._cache.items() if item[1].free_choices <= repeated]
            )
            self._cache = dict(kept)
        token = _RUNNER.set(self)
        try:
            result = call()
        finally:
            _RUNNER.reset(token)
        if self._replay is not None:
            self._replay.check_run()
        return result

    def choose(
        self, op_type: str, domain: Any, context: Any, uid: Any, tags: tuple[str, ...] | None, kwargs: dict[str, Any]
    ) -> Any:
        """Answer a choice point."""
        index = self._counts.get(uid, 0)
        self._counts[uid] = index + 1
        point, handler = self._resolve(self._place, op_type, uid, tags, index)
        return self._answer(_Request(point, handler, domain, context, kwargs))

    def _answer(self, request: _Request) -> Any:
        point, handler, domain, context, kwargs = request
        for hook in self._hooks:
            hook.before_op(domain=domain, context=context, op_info=point, **kwargs)
        choice = FREE if self._replay is None else self._replay.choose(point, domain, kwargs)
        if choice is FREE:
            choice = self.strategy.generic_op(
                domain=domain, context=context, model=self._model, op_info=point, handler=handler, **kwargs
            )
            self._free_choices += 1
        self._made.append((request, choice))
        if self._trace is not None:
            self._trace.op_traces.append(OpTrace(choice, domain, context, point, kwargs))
        for hook in self._hooks:
            hook.after_op(domain=domain, context=context, op_info=point, retval=choice, **kwargs)
        return choice

    def enter(self, place: Place, call: Callable[[], Any], *, caching: bool) -> Any:
        """Run a sub-generator as a part of this run."""
        outer, self._place = self._place, place
        try:
            return self._cached(call) if caching else call()
        finally:
            self._place = outer

    def _cached(self, call: Callable[[], Any]) -> Any:
        # The same choices lead to the same calls in the same order, so a call's number stands for its arguments.
        number = self._cached_calls
        if number in self._cache:
            known = self._cache[number]
            for request in known.requests:  # the strategy, hooks and the trace must still see these
                self._answer(request)
            self._cached_calls, self._counts = known.cached_calls, dict(known.counts)
            return known.result
        self._cached_calls += 1
        start = len(self._made)
        result = call()
        requests = [request for request, _ in self._made[start:]]
        self._cache[number] = _CachedCall(result, requests, self._free_choices, self._cached_calls, dict(self._counts))
        return result

    @contextlib.contextmanager
    def numbering_from_zero(self) -> Iterator[None]:
        """Count unnamed choices from zero within the block, and go on afterwards as if it had made none."""
        outer = self._counts.pop(None, 0)
        try:
            yield
        finally:
            self._counts[None] = outer

    def choices(self, start: int = 0) -> list[tuple[str | None, Any]]:
        """Return the ``uid`` and value of this run's choices so far, without the first ``start`` ones."""
        return [(request.point.uid, choice) for request, choice in self._made[start:]]

    def choice_count(self) -> int:
        """Return how many choices this run has made so far."""
        return len(self._made)

    def describe_choices(self) -> str:
        """Return the choices of the current run, for an error message."""
        shown = [(uid, reprlib.repr(choice)) for uid, choice in self.choices()]
        return ", ".join(text if uid is None else f"{uid}={text}" for uid, text in shown)


def _resolve(
    strategy: Strategy, place: Place, op_type: str, uid: str | None, tags: tuple[str, ...] | None, index: int
) -> tuple[OpInfo, Handler]:
    sid = f"{place.group or ''}/{place.name}/{op_type}@{uid or ''}@{index}"
    point = OpInfo(sid, place.name, op_type, index, place.group, uid, tags)
    return point, find_operator(strategy, point)


def active_runner() -> Runner | None:
    """Return the runner of the generator that is executing in this thread, if any."""
    return _RUNNER.get()


def required_runner(name: str) -> Runner:
    """Return the active runner, for a call of the operator ``name``."""
    runner = _RUNNER.get()
    if runner is None:
        raise SweepError(
            f"{name}() was called outside a generator. Decorate the function that makes the choice, or one that "
            "calls it, with @generator, and make the choice before that returns and in the same thread."
        )
    return runner
