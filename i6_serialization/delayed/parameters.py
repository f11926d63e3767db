"""Copies and pickles of torch's values that keep what torch drops or refuses, such as a parameter's attributes."""

from __future__ import annotations

import copy
import sys
from typing import Any

from i6_serialization.values.pytorch.parametrized import is_parametrized
from i6_serialization.values.pytorch.tensors import is_tensor
from i6_serialization.values.pytorch.weights import write_count


def is_parameter(obj: Any) -> bool:
    return "torch" in sys.modules and type(obj) is sys.modules["torch"].nn.Parameter


def _history(parameter: Any) -> tuple[int, bool]:
    return write_count(parameter), parameter.grad is not None


def _with_history(parameter: Any, writes: int, has_gradient: bool) -> Any:
    """Give a copy the signs by which trained weights are told from fresh ones; torch drops them."""
    torch = sys.modules["torch"]
    for _ in range(min(writes, 16) - write_count(parameter)):  # no constructor writes more often
        parameter.detach()[None][:0].zero_()  # a write to no element, which every torch counts
    if has_gradient and parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter


def _new_parameter(data: Any, requires_grad: bool, attributes: dict[str, Any], writes: int, has_gradient: bool) -> Any:
    torch = sys.modules["torch"]
    with torch.inference_mode(False):  # torch counts no writes to a tensor that was made in that mode
        parameter = torch.nn.Parameter(data.clone(), requires_grad)
        vars(parameter).update(attributes)
        return _with_history(parameter, writes, has_gradient)


def prepare_copy(held: list[Any], memo: dict[Any, Any]) -> None:
    """Put into ``memo`` the copies of those tensors among ``held`` that torch's own copying would fail on."""
    if "torch" not in sys.modules:
        return
    # The search of a value misses this list, in which a parametrized RNN keeps its computed weights.
    flat_weights = [
        weight for module in filter(is_parametrized, held) for weight in vars(module).get("_flat_weights", ())
    ]
    for tensor in filter(is_tensor, [*held, *flat_weights]):
        if id(tensor) in memo:
            continue
        if is_parameter(tensor) and sys.modules["torch"].is_inference_mode_enabled():
            memo[id(tensor)] = _new_parameter(tensor.data, tensor.requires_grad, {}, *_history(tensor))
        elif not tensor.is_leaf:  # the older weight_norm leaves one on its layer
            twin = memo[id(tensor)] = tensor.detach().clone().requires_grad_()
            vars(twin).update(copy.deepcopy(vars(tensor), memo))


def complete_copy(parameter: Any, memo: dict[Any, Any]) -> None:
    """Give the deep copy of ``parameter`` in ``memo`` what torch left out of it."""
    twin = _with_history(memo[id(parameter)], *_history(parameter))
    vars(twin).update(copy.deepcopy(vars(parameter), memo))


def reduced_parameter(parameter: Any) -> tuple[Any, ...]:
    """Return what pickle needs to make ``parameter`` again."""
    return _new_parameter, (parameter.data, parameter.requires_grad, dict(vars(parameter)), *_history(parameter))
