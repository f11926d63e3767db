"""Fourth pass: line breaks, as black sets them."""

from __future__ import annotations

from i6_serialization.emit.literals import width

LINE_LENGTH = 88

_CLOSING = {"(": ")", "[": "]", "{": "}"}
_TOO_WIDE = 1 << 20


class Brackets:
    """A call or a collection. ``head`` ends in the opening bracket, and each entry follows its label."""

    __slots__ = ("body", "body_width", "depth", "entries", "head", "is_collection", "labels", "needs_comma")

    body: str
    body_width: int

    def __init__(
        self,
        head: str,
        entries: list[Doc],
        labels: list[str] | None = None,
        *,
        is_collection: bool = False,
        needs_comma: bool = False,
    ) -> None:
        self.head = head
        self.entries = entries
        self.labels = labels
        self.is_collection = is_collection
        self.needs_comma = needs_comma
        self.depth = 1
        # Only a short body is joined here, or deep nesting would copy the same text again and again.
        fits = len(entries) < LINE_LENGTH // 2
        texts = []
        for entry in entries:
            if isinstance(entry, str):
                texts.append(entry)
                continue
            if entry.depth >= self.depth:
                self.depth = entry.depth + 1
            if fits := fits and entry.body_width <= LINE_LENGTH:
                texts.append(f"{entry.head}{entry.body}{_CLOSING[entry.head[-1]]}")
        self.body = ", ".join(map(str.__add__, labels, texts) if labels else texts) + "," * needs_comma if fits else ""
        self.body_width = width(self.body) if fits else _TOO_WIDE


Doc = str | Brackets


def flat(doc: Doc) -> str:
    """Return ``doc`` on one line."""
    if isinstance(doc, str):
        return doc
    body = doc.body
    if doc.body_width == _TOO_WIDE:
        texts = map(flat, doc.entries)
        body = ", ".join(map(str.__add__, doc.labels, texts) if doc.labels else texts) + "," * doc.needs_comma
    return f"{doc.head}{body}{_CLOSING[doc.head[-1]]}"


def flat_width(doc: Doc) -> int:
    """Return the columns that ``doc`` takes on one line, or a great number."""
    return width(doc) if isinstance(doc, str) else width(doc.head) + doc.body_width + 1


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
    lines: list[str] = []
    _add_lines(lines, "", start, doc, end)
    return lines


def _add_lines(lines: list[str], indent: str, start: str, doc: Doc, end: str) -> None:
    if isinstance(doc, str):
        lines.append(f"{indent}{start}{doc}{end}")
        return
    closing = _CLOSING[doc.head[-1]]
    opening = f"{indent}{start}{doc.head}"
    entries = doc.entries
    if not entries or width(opening) + doc.body_width + 1 + len(end) <= LINE_LENGTH:
        lines.append(f"{opening}{doc.body}{closing}{end}")
        return
    lines.append(opening)
    inner = indent + "    "
    if len(inner) + doc.body_width <= LINE_LENGTH and not (doc.is_collection and len(entries) > 1):
        lines.append(inner + doc.body)
    else:
        comma = "," if len(entries) > 1 or doc.needs_comma else ""
        for label, entry in zip(doc.labels or [""] * len(entries), entries, strict=True):
            if isinstance(entry, str):
                lines.append(f"{inner}{label}{entry}{comma}")
            else:
                _add_lines(lines, inner, label, entry, comma)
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
