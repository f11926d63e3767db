"""Parts that shape an experiment although its hash cannot see them; a lock file watches them."""

from __future__ import annotations

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from i6_serialization.analysis.parts.steps import Level, Part, attribute_step, item_step, users_value
from i6_serialization.analysis.snapshot import Role
from i6_serialization.values.plain import ATOMS, CONTAINERS

_PLAIN = ATOMS | CONTAINERS


def with_order(level: Level, value: Any) -> Level:
    """Add the order of an ``OrderedDict``, which is hashed as if it had none."""
    if not isinstance(value, collections.OrderedDict) or len(value) < 2:
        return level
    order = ", ".join(item_step(key)[1:-1] for key in value)
    return level._replace(parts=[*level.parts, Part(".keys()", Role.WATCHED, order)])


def with_held_configs(level: Level, job: Any, encode: Callable[[Any], bytes]) -> Level:
    """Add the options of the job's own config that differ from those in its id, as after a later assignment."""
    arguments = getattr(job, "_sis_kwargs", {})
    objects = [(name, held) for name, held in vars(job).items() if type(held) not in _PLAIN]
    # An edit of the argument itself shows in that the arguments no longer give the id.
    own = [(name, held) for name, held in objects if held is not arguments.get(name) and is_returnn_config(held)]
    if not own:
        return level
    parts = list(level.parts)
    hashed = {part.step: users_value(part.value) for part in parts if part.role is Role.HASHED}
    for name, held in own:
        step = attribute_step(name)
        original: Any = hashed.get(step)
        if is_returnn_config(original):
            edited = dict(_edited_options(held.config, original.config, encode))
            parts.append(Part(f"{step}.config", Role.WATCHED, edited))
    return level._replace(parts=parts)


def is_returnn_config(value: Any) -> bool:
    """Tell whether ``value`` is a ``ReturnnConfig``, ours or upstream's."""
    return _is_config_class(value.__class__) and hasattr(value, "python_epilog_hash")


@functools.lru_cache(maxsize=1024)  # a class is slow to say that it lacks an attribute
def _is_config_class(cls: type) -> bool:
    return hasattr(cls, "check_consistency")


def _edited_options(held: Any, hashed: Any, encode: Callable[[Any], bytes]) -> Iterator[tuple[Any, Any]]:
    yield from ((name, "(removed)") for name in hashed if name not in held)
    for name, value in held.items():
        with contextlib.suppress(Exception):  # what cannot be hashed cannot have been in the id
            if name in hashed and (value is hashed[name] or encode({"": value}) == encode({"": hashed[name]})):
                continue
        yield name, value
