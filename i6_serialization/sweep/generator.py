"""``@generator``, and the objects that it makes."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, SupportsIndex, overload

from attrs import evolve

from i6_serialization.errors import ArgumentError
from i6_serialization.source.homes import import_path
from i6_serialization.sweep.depth_first import DfsStrategy
from i6_serialization.sweep.errors import SweepError
from i6_serialization.sweep.hooks import GeneratorModel, Hook
from i6_serialization.sweep.iteration import Settings, iterate
from i6_serialization.sweep.randomized import RandStrategy
from i6_serialization.sweep.replay import checked_values
from i6_serialization.sweep.run import Place, active_runner
from i6_serialization.sweep.strategy import Strategy
from i6_serialization.sweep.tracing import GeneratorTrace

_by_name: dict[str, Generator] = {}
# Keyed by where a member is defined, so that running a notebook's cell again replaces it.
_groups: dict[str, dict[tuple[str, ...], Generator]] = {}


def _make_strategy(strategy: str | Strategy, seed: int | None = None) -> Strategy:
    if strategy == "randomized":
        return RandStrategy(seed)
    if strategy == "shuffled":
        return DfsStrategy(shuffle_seed=seed or 0)
    if strategy != "dfs" and not isinstance(strategy, Strategy):
        raise ArgumentError(f"strategy is 'dfs', 'shuffled', 'randomized' or a Strategy instance, not {strategy!r}.")
    if seed is not None:
        raise ArgumentError("seed= goes with strategy='randomized' or 'shuffled'; give an instance its seed yourself.")
    return strategy if isinstance(strategy, Strategy) else DfsStrategy()


def _checked_hooks(hooks: Iterable[Hook]) -> tuple[Hook, ...]:
    listed = tuple(hooks) if isinstance(hooks, Iterable) else (hooks,)
    for hook in listed:
        if not isinstance(hook, Hook):
            raise ArgumentError(f"a hook is an instance of a subclass of Hook, and {hook!r} is not.")
    return listed


class Generator:
    """A sweep: a function that makes choices, and that is run once for each combination of them.

    The decorator `generator` makes these objects. Each combination of choices is called a point.

    Args:
        func: The function, which makes its choices with `Select` and the like, and returns one result.
        strategy: Which points are visited, and in what order. `with_env` lists the possible values.
        model: A `GeneratorModel` that says which values each choice tries.
        name: Registers the generator for `get_generator_by_name`, and replaces the function's name in traces and for
            ``@operator(gen_name=...)``.
        group: Registers the generator for `get_group_by_name` and ``@operator(gen_group=...)``.
        caching: When another generator calls this one in depth-first order, do not run it again while only later
            choices change. Those results then share the object that this generator returned.
        metadata: Any dict of your own. It is kept as the attribute ``metadata``.
    """

    def __init__(
        self,
        func: Callable[..., Any],
        *,
        strategy: str | Strategy = "dfs",
        model: GeneratorModel | None = None,
        name: str | None = None,
        group: str | None = None,
        caching: bool = False,
        metadata: dict[Any, Any] | None = None,
    ) -> None:
        if not callable(func) and not isinstance(func, classmethod):
            raise ArgumentError(f"@generator takes a function, not {func!r}; give options by keyword: name='x'.")
        lazy_kinds = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
        if any(is_kind(func) for is_kind in lazy_kinds):
            raise ArgumentError(f"{func!r} uses yield or async; a @generator function returns one result for each run.")
        functools.update_wrapper(self, func)
        self.func = func
        self.name: str = name or getattr(func, "__name__", type(func).__name__)
        self.group = group
        self.caching = caching
        self.metadata = {} if metadata is None else metadata
        self.settings = Settings(strategy=_make_strategy(strategy), model=model)
        self._joins_caller = True
        if name is not None:
            _by_name[name] = self
        if group is not None:
            _groups.setdefault(group, {})[self.__module__, getattr(func, "__qualname__", ""), self.name] = self

    def generate(self, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
        """Yield the result of each point. A result is computed only when it is asked for.

        Args:
            *args: The positional arguments for each run of the function.
            **kwargs: The keyword arguments for each run.
        """
        return iterate(self.func, Place(self.name, self.group), self.settings, args, kwargs)

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        """Return the first result that `generate` would yield.

        Args:
            *args: The positional arguments for the function.
            **kwargs: Its keyword arguments.

        Raises:
            SweepError: Every point was dropped.
        """
        results = iterate(self.func, Place(self.name, self.group), self.settings, args, kwargs, only_one=True)
        with contextlib.closing(results):
            for result in results:
                return result
        raise SweepError(f"{self.name} has no result: every run met an empty domain or was dropped by an exception.")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Inside another generator, make the choices as a part of its run. Elsewhere, return the first result."""
        runner = active_runner()
        if runner is None or not self._joins_caller:
            return self.call(*args, **kwargs)
        body = functools.partial(self.func, *args, **kwargs)
        return runner.enter(Place(self.name, self.group), body, caching=self.caching)

    def with_env(
        self,
        *,
        strategy: str | Strategy | None = None,
        seed: int | None = None,
        model: GeneratorModel | None = None,
        tracing: bool | None = None,
        replay: GeneratorTrace | Mapping[str, Sequence[Any]] | None = None,
        hooks: Iterable[Hook] | None = None,
        ignore_exceptions: bool | None = None,
    ) -> Generator:
        """Return a copy of this generator with other settings. A setting that is left at ``None`` stays as it is.

        The copy always runs by itself: if another generator calls it, its choices do not join that generator's run.

        Args:
            strategy: ``"dfs"`` gives every point in order, ``"shuffled"`` every point in random order, and
                ``"randomized"`` draws points without end. An instance of `Strategy` is accepted too.
            seed: The seed for ``"shuffled"`` and ``"randomized"``. Without a ``strategy``, it selects the latter.
            model: A `GeneratorModel` that says which values each choice tries.
            tracing: Yield pairs of a result and its `GeneratorTrace`.
            replay: A trace, whose run is then repeated. Or a dict that fixes some choices: it maps a ``uid`` to a list
                with one value for each time that a run makes this choice.
            hooks: `Hook` objects that are called around each run and each choice, in place of the default hooks.
            ignore_exceptions: Drop the points whose run raises an exception other than a `SweepError`.

        Examples:
            >>> from i6_serialization import Select
            >>> space = generator(lambda: (Select(["adam", "sgd"], uid="opt"), Select([1, 2])))
            >>> list(space.with_env(replay={"opt": ["sgd"]}).generate())
            [('sgd', 1), ('sgd', 2)]
        """
        changes: dict[str, Any] = {"model": model, "tracing": tracing, "ignore_exceptions": ignore_exceptions}
        if strategy is not None or seed is not None:
            changes["strategy"] = _make_strategy("randomized" if strategy is None else strategy, seed)
        if replay is not None:
            changes["replay"] = replay if isinstance(replay, GeneratorTrace) else checked_values(replay)
        if hooks is not None:
            changes["hooks"] = _checked_hooks(hooks)
        given = {name: value for name, value in changes.items() if value is not None}
        return self._replace(settings=evolve(self.settings, **given), _joins_caller=False)

    def set_default_strategy(self, strategy: str | Strategy, as_group: bool = True) -> None:
        """Change the strategy of this generator itself, where `with_env` would return a copy.

        Args:
            strategy: ``"dfs"``, ``"shuffled"``, ``"randomized"`` or an instance of `Strategy`.
            as_group: Also change the other generators of its group.
        """
        made = _make_strategy(strategy)
        for member in self._members(as_group):
            member.settings = evolve(member.settings, strategy=made)

    def set_default_model(self, model: GeneratorModel | None) -> None:
        """Change the model of this generator itself, where `with_env` would return a copy.

        Args:
            model: Says which values each choice tries. ``None`` removes the present model.
        """
        self.settings = evolve(self.settings, model=model)

    def register_default_hooks(self, *hooks: Hook, as_group: bool = True) -> None:
        """Add hooks that are called in every later iteration of this generator.

        Args:
            *hooks: Instances of subclasses of `Hook`.
            as_group: Also add them to the other generators of its group.
        """
        for member in self._members(as_group):
            member.settings = evolve(member.settings, hooks=member.settings.hooks + _checked_hooks(hooks))

    def deregister_default_hook(self, hook: Hook, as_group: bool = True, ignore_errors: bool = False) -> None:
        """Remove a hook that `register_default_hooks` has added.

        Args:
            hook: The very object that was added.
            as_group: Also remove it from the other generators of the group.
            ignore_errors: Do not raise an `ArgumentError` if this generator does not have the hook.
        """
        if not ignore_errors and all(other is not hook for other in self.settings.hooks):
            raise ArgumentError(f"{hook!r} is not a default hook of {self.name}.")
        for member in self._members(as_group):
            kept = tuple(other for other in member.settings.hooks if other is not hook)
            member.settings = evolve(member.settings, hooks=kept)

    def _members(self, as_group: bool) -> set[Generator]:
        return {self, *(_groups.get(self.group, {}).values() if as_group and self.group is not None else ())}

    def _replace(self, **attributes: Any) -> Generator:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **attributes)
        return twin

    def __get__(self, instance: object, owner: type | None = None) -> Generator:
        bind = None if inspect.ismethod(self.func) else getattr(self.func, "__get__", None)
        bound = self.func if bind is None else bind(instance, owner)
        return self if bound is self.func else self._replace(func=bound, __wrapped__=bound)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        # The function's name leads to this object, so pickle cannot find the function itself.
        if path := import_path(self):
            return path[1]
        return super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"<generator {self.name} of i6_serialization>"


