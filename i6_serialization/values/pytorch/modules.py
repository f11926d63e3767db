"""How an ``nn.Module`` was built. The text and the hash of `Assign` both ask here.

To compare a module with a fresh twin, only constructors of ``torch.nn`` are called, and ones that merely forward
to them: any other might load files, and whether that works must not decide a hash.
"""

from __future__ import annotations

import dataclasses
import functools
import sys
from typing import Any

from i6_serialization.errors import SerializationError
from i6_serialization.values.pytorch.weights import changed_weights, fresh_twins

_MISSING = object()


@dataclasses.dataclass(eq=False, repr=False)
class Construction:
    """A constructor call, or ``arguments=None`` for an empty module, and what is then put on it."""

    arguments: dict[str, Any] | None
    positional: int = 0  # how many of the arguments are required, and so are written without their names
    attributes: dict[str, Any] = dataclasses.field(default_factory=dict)
    private: dict[str, Any] = dataclasses.field(default_factory=dict)  # written, but not hashed: torch adds such too
    members: dict[str, Any] = dataclasses.field(default_factory=dict)  # submodules and parameters of an empty module
    buffers: dict[str, Any] = dataclasses.field(default_factory=dict)
    transient_buffers: list[str] = dataclasses.field(default_factory=list)
    weights: dict[str, Any] = dataclasses.field(default_factory=dict)  # those that the constructor does not give
    frozen: list[str] = dataclasses.field(default_factory=list)
    tied: dict[str, str] = dataclasses.field(default_factory=dict)
    marks: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)  # attributes set on parameters
    hooks: dict[str, Any] = dataclasses.field(default_factory=dict)
    training: bool = True
    base: type | None = None  # the arguments are for this base class, whose `__init__` is called on an empty module
    is_layer: bool = False  # the call makes the parameters

    def hashed_state(self) -> dict[str, Any]:
        """Return the parts that differ from their defaults, so that a new option in torch moves no hash."""
        further = {f"<{name}>": getattr(self, name) for name in ("weights", "frozen", "tied", "marks", "hooks")}
        named = (self.arguments or {}).get("modules", self.members)
        further["<order>"] = list(named) if isinstance(named, dict) and len(named) > 1 else None
        further["<eval>"] = not self.training
        state = {**(self.arguments or {}), **self.attributes, **self.members, **self.buffers}
        if self.base:  # a subclass's private attributes are its author's
            state.update(self.private)
        return state | {name: value for name, value in further.items() if value}


