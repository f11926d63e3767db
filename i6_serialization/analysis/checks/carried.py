"""Functions and classes that a config defines, but that a RETURNN worker or a queued job would not get whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.analysis.checks.script import Script
from i6_serialization.analysis.checks.written import Written
from i6_serialization.delayed.by_value import foreign_hook, is_definition, written_by_source
from i6_serialization.errors import SourceError
from i6_serialization.returnn.pasted import stays_out_of_workers
from i6_serialization.source.homes import public_path


def carried_problems(written: Sequence[Written]) -> Iterator[Problem]:
    """Check each `CodeFromFunction`, and each function or class that a prolog or epilog pastes."""
    for value, place, is_code in written:
        if hasattr(type(value), "_carried_code"):
            yield from _classes_by_name(value, place)
        elif is_code and is_definition(value) and _fails_in_workers(value):
            yield place.problem(
                "carried-code",
                f"RETURNN cannot send the pasted {value.__name__} to its worker processes as it is, and they cannot "
                "define it again. Write it with CodeFromFunction, or move it to a module and use Import.",
            )


def classes_twice(written: Sequence[Written], script: Script) -> Iterator[Problem]:
    """Report each class that the file both defines and imports, since the objects of one are strangers to the other."""
    imported = {(each.module, each.name) for each in script.imports if each.name in script.classes}
    for value, place, is_code in written if imported else ():
        if hasattr(type(value), "_carried_code"):
            definitions = list(written_by_source(value).values())
        else:
            definitions = [value] if is_code else []
        for cls in definitions:
            if isinstance(cls, type) and public_path(cls) in imported:
                yield place.problem(
                    "carried-code",
                    f"this writes a copy of the class {cls.__name__}, which the config also imports; `is`, `==` and "
                    "isinstance between the two are false. Move this code to python_prolog, or the class to a module "
                    "of its own, and only import it.",
                )


def _fails_in_workers(definition: Any) -> bool:
    try:
        return definition.__name__ != "<lambda>" and stays_out_of_workers(definition)
    except SourceError:  # that is reported as unwritable
        return False


def _classes_by_name(code: Any, place: Place) -> Iterator[Problem]:
    definitions = written_by_source(code)
    for definition in definitions.values():
        if maker := foreign_hook(definition, definitions):
            yield place.problem(
                "carried-code",
                f"a job cannot keep a copy of the class {definition.__qualname__}, as {maker.__qualname__} would run "
                "on it; an edit before the job starts would change the config. Import the class from another module.",
            )
