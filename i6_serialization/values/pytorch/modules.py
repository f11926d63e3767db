"""How an ``nn.Module`` was built. The text and the hash of `Assign` both ask here.

To compare a module with a fresh twin, only constructors of ``torch.nn`` are called, and ones that merely forward
to them: any other might load files, and whether that works must not decide a hash.
"""

from __future__ import annotations

import dataclasses
import functools
import sys
from typing import Any

from i6_serialization.source.annotations import lenient_signature
from i6_serialization.source.homes import look_up
from i6_serialization.values.pytorch.hooks import Hook, hooks_of, listed_hooks, numbered_hooks
from i6_serialization.values.pytorch.parametrized import Norm, is_parametrized, norms_of, plain_class, with_norms
from i6_serialization.values.pytorch.tensors import marks_of
from i6_serialization.values.pytorch.twins import fresh_twins
from i6_serialization.values.pytorch.weights import judge_weights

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
    left_out: list[str] = dataclasses.field(default_factory=list)  # random weights, which may yet be trained
    frozen: list[str] = dataclasses.field(default_factory=list)
    tied: dict[str, str] = dataclasses.field(default_factory=dict)
    marks: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)  # attributes set on tensors
    hooks: list[Hook] = dataclasses.field(default_factory=list)
    norms: list[Norm] = dataclasses.field(default_factory=list)  # applied to the result of the call
    training: bool = True
    base: type | None = None  # the arguments are for this base class, whose `__init__` is called on an empty module
    is_layer: bool = False  # the call makes the parameters

    def hashed_state(self) -> dict[str, Any]:
        """Return the parts that differ from their defaults, so that a new option in torch moves no hash."""
        further = {f"<{name}>": getattr(self, name) for name in ("weights", "frozen", "tied", "marks")}
        further["<hooks>"] = numbered_hooks(self.hooks)
        further["<norms>"] = list(map(tuple, self.norms))
        further["<transient>"] = self.transient_buffers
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
    return frozenset(vars(sys.modules["torch"].nn.Module())) | {"_compiled_call_impl", "_is_torch_compile"}


def _own_attributes(module: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if name not in _bookkeeping()}


def _settings(module: Any) -> dict[str, Any]:
    return {name: value for name, value in _own_attributes(module).items() if not name.startswith("_")}


def _transient_buffers(module: Any) -> list[str]:
    """Name the buffers that ``state_dict()`` leaves out."""
    return sorted(name for name in module._non_persistent_buffers_set if name in module._buffers)


def _ties(module: Any) -> dict[str, str]:
    """Map each parameter's further names to its first. A child answers for what is tied within it."""
    named = list(module._parameters.items())
    for prefix, child in module._modules.items():
        if child is not None:
            named += child.named_parameters(prefix)
    first_names: dict[int, str] = {}
    pairs = [(name, first_names.setdefault(id(value), name)) for name, value in sorted(named) if value is not None]
    return {name: first for name, first in pairs if name != first}


def module_state(module: Any) -> dict[str, Any]:
    """Return everything that a module holds, weights included."""
    is_torchs = plain_class(module).__module__.startswith("torch.nn.")
    attributes = _settings(module) if is_torchs else _own_attributes(module)
    if type(module) is look_up("torch._dynamo.eval_frame", "OptimizedModule"):
        attributes = {}  # the compiler's live state; what a user sets goes to the module inside
    state = {
        **attributes,
        **module._parameters,
        **module._buffers,
        "<modules>": list(module._modules.items()),
        "<hooks>": listed_hooks(hooks_of(module)),
        "<training>": module.training,
    }
    if transient := _transient_buffers(module):
        state["<transient>"] = transient
    if tied := _ties(module):
        state["<tied>"] = tied
    if isinstance(module, sys.modules["torch"].nn.ParameterDict) and list(module) != sorted(module):
        state["<order>"] = list(module)
    if is_parametrized(module) and not is_torchs:  # the class that torch made passes for one of torch's
        state["<class>"] = plain_class(module)
    return state


def construction_of(module: Any, *, with_weights: bool = False, empty: bool = False) -> Construction:
    """Work out how to build ``module`` again. Whoever writes or hashes the result warns of ``left_out``.

    ``with_weights`` keeps even fresh ones. ``empty`` starts from an empty module, as one on a cycle must.
    """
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
    if _own_attributes(module) or module._parameters or module._buffers or hooks_of(module):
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
        transient_buffers=_transient_buffers(module),
        hooks=hooks_of(module),
    )


