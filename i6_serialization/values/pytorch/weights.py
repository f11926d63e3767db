"""Which weights of a ``torch.nn`` layer were changed since it was built, judged against fresh twins."""

from __future__ import annotations

import sys
import threading
import warnings
from typing import Any

from i6_serialization.errors import WeightsWarning

_random_state_lock = threading.Lock()
_MOST_COUNTED = 100_000  # finding equal values needs a sort


def fresh_twins(cls: type, arguments: dict[str, Any]) -> tuple[Any, Any]:
    """Build the module twice, or once if that draws no random numbers. The caller's random state is kept."""
    torch = sys.modules["torch"]
    with _random_state_lock, torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        start = torch.default_generator.manual_seed(0).get_state()
        twin = cls(**arguments)
        return twin, twin if torch.equal(start, torch.get_rng_state()) else cls(**arguments)


def changed_weights(module: Any, twin: Any, other_twin: Any) -> list[str]:
    torch = sys.modules["torch"]
    fresh, other = twin.state_dict(keep_vars=True), other_twin.state_dict(keep_vars=True)
    drawn = [tensor.detach().abs() for name, tensor in fresh.items() if _is_drawn(tensor, other[name])]
    count = sum(tensor.numel() for tensor in drawn)
    bound = max((float(tensor.max()) for tensor in drawn), default=0) * (4 + 1e4 / (count or 1) ** 2)
    names, doubtful = [], []
    for name, tensor in module.state_dict(keep_vars=True).items():
        if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
            continue
        if not _is_drawn(fresh[name], other[name]):
            changed = not torch.equal(tensor.cpu(), fresh[name])
        else:
            # Random values cannot be compared, but torch counts the in-place writes to each tensor.
            writes = write_count(tensor)
            changed = writes > write_count(fresh[name]) or tensor.grad is not None
            is_copy = writes < write_count(fresh[name])
            changed = changed or (is_copy and not tensor.requires_grad)  # as from `Embedding.from_pretrained`
            if not changed and (is_copy or not _looks_like(tensor.detach(), fresh[name].detach(), bound)):
                doubtful.append(name)
        if changed:
            names.append(name)
    if doubtful:
        warnings.warn(
            f"{type(module).__qualname__} is written without the values of {', '.join(doubtful)}, which were copied or "
            "set by hand and may be trained. Wrap the module in ByContent(...) to keep them, or build it with "
            "serialize(...) if they are fresh.",
            WeightsWarning,
            stacklevel=2,
        )
    return names


def _is_drawn(tensor: Any, other: Any) -> bool:
    torch = sys.modules["torch"]
    return not torch.nn.parameter.is_lazy(tensor) and not torch.equal(tensor, other)


def write_count(tensor: Any) -> int:
    """Return how often a tensor was written in place. A copy starts at zero."""
    return 0 if tensor.is_inference() else int(tensor._version)


def _looks_like(tensor: Any, fresh: Any, bound: float) -> bool:
    """Catch writes through ``.data``, which torch does not count, when they leave values that no draw would give."""
    count = tensor.numel()
    if float(tensor.abs().max()) > bound:
        return False
    if count < 4 or tensor.is_complex():
        return True
    if count <= _MOST_COUNTED:
        repeats, fresh_repeats = (int(t.unique(return_counts=True)[1].max()) for t in (tensor, fresh))
        if repeats == count or repeats > 3 + 3 * fresh_repeats:
            return False
    spread, fresh_spread = (float(t.float().square().mean().sqrt()) for t in (tensor, fresh))
    tolerance: float = 1 + 60 / count**0.75 + 8 / count**0.5
    return fresh_spread / tolerance <= spread <= fresh_spread * tolerance
