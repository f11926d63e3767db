"""What a function reaches other than through the value of a name. The cache's keys count it; lasting hashes do not."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from types import FunctionType, ModuleType
from typing import Any

from i6_serialization.source.fingerprint import Fingerprint, Reference
from i6_serialization.source.variables import global_value
from i6_serialization.values.added import own_bases
from i6_serialization.values.origin import is_library


def indirect_values(func: FunctionType, fingerprint: Fingerprint, referenced: Sequence[Any]) -> list[tuple[str, Any]]:
    """Return further values that may reach the result, with their names. ``referenced`` has one for each reference."""
    found: list[tuple[str, Any]] = []
    for reference, value in zip(fingerprint.references, referenced, strict=True):
        if reference.attributes and type(value) is ModuleType and (patch := _patch_behind(value, reference)):
            found.append((f"{reference.name}.{'.'.join(reference.attributes)} (patched)", [patch]))
        for note in fingerprint.notes_read:
            found += [(f"{note} of {reference.name}", [content]) for content in _notes_of(value, note)]
    if fingerprint.looks_up_globals:
        found += _globals_in_strings(func.__globals__, fingerprint)
    return found


def _patch_behind(module: ModuleType, reference: Reference) -> FunctionType | None:
    """Return the function of the user's that stands in a library, as after ``torch.nn.functional.gelu = my_gelu``."""
    value: Any = module
    for attribute in reference.attributes:
        if isinstance(value, ModuleType | type):
            value = value.__dict__.get(attribute)
    if type(value) is not FunctionType or is_library(value.__globals__):
        return None
    # Libraries also make functions with `exec`, in namespaces that belong to no module.
    is_from_a_module = "__file__" in value.__globals__ or value.__globals__.get("__name__") == "__main__"
    return value if is_from_a_module else None


def _notes_of(value: Any, note: str) -> Iterator[Any]:
    """Yield the docstring, the annotations or the like of a function of the user's, or of their classes behind it."""
    if isinstance(value, FunctionType):
        owners: Sequence[Any] = [] if is_library(value.__globals__) else [value]
    else:
        owners = own_bases(value if isinstance(value, type) else type(value))
    for owner in owners:
        with contextlib.suppress(AttributeError, NameError):  # since Python 3.14, reading annotations evaluates them
            yield getattr(owner, note)


def _globals_in_strings(namespace: dict[str, Any], fingerprint: Fingerprint) -> list[tuple[str, Any]]:
    """Return the variables of ``globals()["rate"]`` or ``eval("2 * rate")``. Definitions and constants count anyway."""
    words = set(re.findall(r"\b[^\W\d]\w*", " ".join(fingerprint.strings)))
    values = {name: global_value(namespace, name) for name in sorted(words & namespace.keys())}
    return [
        (name, value)
        for name, value in values.items()
        if not (name.isupper() or name.startswith("__") or callable(value) or isinstance(value, ModuleType))
    ]
