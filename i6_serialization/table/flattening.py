"""From a config of any kind to one flat dict, such as ``{"opt.lr": 0.1}``."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.table.cells import (
    MAX_ELEMENTS,
    Cell,
    Digests,
    DottedName,
    NoCell,
    cell_of,
    current_digest,
    is_own_cell,
    size_of,
    summary,
)
from i6_serialization.table.names import key_step
from i6_serialization.table.returnn_parts import Level, returnn_level
from i6_serialization.values.added import with_added_attributes
from i6_serialization.values.contents import contents
from i6_serialization.values.fields import has_declared_fields, steered_fields
from i6_serialization.values.kind import Steps, class_path, kind_of, state_of
from i6_serialization.values.markers import KEY_IS_NO_INPUT, RECORD, STEERS_THE_HASH, unwrapped
from i6_serialization.values.plain import CONTAINERS
from i6_serialization.values.pytorch.modules import is_module
from i6_serialization.values.registered import is_registered

MAX_VALUES = 20_000
MAX_ENTRIES = 1000
MAX_DEPTH = 50

ROOT_NAME = "config"
"""The name of the outermost value if it is given none."""


def flatten(
    value: Any,
    name: str = "",
    *,
    with_classes: bool = True,
    with_unhashed: bool = True,
    max_values: int = MAX_VALUES,
    digest: Callable[[Any], str] | None = None,
) -> dict[str, Cell]:
    """Return the values inside a config, each under the way that leads to it.

    A short list of plain values stays one cell. What is too large to list, such as an array, becomes a text with a
    digest, so that it still differs where the values do. No value is refused, and no file is read.

    Args:
        value: Any object.
        name: What every name starts with, such as the name of an argument.
        with_classes: Whether an object with fields also gets a cell of its own, which holds the name of its class.
        with_unhashed: Whether to list what `Unhashed` and `unhashed_fields` keep out of the hash, and the value of a
            `HashAs` rather than its key.
        max_values: About how many values to list. Whatever comes after them is summarized.
        digest: Gives the digest for a summary; by default that of `Assign`, shortened.

    >>> flatten({"opt": {"lr": 0.1, "betas": (0.9, 0.98)}, "layers": [{"dim": 8}]}, "cfg")
    {'cfg.opt.lr': 0.1, 'cfg.opt.betas': [0.9, 0.98], 'cfg.layers[0].dim': 8}
    """
    flattener = _Flattener(with_classes, with_unhashed, max_values)
    token = current_digest.set(digest or Digests().of)
    try:
        flattener.add(name, value)
    finally:
        current_digest.reset(token)
    return flattener.flat


class _Flattener:
    """Walks one value depth first. The recursion ends at `MAX_DEPTH`."""

    def __init__(self, with_classes: bool, with_unhashed: bool, max_values: int) -> None:
        self.flat: dict[str, Cell] = {}
        self._with_classes, self._with_unhashed = with_classes, with_unhashed
        self._values_left = max_values
        self._enclosing: set[int] = set()

    def add(self, path: str, value: Any) -> None:
        """Add the cells of ``value``."""
        if type(value) not in CONTAINERS:
            value = unwrapped(value) if self._with_unhashed else _as_hashed(value)
            if isinstance(value, NotHashed):
                return
        if id(value) in self._enclosing:
            self._put(path, "<cycle>")
            return
        title, steps, is_class = _level_of(value)
        size = size_of(title) if type(title) is list else len(steps)
        if size > min(MAX_ENTRIES, max(self._values_left, 0)) or (steps and len(self._enclosing) >= MAX_DEPTH):
            self._put(path, summary(value))
            return
        self._values_left -= size
        if not steps or (title is not None and (self._with_classes or not is_class)):
            self._put(path, title)
        if not self._with_unhashed and (left_out := steered_fields(type(value), "unhashed_fields")):
            steps = [(step, part) for step, part in steps if step[1:] not in left_out]
        if steps:
            self._enclosing.add(id(value))
            self._add_parts(path, steps)
            self._enclosing.remove(id(value))

    def _add_parts(self, path: str, steps: Steps) -> None:
        flat = self.flat
        for step, part in steps:
            inner = path + step if path else step.removeprefix(".")
            if inner and inner not in flat and is_own_cell(part):
                flat[inner] = part
            else:
                self.add(inner, part)

    def _put(self, path: str, cell: Cell) -> None:
        first = path = path or ROOT_NAME
        count = 1
        while path in self.flat:  # such as a name that a config's code defines twice
            count += 1
            path = f"{first}#{count}"
        self.flat[path] = cell


def _as_hashed(value: Any) -> Any:
    while hasattr(type(value), STEERS_THE_HASH) and not isinstance(value, NotHashed):
        value = value.key if hasattr(type(value), KEY_IS_NO_INPUT) else value.value
    return value


def _level_of(value: Any) -> Level:
    if type(value) is dict:
        return _entries(value)
    if type(value) in (list, tuple) and len(value) <= MAX_ELEMENTS and all(map(is_own_cell, value)):
        return Level(list(value), [])
    try:
        if is_registered(type(value)):
            return _object_level(value, _state_steps(state_of(value)))
        if _has_only_fields(value.__class__):
            return _general_level(value)
        try:
            return Level(cell_of(value), [])
        except NoCell:
            return returnn_level(value) or _general_level(value)
    except Exception:  # a table is no reason to refuse a value, whatever its class does when it is looked at
        return Level(summary(value), [])


@functools.lru_cache(maxsize=1024)
def _has_only_fields(cls: type) -> bool:
    """Tell quickly that this is a plain dataclass or attrs class, and so is no leaf or serializer object."""
    is_plain = all(base is object or has_declared_fields(base) for base in cls.__mro__)
    return is_plain and has_declared_fields(cls) and not hasattr(cls, "__fspath__")


def _entries(entries: Mapping[Any, Any]) -> Level:
    if len(entries) > MAX_ENTRIES:
        return Level(summary(entries), [])
    if not entries:
        return Level("{}", [])
    return Level(None, [(key_step(key), entry) for key, entry in entries.items()])


def _elements(elements: Any) -> Level:
    if len(elements) > MAX_ENTRIES or isinstance(elements, set | frozenset):
        return Level(summary(elements), [])
    return Level(None, [(f"[{index}]", element) for index, element in enumerate(elements)])


def _general_level(value: Any) -> Level:
    cls: type = type(value)
    if hasattr(cls, RECORD) or RECORD in getattr(value, "__dict__", ()):
        from i6_serialization.record.record import record_of  # slow to import

        if record := record_of(value):
            return _object_level(value, _entries(record.arguments | record.choices).steps)
    if isinstance(value, tuple) and hasattr(cls, "_fields"):
        return _object_level(value, _state_steps(state_of(value)))
    if isinstance(value, list | tuple | set | frozenset) or (isinstance(value, deque) and len(value) > MAX_ENTRIES):
        return _elements(value)
    if isinstance(value, deque):
        return _level_of(list(value))
    if cls.__module__.startswith("omegaconf."):
        return _tree_level(state_of(value))
    if isinstance(value, Mapping) and not has_declared_fields(cls):
        return _entries(value)
    if is_module(value):
        settings = {name: part for name, part in vars(value).items() if name[0] != "_" and name != "training"}
        return _object_level(value, _entries(settings | value._modules).steps)
    if kind_of(cls).contents:
        return _object_level(value, contents(value))
    return _object_level(value, _state_steps(with_added_attributes(value, state_of(value))))


def _tree_level(state: Any) -> Level:
    """Take apart an OmegaConf tree as the plain container that it stands for."""
    if type(state) is list:
        return _level_of(state)
    schema = state.pop("<class>", None)
    for key, entry in state.items():
        if type(entry) is dict:  # stands for a value that is missing, or whose interpolation fails
            state[key] = entry.get("<unread>", entry)
    if schema is None:
        return _entries(state)
    return Level(DottedName(class_path(schema)), _entries(state).steps, is_class=True)


def _state_steps(state: Any) -> Steps:
    if type(state) is not dict:
        return [(".state", state)]
    return [(_attribute_step(name), part) for name, part in state.items()]


@functools.lru_cache(maxsize=4096, typed=True)
def _attribute_step(name: Any) -> str:
    return key_step(name).replace("<", "").replace(">", "")  # as in "<items>"


def _object_level(value: Any, steps: Steps) -> Level:
    named = [(step or ".value", part) for step, part in steps]
    return Level(DottedName(class_path(type(value))), named, is_class=True)
