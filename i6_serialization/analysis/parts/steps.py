"""One level of a value, and the steps to its parts as a user would type them."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from i6_serialization.analysis.snapshot import Role, escaped
from i6_serialization.hashing.assign_view import View
from i6_serialization.hashing.content import content_hash
from i6_serialization.hashing.encode import short_hash
from i6_serialization.hashing.protocol import NotHashed

_LONGEST_KEY = 200


class Part(NamedTuple):
    """A value inside another."""

    step: str
    role: Role
    value: Any


class Level(NamedTuple):
    """A value taken apart once."""

    kind: str
    label: str
    parts: Iterable[Part] = ()


def part(step: str, value: Any, role: Role = Role.HASHED) -> Part:
    """Return a part; a `NotHashed` mark around ``value`` becomes its role."""
    while isinstance(value, NotHashed):
        value, role = value.value, Role.UNHASHED if role in (Role.HASHED, Role.UNSURE) else role
    return tuple.__new__(Part, (step, role, value))  # in half the time of a named tuple's constructor


def users_value(value: Any) -> Any:
    """Return what a view stands for."""
    while type(value) is View:
        value = value.value
    return value


def attribute_step(name: Any) -> str:
    """Return ``.name``, or an item step if that is no identifier."""
    return _dotted(name) if type(name) is str else item_step(name)


@functools.lru_cache(maxsize=4096)
def _dotted(name: str) -> str:
    return f".{name}" if name.isidentifier() and len(name) <= _LONGEST_KEY else item_step(name)


def item_step(key: Any) -> str:
    """Return ``[key]``. A key that has no short literal is told by its hash.

    >>> print(item_step("class"), item_step((1, "a")), item_step(len))
    ["class"] [(1, "a")] [len]
    """
    return _bracketed_text(key) if type(key) is str else _bracketed(key)


def _bracketed(key: Any) -> str:
    text = _key_text(key, 3)
    if len(text) > _LONGEST_KEY:
        text = f"{text[:60]}... #{short_hash(text)}"
    return f"[{escaped(text)}]".replace(" =", r" \x3d")  # in a lock file, " =" ends the step


_bracketed_text = functools.lru_cache(maxsize=4096)(_bracketed)


def _key_text(key: Any, depth: int) -> str:
    key = users_value(key)
    if type(key) is str:
        text = repr(key)
        return f'"{text[1:-1]}"' if '"' not in key else text
    if key is None or type(key) in (int, float, bool, complex, bytes):
        return repr(key)
    if type(key) is tuple and depth and len(key) <= 8:
        return f"({', '.join(_key_text(element, depth - 1) for element in key)}{',' * (len(key) == 1)})"
    if isinstance(key, enum.Enum):
        return member_name(key)
    if callable(key) and isinstance(name := getattr(key, "__qualname__", None), str):
        return name
    hashers: tuple[Callable[[Any], str], ...] = (short_hash, content_hash)
    for hasher in hashers:
        try:
            return f"<{type(key).__qualname__} #{hasher(key)[:12]}>"
        except Exception:  # the key of an unhashed dict may be anything
            continue
    return f"<{type(key).__qualname__}>"


def member_name(member: enum.Enum) -> str:
    """Return an enum member's name, in the same way under every Python version."""
    name = type(member).__qualname__
    return f"{name}.{member.name}" if member.name in type(member).__members__ else f"{name}({member.value!r})"
