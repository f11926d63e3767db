"""Read a result whose writer had another name for the module of its classes."""

from __future__ import annotations

import contextlib
import functools
import pickle
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO


class ResultUnpickler(pickle.Unpickler):
    """Looks for classes and functions first in the modules that ``modules`` gives for the writer's."""

    def __init__(self, file: BinaryIO, modules: Mapping[str, str]) -> None:
        super().__init__(file)
        self._modules = modules

    def find_class(self, module: str, name: str) -> Any:
        found = self._find(super().find_class, module, name)
        if (module, name) == ("i6_serialization.cache.pickling", "find_named"):  # as workers refer to classes
            return functools.partial(self._find, found)
        return found

    def _find(self, find: Callable[[str, str], Any], module: str, name: str) -> Any:
        if module in self._modules:
            with contextlib.suppress(AttributeError):
                return find(self._modules[module], name)
        return find(module, name)
