"""The limits of JSON records, and the walk that keeps to them without recursion."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

from i6_serialization.errors import LimitError, SerializationError, shortened_path

MAX_DEPTH = 500
"""Levels of ``[`` and ``{``. Python's own JSON parser recurses, and stops at about twice as many."""
MAX_CHARACTERS = 100_000_000

TOO_DEEP = f"JSON is limited to {MAX_DEPTH} levels of nesting; flatten the value."
TOO_LARGE = f"JSON is limited to {MAX_CHARACTERS:,} characters; keep bulk data in a file, and pass its path."

Steps = Generator[tuple[str, Any], Any, Any]
"""Converts one value. It yields the way to a part and that part, and is sent the part's conversion."""


def walk(root: Any, convert: Callable[[Any], Steps], doing: str) -> Any:
    """Return the conversion of ``root``. An error of this package comes out with the way to the value at fault."""
    stack, way = [convert(root)], ["value"]
    result = None
    while stack:
        try:
            step, part = stack[-1].send(result)
        except StopIteration as finished:
            result = finished.value
            del stack[-1], way[-1]
            continue
        except SerializationError as error:
            raise type(error)(f"cannot {doing} {shortened_path(way)}: {error}") from error.__cause__
        if len(stack) > MAX_DEPTH:
            raise LimitError(TOO_DEEP)
        stack.append(convert(part))
        way.append(step)
        result = None
    return result


def check_tree(tree: Any) -> None:
    """Refuse a tree that is too deep, or whose text would be too long. A repeated part is measured once."""
    measures: dict[int, tuple[int, int]] = {}

    def measure(node: Any) -> Steps:
        if id(node) not in measures:
            depth, characters = 0, sum(map(len, node)) if type(node) is dict else 0
            for child in node.values() if type(node) is dict else node:
                if type(child) in (list, dict):
                    child_depth, child_characters = yield "", child
                    depth, characters = max(depth, child_depth), characters + child_characters
                else:
                    characters += len(child) if type(child) is str else 1
            measures[id(node)] = depth + 1, characters + 2 * len(node) + 2
        return measures[id(node)]

    depth, characters = walk(tree, measure, "measure") if type(tree) in (list, dict) else (0, 0)
    if depth > MAX_DEPTH or characters > MAX_CHARACTERS:
        raise LimitError(TOO_DEEP if depth > MAX_DEPTH else TOO_LARGE)
