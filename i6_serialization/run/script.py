"""Give a worker the driver's script as ``__main__``, so that a call can start processes as it could in the driver."""

from __future__ import annotations

import importlib.machinery
import multiprocessing
import sys
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

from i6_serialization.cache.scripts import SCRIPT, SCRIPT_MODULES


class Script(NamedTuple):
    """What ``multiprocessing`` needs to know of the driver."""

    file: str | None
    module: str | None  # under `python -m`
    start_method: str | None

    @classmethod
    def running(cls) -> Script:
        """Describe the script of this process."""
        main = sys.modules.get(SCRIPT)
        module = getattr(getattr(main, "__spec__", None), "name", None)
        return cls(getattr(main, "__file__", None), module, multiprocessing.get_start_method(allow_none=True))

    def install(self, definitions: Iterable[tuple[Any, str]]) -> None:
        """Replace ``__main__`` by a module with the script's ``definitions``, where pickle looks for them.

        The script is not run. A forked child inherits the module, and a spawned one imports the script's file.
        """
        main = types.ModuleType(SCRIPT)
        if self.file:
            main.__file__ = self.file
        if self.module:
            main.__spec__ = importlib.machinery.ModuleSpec(self.module, None)
        vars(main).update({name: value for value, name in definitions if value.__module__ == SCRIPT})
        sys.modules.update(dict.fromkeys(SCRIPT_MODULES, main))
        # A local worker would pass on loky's way of starting, whose children have no script.
        is_standard = self.start_method in multiprocessing.get_all_start_methods()
        multiprocessing.set_start_method(self.start_method if is_standard else None, force=True)
