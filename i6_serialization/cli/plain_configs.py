"""Configs that are not RETURNN's, such as a dataclass or a dict. A command sees them as ``Assign("config", value)``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from i6_serialization.values.kind import class_path, fields_of
from i6_serialization.values.markers import RECORD

FILE_NAME = "config.py"

_MARK = "_stands_for_plain_config"
_CONFIG_CLASSES = frozenset(
    {
        "argparse.Namespace",
        "fiddle._src.config.Buildable",
        "omegaconf.basecontainer.BaseContainer",
        "transformers.configuration_utils.PreTrainedConfig",
        "transformers.configuration_utils.PretrainedConfig",
        "types.SimpleNamespace",
    }
)


def is_config_object(value: Any) -> bool:
    """Tell whether ``value`` has named settings, as a dataclass or an OmegaConf tree has. A plain dict is none."""
    cls: type = type(value)
    if cls is dict or isinstance(value, type):
        return False
    if fields_of(cls) is not None or (isinstance(value, tuple) and hasattr(cls, "_fields")):
        return True
    if RECORD in getattr(value, "__dict__", ()):
        return True
    return any(class_path(base) in _CONFIG_CLASSES for base in cls.__mro__)


def is_plain_config(value: Any) -> bool:
    """Tell whether ``value`` is a config object, or a dict of any kind."""
    return isinstance(value, Mapping) or is_config_object(value)


def assigned(value: Any) -> Any:
    """Return the `Assign` that stands for ``value``, with a mark that tells it from one that the user made."""
    from i6_serialization.objects.assign import Assign  # after the target, whose folder may bring Sisyphus

    assign = Assign("config", value)
    setattr(assign, _MARK, True)
    return assign


def is_assigned(config: Any) -> bool:
    """Tell whether `assigned` made ``config``."""
    return _MARK in getattr(config, "__dict__", ())


def assigned_text(config: Any) -> str:
    """Return the text of ``config.py``: that of the `Assign`, without the line that marks RETURNN's files."""
    from i6_serialization.returnn.texts import text_of

    return text_of(config).removeprefix("#!rnn.py\n").lstrip("\n")
