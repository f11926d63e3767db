"""Reading annotations and signatures alike on every Python version.

Since 3.14 an annotation is evaluated only when someone reads it, so it may name what is never defined, such as an
import under ``TYPE_CHECKING``. Nothing here raises for that.
"""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

#: Whether annotations are evaluated late, even without ``from __future__ import annotations``.
ARE_DEFERRED = sys.version_info >= (3, 14)


def lenient_signature(function: Callable[..., Any], *, follow_wrapped: bool = True) -> inspect.Signature:
    """Return ``inspect.signature(function)``, for a caller that needs its parameters and not their annotations."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, follow_wrapped=follow_wrapped, annotation_format=Format.FORWARDREF)
    return inspect.signature(function, follow_wrapped=follow_wrapped)


def own_annotations(definition: Any) -> dict[str, Any]:
    """Return the annotations of a function, or of a class without its bases. If one fails, all are their text.

    >>> class Point:
    ...     x: "int"
    >>> list(own_annotations(Point)), own_annotations(type("Child", (Point,), {}))
    (['x'], {})
    """
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        for form in (Format.VALUE, Format.STRING):
            with contextlib.suppress(Exception):  # the user's expression may raise anything
                return get_annotations(definition, format=form)
        return {}  # `"int" | None` fails even as text
    if isinstance(definition, type):
        return dict(vars(definition).get("__annotations__", {}))
    return dict(definition.__annotations__)


def with_settled_annotations(function: FunctionType) -> FunctionType:
    """Return ``function``, or a copy of it, whose annotations cloudpickle can read."""
    if not ARE_DEFERRED:
        return function
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    for name in ("__name__", "__qualname__", "__module__", "__doc__", "__kwdefaults__", "__dict__"):
        setattr(copy, name, getattr(function, name))
    copy.__annotations__ = own_annotations(function)
    return copy


def settle_class_members(cls: type, members: dict[str, Any]) -> None:
    """Give the members that cloudpickle stores of ``cls`` its annotations, in place of the means to compute them."""
    if ARE_DEFERRED:
        for name in ("__annotate_func__", "__annotations_cache__", "__classdictcell__"):
            members.pop(name, None)
        members["__annotations__"] = own_annotations(cls)