def _as_call(module: Any, with_weights: bool) -> Construction | None:
    cls, norms = plain_class(module), norms_of(module)
    if norms is None:  # a twin would run the user's parametrization
        return None
    layer = next(base for base in cls.__mro__ if base.__module__.startswith("torch.nn.modules."))
    forwards, is_layer = _only_forwards(cls, layer), layer is not sys.modules["torch"].nn.Module
    call = _guess_arguments(module, layer) if forwards or is_layer else None
    if call is None:
        return None
    if forwards and is_layer and (names := _names_in_reset(cls, layer) & {"random", "manual_seed"}):
        # A twin of this class would set torch's seed, or draw from Python's or NumPy's generator.
        forwards, with_weights = False, with_weights or "random" in names
    if forwards:
        own_call = _for_subclass(call, cls) if cls.__init__ is not layer.__init__ else call
        if construction := _completed(dataclasses.replace(own_call, norms=norms), module, cls, layer, with_weights):
            return construction
    if layer is cls or not is_layer:
        return None
    return _completed(dataclasses.replace(call, base=layer, norms=norms), module, layer, layer, with_weights)


def _completed(
    construction: Construction, module: Any, cls: type, layer: type, with_weights: bool
) -> Construction | None:
    """Add what sets ``module`` apart from a twin of class ``cls``; ``None`` if the two are not built alike."""
    try:
        arguments = _with_dtype(cls, construction.arguments or {})
        twin, other_twin = fresh_twins(lambda: with_norms(cls(**arguments), construction.norms))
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
    kept, construction.left_out = (list(state), []) if with_weights else judge_weights(module, twin, other_twin)
    tensors, fresh = _tensors(module), _tensors(twin)
    construction.marks = {name: marks_of(t) for name, t in tensors.items() if marks_of(t).keys() - vars(fresh[name])}
    construction.weights = {name: state[name].detach() for name in kept}
    return construction


def _only_forwards(cls: type, layer: type) -> bool:
    """Tell whether the constructors between ``cls`` and ``layer`` do no more than call the next."""
    for base in cls.__mro__[: cls.__mro__.index(layer)]:
        names = getattr(getattr(vars(base).get("__init__"), "__code__", None), "co_names", None)
        if "__init__" in vars(base) and (names is None or not {"super", "__init__", base.__name__}.issuperset(names)):
            return False
    return True


def _names_in_reset(cls: type, layer: type) -> set[str]:
    """Return the names that a subclass's own ``reset_parameters`` uses, which the layer's constructor calls."""
    subclasses = cls.__mro__[: cls.__mro__.index(layer)]
    methods = [method for base in subclasses for name, method in vars(base).items() if "reset_" in name]
    return {name for method in methods for name in getattr(getattr(method, "__code__", None), "co_names", ())}


def _for_subclass(call: Construction, cls: type) -> Construction:
    """Give the layer's arguments the names that ``cls`` has for them, as in ``LayerNormNC(channels)``."""

    given = call.arguments or {}
    parameters = [p for p in lenient_signature(cls).parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    renamed = {p.name: value for p, value in zip(parameters[: call.positional], given.values(), strict=False)}
    return Construction(renamed | dict(list(given.items())[len(renamed) :]), call.positional)


def _guess_arguments(module: Any, layer: type) -> Construction | None:
    """Read the constructor's arguments from the attributes of the same names."""
    import inspect

    torch = sys.modules["torch"]
    known = {**module._buffers, **_settings(module)}
    signature = lenient_signature(torch.nn.RNNBase if isinstance(module, torch.nn.RNNBase) else layer)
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

    torch = sys.modules["torch"]
    takes_dtype = issubclass(cls, torch.nn.RNNBase) or "dtype" in lenient_signature(cls).parameters
    return {"dtype": torch.float32, **arguments} if takes_dtype else arguments


def _equal(one: Any, other: Any) -> bool:
    plain = (int, float, str, tuple, list)
    return one is other or (isinstance(one, plain) and isinstance(other, plain) and one == other)


def _tensors(module: Any) -> dict[str, Any]:
    return dict([*module.named_parameters(), *module.named_buffers()])


def _outline(module: Any) -> Any:
    is_lazy = sys.modules["torch"].nn.parameter.is_lazy
    return (
        {name: None if is_lazy(tensor) else (tensor.shape, tensor.dtype) for name, tensor in _tensors(module).items()},
        [([(hook.method, hook.options) for hook in hooks_of(m)], _transient_buffers(m)) for m in module.modules()],
        [
            (name, type(child), child.training == module.training, repr(_settings(child)))
            for name, child in module.named_modules()
            if name
        ],
    )
