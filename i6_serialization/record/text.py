"""How a recorded object is written as Python."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from i6_serialization.emit.forms import Constructor, Context, Form, Lazy, Reference, Staged, method_call
from i6_serialization.record.arguments import Translatable, as_call
from i6_serialization.record.storage import stored

if TYPE_CHECKING:
    from i6_serialization.record.record import Record


def form_of(record: Record) -> Any:
    """Return the form of the object that has this record."""
    return _call(record) if record.weights is None else Lazy(lambda context: _module(record, context))


def _call(record: Record) -> Constructor:
    args, kwargs = as_call(record.cls, record.arguments)
    call: tuple[Any, ...] = (record.cls, *args)
    if not record.translates_itself and any(isinstance(value, Translatable) for value in (*args, *kwargs.values())):
        call = (Reference("i6_serialization", "serialize"), *call)
    if record.choices:
        call = (Reference("i6_serialization", "with_choices"), record.choices, *call)
    return Constructor(*call, **kwargs)


def _module(record: Record, context: Context) -> Form:
    start = _call(record)
    # Under ByContent the weights are in the hash, so they must be in the text.
    module = next((module for module in context.with_weights.values() if stored(module) is record), None)
    if module is None:
        record.warn_of_changed_weights()
        return start
    steps: list[Form] = [method_call(start, "load_state_dict", dict(module.state_dict()))]
    return Staged(start, steps if module.training else [*steps, method_call(start, "eval")])
