"""Binds to i6_core when that is importable: its jobs insist on its own ``ReturnnConfig``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from i6_serialization.delayed.binding import HAS_SISYPHUS
from i6_serialization.delayed.resolve import try_get
from i6_serialization.source.homes import has_module

__all__ = ["CodeWrapper", "ConfigBase"]

if TYPE_CHECKING or not (HAS_SISYPHUS and has_module("i6_core.returnn.config")):
    ConfigBase = object

    class CodeWrapper:
        """A config value that is written as code, not as a string. It hashes by its class name and ``code``."""

        def __init__(self, code: Any) -> None:
            self.code = code

        def __repr__(self) -> str:
            return str(try_get(self.code))

else:
    from i6_core.returnn.config import CodeWrapper
    from i6_core.returnn.config import ReturnnConfig as ConfigBase
