"""The base class of strategies, and how a choice point finds its operator in one."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple, TypeVar, overload

from i6_serialization.sweep.errors import SweepError
from i6_serialization.sweep.hooks import GeneratorModel
from i6_serialization.sweep.tracing import OpInfo

Handler = Callable[..., Any]
_Function = TypeVar("_Function", bound=Handler)


class _Scope(NamedTuple):
    """The choice points that an operator serves. ``None`` stands for any."""

    name: str
    uid: str | None
    tags: frozenset[str] | None
    gen_name: str | None
    gen_group: str | None

    def covers(self, point: OpInfo) -> bool:
        return (
            self.name == point.op_type
            and self.uid in (None, point.uid)
            and self.gen_name in (None, point.gen_name)
            and self.gen_group in (None, point.gen_group)
            and (self.tags is None or not self.tags.isdisjoint(point.tags or ()))
        )


def as_tags(tags: str | Iterable[str]) -> tuple[str, ...]:
    """Accept one tag or several."""
    return (tags,) if isinstance(tags, str) else tuple(tags)


@overload
def operator(func: _Function, /) -> _Function: ...
@overload
def operator(
    *,
    name: str | None = None,
    uid: str | None = None,
    tags: str | Iterable[str] | None = None,
    gen_name: str | None = None,
    gen_group: str | None = None,
) -> Callable[[_Function], _Function]: ...
def operator(
    func: Handler | None = None,
    /,
    *,
    name: str | None = None,
    uid: str | None = None,
    tags: str | Iterable[str] | None = None,
    gen_name: str | None = None,
    gen_group: str | None = None,
) -> Any:
    """Mark a strategy's method as the operator ``name``, by default the method's own name.

    The other keywords narrow it to choices with that ``uid``, with one of those ``tags``, or in that generator or
    group. The narrowest operator wins, and between equals that of the subclass. It is called with the keywords
    ``domain``, ``context``, ``op_info`` and whatever else the choice passes.
    """

    def mark(handler: Handler) -> Handler:
        tag_set = None if tags is None else frozenset(as_tags(tags))
        vars(handler)["_operator_scope"] = _Scope(name or handler.__name__, uid, tag_set, gen_name, gen_group)
        return handler

    return mark if func is None else mark(func)


def method(func: _Function) -> _Function:
    """Mark a strategy's method as a helper that generators call through a ``stub``. Such a call is not a choice."""
    vars(func)["_is_strategy_method"] = True
    return func


class Strategy(abc.ABC):
    """Makes the choices. The generator's function is run again and again until ``is_finished()``.

    Set up what belongs to one iteration in ``init``. While an instance serves one iteration, any other iteration
    gets a shallow copy of it.
    """

    _run_state: ClassVar[tuple[str, ...]] = ()  # the attributes that `init` renews

    @property
    def __stands_in_for__(self) -> tuple[Any, ...]:
        """Running a sweep does not move the content hash of its generator."""
        return type(self), {name: value for name, value in vars(self).items() if name not in self._run_state}

    def init(self) -> None:  # noqa: B027
        """An iteration starts."""

    def init_run(self) -> None:  # noqa: B027
        """A run starts."""

    def finish_run(self) -> None:  # noqa: B027
        """A run has ended, and another result is wanted."""

    def finish(self) -> None:  # noqa: B027
        """The iteration is over."""

    @abc.abstractmethod
    def is_finished(self) -> bool:
        """Tell whether no run is left."""

    def generic_op(
        self,
        domain: Any = None,
        context: Any = None,
        model: GeneratorModel | None = None,
        op_info: Any = None,
        handler: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Make one choice. ``handler`` is the operator that serves it; by default its result is the choice."""
        return handler(self, domain=domain, context=context, op_info=op_info, **kwargs)

    def repeated_choices(self) -> int | None:
        """Return how many of its first choices the coming run shares with the last, if that is known.

        Sub-generators with ``caching=True`` are not run again within that stretch.
        """
        return None


def find_operator(strategy: Strategy, point: OpInfo) -> Handler:
    """Return the unbound method of ``strategy`` that serves ``point``."""
    ranks: dict[str, tuple[int, int]] = {}
    for age, cls in enumerate(type(strategy).__mro__):
        for name, member in vars(cls).items():
            scope = getattr(member, "_operator_scope", None)
            if isinstance(scope, _Scope) and scope.covers(point):
                ranks.setdefault(name, (scope.count(None), age))
    best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) == 1:
        handler: Handler = getattr(type(strategy), best[0])
        return handler
    problem = f"Could not resolve {point}: {type(strategy).__name__}"
    if best:
        raise SweepError(f"{problem} has {' and '.join(best)}, which fit equally well. Narrow one in its @operator.")
    raise SweepError(f"{problem} has no operator for it. Use a strategy that defines {point.op_type} with @operator.")


def find_method(strategy: Strategy, name: str) -> Handler | None:
    """Return the bound helper method of that name, if ``strategy`` has one."""
    if any(hasattr(vars(cls).get(name), "_is_strategy_method") for cls in type(strategy).__mro__):
        helper: Handler = getattr(strategy, name)
        return helper
    return None


def ask_model(
    model: GeneratorModel | None, domain: Any, context: Any, op_info: OpInfo, kwargs: dict[str, Any]
) -> Iterable[Any] | None:
    """Return the values that ``model`` proposes, or ``None`` if there is no model or it abstains."""
    try:
        return None if model is None else model.infer(domain=domain, context=context, op_info=op_info, **kwargs)
    except NotImplementedError:  # how Atlas's models abstain
        return None
