"""Tells what code a value makes a job import, and where the job will look for it."""

from __future__ import annotations

import os
import types
from collections.abc import Collection
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.beside_hash import is_returnn_config
from i6_serialization.errors import SerializationError
from i6_serialization.values.contents import is_job
from i6_serialization.watch.names import is_never_own
from i6_serialization.watch.syntax import imports_in_text, summary_of_text
from i6_serialization.watch.watcher import Imported

_PACKAGES = ("i6_serialization.", "i6_core.", "i6_experiments.")


class Folder(NamedTuple):
    """A folder that a config puts first on ``sys.path``."""

    path: str


class Instance(NamedTuple):
    """The class of an object. It is imported only if the object is written into a config."""

    module: str
    qualname: str


Need = Imported | Folder | Instance


class NeedsFinder:
    """Finds the imports and folders that values need."""

    def __init__(self) -> None:
        self._families: dict[type, set[str]] = {}
        self._imports: dict[str, list[Need]] = {}

    def completed(self, value: Any, of_parts: Collection[Need]) -> tuple[Need, ...]:
        """Return all that ``value`` needs, given what its parts do."""
        cls = type(value)
        if cls not in self._families:
            # By name, so that upstream's classes count too, and need not be imported.
            self._families[cls] = {base.__name__ for base in cls.__mro__ if str(base.__module__).startswith(_PACKAGES)}
        family = self._families[cls]
        is_config = is_returnn_config(value)
        if is_config or "SerializerObject" in family:
            of_parts = list(map(_as_written, of_parts))
        pasted: list[Any] = []
        if is_config:
            from i6_serialization.returnn.code import leaves  # only now, as it loads Sisyphus

            pasted = [code for _, code in leaves([value.python_prolog, value.python_epilog])]
        elif "CodeFromFunction" in family:
            pasted = [getattr(value, "func", None)]
            of_parts = [*of_parts, *_module_attributes(value)]
        if not pasted:
            return (*of_parts, *self._own_needs(value, family))
        # A pasted function is watched as text, and uses the config's names rather than its module's.
        functions = (code for code in pasted if isinstance(code, type | types.FunctionType))
        left_out = {need for function in functions for need in _definition_behind(function)}
        in_texts = (need for code in pasted if isinstance(code, str) for need in self.imports_in(code))
        return (*(need for need in of_parts if need not in left_out), *in_texts)

    def _own_needs(self, value: Any, family: set[str]) -> list[Need]:
        if "Import" in family and isinstance(getattr(value, "module", None), str):
            owner = getattr(value, "_owner", "")
            module = value.module.removesuffix(f".{owner}") if owner else value.module
            name = ".".join(filter(None, [owner, value.object_name]))
            return [Imported(module, name, getattr(value, "import_as", None) or "")]
        if "ExternalImport" in family:
            return _folder_of(getattr(value, "import_path", None))
        if family & {"NonhashedCode", "CodeWrapper"} and isinstance(code := getattr(value, "code", None), str):
            return self.imports_in(code)
        return _definition_behind(value) if callable(value) else _class_behind(value)

    def imports_in(self, text: str) -> list[Need]:
        """Return what the import statements of pasted code bring in."""
        if text not in self._imports:
            references = imports_in_text(text) if "import " in text else ()
            self._imports[text] = [Imported(module, ".".join(names), is_value=True) for module, names in references]
        return self._imports[text]


def _class_behind(value: Any) -> list[Need]:
    cls = type(value)
    module = str(cls.__module__)
    if is_never_own(module.partition(".")[0]):
        return []
    # A job has an entry of its own, and no config imports its class.
    return [] if is_job(value) else [Instance(module, cls.__qualname__)]


def _as_written(need: Need) -> Need:
    """An object's fields are in the hash, or were left out on purpose; so only its methods need watching."""
    return Imported(*need, is_value=True, only_methods=True) if isinstance(need, Instance) else need


def _module_attributes(function: Any) -> list[Need]:
    """Return what a `CodeFromFunction` takes from the modules that it needs, as in ``ops.gelu(x)``."""
    if not hasattr(type(function), "_current_bundle"):  # upstream's brings no modules along
        return []
    bundle = function._current_bundle()
    modules = {name: each.__name__ for name, each in bundle.needs.items() if isinstance(each, types.ModuleType)}
    summary = summary_of_text("\n".join([*bundle.helpers, bundle.text])) if modules else None
    used = (names for module, names in summary.references if not module and names[0] in modules) if summary else ()
    return [Imported(modules[name], ".".join(attributes), is_value=True) for name, *attributes in used]


def _definition_behind(value: Any) -> list[Need]:
    """Return a function or class itself, and for another callable, such as a torch module, its class."""
    if isinstance(value, types.MethodType):
        value = value.__self__
    is_named = isinstance(value, type | types.FunctionType) or "__qualname__" in getattr(value, "__dict__", ())
    definition = value if is_named else type(value)
    module, qualname = getattr(definition, "__module__", None), definition.__qualname__
    if not isinstance(module, str) or "<lambda>" in qualname:  # a lambda has a hash only by its logic
        return []
    return [Imported(module, qualname, is_value=True)]


def _folder_of(path: Any) -> list[Need]:
    # What a job makes, such as a clone, is told by that job's id, and is missing in other checkouts.
    if path is None or getattr(path, "creator", None) is not None:
        return []
    try:
        return [Folder(os.path.abspath(str(path.get() if hasattr(path, "get") else path)))]
    except (OSError, AssertionError, SerializationError):  # a delayed value whose job has not run
        return []
