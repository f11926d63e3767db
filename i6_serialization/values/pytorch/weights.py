"""Which weights of a ``torch.nn`` layer are known to have changed since it was built, judged against fresh twins."""

from __future__ import annotations

import sys
import warnings
from typing import Any, NamedTuple

from i6_serialization.errors import WeightsWarning

_MAX_NAMED = 3


class Verdict(NamedTuple):
    """Names of a layer's weights. Those in neither list equal what the constructor gives."""

    changed: list[str]
    unknown: list[str]  # random, with no sign of a change; that does not prove them fresh


def judge_weights(module: Any, twin: Any, other_twin: Any) -> Verdict:
    """Compare the weights of ``module`` with those of two fresh layers that were built like it."""
    torch = sys.modules["torch"]
    fresh, other = twin.state_dict(keep_vars=True), other_twin.state_dict(keep_vars=True)
    changed, unknown = [], []
    for name, tensor in module.state_dict(keep_vars=True).items():
        if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
            continue
        if torch.equal(fresh[name], other[name]):
            if not torch.equal(tensor.cpu(), fresh[name]):
                changed.append(name)
        elif _shows_a_change(name, tensor, fresh[name]):
            changed.append(name)
        else:
            unknown.append(name)
    # The tensors behind one parametrized weight fit only each other.
    groups = set(map(_group, changed))
    along = [name for name in unknown if _group(name) in groups]
    return Verdict(changed + along, [name for name in unknown if name not in along])


def _group(name: str) -> str:
    return name.split(".")[1] if name.startswith("parametrizations.") else name


def _shows_a_change(name: str, tensor: Any, fresh: Any) -> bool:
    if name.startswith("parametrizations.") and not fresh.requires_grad:
        return False  # the vectors of spectral_norm move in every forward pass
    writes, fresh_writes = write_count(tensor), write_count(fresh)
    is_frozen_copy = writes < fresh_writes and not tensor.requires_grad  # as from `Embedding.from_pretrained`
    return writes > fresh_writes or tensor.grad is not None or is_frozen_copy


def write_count(tensor: Any) -> int:
    """Return how many in-place writes to a tensor torch has counted. It misses some, and a copy starts at zero."""
    return 0 if tensor.is_inference() else int(tensor._version)


def listed(names: list[str]) -> str:
    """Return the first few names of weights, for a message."""
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more


def warn_of_left_out(cls: type, names: list[str]) -> None:
    """Warn that a text or hash lacks the weights with these names, if there are any."""
    if names:
        warnings.warn(
            f"{cls.__qualname__} is written and hashed without the values of {listed(names)}: its constructor draws "
            "them at random, so loaded or trained ones cannot always be told from fresh ones. Build the layer with "
            "serialize(...) for the constructor call alone, or wrap it in ByContent(...) to keep the weights.",
            WeightsWarning,
            stacklevel=1,  # one place for text and hash, so that Python shows the message once
        )
