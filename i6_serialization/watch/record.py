"""The record of watched code: plain text, which can be stored and compared without the source."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

KEY_LENGTH = 12


class Definition(NamedTuple):
    """A function, class, method or variable. Its key covers all that it reaches, so equal keys mean equal code.

    Two kinds have no ``file``: an import, which uses what it leads to, and an experiment, whose members are its
    imports and the statements that change what those reach.
    """

    name: str
    file: str  # below the folder that it is imported from
    digest: str  # of its own text
    uses: tuple[str, ...]  # in the order of that text: ``@KEY`` with any attributes, or a library's dotted name
    members: tuple[str, ...]  # keys; the methods of a class


def key_in(use: str) -> str:
    """Return the key that a use refers to; nothing for a library's name."""
    return use[1 : 1 + KEY_LENGTH] if use.startswith("@") else ""


def reached_from(keys: Iterable[str], definitions: Mapping[str, Definition]) -> dict[str, Definition]:
    """Return the part of a record that these keys need."""
    reached: dict[str, Definition] = {}
    pending = list(keys)
    while pending:
        key = pending.pop()
        if key in definitions and key not in reached:
            definition = reached[key] = definitions[key]
            pending += [*map(key_in, definition.uses), *definition.members]
    return reached
