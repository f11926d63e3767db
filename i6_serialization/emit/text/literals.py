"""The text of scalars."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Callable
from typing import Any

#: By exact type. A result of ``None`` means that the value needs a call, such as ``float("inf")``.
Literals = dict[type, Callable[[Any], str | None]]

SHORT_INT = 10**600  # Python may refuse to read longer decimal numbers


def _int(number: int) -> str:
    return repr(number) if -SHORT_INT < number < SHORT_INT else f"{'-' * (number < 0)}0x{abs(number):X}"


def _quoted(value: str | bytes) -> str:
    """Prefer double quotes unless they need more escapes."""
    text = repr(value)
    if text[-1] == '"':
        return text
    if '"' not in text:
        return f'"{text[1:-1]}"' if text[0] == "'" else f'b"{text[2:-1]}"'
    prefix, _, body = text[:-1].partition("'")
    if body.count('"') > body.count("'"):
        return text
    return prefix + '"' + body.replace("\\'", "'").replace('"', '\\"') + '"'


AS_REPR: Literals = {
    str: repr,
    bytes: repr,
    bool: repr,
    type(None): repr,
    int: _int,
    float: lambda number: repr(number) if math.isfinite(number) else None,
}
AS_BLACK: Literals = {
    **AS_REPR,
    str: _quoted,
    bytes: _quoted,
    float: lambda number: repr(number).replace("e+", "e") if math.isfinite(number) else None,
}


def width(text: str) -> int:
    """Return the columns that ``text`` takes. Text of several lines fits nowhere."""
    if "\n" in text:
        return 1 << 20
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
