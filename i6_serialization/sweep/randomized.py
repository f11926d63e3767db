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
    """Draws each choice at random, so points repeat and the iteration does not end.

    Its operators, and those of a subclass, return one value, drawn with ``self.rng``. Where a model proposes
    values, one of them is drawn.

    :param seed: every iteration starts from it. Without one, ``random.seed`` decides.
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
        return self._draw("Select", domain, kwargs)

    @operator
    def Subset(self, domain: Any, context: Any = None, **kwargs: Any) -> Any:
        return self._draw("Subset", domain, kwargs)

    @operator
    def OrderedSubset(self, domain: Any, context: Any = None, **kwargs: Any) -> Any:
        return self._draw("OrderedSubset", domain, kwargs)

    @operator
    def Product(self, domain: Any, context: Any = None, **kwargs: Any) -> Any:
        return self._draw("Product", domain, kwargs)

    @operator
    def Sequence(self, domain: Any, context: Any = None, **kwargs: Any) -> Any:
        return self._draw("Sequence", domain, kwargs)
