"""The file for anything that can be a target: our configs, upstream's, and bare collections or serializer objects."""

from __future__ import annotations

import copy
import os
from typing import Any

from i6_serialization.files import write_text
from i6_serialization.objects.pieces import Destination, writing_for
from i6_serialization.returnn.config import ReturnnConfig


def _as_config(obj: Any) -> Any:
    return obj if hasattr(obj, "python_epilog_hash") else ReturnnConfig({}, python_epilog=obj)


def text_of(obj: Any) -> str:
    """Return the text of the config file. ``obj`` is not changed, and none of our objects writes or copies a file."""
    config = _as_config(obj)
    if isinstance(config, ReturnnConfig):
        return config.text()
    with writing_for(Destination(before_writing=lambda work: None), config.config):
        text: str = copy.deepcopy(config)._serialize()  # upstream's changes the object, and so its hash
    return text


def write_config(obj: Any, path: str) -> None:
    """Write the config file, and its folder if that is missing."""
    config = _as_config(obj)
    if isinstance(config, ReturnnConfig):
        config.write(path)
        return
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    twin = copy.deepcopy(config)
    twin.black_formatting = False
    if twin.staged_network_dict:
        twin._write_network_stages(path)
    with writing_for(Destination(before_writing=lambda work: work(folder)), config.config):
        write_text(path, twin._serialize())
