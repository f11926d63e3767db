"""The values of RETURNN and RASR configs, under the names that they have in the written file.

Objects are known by their attributes, so ours and upstream's get the same columns.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from i6_serialization.table.cells import Cell, DottedName
from i6_serialization.table.names import key_step
from i6_serialization.values.kind import Steps, class_path
from i6_serialization.values.markers import unwrapped

_CODE = ("python_prolog", "python_epilog")
# A class of one name from any of these is the same to a table, so that migrating adds no column.
_INTERCHANGEABLE = ("i6_serialization.", "i6_core.serialization.", "i6_experiments.common.setups.")


class Level(NamedTuple):
    """A value taken apart once."""

    title: Cell  # the value's own cell; `None` beside steps means that it has none
    steps: Steps
    is_class: bool = False  # whether the title is just the name of the value's class


def returnn_level(value: Any) -> Level | None:
    """Take apart a config, collection, serializer object or delayed value; return ``None`` for anything else."""
    attributes = getattr(value, "__dict__", {})
    classes = {base.__name__ for base in type(value).__mro__}
    if "python_epilog_hash" in attributes:
        return Level(None, list(_config_steps(attributes)))
    if "RasrConfig" in classes:
        texts = [(f".{name}", text) for name in ("prolog", "epilog") if (text := attributes.get(f"_{name}"))]
        own = [] if attributes.get("_value") is None else [("", attributes["_value"])]
        return Level(None, [*own, *_entries(attributes["_RasrConfig__dict"]), *texts])
    if "CodeWrapper" in classes:
        return Level(None, [("", attributes["code"])])
    if "DelayedBase" not in classes:
        return None
    if "serializer_objects" in attributes:
        return Level(None, list(_code_steps(value, "code")))
    if "Assign" in classes and "value" in attributes:
        return Level(None, [("", attributes["value"])])
    if "object_name" in attributes and "module" in attributes:
        arguments = _entries(attributes.get("hashed_arguments")) + _entries(attributes.get("unhashed_arguments"))
        return Level(DottedName(f"{attributes['module']}.{attributes['object_name']}"), arguments)
    if "callable_name" in attributes:
        pairs = [*(attributes["kwargs"] or ()), *(attributes["unhashed_kwargs"] or ())]
        return Level(str(attributes["callable_name"]), [(key_step(key), _literal(code)) for key, code in pairs])
    if "model_kwargs" in attributes:
        return Level(attributes.get("model_class_name"), _entries(attributes["model_kwargs"]))
    if "func" in attributes and "name" in attributes:
        return Level(None, [("", attributes["func"])])
    public = {name: part for name, part in attributes.items() if name[0] != "_" and part is not None}
    path = class_path(type(value))
    if path.startswith(_INTERCHANGEABLE):
        path = path.rpartition(".")[2]
    return Level(DottedName(path), _entries(public), is_class=True)


def _entries(entries: Any) -> Steps:
    return [(key_step(key), entry) for key, entry in (entries or {}).items()]


def _literal(argument: Any) -> Any:
    """Return the value for the argument of a `Call`, where a string is code: ``0.1`` for ``"0.1"``."""
    import ast

    if type(argument) is not str:
        return argument
    try:
        return ast.literal_eval(argument)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return argument


def _config_steps(attributes: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from _entries({**attributes["config"], **(attributes.get("post_config") or {})})
    if stages := attributes.get("staged_network_dict"):
        yield ".staged_network_dict", stages
    for name in _CODE:
        code, hashed = attributes.get(name), attributes.get(f"{name}_hash")
        yield from _code_steps(code, name)
        if isinstance(hashed, str) and hashed and not (isinstance(code, str) and code == hashed):
            yield f".{name}_hash", hashed


def _code_steps(code: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Name each piece by what it defines, so that one more import in a row shifts no other column."""
    unnamed = 0
    for piece in _pieces(code):
        if defined := _defined_name(piece):
            yield key_step(defined), piece
        else:
            yield f".{name}[{unnamed}]", piece
            unnamed += 1


def _pieces(code: Any) -> Iterator[Any]:
    pending, seen = [code], set()
    while pending:
        piece = unwrapped(pending.pop())
        members = getattr(piece, "__dict__", {}).get("serializer_objects", piece)
        if isinstance(members, dict):
            members = members.values()
        elif not isinstance(members, list | tuple):
            if piece is not None and not (isinstance(piece, str) and not piece):
                yield piece
            continue
        if id(piece) not in seen:
            seen.add(id(piece))
            pending += reversed(members)


def _defined_name(piece: Any) -> str | None:
    if callable(piece) and isinstance(name := getattr(piece, "__name__", None), str):
        return name
    attributes = getattr(piece, "__dict__", {})
    if variables := attributes.get("return_assign_variables"):
        return ", ".join(variables)
    if "model_kwargs" in attributes:
        return "get_model"
    names = (attributes.get(key) for key in ("import_as", "object_name", "name", "callable_name"))
    return next((name for name in names if name and isinstance(name, str)), None)
