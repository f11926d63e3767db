"""Which function has written an entry. Its name alone does not say: every script is called ``__main__``."""

from __future__ import annotations

import os
import sys
from types import FunctionType
from typing import Any

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import Description
from i6_serialization.cache.scripts import SCRIPT_MODULES, script_names
from i6_serialization.errors import SourceError


def author_of(context: FuncCallContext) -> Description:
    """Return the fields of a header that say whose entry it is."""
    author: Description = {"function": context.full_name, "name": context.qualified_name}
    if context.module in SCRIPT_MODULES:
        author["script"] = list(script_names())
    file = getattr(sys.modules.get(context.module), "__file__", None)
    if isinstance(file, str):
        author["file"] = os.path.abspath(file)
    return author


def has_namesake(func: Any) -> bool:
    """Tell whether the file defines the function twice, as under ``if`` and ``else``. Entries cannot tell which ran."""
    from i6_serialization.source.locate import locate, namesakes, wrapping_chain  # slow to import

    innermost = wrapping_chain(func)[-1]
    try:
        return isinstance(innermost, FunctionType) and bool(namesakes(locate(innermost)))
    except SourceError:
        return False


def full_names(entry: Description) -> list[str]:
    """Return the full names of an entry's function: a script's also has those under which it can be imported."""
    if "function" not in entry:
        return []
    return [entry["function"], *(f"{module}.{entry.get('name')}" for module in entry.get("script", []))]


def is_from_unknown_script(entry: Description) -> bool:
    """Tell whether a script has written the entry, with a release that did not note which one."""
    return "script" not in entry and entry.get("function", "").partition(".")[0] in SCRIPT_MODULES


def is_same_function(entry: Description, call: Description) -> bool:
    """Tell whether the entry is from a function of this name in this module or script, with whatever code."""
    if entry.get("name") != call["name"] or is_from_unknown_script(entry):
        return False
    if "script" not in entry and "script" not in call:
        return entry.get("function") == call["function"]
    if entry.get("script") == call.get("script") == []:  # notebooks and prompts have no name
        return True
    return not _importable_names(entry).isdisjoint(_importable_names(call)) and not is_from_other_file(entry, call)


def is_from_other_file(entry: Description, call: Description) -> bool:
    """Tell whether the entry's file still exists beside the call's. If it is gone, the project was merely moved."""
    try:
        return not os.path.samefile(entry["file"], call["file"])
    except (KeyError, OSError, ValueError):
        return False


def _importable_names(entry: Description) -> set[str]:
    return {name for name in full_names(entry) if name.partition(".")[0] not in SCRIPT_MODULES}
