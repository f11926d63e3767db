"""Modules with ``torch.nn.utils.parametrize``: torch gives each a class of its own, which has no name to import."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple


class Norm(NamedTuple):
    """The call ``torch.nn.utils.parametrizations.<function>(layer, **options)``."""

    function: str
    options: dict[str, Any]


def is_parametrized(value: Any) -> bool:
    """Tell whether ``value`` is a module whose class torch made for its parametrizations."""
    cls = type(value)
    return cls.__module__ == "torch.nn.utils.parametrize" and "__getstate__" in vars(cls)


def plain_class(value: Any) -> Any:
    """Return the class that ``value`` had before any parametrization."""
    return type(value).__bases__[0] if is_parametrized(value) else type(value)


def norms_of(module: Any) -> list[Norm] | None:
    """Return the calls that parametrized ``module``; ``None`` unless all are weight_norm or spectral_norm."""
    norms = []
    for name, (first, *others) in module.parametrizations.items() if is_parametrized(module) else ():
        kind = f"{type(first).__module__}.{type(first).__name__}".removeprefix("torch.nn.utils.parametrizations.")
        if others or kind not in ("_WeightNorm", "_SpectralNorm"):
            return None
        settings = {"name": name, **vars(first)}
        defaults = {"name": "weight", "n_power_iterations": 1, "eps": 1e-12, "dim": 0}
        if kind == "_SpectralNorm" and getattr(module, "transposed", False):
            defaults["dim"] = 1
        options = {key: settings[key] for key, default in defaults.items() if settings.get(key, default) != default}
        norms.append(Norm("weight_norm" if kind == "_WeightNorm" else "spectral_norm", options))
    return norms


def with_norms(layer: Any, norms: list[Norm]) -> Any:
    """Parametrize ``layer``, and return it."""
    for function, options in norms:
        getattr(sys.modules["torch"].nn.utils.parametrizations, function)(layer, **options)
    return layer


# Configs carry the source of this function, so its body imports what it needs.
def reduce_parametrized(module: Any) -> Any:
    """Pickle a parametrized module, which torch refuses: let torch make the class again, then restore the state."""
    import functools
    import sys

    torch = sys.modules["torch"]
    cls = type(module).__bases__[0]
    blank = torch.nn.Module()
    for name in module.parametrizations:
        blank.register_buffer(name, torch.empty(0))

    class Empty:  # loads as an instance of `cls`, past that class's own pickling
        def __reduce__(self):  # type: ignore[no-untyped-def]
            return object.__new__, (cls,), vars(blank), None, None, torch.nn.Module.__setstate__

    register = torch.nn.utils.parametrize.register_parametrization
    register = functools.partial(register, parametrization=torch.nn.Identity())
    state = getattr(cls, "__getstate__", vars)(module)
    return functools.reduce, (register, list(module.parametrizations), Empty()), state
