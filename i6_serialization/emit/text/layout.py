"""Fourth pass: line breaks, as black sets them."""

from __future__ import annotations

from itertools import repeat
from operator import add
from typing import Any

from i6_serialization.emit.text.literals import width

LINE_LENGTH = 88
# Deeper values move into variables: Python's parser stops at 200 brackets, and readers long before.
READABLE_DEPTH = 12
FLAT_DEPTH = 85

_CLOSING = {"(": ")", "[": "]", "{": "}"}
_TOO_WIDE = 1 << 20


class Brackets:
    """A call or a collection. ``head`` ends in the opening bracket, and each entry follows its label.

    ``body`` is the entries joined, if the caller has that already.
    """

    __slots__ = ("comma", "depth", "entries", "head", "labels", "text", "width")

    text: str  # all of it on one line; empty if that is too wide for any
    width: int
    depth: int

    def __init__(
        self, head: str, entries: list[Any], labels: list[str] | None = None, comma: str = "", body: str = ""
    ) -> None:
        self.head = head
        self.entries = texts = entries
        self.labels = labels
        self.comma = comma  # after the only element of a tuple
        self.depth = 1
        fits = len(entries) < LINE_LENGTH // 2
        if not body and Brackets in map(type, entries):
            texts = []
            for entry in entries:
                if type(entry) is Brackets:
                    self.depth = entry.depth + 1 if entry.depth >= self.depth else self.depth
                    entry = entry.text
                    fits = fits and entry != ""
                texts.append(entry)
        self.text, self.width = "", _TOO_WIDE
        if fits:  # Only short text is kept, or deep nesting would copy the same text again and again.
            body = body or ", ".join(map(add, labels, texts) if labels else texts)
            text = f"{head}{body}{comma}{_CLOSING[head[-1]]}"
            columns = len(text) if text.isascii() and "\n" not in text else width(text)
            if columns <= LINE_LENGTH + len(head):
                self.text, self.width = text, columns


Doc = str | Brackets


def laid_out(head: str, entries: list[Any], labels: list[str], indent: int) -> Doc:
    """Like `Brackets`, for a known ``indent``: entries that cannot share a line become finished text at once."""
    if len(entries) > 1 and Brackets not in map(type, entries):
        lines = list(map(add, labels, entries))
        body = ", ".join(lines)
        if indent + len(body) + 2 > LINE_LENGTH and body.isascii():
            margin = "\n" + " " * indent
            return f"{head}{margin}    {f',{margin}    '.join(lines)},{margin}{_CLOSING[head[-1]]}"
        return Brackets(head, lines, body=body)
    return Brackets(head, entries, labels)


def flat(doc: Doc) -> str:
    """Return ``doc`` on one line."""
    if isinstance(doc, str):
        return doc
    if doc.text:
        return doc.text
    texts = map(flat, doc.entries)
    body = ", ".join(map(add, doc.labels, texts) if doc.labels else texts)
    return f"{doc.head}{body}{doc.comma}{_CLOSING[doc.head[-1]]}"


def flat_width(doc: Doc) -> int:
    """Return the columns that ``doc`` takes on one line, or a great number."""
    return width(doc) if isinstance(doc, str) else doc.width


def statement_lines(start: str, doc: Doc, end: str = "") -> list[str]:
    """Return the lines of the statement that is ``start``, such as ``x = ``, ``doc`` and ``end``."""
    is_atom = isinstance(doc, str) or not doc.entries
    opening = flat_width(doc) if isinstance(doc, str) or is_atom else width(doc.head)
    if (
        start.endswith("= ")
        and width(start) + opening > LINE_LENGTH >= 4 + flat_width(doc)
        and width(start) < LINE_LENGTH
    ):
        return [f"{start}(", f"    {flat(doc)}", ")"]
    if isinstance(doc, str) or width(start) + doc.width + len(end) <= LINE_LENGTH:
        return [f"{start}{flat(doc)}{end}"]
    lines: list[str] = []
    _add_broken(lines, "", start, doc, end)
    return lines


def _add_broken(lines: list[str], indent: str, start: str, doc: Brackets, end: str) -> None:
    head, entries = doc.head, doc.entries
    closing = _CLOSING[head[-1]]
    if not entries:
        lines.append(f"{indent}{start}{head}{closing}{end}")
        return
    lines.append(f"{indent}{start}{head}")
    inner = indent + "    "
    may_share_a_line = len(head) > 1 or len(entries) == 1  # black gives each element of a collection its own
    if may_share_a_line and doc.text and len(inner) + doc.width - width(head) - 1 <= LINE_LENGTH:
        lines.append(inner + doc.text[len(head) : -1])
    elif doc.depth == 1 and len(entries) > 1:
        lines.append(inner + f",\n{inner}".join(map(add, doc.labels, entries) if doc.labels else entries) + ",")
    else:
        comma = "," if len(entries) > 1 else doc.comma
        room = LINE_LENGTH - len(inner) - len(comma)
        for label, entry in zip(doc.labels or repeat(""), entries, strict=False):
            if type(entry) is not Brackets:
                lines.append(f"{inner}{label}{entry}{comma}")
            elif entry.width <= room and entry.width + width(label) <= room:
                lines.append(f"{inner}{label}{entry.text}{comma}")
            else:
                _add_broken(lines, inner, label, entry, comma)
    lines.append(f"{indent}{closing}{end}")


def import_lines(module: str, names: list[tuple[str, str]]) -> list[str]:
    """Return the statement that imports (name, alias) pairs from ``module``; an empty name imports the module."""
    (first, alias), *_ = names
    if not first:
        is_plain = alias == module.partition(".")[0]
        return [f"import {module}" if is_plain else f"import {module} as {alias}"]
    entries = [name if alias == name else f"{name} as {alias}" for name, alias in names]
    line = f"from {module} import {', '.join(entries)}"
    return [line] if width(line) <= LINE_LENGTH else [f"from {module} import (", *(f"    {e}," for e in entries), ")"]
