"""The form of RETURNN's ``Dim``. Its identity is its meaning, so a shared one is written once."""

from __future__ import annotations

import sys
from typing import Any

from i6_serialization.emit.forms import Attribute, Constructor, Context, Operation, Reference, Rule, method_call
from i6_serialization.errors import SerializationError


def _dim(dim: Any, context: Context) -> Any:
    returnn = sys.modules["returnn.tensor.dim"]
    for name in ("batch_dim", "single_step_dim"):
        if dim == getattr(returnn, name):
            return Reference("returnn.tensor", name)
    if dim.same_as is not None:
        same = dim.same_as
        return (
            same
            if dim.match_priority == same.match_priority
            else method_call(same, "copy", match_priority=dim.match_priority)
        )
    if operation := dim.derived_from_op:
        return _derived_dim(dim, operation)
    if dim.dyn_size_ext is not None and dim.dyn_size_ext.raw_tensor is not None:
        raise SerializationError("it holds the sizes of a batch; pass a Dim(None, name=...) without them.")
    cls = Reference("returnn.tensor", "Dim")
    extra = dim._extra
    options = {
        "name": dim.name,
        "kind": dim.kind and Attribute(Attribute(cls, "Types"), dim.kind.name.capitalize()),
        "capacity": dim.capacity if dim.capacity != dim.dimension else None,
        "dyn_size_ext": dim.dyn_size_ext,
        "bounded_by": getattr(extra, "bounded_by", None),
        "derived_from_tag": None if getattr(extra, "bounded_by", None) else dim.derived_from_tag,
        "match_priority": dim.match_priority or None,
        "auto_generated": dim.auto_generated or None,
        "special": dim.special or None,
        "vocab": extra and extra.vocab,
    }
    form = Constructor(cls, dim.dimension, **{name: value for name, value in options.items() if value is not None})
    form.hint = f"{(dim.name or '').removesuffix('_dim')}_dim"
    return form


def _derived_dim(dim: Any, operation: Any) -> Any:
    if operation.kind == "constant":
        return Constructor(sys.modules["returnn.tensor._dim_extra"]._make_constant_static_dim, dim.dimension)
    inputs = [part.dimension if part.is_constant_static_dim() else part for part in operation.inputs]
    kind = operation.kind.removesuffix("_right")
    symbols = {"add": "+", "mul": "*", "floordiv": "//", "truediv": "/"}
    if kind in symbols:
        return Operation(symbols[kind], inputs)
    method = {"truediv_left": "div_left", "ceildiv": "ceildiv_right"}.get(kind, kind)
    return method_call(operation.inputs[0], method, inputs[1])


FAMILY_RULES: dict[str, Rule] = {"returnn.tensor.dim.Dim": _dim}
