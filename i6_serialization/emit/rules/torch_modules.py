"""The form of an ``nn.Module``: its constructor call or, failing that, an empty module that is given its parts."""

from __future__ import annotations

import functools
import sys
from typing import Any

from i6_serialization.emit.forms import (
    Attribute,
    Constructor,
    Context,
    Factory,
    Form,
    Reference,
    Rule,
    is_identifier,
    method_call,
    set_attribute,
    staged,
)
from i6_serialization.values.pytorch.modules import Construction, construction_of
from i6_serialization.values.pytorch.parametrized import is_parametrized, plain_class, reduce_parametrized
from i6_serialization.values.pytorch.weights import warn_of_left_out


def _module(module: Any, context: Context) -> Any:
    cls = plain_class(module)
    made = construction_of(module, with_weights=id(module) in context.with_weights, empty=id(module) in context.cyclic)
    warn_of_left_out(cls, made.left_out)
    steps: list[Form] = []
    arguments = list((made.arguments or {}).items())
    args, kwargs = dict(arguments[: made.positional]).values(), dict(arguments[made.positional :])
    if made.arguments is None or made.base:
        start = method_call(cls, "__new__", cls)
        steps.append(method_call(made.base or sys.modules["torch"].nn.Module, "__init__", start, *args, **kwargs))
    else:
        start = Constructor(cls, *args, **kwargs)
    steps += [
        Constructor(Reference("torch.nn.utils.parametrizations", function), start, **options)
        for function, options in made.norms
    ]
    for name, member in made.members.items():
        if name == "parametrizations" and is_parametrized(module):
            steps += _placeholder_steps(start, list(member))
        if member is None:
            steps.append(
                method_call(start, "register_parameter" if name in module._parameters else "add_module", name, None)
            )
        else:
            steps.append(set_attribute(start, name, member))
    for name, buffer in made.buffers.items():
        options = {"persistent": False} if name in made.transient_buffers else {}
        steps.append(method_call(start, "register_buffer", name, buffer, **options))
        steps[-1].step = f".{name}"
    steps += [set_attribute(start, name, value) for name, value in (made.attributes | made.private).items()]
    if made.arguments is None and "_flat_weight_refs" in vars(module):  # an RNN's weak references to its weights
        steps.append(method_call(start, "_init_flat_weights"))
    for hook in made.hooks:
        steps.append(method_call(start, hook.method, hook.function, **hook.options))
        steps[-1].step = f".{hook.kind}"
    if is_parametrized(module):  # RETURNN pickles the config for its loader workers
        steps.append(Constructor(Reference("copyreg", "pickle"), Constructor(type, start), _reducer()))
    if made.is_layer:
        steps += _tying_steps(start, module, context)
    return staged(start, steps + _weight_steps(start, module, made))


def _placeholder_steps(start: Form, names: list[str]) -> list[Form]:
    """Let torch make the module's class. Registering the real parametrizations would change their tensors."""
    register = Reference("torch.nn.utils.parametrize", "register_parametrization")
    steps: list[Form] = []
    for name in names:
        steps.append(method_call(start, "register_buffer", name, Constructor(Reference("torch", "empty"), 0)))
        steps.append(Constructor(register, start, name, Constructor(Reference("torch.nn", "Identity"))))
    return steps


@functools.cache
def _reducer() -> Factory:
    """Return `reduce_parametrized` as text, so that the file runs without this package."""
    import inspect

    body = inspect.getsource(reduce_parametrized).partition("\n")[2]
    return Factory("reduce_parametrized", ["module"], body, [])


def _tying_steps(start: Form, layer: Any, context: Context) -> list[Form]:
    """A constructor makes new parameters. Replace those that the text has already, and offer the others."""
    steps = []
    for name, parameter in layer.named_parameters():
        if id(parameter) in context.parameters:
            owner, _, last = name.rpartition(".")
            steps.append(set_attribute(_member(start, owner), last, parameter))
        else:
            context.parameters[id(parameter)] = _member(layer, name)
    return steps


def _weight_steps(start: Form, module: Any, made: Construction) -> list[Form]:
    steps: list[Form] = []
    if made.weights:
        options = {} if len(made.weights) == len(module.state_dict()) else {"strict": False}
        steps.append(method_call(start, "load_state_dict", made.weights, **options))
    steps += [method_call(_member(start, name), "requires_grad_", False) for name in made.frozen]
    for name, marks in made.marks.items():
        steps += [set_attribute(_member(start, name), *mark) for mark in marks.items()]
    if not made.training:
        is_whole = not any(child.training for child in module.modules())
        steps.append(method_call(start, "eval") if is_whole else set_attribute(start, "training", False))
    return steps


def _member(start: Any, path: str) -> Any:
    def step(owner: Any, name: str) -> Any:
        return Attribute(owner, name) if is_identifier(name) else Constructor(getattr, owner, name)

    return functools.reduce(step, filter(None, path.split(".")), start)


FAMILY_RULES: dict[str, Rule] = {"torch.nn.Module": _module}
