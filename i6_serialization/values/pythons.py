"""What a newer Python has changed in the standard library's values, put back as it was. Stored hashes rest on it."""

from __future__ import annotations

import ast
import copyreg
import itertools
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from i6_serialization.source.annotations import own_annotations

#: The names by which these classes count. Since 3.14 the two unions are one class, and ``Optional[int]`` is
#: ``int | None``; they have always been equal.
LASTING_NAMES: dict[type, str] = {
    types.UnionType: "types.UnionType",
    type(typing.Optional[int]): "types.UnionType",  # noqa: UP045
    typing.ForwardRef: "typing.ForwardRef",
}


def type_text(form: Any) -> str:
    """Return the ``repr`` of a form such as ``List[Optional[int]]``, whose unions 3.14 would write with ``|``.

    >>> type_text(typing.List[int | str | None])
    'typing.List[typing.Union[int, str, NoneType]]'
    """
    text = repr(form)
    for union in _unions_in(form):
        names = [_argument_text(argument) for argument in union.__args__]
        if len(names) == 2 and "NoneType" in names:
            names.remove("NoneType")
            text = text.replace(repr(union), f"typing.Optional[{names[0]}]")
        else:
            text = text.replace(repr(union), f"typing.Union[{', '.join(names)}]")
    return text


def type_state(form: Any) -> Any:
    """Return the text of a form, or its parts if the text holds an address, as that of ``Annotated[int, check]``."""
    text = type_text(form)
    if " at 0x" not in text or not typing.get_origin(form):
        return text
    return {"origin": form.__origin__, "arguments": form.__args__, "metadata": vars(form).get("__metadata__", ())}


def union_members(union: Any) -> set[Any]:
    """Return a union's members for Sisyphus's format, which fails on ``list[int]``: classes, and others as text."""
    return {type_text(member) if _is_form(member) else member for member in union.__args__}


def _is_form(member: Any) -> bool:
    return typing.get_origin(member) is not None or not isinstance(member, type) or member is Any


def _argument_text(argument: Any) -> str:
    if argument is types.NoneType:
        return "NoneType"
    return repr(list[argument]).removeprefix("list[").removesuffix("]")


def _unions_in(form: Any) -> list[Any]:
    """The longest first, since the text of one may be a part of another's."""
    return sorted(_unions_below(form), key=lambda union: -len(repr(union)))


def _unions_below(form: Any) -> Iterator[Any]:
    for argument in getattr(form, "__args__", ()) if typing.get_origin(form) else ():
        if type(argument) is types.UnionType:
            yield argument
        yield from _unions_below(argument)


def wrapper_attributes(attributes: Mapping[Any, Any]) -> dict[Any, Any]:
    """Return an object's attributes with what ``functools.update_wrapper`` has copied to it as on Python 3.11."""
    if "__wrapped__" not in attributes:
        return dict(attributes)
    result = {}
    for name, value in attributes.items():
        if name == "__annotate__":
            result["__annotations__"] = own_annotations(attributes["__wrapped__"])
        elif name != "__type_params__" or value:
            result[name] = value
    return result


def is_asked_for_getstate(cls: type) -> bool:
    """Tell whether pickle would ask a dict's ``__getattr__`` for ``__getstate__``, which all have since Python 3.11."""
    if hasattr(cls, "__getstate__") or not (issubclass(cls, dict) and hasattr(cls, "__getattr__")):
        return False
    hooks = ("__reduce__", "__reduce_ex__", "__getnewargs__", "__getnewargs_ex__")
    has_hooks = any(getattr(cls, hook, None) is not getattr(object, hook, None) for hook in hooks)
    return not has_hooks and not getattr(cls, "__slots__", ())


def reduce_without_getstate(mapping: dict[Any, Any]) -> tuple[Any, ...]:
    """Return what Python 3.11 pickles of a dict whose class `is_asked_for_getstate`."""
    attributes = vars(mapping) if type(mapping).__dictoffset__ else None
    return vars(copyreg)["__newobj__"], (type(mapping),), attributes or None, None, iter(mapping.items())


def reduce_count(counter: itertools.count[Any]) -> tuple[Any, ...]:
    """Return what pickle stored of an ``itertools.count`` before 3.14. Only its ``repr`` still tells."""
    arguments = repr(counter).removeprefix("count(").removesuffix(")")
    return itertools.count, ast.literal_eval(f"({arguments},)")
