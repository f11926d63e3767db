"""OmegaConf trees, and so Hydra's configs: by the values that reading them gives, each branch without its tree."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from i6_serialization.values.reduction import ShortCall


def tree_state(tree: Any) -> dict[Any, Any] | list[Any]:
    """Return the entries, with interpolations resolved. A structured config also counts by its class."""
    entries = _entries(tree, lambda text: {"<unread>": text})
    if isinstance(entries, dict) and (schema := _schema(tree)):
        entries["<class>"] = schema
    return entries


def target_of(state: Any) -> str | None:
    """Return the dotted name of what Hydra's ``instantiate`` calls or looks up for a tree with this state."""
    if type(state) is not dict:
        return None
    target = state.get("_target_")
    if type(target) is str and target.startswith("hydra.utils.get_"):  # as in get_class and get_method
        target = state.get("path")
    return target if type(target) is str else None


class _Unread(str):
    """The text of a mandatory value that is missing, or of an interpolation that fails."""

    __slots__ = ()


def _entries(tree: Any, unread: Callable[[str], Any]) -> dict[Any, Any] | list[Any]:
    library = sys.modules["omegaconf"]
    is_dict = library.OmegaConf.is_dict(tree)
    entries, texts = {}, None
    for key in tree if is_dict else range(len(tree)):
        try:
            entries[key] = tree[key]
        except library.errors.OmegaConfBaseException:  # a program that never reads this entry still runs
            texts = texts or library.OmegaConf.to_container(tree, resolve=False)
            entries[key] = unread(texts[key])
    return entries if is_dict else list(entries.values())


def _schema(tree: Any) -> type | None:
    schema: type | None = sys.modules["omegaconf"].OmegaConf.get_type(tree)
    return None if schema in (dict, list) else schema


def tree_calls(tree: Any) -> Iterator[ShortCall]:
    """Yield ``OmegaConf.create`` of the resolved values; for a structured config, their merge into its class."""
    for with_classes in (False, True):  # the class of a branch mostly follows from that of its parent
        call = _call(tree, with_classes)
        if _outline(call.made()) == _outline(tree):
            yield call
            return


def has_interpolation(tree: Any) -> bool:
    """Tell whether reading the tree may give other values in a process with other variables or resolvers."""
    pending = [sys.modules["omegaconf"].OmegaConf.to_container(tree, resolve=False)]
    while pending:
        value = pending.pop()
        if isinstance(value, str) and "${" in value:
            return True
        if type(value) is dict:
            pending += value.values()
        elif type(value) is list:
            pending += value
    return False


def _call(tree: Any, with_classes: bool) -> ShortCall:
    library = sys.modules["omegaconf"]
    api, data = library.OmegaConf, _data(tree, with_classes)
    if schema := _schema(tree):
        return ShortCall(api, "merge", (schema, data), {})
    try:
        api.create(data)
    except library.errors.UnsupportedValueType:  # such as a `Path` of a job
        return ShortCall(api, "create", (data,), {"flags": {"allow_objects": True}})
    return ShortCall(api, "create", (data,), {})


def _data(tree: Any, with_classes: bool) -> Any:
    def plain(value: Any) -> Any:
        if type(value) is _Unread:
            return str(value)
        if type(value) is str:  # it is resolved already
            return re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
        if not sys.modules["omegaconf"].OmegaConf.is_config(value):
            return value
        if with_classes and _schema(value):
            return _call(value, with_classes).made()
        return _data(value, with_classes)

    entries = _entries(tree, _Unread)
    if isinstance(entries, dict):
        return {key: plain(value) for key, value in entries.items()}
    return list(map(plain, entries))


def _outline(value: Any) -> Any:
    """Return something that is equal for two trees only if their values and all their types are."""
    if not sys.modules["omegaconf"].OmegaConf.is_config(value):
        return type(value), repr(value)
    entries = _entries(value, _Unread)
    pairs = entries.items() if isinstance(entries, dict) else enumerate(entries)
    return type(entries), _schema(value), [(key, _outline(entry)) for key, entry in pairs]
