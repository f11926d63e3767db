"""Shifting source text sideways without changing what it means."""

from __future__ import annotations

import contextlib
import io
import tokenize

_STATEMENT_BREAKS = (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


def split_lines(text: str) -> list[str]:
    """Split where Python does, keeping the ends. ``str.splitlines`` also breaks at form feeds and the like."""
    return io.StringIO(text, newline="").readlines()


def indent(text: str, prefix: str = "    ") -> str:
    r"""Put ``prefix`` before every line that is not blank and does not continue a string other than a docstring.

    >>> indent("x = '''a\nb'''\ny = 1\n")
    "    x = '''a\nb'''\n    y = 1\n"
    """
    lines = split_lines(text)
    fixed = _lines_within_strings(lines)
    return "".join(line if row in fixed or line.isspace() else prefix + line for row, line in enumerate(lines))


def dedent(text: str) -> str:
    r"""Remove the margin of the first statement from every line that `indent` would shift.

    >>> dedent("    x = '''a\n    b'''\n    y = 1\n")
    "x = '''a\n    b'''\ny = 1\n"
    """
    lines = split_lines(text)
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), text)
    margin = margin_of(first)
    if not margin:
        return text
    fixed = _lines_within_strings(lines)
    return "".join(
        line if row in fixed else line.removeprefix(margin if line.startswith(margin) else margin_of(line))
        for row, line in enumerate(lines)
    )


def margin_of(line: str) -> str:
    """Return the blanks and tabs that ``line`` starts with."""
    return line[: len(line) - len(line.lstrip(" \t"))]


def _lines_within_strings(lines: list[str]) -> set[int]:
    """Return the indices of the lines that start inside a string whose value matters."""
    if not any('"""' in line or "'''" in line or line.endswith(("\\\n", "\\\r\n")) for line in lines):
        return set()
    tokens = []
    with contextlib.suppress(tokenize.TokenError, SyntaxError):  # broken code is for the compiler to report
        for token in tokenize.generate_tokens(iter(lines).__next__):
            if token.type not in (tokenize.NL, tokenize.COMMENT):
                tokens.append(token)
    rows: set[int] = set()
    open_f_strings = []
    for index, token in enumerate(tokens):
        kind = tokenize.tok_name[token.type]
        if kind == "FSTRING_START":
            open_f_strings.append(token.start[0])
        elif kind == "FSTRING_END":
            rows.update(range(open_f_strings.pop(), token.end[0]))
        elif kind == "STRING":
            opens = index == 0 or tokens[index - 1].type in _STATEMENT_BREAKS
            closes = index + 1 < len(tokens) and tokens[index + 1].type == tokenize.NEWLINE
            if not (opens and closes):
                rows.update(range(token.start[0], token.end[0]))
    return rows
