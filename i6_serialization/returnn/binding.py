"""Binds to i6_core when that is importable: its jobs insist on its own ``ReturnnConfig``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from i6_serialization.delayed.binding import HAS_SISYPHUS
from i6_serialization.delayed.resolve import try_get
from i6_serialization.errors import SerializationError
from i6_serialization.source.homes import has_module

__all__ = ["CodeWrapper", "ConfigBase"]

if TYPE_CHECKING or not (HAS_SISYPHUS and has_module("i6_core.returnn.config")):
    ConfigBase = object

    class CodeWrapper:
        """Marks a string in a config as code, so that it is written without quotes.

        The name of this class and the code enter the hash. If the library i6_core is installed with Sisyphus, this is
        its class of the same name.

        Args:
            code: A Python expression, as a string or as a delayed value that gives one.

        Examples:
            >>> from i6_serialization import to_python
            >>> print(to_python({"batch_size": CodeWrapper("160 * 100")}), end="")
            batch_size = 160 * 100
        """

        def __init__(self, code: Any) -> None:
            self.code = code

        def __repr__(self) -> str:
            return str(try_get(self.code))

else:
    import i6_core.returnn.config as _upstream

    CodeWrapper, ConfigBase = _upstream.CodeWrapper, _upstream.ReturnnConfig

    if not hasattr(ConfigBase, "update"):  # it has no version number, and earlier configs hashed in other ways
        raise SerializationError(
            f"the i6_core of {_upstream.__file__} is too old, as its ReturnnConfig has no "
            "update(). The oldest supported i6_core is commit dbb856e of 9 May 2022. "
            "Update it, or set I6_SERIALIZATION_STANDALONE=1 to work without its jobs."
        )
