"""Forms for serializer objects, ours and upstream's: what an import or call stands for."""

from __future__ import annotations

import enum
import functools
from typing import Any

from i6_serialization.delayed.binding import Path
from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.delayed.steering import HashAs, Unhashed, Wrapper
from i6_serialization.emit.forms import (
    Code,
    Constructor,
    Context,
    Reference,
    Rule,
)
from i6_serialization.emit.upstream import is_expression, unshared
from i6_serialization.errors import ArgumentError, SerializationError


def import_form(imported: Any, context: Context | None = None) -> Reference:
    """An `Import` among values stands for the thing itself."""
    owner = getattr(imported, "_owner", "")
    module = imported.module.removesuffix(f".{owner}") if owner else imported.module
    return Reference(module, f"{owner}.{imported.object_name}" if owner else imported.object_name, is_loaded=False)


def arguments_of(imported: Any) -> dict[str, Any]:
    """Return the arguments of a `PartialImport`; a hashed one wins over an unhashed one of its name."""
    return {**imported.unhashed_arguments, **imported.hashed_arguments}


def partial_form(imported: Any, context: Context | None = None) -> Constructor:
    """A `PartialImport` among values."""
    return Constructor(functools.partial, import_form(imported), **unshared(arguments_of(imported)))


def called_form(imported: Any, context: Context | None = None) -> Constructor:
    """A `CallImport` among values."""
    return _repeated(Constructor(import_form(imported), **unshared(arguments_of(imported))))


def _repeated(call: Constructor) -> Constructor:
    """The hash does not tell one call that is used twice from two equal ones, so neither may the config."""
    call.is_repeated = True
    return call


def call_form(call: Any, context: Context | None = None) -> Constructor:
    """A `Call`, without its assignment. Plain strings among its arguments are code."""
    kwargs: dict[str, Any] = {}
    for name, value in (*call.kwargs, *call.unhashed_kwargs):
        if name in kwargs:
            raise ArgumentError(
                f"Call({call.callable_name!r}) has the keyword {name!r} twice; keep it in kwargs or in unhashed_kwargs."
            )
        kwargs[name] = value
    arguments = {n: _argument(call, n, v) for n, v in kwargs.items() if not hasattr(v, "_is_omitted")}
    return _repeated(Constructor(Code(call.callable_name), **arguments))


def _argument(call: Any, name: str, value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, enum.Enum):
        return Code(str(value).strip())
    if isinstance(value, Unhashed | HashAs) and not hasattr(value, "__python_form__"):
        return _argument(call, name, value.value)
    if isinstance(value, Path | Wrapper) or hasattr(value, "code_object") or hasattr(value, "callable_name"):
        return value
    try:
        resolved = get_for_writing(value)
    except SerializationError as error:
        raise SerializationError(f"cannot write {name} of Call({call.callable_name!r}): {error}") from None
    # A delayed string is code too, unless it cannot be, like `path + ".gz"`.
    return Code(resolved.strip()) if type(resolved) is str and is_expression(resolved) else unshared(resolved)


_SERIALIZERS: dict[str, Rule] = {
    "Import": import_form,
    "PartialImport": partial_form,
    "CallImport": called_form,
    "Call": call_form,
    "CodeFromFunction": lambda code, _: code.func,
}
FAMILY_RULES: dict[str, Rule] = {
    f"{module}.{name}": rule
    for module in (
        "i6_serialization",
        "i6_core.serialization",  # a plain module in 2023
        "i6_core.serialization.base",
        "i6_experiments.common.setups.serialization",
    )
    for name, rule in _SERIALIZERS.items()
}
