"""Objects that several serializer objects of one file hold, such as a ``Dim``, and that must arrive as one."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any


class SharedObjects:
    """Knows the objects in the text written so far.

    Which of them need a variable shows only when a later text meets them again. ``missed`` then asks for a second
    round, with those ``pinned``.
    """

    def __init__(self, pinned: dict[int, Any] | None = None) -> None:
        self.pinned = pinned or {}
        self.missed = False
        self.written: dict[int, tuple[Any, str | None]] = {}  # with the variable that holds it

    def note(self, objects: Iterable[tuple[Any, str | None]]) -> None:
        """Remember what one text made."""
        for obj, variable in objects:
            package = str(type(obj).__module__).partition(".")[0]
            if package not in sys.stdlib_module_names or callable(obj):  # nobody relies on the identity of a date
                self.written[id(obj)] = obj, variable if id(obj) in self.pinned else None

    def variable_of(self, obj: Any) -> str:
        """Return the variable that holds an object of an earlier text."""
        variable = self.written[id(obj)][1]
        if variable is None:
            self.pinned[id(obj)] = obj
            self.missed = True
        return variable or "None"
