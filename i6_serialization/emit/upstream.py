"""Forms for delayed values, and for the objects of i6_core and i6_experiments, and ours that replace them."""

from __future__ import annotations

import ast
import builtins
import functools
import sys
from typing import Any

from i6_serialization.delayed.binding import Path
from i6_serialization.delayed.inputs import objects_within
from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.delayed.steering import HashAs, Unhashed, Wrapper
from i6_serialization.emit.forms import (
    Code,
    Constructor,
    Context,
    Reference,
    Rule,
)
from i6_serialization.emit.instances import instance_form
from i6_serialization.errors import ArgumentError, SerializationError
from i6_serialization.hashing.torch_modules import is_module

# Their repr names what the prolog defines.
_PROXY_MODULES = ("returnn_common.nn.naming", "i6_experiments.common.setups.returnn.serialization")


def delayed_form(delayed: Any, context: Context) -> Any:
    """A delayed value is written as what it gives."""
    return get_for_writing(delayed)


def _wrapper(wrapper: Any, context: Context) -> Any:
    return wrapper.value


def _by_content(wrapper: Any, context: Context) -> Any:
    context.with_weights.update((id(obj), obj) for obj in objects_within(wrapper.value) if is_module(obj))
    return wrapper.value


def _code_wrapper(wrapper: Any, context: Context) -> Any:
    get_for_writing(getattr(wrapper, "code", None))  # for its errors; a subclass may add to the text in its repr
    return Code(repr(wrapper).strip())


def repr_as_code(obj: Any, rule: Rule, context: Context) -> Code | None:
    """Return the ``repr`` of an object that relies on it being pasted into the config, as upstream does with all."""
    cls = type(obj)
    if rule is not instance_form or not hasattr(cls.__repr__, "__code__"):
        return None
    if cls.__module__.endswith(_PROXY_MODULES):
        return Code(repr(obj))
    if cls.__module__.partition(".")[0] in sys.stdlib_module_names:
        return None
    text = repr(obj)
    if not is_expression(text):
        return None
    names = {node.id for node in ast.walk(ast.parse(text.strip())) if isinstance(node, ast.Name)}
    if cls.__name__ in text or not all(context.is_bound(name) or hasattr(builtins, name) for name in names):
        return None  # an ordinary repr, or one that would not run
    return Code(text)


def is_expression(text: str) -> bool:
    """Tell whether ``text`` parses as an argument."""
    try:
        ast.parse(f"({text}\n)", mode="eval")
    except (SyntaxError, ValueError):
        return False
    return bool(text.strip())


def import_form(imported: Any, context: Context | None = None) -> Reference:
    """An `Import` among values stands for the thing itself."""
    owner = getattr(imported, "_owner", "")
    module = imported.module.removesuffix(f".{owner}") if owner else imported.module
    return Reference(module, f"{owner}.{imported.object_name}" if owner else imported.object_name)


def arguments_of(imported: Any) -> dict[str, Any]:
    """Return the arguments of a `PartialImport`; a hashed one wins over an unhashed one of its name."""
    return {**imported.unhashed_arguments, **imported.hashed_arguments}


def partial_form(imported: Any, context: Context | None = None) -> Constructor:
    """A `PartialImport` among values."""
    return Constructor(functools.partial, import_form(imported), **arguments_of(imported))


def called_form(imported: Any, context: Context | None = None) -> Constructor:
    """A `CallImport` among values."""
    return Constructor(import_form(imported), **arguments_of(imported))


def call_form(call: Any, context: Context | None = None) -> Constructor:
    """A `Call`, without its assignment. Plain strings among its arguments are code."""
    kwargs: dict[str, Any] = {}
    for name, value in (*call.kwargs, *call.unhashed_kwargs):
        if name in kwargs:
            raise ArgumentError(
                f"Call({call.callable_name!r}) has the keyword {name!r} twice; keep it in kwargs or in unhashed_kwargs."
            )
        kwargs[name] = value
    return Constructor(
        Code(call.callable_name),
        **{n: _argument(call, n, v) for n, v in kwargs.items() if not hasattr(v, "_is_omitted")},
    )


def _argument(call: Any, name: str, value: Any) -> Any:
    if isinstance(value, str) and type(value).__str__ is str.__str__:
        return Code(value.strip())
    if isinstance(value, Unhashed | HashAs) and not hasattr(value, "__python_form__"):
        return _argument(call, name, value.value)
    if isinstance(value, Path | Wrapper) or hasattr(value, "code_object") or hasattr(value, "callable_name"):
        return value
    try:
        resolved = get_for_writing(value)
    except SerializationError as error:
        raise SerializationError(f"cannot write {name} of Call({call.callable_name!r}): {error}") from None
    # A delayed string is code too, unless it cannot be, like `path + ".gz"`.
    return Code(resolved.strip()) if isinstance(resolved, str) and is_expression(resolved) else resolved


_SERIALIZERS: dict[str, Rule] = {
    "Import": import_form,
    "PartialImport": partial_form,
    "CallImport": called_form,
    "Call": call_form,
    "CodeFromFunction": lambda code, _: code.func,
}
FAMILY_RULES: dict[str, Rule] = {
    "i6_serialization.ByContent": _by_content,
    "i6_serialization.CodeWrapper": _code_wrapper,
    "i6_serialization.Lazy": lambda lazy, context: lazy.make(context),
    "i6_serialization.Wrapper": _wrapper,
    "i6_core.returnn.training.Checkpoint": lambda checkpoint, _: checkpoint.ckpt_path,
    "i6_core.returnn.training.PtCheckpoint": lambda checkpoint, _: checkpoint.path,
    **{
        f"{module}.{name}": rule
        for module in ("i6_serialization", "i6_core.serialization.base", "i6_experiments.common.setups.serialization")
        for name, rule in _SERIALIZERS.items()
    },
}
