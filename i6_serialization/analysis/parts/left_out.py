"""The parts of an object that today's Sisyphus hashes, and an older one that is installed does not."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from i6_serialization.analysis.parts.steps import Level, attribute_step, part
from i6_serialization.analysis.snapshot import Role
from i6_serialization.errors import UnstableHashError
from i6_serialization.hashing.installed import installed_hasher
from i6_serialization.hashing.parts import Kind, Parts, described_state_parts
from i6_serialization.hashing.protocol import Tagged


def left_out_by_installed(obj: Any, parts: Parts, encode: Callable[[Any], bytes]) -> dict[str, Any]:
    """Return, by name, what is missing in the ``parts`` that the installed hasher finds in ``obj``."""
    if parts.kind is not Kind.STATE or type(obj) is Tagged or installed_hasher() is None:
        return {}
    try:
        described = described_state_parts(obj, encode).content
    except (UnstableHashError, TypeError):  # so there is nothing to compare with
        return {}
    if named := _named_entries(described):
        hashed = _named_entries(parts.content)
        return {name: value for name, value in named.items() if name not in hashed}
    return {"value": described} if _is_empty(parts.content) and not _is_empty(described) else {}


def with_left_out(level: Level, obj: Any, parts: Parts, encode: Callable[[Any], bytes]) -> Level:
    """Add those parts to the level of ``obj``, so that a lock file notices a change that the id misses."""
    left_out = left_out_by_installed(obj, parts, encode)
    if not left_out:
        return level
    hashed = [] if _is_empty(parts.content) else level.parts
    watched = [part(attribute_step(name), value, Role.WATCHED) for name, value in left_out.items()]
    return Level("object", parts.tag.decode(), [*hashed, *watched])


def _named_entries(state: Any) -> dict[str, Any]:
    halves = state if type(state) is tuple else [state]
    return {name: value for half in halves if type(half) is dict for name, value in half.items()}


def _is_empty(state: Any) -> bool:
    return state is None or (type(state) in (dict, tuple, list) and not state)
