"""The graph that lies between values and text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from i6_serialization.emit.forms import key_step
from i6_serialization.errors import shortened_path


class Shape:
    """What a node's ``items`` are. An item is a node, or the finished text of a scalar.

    No enum, because looking up a member of one costs as much as writing a number.
    """

    LIST = "elements"
    TUPLE = "elements in parentheses"
    SET = "elements in braces"
    DICT = "values, or pairs where the key is no scalar"
    PAIR = "key and value"
    CALL = "the function, then its arguments"
    ATTRIBUTE = "the owner"
    SUBSCRIPT = "the owner and the key"
    OPERATION = "operands"
    ASSIGNMENT = "target and value"
    STAGED = "the start, then statements"
    STATEMENT = "one expression or assignment"
    REFERENCE = "none; an import"
    FACTORY = "none; a def"


class Node:
    """One value, or one part of a form."""

    __slots__ = ("doc", "form", "items", "keys", "labels", "name", "parent", "position", "shape", "uses", "value")

    def __init__(
        self, shape: str, form: Any, labels: list[str] | None = None, keys: Sequence[Any] | None = None
    ) -> None:
        self.shape = shape
        self.form = form
        self.value = form  # what the form stands for
        self.items: list[Node | str] = []
        self.labels = labels  # the text before each element or argument, such as `dropout=`
        self.keys = keys  # the dict key or keyword of each item
        self.parent: Node | None = None  # where it was first met
        self.position = 0
        self.uses = 1
        self.name: str | None = None
        self.doc: Any = None  # what `layout` takes


def path_to(parent: Node | None, position: int) -> str:
    """Return the way to an item, as in ``model.layers[2].log``."""
    steps = []
    while parent is not None:
        steps.append(_step(parent, position))
        position, parent = parent.position, parent.parent
    return shortened_path([step for step in reversed(steps) if step]).removeprefix(".") or "the value"


def _step(node: Node, position: int) -> str:
    own: str | None = getattr(node.form, "step", None)
    if own is not None and node.shape is not Shape.STATEMENT:
        return own
    if node.shape in (Shape.LIST, Shape.TUPLE):
        return f"[{position}]"
    if node.keys is None:
        return ""
    key = node.keys[position]
    if node.shape is Shape.DICT:
        return key_step(key)
    if key is not None:
        return f".{key}"
    return f"[{position - 1}]" if position and len(node.form.args) > 1 else ""
