"""Recognises our classes and upstream's alike, without importing either."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any

from i6_serialization.analysis.parts.beside_hash import is_returnn_config as is_returnn_config

_HOMES = ("i6_serialization.", "i6_core.", "i6_experiments.common.setups.")


def is_a(value: Any, class_name: str) -> bool:
    """Tell whether ``value`` is an instance of our class of that name, or of upstream's."""
    cls: type = type(value)
    return class_name in _standard_names(cls)


@functools.lru_cache(maxsize=1024)
def _standard_names(cls: type) -> frozenset[str]:
    return frozenset(base.__name__ for base in cls.__mro__ if is_standard(base))


def is_standard(definition: Any) -> bool:
    """Tell whether a class or function is ours or upstream's, rather than a user's."""
    return str(definition.__module__).startswith(_HOMES)


def has_standard_text(serializer: Any) -> bool:
    """Tell whether no subclass has changed what the object writes."""
    own = [cls for cls in type(serializer).__mro__ if not is_standard(cls)]
    overridden = (vars(cls) for cls in own if not cls.__module__.startswith(("sisyphus.", "builtins")))
    return not any("get" in names or "TEMPLATE" in names for names in (vars(serializer), *overridden))


def is_collection(value: Any) -> bool:
    """Tell whether ``value`` is a collection of serializer objects."""
    return is_a(value, "Collection") or (_is_instance(value) and "serializer_objects" in getattr(value, "__dict__", ()))


def is_serializer(value: Any) -> bool:
    """Tell whether ``value`` is a serializer object."""
    return hasattr(type(value), "use_for_hash") or is_a(value, "SerializerObject")


def is_tensor(value: Any) -> bool:
    """Tell whether ``value`` is a torch tensor."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _is_instance(value: Any) -> bool:
    return not isinstance(value, type | types.ModuleType)
