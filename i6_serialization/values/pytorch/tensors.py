"""What a tensor holds beside its data."""

from __future__ import annotations

import sys
from typing import Any

from i6_serialization.values import arrays


def is_tensor(value: Any) -> bool:
    """Tell whether ``value`` is a torch tensor, without importing torch."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def marks_of(tensor: Any) -> dict[str, Any]:
    """Return the attributes that were set on a tensor, without the one that running under ``torch.compile`` leaves."""
    return {name: value for name, value in vars(tensor).items() if name != "_dynamo_static_input_type"}


def tensor_state(tensor: Any) -> dict[str, Any]:
    """Return the data of a tensor and the attributes that were set on it, such as a parameter's weight decay."""
    state = arrays.tensor_state(tensor)
    for name, value in marks_of(tensor).items():
        # Two entries, because stored content hashes have the public attributes of a subclass under the first.
        state.setdefault("<private notes>" if name.startswith("_") else "<notes>", {})[name] = value
    return state
