"""Read a result whose writer had another name for the module of its classes."""

from __future__ import annotations

import contextlib
import functools
import pickle
from collections.abc import Callable
from typing import Any, BinaryIO

from i6_serialization.cache.description import CallKey, Description
from i6_serialization.cache.scripts import modules_here


class ResultUnpickler(pickle.Unpickler):
    """Finds the classes and functions of a script also where it is imported, and the other way round."""

    def __init__(self, file: BinaryIO, header: bytes, key: str) -> None:
        super().__init__(file)
        call: Description = key.description if isinstance(key, CallKey) else {}
        in_script = b'"function": "__main__.' in header or b'"function": "__mp_main__.' in header
        self._modules = modules_here(call.get("module"), written_by_script=call.get("as_script", in_script))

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
