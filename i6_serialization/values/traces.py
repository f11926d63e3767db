"""What using a library's object leaves in its pickled state, and must not move its hash. Stored hashes rest on it."""

from __future__ import annotations

from types import FunctionType
from typing import Any

from i6_serialization.source.homes import look_up
from i6_serialization.values.generators import MODULE, NAME, is_global_generator
from i6_serialization.values.libraries.pydantic import without_addresses
from i6_serialization.values.origin import is_library

# What SciPy's sparse matrices compute when first asked, and an address that scikit-learn's vectorizers note.
_TRACES = frozenset({"_has_canonical_format", "_has_sorted_indices", "_stop_words_id"})
_AUTOCAST_TRACES = frozenset({"prev", "prev_cache_enabled", "prev_fastdtype"})  # the settings that it will restore


def without_traces_of_use(cls: type, state: Any) -> Any:
    """Return the pickled state of an instance of ``cls`` as it was before the instance was first used."""
    if type(state) is not dict:
        return state
    if hasattr(cls, "random_state"):  # as SciPy's distributions have
        return _with_generator_named(state)
    if "pyfunc" in state and look_up("numpy", "vectorize") in cls.__mro__:
        return _as_newly_vectorized(state)
    if hasattr(cls, "__enter__") and look_up("torch", "autocast") in cls.__mro__:
        return {name: value for name, value in state.items() if name not in _AUTOCAST_TRACES}
    if "core_schema" in state or "__pydantic_validator__" in state:
        return without_addresses(cls, state)
    return _without_notes(state)


def _without_notes(state: dict[Any, Any]) -> dict[Any, Any]:
    if type(state.get("<state>")) is dict:  # from `__getstate__`
        state = {**state, "<state>": _without_notes(state["<state>"])}
    if _TRACES.isdisjoint(state):
        return state
    return {name: value for name, value in state.items() if name not in _TRACES}


def _with_generator_named(state: dict[Any, Any]) -> dict[Any, Any]:
    named: dict[Any, Any] = {key: f"<{MODULE}.{NAME}>" for key, value in state.items() if is_global_generator(value)}
    if type(state.get("<state>")) is dict:
        named["<state>"] = _with_generator_named(state["<state>"])
    return state | named


def _as_newly_vectorized(state: dict[Any, Any]) -> dict[Any, Any]:
    state = {**state, "_ufunc": {}}
    function = state["pyfunc"]
    if isinstance(function, FunctionType) and not is_library(function.__globals__):
        state["__doc__"] = None  # a copy of the function's docstring
    return state
