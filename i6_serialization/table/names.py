"""The names of columns: the way to a value, such as ``model.layers[2].dropout``, and its shortest clear end."""

from __future__ import annotations

import fnmatch
import functools
import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from i6_serialization.table.cells import NoCell, cell_of, summary

_PLAIN_KEY = re.compile(r'[^.\[\]"\s]+( [^.\[\]"\s]+)*')
_WORD = re.compile(r'(?:"(?:[^"\\]|\\.)*"|[^.])+')  # a name with the indices that follow it


def key_step(key: Any) -> str:
    """Return the step to an entry or attribute: ``.lr``, or ``["a.b"]`` and ``[3]`` where a dot would mislead."""
    if type(key) is str:
        return _text_step(key)
    try:
        cell = cell_of(key)
    except NoCell:
        cell = summary(key)
    if isinstance(cell, str):
        return _text_step(str(cell))
    if isinstance(cell, float | list):  # their dots must not end a word
        cell = repr(cell)
        return f"[{json.dumps(cell, ensure_ascii=False)}]"
    return f"[{cell}]"


@functools.lru_cache(maxsize=4096)
def _text_step(key: str) -> str:
    if _PLAIN_KEY.fullmatch(key):
        return f".{key}"
    return f"[{json.dumps(key, ensure_ascii=False)}]"


def endings(name: str) -> list[str]:
    """Return the ends of a dotted name, the shortest first.

    >>> endings('model.layers[2].dropout')
    ['dropout', 'layers[2].dropout', 'model.layers[2].dropout']
    """
    return [name[word.start() :] for word in _WORD.finditer(name)][::-1] or [name]


def short_names(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """Return for each name its shortest end that no other name has, and that is not ``taken``.

    >>> short_names(["opt.lr", "encoder.ff.dropout", "decoder.dropout"])
    {'opt.lr': 'lr', 'encoder.ff.dropout': 'ff.dropout', 'decoder.dropout': 'decoder.dropout'}
    """
    ends_by_name = {name: endings(name) for name in names}
    reserved = set(taken)
    uses = Counter(end for ends in ends_by_name.values() for end in ends)
    uses.update(reserved)
    short = {}
    for name, ends in ends_by_name.items():
        chosen = next((end for end in ends if uses[end] == 1), name)
        while chosen in reserved or (chosen != name and chosen not in ends and uses[chosen]):
            chosen = f"config.{chosen}"
        reserved.add(chosen)
        short[name] = chosen
    return short


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Return the names that end in ``pattern``, or else those that fit it with wildcards or lie below it."""
    ends_by_name = {name: endings(name) for name in names}
    if pattern in ends_by_name:
        return [pattern]
    if exact := [name for name, ends in ends_by_name.items() if pattern in ends]:
        return exact
    wildcards = pattern.replace("[", "[[]")  # in a name, a bracket is an index
    fits = re.compile("|".join(fnmatch.translate(wildcards + rest) for rest in ("", ".*", "[[]*"))).match
    return [name for name, ends in ends_by_name.items() if any(map(fits, ends))]
