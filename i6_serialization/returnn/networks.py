"""Staged networks: a ``networks`` package beside the config, from which ``get_network`` picks by epoch."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.emit.upstream import unshared
from i6_serialization.emit.writer import assignment, write
from i6_serialization.errors import ArgumentError, SerializationError

GET_NETWORK = """\
import os
import sys

sys.path.insert(0, os.path.dirname(__file__))


def get_network(epoch, **kwargs):
    from networks import networks_dict

    started = [first for first in networks_dict if first <= epoch]
    if not started:
        raise ValueError(f"no staged network starts by epoch {epoch}")
    return networks_dict[sorted(started)[-1]]
"""


def network_files(stages: Mapping[int, Any], *, sort_dicts: bool) -> dict[str, str]:
    """Return the text of each file by its path from the config's folder; the one that imports the others is last."""
    files = {}
    for epoch, network in stages.items():
        if not hasattr(epoch, "__index__") or epoch < 0:
            raise ArgumentError(
                f"staged_network_dict has the key {epoch!r}; use the epoch at which the network starts."
            )
        if not isinstance(network, str | dict):
            raise SerializationError(
                f"staged_network_dict[{epoch}] is a {type(network).__qualname__}; "
                "use a dict of layers, or code that assigns `network`."
            )
        if isinstance(network, dict):
            statement = assignment("network", unshared(network))
            statement.step = f"staged_network_dict[{epoch}]"
            namespace = Namespace(["network"])
            network = namespace.with_imports(write([statement], namespace, sort_dicts=sort_dicts, as_upstream=True))
        files[os.path.join("networks", f"network_{epoch:d}.py")] = network
    files[os.path.join("networks", "__init__.py")] = _index([int(epoch) for epoch in stages])
    return files


def _index(epochs: Sequence[int]) -> str:
    imports = "".join(f"from .network_{epoch} import network as network_{epoch}\n" for epoch in epochs)
    entries = "".join(f"    {epoch}: network_{epoch},\n" for epoch in epochs)
    return f"{imports}\nnetworks_dict = {{\n{entries}}}\n"
