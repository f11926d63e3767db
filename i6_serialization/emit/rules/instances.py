"""The form of an object that has no rule of its own: what pickle would do, as statements."""

from __future__ import annotations

from typing import Any

from i6_serialization.emit.containers import in_stable_order
from i6_serialization.emit.forms import (
    Constructor,
    Context,
    Form,
    Reference,
    Staged,
    method_call,
    restore_attributes,
    set_item,
)
from i6_serialization.emit.rules.definitions import definition_form, type_variable_form
from i6_serialization.errors import SerializationError
from i6_serialization.source.homes import import_path, look_up, public_home
from i6_serialization.values import generators
from i6_serialization.values.added import dropped_attributes
from i6_serialization.values.reduction import Reduction, reduction_of


def instance_form(obj: Any, context: Context) -> Any:
    """Return the form of any object that pickles, or of a function behind a decorator."""
    if form := type_variable_form(obj, context):
        return form
    if callable(obj) and (import_path(obj) or "__wrapped__" in getattr(obj, "__dict__", ())):
        return definition_form(obj, context)
    if generators.is_global_generator(obj):
        return Reference(generators.MODULE, generators.NAME)
    try:
        reduction = reduction_of(obj)
    except Exception as error:
        raise SerializationError(
            f"it cannot be pickled ({error}). Pass what it is made from, such as a file name, "
            "or say how to write it with register(cls, lambda value: Constructor(...))."
        ) from None
    return _global(obj, reduction) if isinstance(reduction, str) else _rebuilt(obj, reduction)


def _global(obj: Any, name: str) -> Form:
    import pickle

    module = pickle.whichmodule(obj, name)  # type: ignore[attr-defined,unused-ignore]
    if module == "__main__" or look_up(module, name) is not obj:
        raise SerializationError(f"it pickles as {module}.{name}, which cannot be imported; move it to a module.")
    return Reference(public_home(module, name), name)


def _rebuilt(obj: Any, reduction: Reduction) -> Form:
    cls = type(obj)
    args = reduction.args
    if isinstance(obj, set | frozenset) and args == (list(obj),):
        args = (in_stable_order(obj),)
    if reduction.create is None:
        start = method_call(cls, "__new__", cls, *args, **reduction.kwargs)
    else:
        start = Constructor(reduction.create, *args)
    steps: list[Form] = []
    if reduction.elements and hasattr(obj, "extend"):
        steps.append(method_call(start, "extend", reduction.elements))
    else:
        steps += [method_call(start, "append", element) for element in reduction.elements]
    steps += [set_item(start, key, value) for key, value in reduction.items]
    steps += restore_attributes(start, obj, reduction.attributes)
    if reduction.state is not None:
        # A copy, because the object's own `__dict__` may lie on a cycle, and would then be filled too late.
        state = dict(reduction.state) if type(reduction.state) is dict else reduction.state
        setter = reduction.set_state
        steps.append(Constructor(setter, start, state) if setter else method_call(start, "__setstate__", state))
    steps += restore_attributes(start, obj, dropped_attributes(obj))
    if not steps:
        return start
    return Staged(start, steps, needs_hashes=any(not isinstance(key, str | int) for key, _ in reduction.items))
