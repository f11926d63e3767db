"""Options that are written by a ``repr`` which happens to be Python, but may not mean the object."""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from i6_serialization.analysis.checks.known_classes import is_a, is_standard
from i6_serialization.analysis.checks.problems import Problem
from i6_serialization.analysis.checks.written import Written
from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.emit.forms import Context
from i6_serialization.emit.registry import rule_for
from i6_serialization.emit.rules.instances import instance_form
from i6_serialization.emit.upstream import repr_as_code

_DELIBERATE_HOMES = ("returnn_common.nn.naming", "i6_experiments.common.setups.returnn.serialization")


def pasted_reprs(written: Sequence[Written], text: str) -> Iterator[Problem]:
    """Yield a problem for each value whose ``repr`` stands in the file's ``text`` and names nothing of the file."""
    nameless = Context(is_flat=False, targets=frozenset(), is_bound=lambda name: False, cyclic=set())
    assigned = {id(place) for value, place, _ in written if is_a(value, "Assign")}  # these write the object itself
    for value, place, is_code in written:
        if is_code or not _may_be_pasted(value):
            continue
        try:
            code = repr_as_code(value, nameless)
        except Exception:  # the user's `repr`; writing the config has said so
            continue
        if code is None or _is_meant(value, code.text) or _is_below(place, assigned):
            continue
        if re.search(rf"(?<![\w.]){re.escape(code.text.strip())}(?![\w.])", text):
            name = type(value).__qualname__
            yield place.problem(
                "pasted-repr",
                f"this {name} is written as its repr, `{code.text[:80]}`, so RETURNN gets that value and no {name}. "
                "Use Assign to write the object, or pass the plain value or a CodeWrapper if that is what you mean.",
            )


def _may_be_pasted(value: Any) -> bool:
    cls = type(value)
    if isinstance(value, str | dict | list | tuple | type | DelayedBase) or is_standard(cls):
        return False
    is_made_for_it = cls.__module__.endswith(_DELIBERATE_HOMES) or "CodeWrapper" in cls.__name__
    return not is_made_for_it and rule_for(cls) is instance_form


def _is_meant(value: Any, text: str) -> bool:
    """Tell whether the text gives an equal value, or is the quoted ``str``, as that of a checkpoint's path is."""
    with contextlib.suppress(Exception):
        return text == repr(str(value)) or bool(value == ast.literal_eval(text.strip()))
    return False


def _is_below(place: Any, ids: set[int]) -> bool:
    while place is not None and id(place) not in ids:
        place = place.above
    return place is not None
