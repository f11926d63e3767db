"""Reads ``[tool.i6-serialization]`` from the nearest ``pyproject.toml`` that has it."""

from __future__ import annotations

import functools
import os
import pathlib
import sys
from typing import Any

from attrs import frozen

from i6_serialization.errors import ArgumentError, LimitError, suggestion

TABLE = "i6-serialization"
MAX_BYTES = 1_000_000

_LISTS = ("targets", "ignore")
_PATHS = ("lock-file", "cache-directory")


@frozen(kw_only=True)
class ProjectSettings:
    """The defaults of one project. Paths are absolute, and ``targets`` count from ``folder``."""

    folder: pathlib.Path | None = None
    targets: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    lock_file: pathlib.Path | None = None
    cache_directory: pathlib.Path | None = None


def project_settings() -> ProjectSettings:
    """Return the settings that hold in the current folder. A process reads them once for each folder."""
    return _settings_in(os.getcwd())


@functools.cache
def _settings_in(start: str) -> ProjectSettings:
    for folder in (pathlib.Path(start), *pathlib.Path(start).parents):
        file = folder / "pyproject.toml"
        table = _table_of(file) if os.path.isfile(file) else None
        if table is not None:
            values = {key.replace("-", "_"): _checked(key, value, file) for key, value in table.items()}
            return ProjectSettings(folder=folder, **values)
    return ProjectSettings()


def _table_of(file: pathlib.Path) -> dict[str, Any] | None:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    if file.stat().st_size > MAX_BYTES:
        raise LimitError(f"{file} has more than {MAX_BYTES:,} bytes, so its settings are not read.")
    try:
        tools = tomllib.loads(file.read_text("utf-8-sig")).get("tool", {})
    except UnicodeDecodeError as error:
        raise ArgumentError(f"{file} is not UTF-8 (at byte {error.start}); save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ArgumentError(f"{file} is not valid TOML: {error}. Mend it, as it may hold [tool.{TABLE}].") from None
    if not isinstance(tools, dict):
        return None
    if "i6_serialization" in tools or not isinstance(tools.get(TABLE, {}), dict):
        raise ArgumentError(f"{file}: start the settings with the line [tool.{TABLE}].")
    return tools.get(TABLE)


def _checked(key: str, value: Any, file: pathlib.Path) -> Any:
    where = f"{file}: {key!r} in [tool.{TABLE}]"
    if key in _PATHS:
        if not isinstance(value, str) or not value:
            raise ArgumentError(f"{where} must be a path in quotes, not {value!r}.")
        return file.parent / os.path.expanduser(value)
    if key in _LISTS:
        if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
            raise ArgumentError(f'{where} must be a list of strings, such as ["a", "b"], not {value!r}.')
        return tuple(value)
    known = (*_LISTS, *_PATHS)
    raise ArgumentError(f"{where} is no setting.{suggestion(key, known)} The settings are {', '.join(known)}.")
