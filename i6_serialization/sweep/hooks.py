"""Base classes for watching a sweep and for guiding it."""

from __future__ import annotations

import abc
from collections.abc import Iterable
from typing import Any


class Hook:
    """Base class for code that watches a sweep, for example to log its choices. Override the methods that you need.

    Pass an instance to ``with_env(hooks=[...])``. If `before_op` or `after_op` raises `ExceptionAsContinue`, the
    current point is dropped.
    """

    def init(self, f_args: tuple[Any, ...], f_kwargs: dict[str, Any]) -> None:
        """React to the start of an iteration, which is one pass over ``generate()``.

        Args:
            f_args: The positional arguments of the generator's function.
            f_kwargs: Its keyword arguments.
        """

    def init_run(self, f_args: tuple[Any, ...], f_kwargs: dict[str, Any]) -> None:
        """React to the start of one run of the generator's function.

        Args:
            f_args: The positional arguments of the generator's function.
            f_kwargs: Its keyword arguments.
        """

    def before_op(self, domain: Any = None, context: Any = None, op_info: Any = None, **kwargs: Any) -> None:
        """React to a choice that is about to be made.

        Args:
            domain: The values to choose from.
            context: The ``context`` that the generator has given to the choice.
            op_info: The `OpInfo` that says which choice this is.
            **kwargs: The other keywords of the choice, such as ``lengths``.
        """

    def after_op(
        self, domain: Any = None, context: Any = None, op_info: Any = None, retval: Any = None, **kwargs: Any
    ) -> None:
        """React to a choice that has been made.

        Args:
            domain: The values to choose from.
            context: The ``context`` that the generator has given to the choice.
            op_info: The `OpInfo` that says which choice this is.
            retval: The chosen value.
            **kwargs: The other keywords of the choice, such as ``lengths``.
        """

    def finish_run(self) -> None:
        """React to the end of a run, whether it has returned, was dropped or has failed."""

    def finish(self) -> None:
        """React to the end of the iteration, also if it was left early."""


class GeneratorModel(abc.ABC):
    """Base class for a guide that says which values each choice of a sweep tries, and in what order.

    Define `infer`, and pass an instance to ``with_env(model=...)``.
    """

    @abc.abstractmethod
    def infer(self, domain: Any, context: Any = None, op_info: Any = None, **kwargs: Any) -> Iterable[Any] | None:
        """Return the values to try, the best first, or ``None`` to leave this choice to the strategy.

        Args:
            domain: The values to choose from.
            context: The ``context`` that the generator has given to the choice.
            op_info: The `OpInfo` that says which choice this is.
            **kwargs: The other keywords of the choice, such as ``lengths``.
        """
