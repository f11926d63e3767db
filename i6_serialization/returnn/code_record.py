"""The record beside a written config of the code that it imports, by which ``status`` tells of later edits."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import re
import sys
from typing import NamedTuple

from i6_serialization.errors import SerializationError
from i6_serialization.files import write_text
from i6_serialization.source.homes import is_installed_path
from i6_serialization.source.parsed import quiet_compiler
from i6_serialization.watch.record import Definition, key_in, reached_from
from i6_serialization.watch.syntax import imports_in_text
from i6_serialization.watch.watcher import Imported, Watcher

FORMAT = 1

_IMPORT_CALL = re.compile(r"""__import__\(\s*["']([\w.-]+)["'],\s*fromlist=\[[^\]]*\],?\s*\)\.([\w.]+)""")
_PATH_ENTRY = re.compile(r"""^sys(?:_\d+)?\.path\.(insert|append)\(\s*(?:\d+,\s*)?("[^"\n]*"|'[^'\n]*')""", re.M)


class CodeRecord(NamedTuple):
    """What a config imports, and the definitions that this reached when the config was written."""

    imports: list[Imported]
    folders: list[str]  # that the config puts on sys.path, relative if they are in the setup
    key: str  # of the definition that stands for all imports
    definitions: dict[str, Definition]


def record_path(config_path: str) -> str:
    """Return where the record of a config file is: ``.returnn.config.code.json`` for ``returnn.config``."""
    folder, name = os.path.split(config_path)
    return os.path.join(folder, f".{name}.code.json")


def imports_of(text: str) -> list[Imported]:
    """Return what a config's text imports, in either way of writing that.

    >>> [each[:2] for each in imports_of('from lab import Net\\nf = __import__("lab.ops", fromlist=["f"]).f')]
    [('lab', 'Net'), ('lab.ops', 'f')]
    """
    names = [(module, ".".join(names)) for module, names in imports_in_text(text)] + _IMPORT_CALL.findall(text)
    return [Imported(module, qualname, is_value=True) for module, qualname in sorted(set(names))]


def folders_of(text: str) -> list[str]:
    """Return the user's folders that a config's text puts on ``sys.path``, in the order of the search."""
    folders: list[str] = []
    for method, literal in _PATH_ENTRY.findall(text):
        with contextlib.suppress(SyntaxError, ValueError), quiet_compiler():
            folders.insert(0 if method == "insert" else len(folders), ast.literal_eval(literal))
    return [folder for folder in dict.fromkeys(folders) if os.path.isabs(folder) and not is_installed_path(folder)]


def reached_names(text: str) -> set[str]:
    """Return the full names of the user's definitions that a config with this text reaches through its imports."""
    watcher = Watcher()
    watcher.record(imports_of(text), folders_of(text))
    return {definition.name for definition in watcher.definitions.values() if definition.file}


def write_record(config_path: str, text: str) -> None:
    """Record the user's code that the config with this text imports. If there is none, no record is left."""
    watcher, imports, folders = Watcher(), imports_of(text) if "import" in text else [], folders_of(text)
    key = watcher.record(imports, folders)
    path = record_path(config_path)
    if not any(definition.file for definition in watcher.definitions.values()):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        return
    setup = os.path.join(getattr(sys.modules.get("sisyphus.global_settings"), "BASE_DIR", os.getcwd()), "")
    record = {
        "format": FORMAT,
        "imports": [each[:2] for each in imports],
        "folders": [folder.removeprefix(setup) for folder in folders],
        "key": key,
        "definitions": dict(sorted(reached_from([key], watcher.definitions).items())),
    }
    write_text(path, json.dumps(record, separators=(",", ":")) + "\n")


def parsed_record(text: str) -> CodeRecord:
    """Return the record in the text of its file."""
    try:
        data = json.loads(text)
        if data["format"] != FORMAT:
            raise SerializationError(f"has format {data['format']!r:.20}, which needs a later i6_serialization")
        definitions = {
            key: Definition(str(name), str(file), str(digest), tuple(map(str, uses)), tuple(map(str, members)))
            for key, (name, file, digest, uses, members) in data["definitions"].items()
        }
        imports = [Imported(str(module), str(name), is_value=True) for module, name in data["imports"]]
        used = {key for each in definitions.values() for key in (*each.members, *map(key_in, each.uses)) if key}
        if not {data["key"], *used} <= definitions.keys():
            raise ValueError("a definition is missing")
        return CodeRecord(imports, list(map(str, data["folders"])), data["key"], definitions)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SerializationError(f"is damaged: {type(error).__name__}: {error!s:.100}") from None
