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
    """Mark a method of a `Strategy` as the one that answers a kind of choice, such as `Select`.

    The method is called with the keywords ``domain``, ``context``, ``op_info`` and any others that the choice passes.
    If several operators fit a choice, the one with the most conditions wins, and then that of the subclass.

    Args:
        func: The method. Leave it out to give any of the other arguments.
        name: The kind of choice that the method answers. The default is the method's own name.
        uid: Answer only the choices with this ``uid``.
        tags: Answer only the choices that have one of these tags.
        gen_name: Answer only the choices in the generator of this name.
        gen_group: Answer only the choices in the generators of this group.

    Examples:
        >>> from i6_serialization import DfsStrategy, generator, stub
        >>> class LogScale(DfsStrategy):
        ...     @operator
        ...     def Powers(self, domain, **kwargs):
        ...         return [2**exponent for exponent in domain]
        >>> @stub
        ... def Powers(domain): ...
        >>> list(generator(lambda: Powers([7, 8]), strategy=LogScale()).generate())
        [128, 256]
    """

    def mark(handler: Handler) -> Handler:
        tag_set = None if tags is None else frozenset(as_tags(tags))
        vars(handler)["_operator_scope"] = _Scope(name or handler.__name__, uid, tag_set, gen_name, gen_group)
        return handler

    return mark if func is None else mark(func)


def method(func: _Function) -> _Function:
    """Mark a method of a `Strategy` as a helper that generators call through a `stub`.

    Such a call is not a choice, so hooks, traces and replays do not see it.

    Args:
        func: The method.
    """
    vars(func)["_is_strategy_method"] = True
    return func


class Strategy(abc.ABC):
    """Base class for your own way to search a sweep. It decides what each choice returns, and when to stop.

    An iteration is one pass over ``generate()``. It consists of runs of the generator's function, which follow each
    other until `is_finished` is true. A subclass defines that method and an `operator` for each kind of choice.

    Set up what belongs to one iteration in `init`. While an instance serves one iteration, any other iteration gets a
    shallow copy of it.
    """

    _run_state: ClassVar[tuple[str, ...]] = ()  # the attributes that `init` renews

    @property
    def __stands_in_for__(self) -> tuple[Any, ...]:
        """Running a sweep does not move the content hash of its generator."""
        return type(self), {name: value for name, value in vars(self).items() if name not in self._run_state}

    def init(self) -> None:  # noqa: B027
        """Prepare an iteration. This is called before its first run."""

    def init_run(self) -> None:  # noqa: B027
        """Prepare a run. This is called before each run of the generator's function."""

    def finish_run(self) -> None:  # noqa: B027
        """Move on to the next point. This is called when a run has ended and another result is wanted."""

    def finish(self) -> None:  # noqa: B027
        """Clean up. This is called when the iteration is over, also if it was left early."""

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
        """Make one choice, and return the chosen value. By default, that is what ``handler`` returns.

        Args:
            domain: The values to choose from.
            context: The ``context`` that the generator has given to the choice.
            model: The generator's `GeneratorModel`, if it has one.
            op_info: The `OpInfo` that says which choice this is.
            handler: The `operator` that fits the choice, as a function that takes the strategy first.
            **kwargs: The other keywords of the choice, such as ``lengths``.
        """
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
