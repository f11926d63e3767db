"""How an ``nn.Module`` was built, and which of its weights count. The text and the hash of `Assign` both ask here.

To compare a module with a fresh twin, only constructors of ``torch.nn`` are called, and ones that merely forward
to them: any other might load files, and whether that works must not decide a hash.
"""

from __future__ import annotations

import dataclasses
import functools
import sys
import threading
import warnings
from typing import Any

from i6_serialization.errors import WeightsWarning

_random_state_lock = threading.Lock()
_MISSING = object()


@dataclasses.dataclass
class Construction:
    """A constructor call, or ``arguments=None`` for an empty module, and what is then put on it."""

    arguments: dict[str, Any] | None
    positional: int = 0  # how many of the arguments are required, and so are written without their names
    attributes: dict[str, Any] = dataclasses.field(default_factory=dict)
    members: dict[str, Any] = dataclasses.field(default_factory=dict)  # submodules and parameters of an empty module
    buffers: dict[str, Any] = dataclasses.field(default_factory=dict)
    transient_buffers: list[str] = dataclasses.field(default_factory=list)
    weights: dict[str, Any] = dataclasses.field(default_factory=dict)  # those that the constructor does not give
    frozen: list[str] = dataclasses.field(default_factory=list)
    tied: dict[str, str] = dataclasses.field(default_factory=dict)
    hooks: dict[str, Any] = dataclasses.field(default_factory=dict)
    training: bool = True

    def hashed_state(self) -> dict[str, Any]:
        """Return the parts that differ from their defaults, so that a new option in torch moves no hash."""
        further = {f"<{name}>": getattr(self, name) for name in ("weights", "frozen", "tied", "hooks")}
        further["<order>"] = list(self.members) if len(self.members) > 1 else None
        further["<eval>"] = not self.training
        state = {**(self.arguments or {}), **self.attributes, **self.members, **self.buffers}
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
    construction = (None if empty else _as_container(module) or _as_call(module, with_weights)) or _as_assembly(module)
    construction.training = module.training
    first_names: dict[int, str] = {}
    for name, parameter in module.named_parameters(remove_duplicate=False) if len(module._modules) > 1 else ():
        first = first_names.setdefault(id(parameter), name)
        owners = [module.get_submodule(path.rpartition(".")[0]) for path in (first, name)] if first != name else []
        if owners and owners[0] is not owners[1] and first.partition(".")[0] != name.partition(".")[0]:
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
    cls = type(module)
    layer = _torch_layer(cls)
    construction = _guess_arguments(module, layer) if layer else None
    if construction and layer and cls.__init__ is not layer.__init__:
        construction = _for_subclass(construction, cls)
    if construction is None:
        return None
    try:
        twin, other_twin = _fresh_twins(cls, construction.arguments or {})
    except Exception:  # the guess was wrong
        return None
    if _outline(module) != _outline(twin) or (cls is not layer and vars(module).keys() != vars(twin).keys()):
        return None
    fresh = _settings(twin)
    construction.attributes = {n: v for n, v in _settings(module).items() if not _equal(v, fresh.get(n, _MISSING))}
    state, fresh = module.state_dict(keep_vars=True), twin.state_dict(keep_vars=True)
    construction.frozen = [name for name in state if fresh[name].requires_grad and not state[name].requires_grad]
    kept = list(state) if with_weights else _changed_weights(module, twin, other_twin)
    construction.weights = {name: state[name].detach() for name in kept}
    return construction


def _torch_layer(cls: type) -> Any:
    """Return the class of ``torch.nn`` that builds ``cls``, if the classes between do no more than call it."""
    for base in cls.__mro__:
        if base.__module__.startswith("torch.nn.modules."):
            return base
        names = getattr(getattr(vars(base).get("__init__"), "__code__", None), "co_names", None)
        if "__init__" in vars(base) and (names is None or not {"super", "__init__", base.__name__}.issuperset(names)):
            return None
    return None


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
    dtypes = {tensor.dtype for tensor in module.state_dict().values() if tensor.is_floating_point()}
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


def _equal(one: Any, other: Any) -> bool:
    plain = (int, float, str, tuple, list)
    return one is other or (isinstance(one, plain) and isinstance(other, plain) and one == other)


def _fresh_twins(cls: type, arguments: dict[str, Any]) -> tuple[Any, Any]:
    """Build the module twice, or once if that draws no random numbers. The caller's random state is kept."""
    torch = sys.modules["torch"]
    with _random_state_lock, torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        start = torch.default_generator.manual_seed(0).get_state()
        twin = cls(**arguments)
        return twin, twin if torch.equal(start, torch.get_rng_state()) else cls(**arguments)


def _outline(module: Any) -> Any:
    is_lazy = sys.modules["torch"].nn.parameter.is_lazy
    tensors = [*module.named_parameters(), *module.named_buffers()]
    return (
        {name: None if is_lazy(tensor) else (tensor.shape, tensor.dtype) for name, tensor in tensors},
        [{name: isinstance(hooks, dict) and len(hooks) for name, hooks in _hooks(m).items()} for m in module.modules()],
        [(name, type(child), repr(_settings(child))) for name, child in module.named_modules() if name],
    )


def _changed_weights(module: Any, twin: Any, other_twin: Any) -> list[str]:
    torch = sys.modules["torch"]
    fresh, other = twin.state_dict(keep_vars=True), other_twin.state_dict(keep_vars=True)
    names, doubtful = [], []
    for name, tensor in module.state_dict(keep_vars=True).items():
        if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
            continue
        if torch.equal(fresh[name], other[name]):
            changed = not torch.equal(tensor.cpu(), fresh[name])
        else:
            # Random values cannot be compared, but torch counts the in-place writes to each tensor.
            writes = write_count(tensor)
            changed = writes > write_count(fresh[name]) or tensor.grad is not None
            if not changed and (writes < write_count(fresh[name]) or not _looks_like(tensor, fresh[name])):
                doubtful.append(name)
        if changed:
            names.append(name)
    if doubtful:
        warnings.warn(
            f"{type(module).__qualname__} is written without the values of {', '.join(doubtful)}, which were copied or "
            "set by hand and may be trained. Wrap the module in ByContent(...) to keep them, or build it with "
            "serialize(...) if they are fresh.",
            WeightsWarning,
            stacklevel=2,
        )
    return names


def write_count(tensor: Any) -> int:
    """Return how often a tensor was written in place. A copy starts at zero."""
    return 0 if tensor.is_inference() else int(tensor._version)


def _looks_like(tensor: Any, fresh: Any) -> bool:
    """Catch writes through ``.data``, which torch does not count, when they leave values that no draw would give."""
    count = tensor.numel()
    if count < 4 or tensor.is_complex():
        return True
    spread, fresh_spread = (float(t.detach().float().square().mean().sqrt()) for t in (tensor, fresh))
    tolerance = 1 + 60 / count**0.75 + 8 / count**0.5
    return bool(tensor.min() != tensor.max()) and fresh_spread / tolerance <= spread <= fresh_spread * tolerance
