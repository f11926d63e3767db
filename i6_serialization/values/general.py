"""The state of an object whose class has no rule of its own: its attributes, or what pickle would store."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from i6_serialization.errors import UnstableHashError
from i6_serialization.values.hidden import all_attributes, hides_attributes
from i6_serialization.values.pythons import wrapper_attributes
from i6_serialization.values.reduction import reduction_of
from i6_serialization.values.sisyphus_state import members, state_is_instance_dict

_BOOKKEEPING = ("__orig_class__", "__weakref__", "__dict__", "_attrs_cached_hash")
_PICKLE_HOOKS = ("__reduce__", "__reduce_ex__", "__setstate__")


def without_caches(cls: type, attributes: Mapping[Any, Any]) -> dict[Any, Any]:
    """Return the attributes that no ``cached_property`` of ``cls`` has stored."""
    return {
        name: value
        for name, value in wrapper_attributes(attributes).items()
        if not isinstance(getattr(cls, str(name), None), functools.cached_property)
    }


def instance_attributes(obj: Any) -> dict[str, Any]:
    """Return the attributes of ``obj``, without those that merely cache something."""
    attributes = without_caches(type(obj), all_attributes(obj) if hides_attributes(obj) else members(obj))
    for name in _BOOKKEEPING:
        attributes.pop(name, None)
    return attributes


def pickles_as_its_dict(cls: type) -> bool:
    """Tell whether the class leaves it to Python what is pickled, and that is just the ``__dict__`` of an instance."""
    has_no_hooks = all(getattr(cls, hook, None) is getattr(object, hook, None) for hook in _PICKLE_HOOKS)
    return has_no_hooks and state_is_instance_dict(cls)


def attribute_steps(attributes: Mapping[Any, Any]) -> list[tuple[str, Any]]:
    """Pair each value with its step, such as ``.dropout``. An entry like ``"<items>"`` has no step of its own."""
    return [(f".{name}" if str(name).isidentifier() else "", value) for name, value in attributes.items()]


def pickled_state(obj: Any) -> Any:
    """Return the parts that pickle would rebuild ``obj`` from, by name."""
    try:
        reduction = reduction_of(obj)
    except Exception as error:
        raise UnstableHashError(
            f"an object of type {type(obj).__qualname__} has no state to hash ({error}). "
            "Say what counts in it, or in the object that holds it, with register_state(cls, function), "
            "or wrap it in Unhashed(value) or HashAs(value, key)."
        ) from error
    if isinstance(reduction, str):
        return reduction
    cls = type(obj)
    further = {
        "<create>": None if reduction.create is cls else reduction.create,
        "<args>": reduction.args or None,
        "<kwargs>": reduction.kwargs or None,
        "<elements>": reduction.elements or None,
        "<items>": dict(reduction.items) or None,
        # An exception has an empty state only once something has looked at its `__dict__`.
        "<state>": None if type(reduction.state) is dict and not reduction.state else reduction.state,
    }
    given = {name: value for name, value in further.items() if value is not None}
    return without_caches(cls, reduction.attributes) | given
