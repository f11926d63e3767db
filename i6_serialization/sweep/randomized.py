"""The strategy that draws points without end."""

from __future__ import annotations

import random
from typing import Any

from i6_serialization.sweep.domains import as_sequence
from i6_serialization.sweep.errors import ExceptionAsContinue
from i6_serialization.sweep.hooks import GeneratorModel
from i6_serialization.sweep.options import built_in_options
from i6_serialization.sweep.strategy import Strategy, ask_model, operator


class RandStrategy(Strategy):
    """A strategy that draws each choice at random, so that points repeat and the iteration does not end.

    Each `operator` of this class, and of a subclass, returns one value, which it draws with ``self.rng``. Where a
    `GeneratorModel` proposes values, one of these is drawn.

    Args:
        seed: Every iteration starts from this seed. Without one, the state of Python's ``random`` module decides.
    """

    _run_state = ("rng",)

    seed: int | None = None  # for subclasses whose constructor does not call this one

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed

    def init(self) -> None:
        self.rng = random.Random(random.getrandbits(128) if self.seed is None else self.seed)

    def is_finished(self) -> bool:
        return False

    def generic_op(
        self,
        domain: Any = None,
        context: Any = None,
        model: GeneratorModel | None = None,
        op_info: Any = None,
        handler: Any = None,
        **kwargs: Any,
    ) -> Any:
        proposed = ask_model(model, domain, context, op_info, kwargs)
        if proposed is not None:
            return self._draw("Select", proposed, {})
        return handler(self, domain=domain, context=context, op_info=op_info, **kwargs)

    def _draw(self, op_type: str, domain: Any, kwargs: dict[str, Any]) -> Any:
        options = built_in_options(op_type, as_sequence(domain), kwargs)
        if not options.count():
            raise ExceptionAsContinue
        return options.draw(self.rng)

    @operator
    def Select(self, domain: Any, context: Any = None, **kwargs: Any) -> Any:
        """Draw one option of a call of ``Select``.

        Args:
            domain: The values to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, which are ignored.
        """
        return self._draw("Select", domain, kwargs)

    @operator
    def Subset(self, domain: Any, context: Any = None, **kwargs: Any) -> Any:
        """Draw one option of a call of ``Subset``.

        Args:
            domain: The values to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, of which ``lengths`` and ``include_empty`` are used.
        """
        return self._draw("Subset", domain, kwargs)

    @operator
    def OrderedSubset(self, domain: Any, context: Any = None, **kwargs: Any) -> Any:
        """Draw one option of a call of ``OrderedSubset``.

        Args:
            domain: The values to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, of which ``lengths`` and ``include_empty`` are used.
        """
        return self._draw("OrderedSubset", domain, kwargs)

    @operator
    def Product(self, domain: Any, context: Any = None, **kwargs: Any) -> Any:
        """Draw one option of a call of ``Product``.

        Args:
            domain: The lists to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, which are ignored.
        """
        return self._draw("Product", domain, kwargs)

    @operator
    def Sequence(self, domain: Any, context: Any = None, **kwargs: Any) -> Any:
        """Draw one option of a call of ``Sequence``.

        Args:
            domain: The values to choose from.
            context: Not used.
            **kwargs: The other keywords of the choice, of which ``max_len`` and ``lengths`` are used.
        """
        return self._draw("Sequence", domain, kwargs)
