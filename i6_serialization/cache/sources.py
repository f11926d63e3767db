"""Keep the text of the user's modules, so that editing a file after its import changes no key."""

from __future__ import annotations

import contextlib
import sys
import tokenize
from types import ModuleType
from typing import Any

from i6_serialization.source.parsed import earlier_texts
from i6_serialization.values.origin import is_library

_specs: dict[str, Any] = {}  # of the modules that were seen; a reload makes a new one
_module_count = 0


def keep_sources() -> None:
    """Read the user's modules that were imported or reloaded since the last call."""
    global _module_count
    modules = sys.modules.copy()
    for name, module in modules.items():
        if not issubclass(type(module), ModuleType):
            continue
        namespace = object.__getattribute__(module, "__dict__")  # any other access would load a lazy module
        spec, file = namespace.get("__spec__"), namespace.get("__file__")
        if name in _specs and _specs[name] is spec:
            continue
        _specs[name] = spec
        if isinstance(file, str) and file.endswith(".py") and not is_library(namespace):
            with contextlib.suppress(OSError, SyntaxError, ValueError), tokenize.open(file) as stream:
                earlier_texts.setdefault(file, {})[stream.read()] = None
    _module_count = len(modules)


def keep_new_sources() -> None:
    """Like `keep_sources`, but quick enough for every call, since it looks only after an import."""
    if len(sys.modules) != _module_count:
        keep_sources()
