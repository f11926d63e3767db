"""The functions, classes and tensors that a pickled job holds by value, as text that is the same in each process."""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import io
import pickletools
from typing import Any

from i6_serialization.source.parsed import parse
from i6_serialization.work.stand_ins import StandIn, is_definition

_PICKLES_BEFORE_THE_DATA = 5  # in torch's format for a storage; they hold its address in memory


def definition_name(value: Any) -> str:
    """Return the dotted name if ``value`` stands for a function, class or module, and else nothing."""
    if is_definition(value):
        return f"{value.module}.{value.name}".lstrip(".")
    if slots := _function_slots(value):
        return f"{slots.get('__module__')}.{slots.get('__qualname__')}"
    if isinstance(value, StandIn) and value.name in ("subimport", "resolve_name") and value.arguments:
        return str(value.arguments[0]).replace(":", ".")
    return ""


def _function_slots(value: Any) -> dict[str, Any]:
    if not isinstance(value, StandIn) or value.name != "_make_function" or type(value.state) is not tuple:
        return {}
    return value.state[-1] if type(value.state[-1]) is dict else {}


def carried_parts(definition: Any) -> list[tuple[str, Any]]:
    """Return the code and the values of a function or class that was pickled by value, each with its step."""
    if is_definition(definition):
        members = (definition.members or {}).items()
        return [(f".{name}", member) for name, member in members if not name.startswith("_") or _source(member)]
    source = _source(definition)
    if not source:
        return []
    slots = _function_slots(definition)
    cells = zip(definition.arguments[0].arguments[-1], slots.get("__closure__") or (), strict=False)
    needs = dict(slots.get("__globals__") or {})
    needs.update({name: next(iter(cell.arguments), None) for name, cell in cells if name != "__class__"})
    defaults = [*(slots.get("__defaults__") or ()), *(slots.get("__kwdefaults__") or {}).values()]
    return [(".code", source), (".needs", needs), (".defaults", defaults)]


def _source(function: Any) -> str:
    """Return the text of a function that `PackedCode` has stored as a place in its file."""
    code = function.arguments[0] if _function_slots(function) and function.arguments else None
    if not isinstance(code, StandIn) or code.name != "code_from_source":
        return ""
    _, text, _, place, _ = code.arguments
    return _text_at(text, *place)


@functools.lru_cache(maxsize=1024)
def _text_at(text: str, name: str, line: int, column: int) -> str:
    file = parse(text)
    nodes = file.functions.get((name, line), ()) if file else ()
    return next((ast.unparse(node) for node in nodes if node.col_offset == column), "")


def tensor_text(value: StandIn) -> str:
    """Return a short text for a torch storage or parameter, and else nothing."""
    if value.name in ("_new_parameter", "_rebuild_parameter", "_rebuild_parameter_with_state"):
        return "<parameter>"
    if (value.module, value.name) != ("torch.storage", "_load_from_bytes"):
        return ""
    file = io.BytesIO(value.arguments[0])
    with contextlib.suppress(ValueError):
        for _ in range(_PICKLES_BEFORE_THE_DATA):
            list(pickletools.genops(file))
    return f"<data #{hashlib.sha256(file.read()).hexdigest()[:12]}>"
