"""Code objects in a form that any Python version can load: as a place in the text of their file."""

from __future__ import annotations
import __future__

import contextlib
import functools
import importlib.util
import marshal
from types import CodeType, FunctionType
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.source.classes import functions_behind
from i6_serialization.source.definition import definition_of, indent
from i6_serialization.source.locate import codes_within, compiles_to, locate
from i6_serialization.source.parsed import first_line, parse, quiet_compiler

_FOREIGN = "<code of another Python version>"


class PackedCode:
    """Is pickled in place of a function's code, and loads as that code. Only code without source goes as bytecode."""

    def __init__(self, function: FunctionType) -> None:
        code = function.__code__
        with contextlib.suppress(SourceError):
            site = locate(function)
            place = code.co_name, first_line(site.node), site.node.col_offset
            arguments = site.filename, site.file.portable_text, site.postpones_annotations, place, code.co_freevars
            code_from_source(*arguments)  # a notebook's cell may not compile as a file
            self._reduced: tuple[Any, ...] = code_from_source, arguments
            return
        self._reduced = code_from_bytes, (importlib.util.MAGIC_NUMBER, marshal.dumps(code), code.co_freevars)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced


@functools.lru_cache(maxsize=1024)
def code_from_source(
    filename: str, text: str, postpones_annotations: bool, place: tuple[str, int, int], free_names: tuple[str, ...]
) -> CodeType:
    """Return the code of the function with this name, line and column in ``text``. None of the text is run."""
    name, line, column = place
    file = parse(text)
    if file:
        nodes = [node for node in file.functions.get((name, line), ()) if node.col_offset == column]
        for code in _codes_of_file(filename, text, postpones_annotations):
            fits = (code.co_name, code.co_firstlineno, code.co_freevars) == (name, line, free_names)
            if fits and any(compiles_to(file, node, code) for node in nodes):
                return code
    raise SourceError(f"{filename}:{line}: this Python cannot compile {name} as the recipe did; use the recipe's.")


@functools.lru_cache(maxsize=16)
def _codes_of_file(filename: str, text: str, postpones_annotations: bool) -> list[CodeType]:
    flags = __future__.annotations.compiler_flag if postpones_annotations else 0
    try:
        with quiet_compiler():
            return list(codes_within(compile(text, filename, "exec", flags, dont_inherit=True)))
    except SyntaxError:
        return []


def code_from_bytes(magic_number: bytes, data: bytes, free_names: tuple[str, ...]) -> CodeType:
    """Return marshalled code. For that of another Python version, which would crash, return code that says so."""
    if magic_number == importlib.util.MAGIC_NUMBER:
        code: CodeType = marshal.loads(data)
        return code
    names = "".join(f"{name}, " for name in free_names)
    message = "this function has no source text, and was pickled by another Python version; use that version."
    text = f"def outer({names}):\n def inner(*_a, **_k):\n  raise RuntimeError({message!r})\n  ({names})"
    return list(codes_within(compile(text, _FOREIGN, "exec")))[-1]


def renew_generated_methods(cls: type) -> None:
    """Replace the methods that another Python version generated, as for a dataclass, by running the class again."""
    members = {name: functions_behind(member) for name, member in vars(cls).items()}
    stale = [name for name, behind in members.items() if any(f.__code__.co_filename == _FOREIGN for f in behind)]
    if not stale:
        return
    with contextlib.suppress(SourceError):  # the methods then refuse to run
        definition = definition_of(cls)
        names: dict[str, Any] = {"__name__": cls.__module__}
        text = f"def make({', '.join(definition.needs)}):\n{indent(definition.text)}    return {definition.name}"
        exec(compile(text, "<string>", "exec", dont_inherit=True), names)
        fresh = vars(names["make"](**definition.needs))
        for name in (*stale, "__dataclass_params__"):
            if name in fresh:
                setattr(cls, name, fresh[name])
            elif name in stale:
                delattr(cls, name)