def is_module(value: Any) -> bool:
    """Tell whether ``value`` is an ``nn.Module``, without importing torch."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


@functools.cache
def _bookkeeping() -> frozenset[str]:
    return frozenset(vars(sys.modules["torch"].nn.Module())) | {"_compiled_call_impl"}


def _own_attributes(module: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if name not in _bookkeeping()}


def _settings(module: Any) -> dict[str, Any]:
    return {name: value for name, value in _own_attributes(module).items() if not name.startswith("_")}


def _hooks(module: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if "_hook" in name and name in _bookkeeping() and value}


def module_state(module: Any) -> dict[str, Any]:
    """Return everything that a module holds, weights included."""
    is_torchs = type(module).__module__.startswith("torch.nn.")
    return {
        **(_settings(module) if is_torchs else _own_attributes(module)),
        **module._parameters,
        **module._buffers,
        "<modules>": list(module._modules.items()),
        "<hooks>": {name: list(hooks.values()) for name, hooks in _hooks(module).items() if isinstance(hooks, dict)},
        "<training>": module.training,
    }


def construction_of(module: Any, *, with_weights: bool = False, empty: bool = False) -> Construction:
    """Work out how to build ``module`` again. Warns if it may hold trained weights that are left out.

    ``with_weights`` keeps even fresh ones. ``empty`` starts from an empty module, as one on a cycle must.
    """
    if "parametrizations" in module._modules:
        raise SerializationError(
            "torch makes a class for each parametrized module, as from weight_norm, and cannot pickle it. "
            "Pass the plain module, and parametrize it in the model's constructor."
        )
    construction = (None if empty else _as_container(module) or _as_call(module, with_weights)) or _as_assembly(module)
    construction.training = module.training
    first_names: dict[int, str] = {}
    for name, parameter in module.named_parameters(remove_duplicate=False) if module._modules else ():
        first = first_names.setdefault(id(parameter), name)
        if first.partition(".")[0] != name.partition(".")[0]:  # a child answers for what is tied within it
            construction.tied[name] = first
    return construction


def _as_container(module: Any) -> Construction | None:
    nn = sys.modules["torch"].nn
    children = module._modules
    if _own_attributes(module) or module._parameters or module._buffers or _hooks(module):
        return None
    if type(module) is nn.ModuleDict:
        return Construction({"modules": dict(children)}, 1)
    if type(module) not in (nn.Sequential, nn.ModuleList) or list(children) != [str(i) for i in range(len(children))]:
        return None
    if type(module) is nn.ModuleList:
        return Construction({"modules": list(children.values())}, 1)
    return Construction(dict(children), len(children))


def _as_assembly(module: Any) -> Construction:
    attributes = _own_attributes(module)
    attributes.pop("_flat_weight_refs", None)  # weak references, which an RNN renews
    return Construction(
        None,
        attributes=attributes,
        members={**module._parameters, **module._modules},
        buffers=dict(module._buffers),
        transient_buffers=sorted(module._non_persistent_buffers_set),
        hooks=_hooks(module),
    )


def _as_call(module: Any, with_weights: bool) -> Construction | None:
    cls: Any = type(module)
    layer = next(base for base in cls.__mro__ if base.__module__.startswith("torch.nn.modules."))
    forwards, is_layer = _only_forwards(cls, layer), layer is not sys.modules["torch"].nn.Module
    call = _guess_arguments(module, layer) if forwards or is_layer else None
    if call and forwards:
        own_call = _for_subclass(call, cls) if cls.__init__ is not layer.__init__ else dataclasses.replace(call)
        if construction := _completed(own_call, module, cls, layer, with_weights):
            return construction
    if call is None or layer is cls or not is_layer:
        return None
    return _completed(dataclasses.replace(call, base=layer), module, layer, layer, with_weights)


def _completed(
    construction: Construction, module: Any, cls: type, layer: type, with_weights: bool
) -> Construction | None:
    """Add what sets ``module`` apart from a twin of class ``cls``; ``None`` if the two are not built alike."""
    try:
        twin, other_twin = fresh_twins(cls, _with_dtype(cls, construction.arguments or {}))
    except Exception:  # the guess was wrong
        return None
    if _outline(module) != _outline(twin) or (cls is not layer and vars(module).keys() != vars(twin).keys()):
        return None
    construction.is_layer = True
    construction.private = {n: v for n, v in _own_attributes(module).items() if n[0] == "_" and n not in vars(twin)}
    fresh = _settings(twin)
    construction.attributes = {n: v for n, v in _settings(module).items() if not _equal(v, fresh.get(n, _MISSING))}
    state, fresh = module.state_dict(keep_vars=True), twin.state_dict(keep_vars=True)
    construction.frozen = [name for name in state if fresh[name].requires_grad and not state[name].requires_grad]
    kept = list(state) if with_weights else changed_weights(module, twin, other_twin)
    parameters = module.named_parameters()
    construction.marks = {name: dict(vars(p)) for name, p in parameters if vars(p).keys() - vars(fresh[name]).keys()}
    construction.weights = {name: state[name].detach() for name in kept}
    return construction


def _only_forwards(cls: type, layer: type) -> bool:
    """Tell whether the constructors between ``cls`` and ``layer`` do no more than call the next."""
    for base in cls.__mro__[: cls.__mro__.index(layer)]:
        names = getattr(getattr(vars(base).get("__init__"), "__code__", None), "co_names", None)
        if "__init__" in vars(base) and (names is None or not {"super", "__init__", base.__name__}.issuperset(names)):
            return False
    return True


def _for_subclass(call: Construction, cls: type) -> Construction:
    """Give the layer's arguments the names that ``cls`` has for them, as in ``LayerNormNC(channels)``."""
    import inspect

    given = call.arguments or {}
    parameters = [p for p in inspect.signature(cls).parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    renamed = {p.name: value for p, value in zip(parameters[: call.positional], given.values(), strict=False)}
    return Construction(renamed | dict(list(given.items())[len(renamed) :]), call.positional)


def _guess_arguments(module: Any, layer: type) -> Construction | None:
    """Read the constructor's arguments from the attributes of the same names."""
    import inspect

    torch = sys.modules["torch"]
    known = {**module._buffers, **_settings(module)}
    signature = inspect.signature(torch.nn.RNNBase if isinstance(module, torch.nn.RNNBase) else layer)
    parameters = [p for p in signature.parameters.values() if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    if isinstance(module, torch.nn.RNNBase):  # its subclasses take (*args, **kwargs), and supply the mode
        parameters = [
            *parameters[1:],
            inspect.Parameter("nonlinearity", inspect.Parameter.KEYWORD_ONLY, default="tanh"),
        ]
    for argument, name in (("bias", "bias"), ("bias", "in_proj_bias"), ("add_bias_kv", "bias_k")):
        if name in module._parameters and known.get("affine", known.get("elementwise_affine", True)):
            known[argument] = module._parameters[name] is not None
    if isinstance(module, torch.nn.TransformerEncoderLayer | torch.nn.TransformerDecoderLayer):
        attention, linear = module.self_attn, module.linear1
        known.update(d_model=linear.in_features, dim_feedforward=linear.out_features, bias=linear.bias is not None)
        known.update(nhead=attention.num_heads, batch_first=attention.batch_first, dropout=attention.dropout)
        known.update(layer_norm_eps=module.norm1.eps, activation=module.activation)
    dtypes = {tensor.dtype for tensor in (*module.parameters(), *module.buffers()) if tensor.is_floating_point()}
    if len(dtypes) == 1 and dtypes != {torch.float32}:
        (known["dtype"],) = dtypes

    arguments, required = {}, 0
    for parameter in parameters:
        value = known.get(parameter.name, parameter.default)
        if value is parameter.empty:
            return None
        if type(value) is tuple and value and (len(value) == 1 or all(_equal(v, parameter.default) for v in value)):
            value = value[0]  # torch makes tuples of sizes
        if not _equal(value, parameter.default):
            arguments[parameter.name] = value
            required += parameter.default is parameter.empty and parameter.kind is not parameter.KEYWORD_ONLY
    return Construction(arguments, required)


def _with_dtype(cls: type, arguments: dict[str, Any]) -> dict[str, Any]:
    """A call without ``dtype`` stands for float32, whatever the default of this process is."""
    import inspect

    torch = sys.modules["torch"]
    takes_dtype = issubclass(cls, torch.nn.RNNBase) or "dtype" in inspect.signature(cls).parameters
    return {"dtype": torch.float32, **arguments} if takes_dtype else arguments


def _equal(one: Any, other: Any) -> bool:
    plain = (int, float, str, tuple, list)
    return one is other or (isinstance(one, plain) and isinstance(other, plain) and one == other)


def _outline(module: Any) -> Any:
    is_lazy = sys.modules["torch"].nn.parameter.is_lazy
    tensors = [*module.named_parameters(), *module.named_buffers()]
    return (
        {name: None if is_lazy(tensor) else (tensor.shape, tensor.dtype) for name, tensor in tensors},
        [{name: isinstance(hooks, dict) and len(hooks) for name, hooks in _hooks(m).items()} for m in module.modules()],
        [
            (name, type(child), child.training == module.training, repr(_settings(child)))
            for name, child in module.named_modules()
            if name
        ],
    )
