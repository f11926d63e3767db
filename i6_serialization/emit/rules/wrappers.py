"""Values that are written as another: delayed ones, wrappers, and i6_core's checkpoints."""

from __future__ import annotations

from typing import Any

from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.emit.forms import (
    Code,
    Context,
    Rule,
)
from i6_serialization.values.contents import objects_within
from i6_serialization.values.pytorch.modules import is_module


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


# `class_path` gives all of our classes, and those of upstream that they stand in for, the module `i6_serialization`.
FAMILY_RULES: dict[str, Rule] = {
    "i6_serialization.ByContent": _by_content,
    "i6_serialization.CodeWrapper": _code_wrapper,
    "i6_serialization.Lazy": lambda lazy, context: lazy.make(context),
    "i6_serialization.Wrapper": _wrapper,
    "i6_core.returnn.training.Checkpoint": lambda checkpoint, _: checkpoint.ckpt_path,
    "i6_core.returnn.training.PtCheckpoint": lambda checkpoint, _: checkpoint.path,
}
