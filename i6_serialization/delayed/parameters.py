"""Copies and pickles of torch parameters that keep what torch drops: their attributes and signs of training."""

from __future__ import annotations

import copy
import sys
from typing import Any

from i6_serialization.values.pytorch.weights import write_count


def is_parameter(obj: Any) -> bool:
    return "torch" in sys.modules and type(obj) is sys.modules["torch"].nn.Parameter


def _history(parameter: Any) -> tuple[int, bool]:
    return write_count(parameter), parameter.grad is not None


def _with_history(parameter: Any, writes: int, has_gradient: bool) -> Any:
    """Give a copy the signs by which trained weights are told from fresh ones; torch drops them."""
    torch = sys.modules["torch"]
    for _ in range(min(writes, 16) - write_count(parameter)):  # no constructor writes more often
        torch.autograd.graph.increment_version(parameter)
    if has_gradient and parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter


def _new_parameter(data: Any, requires_grad: bool, attributes: dict[str, Any], writes: int, has_gradient: bool) -> Any:
    parameter = sys.modules["torch"].nn.Parameter(data.clone(), requires_grad)
    vars(parameter).update(attributes)
    return _with_history(parameter, writes, has_gradient)


def complete_copy(parameter: Any, memo: dict[Any, Any]) -> None:
    """Give the deep copy of ``parameter`` in ``memo`` what torch left out of it."""
    twin = _with_history(memo[id(parameter)], *_history(parameter))
    vars(twin).update(copy.deepcopy(vars(parameter), memo))


def reduced_parameter(parameter: Any) -> tuple[Any, ...]:
    """Return what pickle needs to make ``parameter`` again."""
    return _new_parameter, (parameter.data, parameter.requires_grad, dict(vars(parameter)), *_history(parameter))
