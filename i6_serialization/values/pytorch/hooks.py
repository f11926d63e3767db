"""The hooks of a module, without the numbers that torch gives them: those count all hooks of the process."""

from __future__ import annotations

import collections
import sys
from typing import Any, NamedTuple

# For each dict of hooks: the method that adds one, and that method's options with the dicts that note them.
_KINDS: dict[str, tuple[str, dict[str, str]]] = {
    "_backward_pre_hooks": ("register_full_backward_pre_hook", {}),
    "_backward_hooks": ("register_backward_hook", {}),
    "_forward_hooks": (
        "register_forward_hook",
        {"with_kwargs": "_forward_hooks_with_kwargs", "always_call": "_forward_hooks_always_called"},
    ),
    "_forward_pre_hooks": ("register_forward_pre_hook", {"with_kwargs": "_forward_pre_hooks_with_kwargs"}),
    "_state_dict_hooks": ("_register_state_dict_hook", {}),
    "_state_dict_pre_hooks": ("register_state_dict_pre_hook", {}),
    "_load_state_dict_pre_hooks": ("_register_load_state_dict_pre_hook", {}),
    "_load_state_dict_post_hooks": ("register_load_state_dict_post_hook", {}),
}


class Hook(NamedTuple):
    """The call ``module.<method>(function, **options)``, which puts a hook into the dict named ``kind``."""

    kind: str
    method: str
    function: Any
    options: dict[str, bool]


def hooks_of(module: Any) -> list[Hook]:
    """Return the hooks of ``module`` itself; those of one kind in the order in which they run."""
    attributes = vars(module)
    hooks = []
    for kind, (usual_method, flags) in _KINDS.items():
        for number, function in attributes.get(kind, {}).items():
            method = usual_method
            options = {option: True for option, noted in flags.items() if number in attributes.get(noted, ())}
            if kind == "_backward_hooks" and module._is_full_backward_hook:
                method = "register_full_backward_hook"
            elif kind == "_state_dict_hooks" and getattr(function, "_from_public_api", False):
                method = "register_state_dict_post_hook"
            elif kind == "_load_state_dict_pre_hooks" and hasattr(function, "with_module"):  # torch's wrapper
                options = {"with_module": True} if function.with_module else {}
                function = function.hook
            hooks.append(Hook(kind, method, function, options))
    return hooks


def numbered_hooks(hooks: list[Hook]) -> dict[str, Any]:
    """Return the attributes that torch would give a module if these were the first hooks of the process."""
    attributes: dict[str, Any] = collections.defaultdict(collections.OrderedDict)
    for number, hook in enumerate(hooks):
        attributes[hook.kind][number] = hook.function
        if hook.kind == "_load_state_dict_pre_hooks" and not hook.options:  # as registered: a copy's wrapper differs
            attributes[hook.kind][number] = sys.modules["torch.nn.modules.module"]._WrappedHook(hook.function)
        for option in hook.options:
            attributes[_KINDS[hook.kind][1].get(option, option)][number] = True
        if hook.method == "register_full_backward_hook":
            attributes["_is_full_backward_hook"] = True
    return dict(attributes)


def listed_hooks(hooks: list[Hook]) -> dict[str, list[Any]]:
    """Return, for the content hash, the functions of each kind, and for each option which of them have it."""
    attributes = numbered_hooks(hooks)
    is_full = attributes.pop("_is_full_backward_hook", False)
    lists = {name: list(entries.values()) for name, entries in attributes.items()}
    for hook in hooks:
        for option in hook.options:
            noted = _KINDS[hook.kind][1].get(option, option)
            lists[noted] = [number in attributes[noted] for number in attributes[hook.kind]]
    if "_backward_hooks" in lists and not is_full:
        lists["_is_full_backward_hook"] = [False]
    return lists
