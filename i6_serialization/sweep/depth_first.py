"""The strategy that gives every point once."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from i6_serialization.sweep.hooks import GeneratorModel
from i6_serialization.sweep.options import built_in_options
from i6_serialization.sweep.strategy import Strategy, ask_model, operator
from i6_serialization.sweep.walks import OrderedWalk, ShuffledWalk


class DfsStrategy(Strategy):
    """The default strategy, which gives every point of a sweep once. The last choice changes fastest.

    Each `operator` of this class, and of a subclass, returns or yields all options of a choice in order.

    Args:
        operator_iterator_bound: Try only this many options of each choice.
        shuffle_seed: Give the same points in a random order, which this seed fixes.

    Examples:
        >>> from i6_serialization import Select, generator
        >>> list(generator(lambda: Select("abc") + Select("xyz"), strategy=DfsStrategy(2)).generate())
        ['ax', 'ay', 'bx', 'by']
    """

    _run_state = ("_walk",)

    # For subclasses whose constructor does not call this one.
    operator_iterator_bound: int | None = None
    shuffle_seed: int | None = None

    def __init__(self, operator_iterator_bound: int | None = None, *, shuffle_seed: int | None = None) -> None:
        self.operator_iterator_bound = operator_iterator_bound
        self.shuffle_seed = shuffle_seed

    def init(self) -> None:
        self._walk = OrderedWalk() if self.shuffle_seed is None else ShuffledWalk(self.shuffle_seed)

    def finish_run(self) -> None:
        self._walk.advance()

    def is_finished(self) -> bool:
        return self._walk.finished

    def repeated_choices(self) -> int | None:
        return self._walk.repeated

    def generic_op(
        self,
        domain: Any = None,
        context: Any = None,
        model: GeneratorModel | None = None,
        op_info: Any = None,
        handler: Any = None,
        **kwargs: Any,
    ) -> Any:
        def options(values: Any) -> Iterable[Any]:
            offered = ask_model(model, values, context, op_info, kwargs)
            if offered is None:
                offered = handler(self, domain=values, context=context, op_info=op_info, **kwargs)
            bound = self.operator_iterator_bound
            return offered if bound is None else itertools.islice(offered, bound)

        return self._walk.choose(op_info, domain, options)

    @operator
    def Select(self, domain: Any, context: Any = None, **kwargs: Any) -> Iterable[Any]:
        """Return all options of a call of ``Select``, in order.

        Args:
            domain: The values to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, which are ignored.
        """
        return domain if isinstance(domain, Iterator) else built_in_options("Select", domain, kwargs)

    @operator
    def Subset(self, domain: Any, context: Any = None, **kwargs: Any) -> Iterable[Any]:
        """Return all options of a call of ``Subset``, in order.

        Args:
            domain: The values to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, of which ``lengths`` and ``include_empty`` are used.
        """
        return built_in_options("Subset", domain, kwargs)

    @operator
    def OrderedSubset(self, domain: Any, context: Any = None, **kwargs: Any) -> Iterable[Any]:
        """Return all options of a call of ``OrderedSubset``, in order.

        Args:
            domain: The values to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, of which ``lengths`` and ``include_empty`` are used.
        """
        return built_in_options("OrderedSubset", domain, kwargs)

    @operator
    def Product(self, domain: Any, context: Any = None, **kwargs: Any) -> Iterable[Any]:
        """Return all options of a call of ``Product``, in order.

        Args:
            domain: The lists to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, which are ignored.
        """
        return built_in_options("Product", domain, kwargs)

    @operator
    def Sequence(self, domain: Any, context: Any = None, **kwargs: Any) -> Iterable[Any]:
        """Return all options of a call of ``Sequence``, in order.

        Args:
            domain: The values to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, of which ``max_len`` and ``lengths`` are used.
        """
        return built_in_options("Sequence", domain, kwargs)
