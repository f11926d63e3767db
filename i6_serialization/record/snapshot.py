"""Copies of a call's arguments, which no later mutation reaches."""

from __future__ import annotations

import copy
import types
import weakref
from typing import Any

from i6_serialization.delayed.job_argument import JobArgument
from i6_serialization.delayed.packing import needs_packing
from i6_serialization.errors import LimitError, SerializationError
from i6_serialization.record.arguments import Translatable
from i6_serialization.record.storage import stored
from i6_serialization.values.contents import is_path, objects_within
from i6_serialization.values.plain import ATOMS
from i6_serialization.values.pytorch.modules import is_module

_DEFINITIONS = (type, types.FunctionType, types.ModuleType)

# For each unrecorded module with weights: its content hash at its last use as an argument, and the copy made then.
_module_copies: weakref.WeakKeyDictionary[Any, tuple[str, Any]] = weakref.WeakKeyDictionary()


class Box(JobArgument):
    """Copies and pickles a value as a job's argument is: lambdas by value, weights with their signs of training."""

    def __init__(self, value: Any) -> None:
        self.value = value


class ArgumentCopier:
    """Copies values, and notes what it met in them.

    Objects with a record and translatables are kept as they are: a record does not change, and two objects that
    were given the same module must still share it in the written config.
    """

    def __init__(self, *, for_record: bool) -> None:
        self.inputs: list[Any] = []
        """Paths, and recorded objects that may hold further ones."""
        self.uncopyable: list[Any] = []
        self.needs_box = False
        self._for_record = for_record
        self._memo: dict[Any, Any] = {}

    def take(self, value: Any) -> Any:
        """Return a deep copy of ``value``. A part that cannot be copied, such as an open file, is kept."""
        try:
            return self._copy(value)
        except RecursionError:
            raise LimitError("an argument is nested deeper than Python's recursion limit; flatten it.") from None

    def _copy(self, value: Any) -> Any:
        cls = type(value)
        if cls in ATOMS:
            return value
        if id(value) in self._memo:
            return self._memo[id(value)]
        if cls is list:
            elements = self._memo[id(value)] = []
            elements += [self._copy(element) for element in value]
        elif cls is dict:
            entries = self._memo[id(value)] = {}
            entries.update([(self._copy(key), self._copy(entry)) for key, entry in value.items()])
        elif cls in (tuple, set, frozenset):
            self._memo.setdefault(id(value), cls([self._copy(element) for element in value]))
        elif stored(value) is not None:
            self._memo[id(value)] = value
            self.inputs.append(value)
        else:
            self._memo[id(value)] = self._copy_object(value)
        return self._memo[id(value)]

    def _copy_object(self, value: Any) -> Any:
        held = list(objects_within(value))
        for obj in held:
            if isinstance(obj, (*_DEFINITIONS, Translatable)) or stored(obj) is not None:
                self._memo[id(obj)] = obj
        self.needs_box = self.needs_box or any(map(needs_packing, held))
        memo_size = len(self._memo)
        try:
            twin = value if id(value) in self._memo else copy.deepcopy(Box(value), self._memo).value
        except RecursionError:
            raise
        except Exception:  # any error of its own pickling code
            while len(self._memo) > memo_size:  # half-built copies
                self._memo.popitem()
            self.uncopyable.append(value)
            twin = value
        self.inputs += [self._memo.get(id(obj), obj) for obj in objects_within(value, with_keys=False) if is_path(obj)]
        if self._for_record and twin is not value and is_module(value) and has_parameters(value):
            return _shared_copy(value, twin)
        return twin


def has_parameters(module: Any) -> bool:
    """Tell whether a module holds weights. torch's own search fails on a module with ``__eq__``, which has no hash."""
    pending, seen = [module], set()
    while pending:
        inner = pending.pop()
        if inner is None or id(inner) in seen:
            continue
        if any(parameter is not None for parameter in inner._parameters.values()):
            return True
        seen.add(id(inner))
        pending += inner._modules.values()
    return False


def _shared_copy(module: Any, twin: Any) -> Any:
    """Return the copy that an earlier record has of this module, if it is unchanged, so that tied weights stay tied."""
    from i6_serialization.hashing.content import content_hash

    try:
        state = content_hash(module)
        if _module_copies.get(module, (None,))[0] != state:
            _module_copies[module] = state, twin
        return _module_copies[module][1]
    except (SerializationError, TypeError):  # it has no content hash, or cannot be a key
        return twin
