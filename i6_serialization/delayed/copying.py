"""Deep copies of configs. Sisyphus and i6_core make several for each job, so plain data takes a short cut."""

from __future__ import annotations

import copy
import functools
import operator
import types
from typing import Any

from i6_serialization.delayed.parameters import complete_copy, is_parameter, prepare_copy
from i6_serialization.values.added import dropped_attributes
from i6_serialization.values.contents import is_exported_method, objects_within
from i6_serialization.values.generators import is_global_generator
from i6_serialization.values.markers import HOLDS_ANY_VALUE
from i6_serialization.values.plain import ATOMS

_SEARCHED = "searched"  # with an id, the key in a memo for an object whose contents are provided for
_OF_PATHS = object()
_SHARED = (types.ModuleType, types.MappingProxyType)


class Copier:
    """Copies one job argument as ``copy.deepcopy`` would, and also what that fails on or loses.

    That is modules, read-only mappings, functions like ``random.choice``, the history of torch parameters, and the
    attributes that a library's pickling leaves out.
    """

    def __init__(self, root: Any, memo: dict[Any, Any], own_method: Any) -> None:
        self._root = root
        self._memo = memo
        self._own_method = own_method  # the `__deepcopy__` of the classes that leave their copying to this one
        self._held: list[Any] | None = None

    def copy(self) -> Any:
        """Return the copy."""
        twin = self._argument(self._root)
        for obj in self._held or ():
            if self._memo.get(id(obj), obj) is not obj:
                self._complete(obj)
        return twin

    def _complete(self, original: Any) -> None:
        if is_parameter(original):
            complete_copy(original, self._memo)
        for name, value in dropped_attributes(original).items():
            object.__setattr__(self._memo[id(original)], name, self._value(value))

    def _argument(self, argument: Any) -> Any:
        cls: Any = type(argument)
        twin = self._memo[id(argument)] = cls.__new__(cls)
        attributes = twin.__dict__
        attributes.update(argument.__dict__)
        for name, value in argument.__dict__.items():
            if type(value) not in ATOMS:
                attributes[name] = self._value(value)
        return twin

    def _value(self, value: Any) -> Any:
        memo, cls, identity = self._memo, type(value), id(value)
        if identity in memo:
            return memo[identity]
        twin: Any
        if cls is dict:
            twin = memo[identity] = value.copy()
            for key, entry in value.items():
                if type(key) not in ATOMS:
                    return self._with_copied_keys(value, twin)
                if type(entry) not in ATOMS:
                    twin[key] = self._value(entry)
            return twin
        if cls is list:
            twin = memo[identity] = value.copy()
            for index, entry in enumerate(value):
                if type(entry) not in ATOMS:
                    twin[index] = self._value(entry)
            return twin
        if cls is tuple:
            for entry in value:
                if type(entry) not in ATOMS:
                    return self._tuple(value)
            return value
        if cls in ATOMS:
            return value
        method = _method_of(value.__class__)
        if method is self._own_method:
            return self._argument(value)
        if method is _OF_PATHS:
            return self._path(value)
        if cls is not types.FunctionType and cls is not type and getattr(cls, "_sis_path", None) is not True:
            self._prepare()
        return copy.deepcopy(value, memo)

    def _with_copied_keys(self, mapping: dict[Any, Any], twin: dict[Any, Any]) -> dict[Any, Any]:
        twin.clear()
        for key, entry in mapping.items():
            twin[self._value(key)] = self._value(entry)
        return twin

    def _tuple(self, value: tuple[Any, ...]) -> Any:
        entries = list(map(self._value, value))
        is_same = all(map(operator.is_, entries, value))
        return self._memo.setdefault(id(value), value if is_same else tuple(entries))  # a cycle may have come first

    def _path(self, path: Any) -> Any:
        """Copy a path of Sisyphus, whose copies start without the jobs that use the original."""
        cls: Any = type(path)
        twin = self._memo[id(path)] = cls.__new__(cls)
        attributes = twin.__dict__ = {**path.__dict__, "users": None}
        for name, value in attributes.items():
            if type(value) is tuple:
                attributes[name] = self._value(value)
            elif type(value) not in ATOMS:
                attributes[name] = copy.deepcopy(value, self._memo)
        attributes["users"] = set()
        return twin

    def _prepare(self) -> None:
        """Put into the memo what ``deepcopy`` cannot make. One search serves all objects, which may share a lot."""
        if self._held is not None or (_SEARCHED, id(self._root)) in self._memo:
            return
        self._held = list(objects_within(vars(self._root)))
        for obj in self._held:
            if isinstance(obj, _SHARED) or is_exported_method(obj) or is_global_generator(obj):
                self._memo[id(obj)] = obj
            elif hasattr(type(obj), HOLDS_ANY_VALUE):
                self._memo[_SEARCHED, id(obj)] = obj
        prepare_copy(self._held, self._memo)


@functools.lru_cache(maxsize=1024)
def _method_of(cls: type) -> Any:
    method = getattr(cls, "__deepcopy__", None)
    is_sisyphus = cls.__module__ == "sisyphus.job_path" and getattr(cls, "_sis_path", None) is True
    return _OF_PATHS if method and is_sisyphus else method
