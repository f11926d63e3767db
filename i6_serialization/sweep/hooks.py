"""Base classes for watching a sweep and for guiding it."""

from __future__ import annotations

import abc
from collections.abc import Iterable
from typing import Any


class Hook:
    """Watches a generator. Override what you need; raising ``ExceptionAsContinue`` around a choice drops the point."""

    def init(self, f_args: tuple[Any, ...], f_kwargs: dict[str, Any]) -> None:
        """An iteration starts, with these arguments for the generator."""

    def init_run(self, f_args: tuple[Any, ...], f_kwargs: dict[str, Any]) -> None:
        """A run of the generator's function starts."""

    def before_op(self, domain: Any = None, context: Any = None, op_info: Any = None, **kwargs: Any) -> None:
        """A choice is about to be made. ``op_info`` is its ``OpInfo``."""

    def after_op(
        self, domain: Any = None, context: Any = None, op_info: Any = None, retval: Any = None, **kwargs: Any
    ) -> None:
        """``retval`` was chosen."""

    def finish_run(self) -> None:
        """The run has returned or was dropped."""

    def finish(self) -> None:
        """The iteration is over, also if it was left early."""


class GeneratorModel(abc.ABC):
    """Says which values a choice tries, and in what order."""

    @abc.abstractmethod
    def infer(self, domain: Any, context: Any = None, op_info: Any = None, **kwargs: Any) -> Iterable[Any] | None:
        """Return the values to try, best first, or ``None`` to leave this choice to the strategy."""
