"""Tells whether a module still has the parameters that its constructor gave it."""

from __future__ import annotations

import warnings
from typing import Any

from i6_serialization.errors import WeightsWarning
from i6_serialization.values.arrays import tensor_state
from i6_serialization.values.pytorch.weights import listed


class Weights:
    """A fingerprint of each parameter's values. Copied or pickled with the module, it follows the copy."""

    def __init__(self, module: Any) -> None:
        # The module's own dicts, and not the module: a cycle would keep GPU memory until the collector runs.
        self._parameters, self._children = module._parameters, module._modules
        self._initial = {name: _fingerprint(parameter) for name, parameter in self._current().items()}

    def _current(self) -> dict[str, Any]:
        found = {name: parameter for name, parameter in self._parameters.items() if parameter is not None}
        for prefix, child in self._children.items():
            if child is not None:
                found.update(child.named_parameters(prefix))
        return found

    def changed(self) -> list[str]:
        """Return the names of the parameters that were changed, frozen, added or removed."""
        current = self._current()
        names = [name for name in self._initial if name not in current]
        return names + [name for name, parameter in current.items() if self._is_changed(name, parameter)]

    def _is_changed(self, name: str, parameter: Any) -> bool:
        if name not in self._initial:
            return True
        if self._initial[name] is None:  # a lazy parameter had no values; a gradient shows that it was trained since
            return parameter.grad is not None
        return _fingerprint(parameter) != self._initial[name]

    def warn_if_changed(self, class_name: str) -> None:
        """Warn that what is being written lacks the present weights, if they are not the constructor's."""
        if names := self.changed():
            warnings.warn(
                f"{class_name} is written as its constructor call, without weights, but its parameters have changed "
                f"since then: {listed(names)}. "
                "Load a saved state_dict(), or wrap the module in ByContent(...); if they were frozen, do that in the "
                "constructor.",
                WeightsWarning,
                stacklevel=2,
            )


def _fingerprint(parameter: Any) -> str | None:
    try:
        state = tensor_state(parameter)
    except (RuntimeError, ValueError, TypeError):  # lazy or sharded, or NumPy is missing
        return None
    return repr(list(state.values())) if isinstance(state.get("data"), str) else None
