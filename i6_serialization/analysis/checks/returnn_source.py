"""What RETURNN's source tells about its options. RETURNN is not imported."""

from __future__ import annotations

import functools
import importlib.util
import os
import pathlib
import re
from typing import Any

from i6_serialization.values.contents import is_path

# The ways to ask RETURNN's config object for an option. Parsing RETURNN would take seconds; a search does not.
_ACCESSORS = (
    r"(?:(?:opt_)?typed_value|value|bool|bool_or_other|(?:int|float)(?:_list)?|int_pair|list|has"
    r"|is_true|is_typed|(?:is|get)_of_type|typed_dict\.(?:get|pop|setdefault))"
)
_READINGS = (
    re.compile(rf"""\.(?:{_ACCESSORS}\(|typed_dict\[)\s*(?:key=)?["'](\w+)["']"""),
    re.compile(r"""config,\s*(?:\w+,\s*)?["'](\w+)["']"""),  # through a helper
)


def own_returnn_of(job: Any) -> str:
    """Return the folder of the package ``returnn`` that a job runs, existing or not, unless it is the installed one."""
    root = vars(job).get("returnn_root")
    if is_path(root):
        root = root.get_path()
    if not isinstance(root, str):
        return ""
    return _unless_installed(os.path.join(root, "returnn"))


@functools.cache
def _unless_installed(folder: str) -> str:
    return "" if os.path.realpath(folder) in map(os.path.realpath, _installed_folders()) else folder


@functools.cache
def returnn_options(own_returnn: str = "") -> frozenset[str]:
    """Return the options that the installed RETURNN reads, and those of the folder ``own_returnn`` if it exists."""
    if own_returnn:
        return returnn_options() | _options_below(own_returnn)
    return frozenset().union(*map(_options_below, _installed_folders()))


def _installed_folders() -> list[str]:
    try:
        spec = importlib.util.find_spec("returnn")
    except ValueError:  # a stand-in in sys.modules
        return []
    return list(spec.submodule_search_locations or ()) if spec else []


def _options_below(folder: str) -> frozenset[str]:
    return frozenset().union(*map(options_read_by, pathlib.Path(folder).rglob("*.py")))


def options_read_by(file: str | pathlib.Path) -> set[str]:
    """Return the options that a source file, RETURNN's or a user's, asks the config object for."""
    try:
        source = pathlib.Path(file).read_text(encoding="latin-1")  # the names are ASCII, and this takes any byte
    except OSError:  # as for a broken link
        return set()
    return {name for reading in _READINGS for name in reading.findall(source)}