@overload
def generator(func: Callable[..., Any], /, **options: Any) -> Generator: ...
@overload
def generator(**options: Any) -> Callable[[Callable[..., Any]], Generator]: ...
def generator(func: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Turn a function that makes choices into a sweep over all combinations of these choices.

    The function is run once for each combination, so a later choice can depend on an earlier one. Which choices it
    makes may depend on its arguments and its earlier choices, and on nothing else.

    Args:
        func: The function. Leave it out to give options, as in ``@generator(strategy="shuffled")``.
        **options: ``strategy``, ``model``, ``name``, ``group``, ``caching`` and ``metadata``, as for `Generator`.

    Returns:
        A `Generator`, whose method ``generate`` yields the results.

    Examples:
        >>> from i6_serialization import Select
        >>> @generator
        ... def optimizers():
        ...     name = Select(["adam", "sgd"], uid="opt")
        ...     return name, Select([0.0, 0.9]) if name == "sgd" else None
        >>> list(optimizers.generate())
        [('adam', None), ('sgd', 0.0), ('sgd', 0.9)]
    """
    return functools.partial(Generator, **options) if func is None else Generator(func, **options)


def get_generator_by_name(name: str) -> Generator:
    """Return a generator that was registered under a name.

    Args:
        name: The name from ``@generator(name=...)``. If several generators were given it, the last one is returned.

    Raises:
        ArgumentError: No generator has this name.
    """
    if name not in _by_name:
        raise ArgumentError(f"no generator was defined with name={name!r}; the names are {sorted(_by_name)}.")
    return _by_name[name]


def get_group_by_name(group: str) -> list[Generator]:
    """Return the generators of a group.

    Args:
        group: The name from ``@generator(group=...)``.

    Raises:
        ArgumentError: No generator belongs to this group.
    """
    if group not in _groups:
        raise ArgumentError(f"no generator was defined with group={group!r}; the groups are {sorted(_groups)}.")
    return list(_groups[group].values())
