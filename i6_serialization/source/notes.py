"""Carrying a function's source to another process, beside its cloudpickled copy."""

from __future__ import annotations

import ast
import contextlib
import sys
from types import FunctionType
from typing import Any, TypeVar

from i6_serialization.errors import SourceError
from i6_serialization.source.classes import functions_behind, locate_class, restored_classes
from i6_serialization.source.locate import Site, codes_within, locate, wrapping_chain
from i6_serialization.source.parsed import parse, remembered_texts
from i6_serialization.source.scopes import attribute_chain, defaults_of, walk
from i6_serialization.source.values import is_data

T = TypeVar("T")

_VERSION = 1


def remember_source(func: Any) -> Any:
    """Return a note on the source of a function or class, to be cloudpickled along with it.

    The note holds the text of the file, and the globals that only decorators, defaults and annotations use.
    What has no source gets an empty note.
    """
    entries: list[Any] = []
    for link in wrapping_chain(func):
        entries.append(None)
        with contextlib.suppress(SourceError):
            if isinstance(link, FunctionType):
                site, namespace = locate(link), link.__globals__
                carried = {name for code in codes_within(link.__code__) for name in code.co_names}
            elif isinstance(link, type):
                (site, namespace), carried = locate_class(link), set()
            else:
                continue
            names = {name: namespace[name] for name in _global_names(site, namespace) if name not in carried}
            names.update({name: namespace[name] for name in ("__name__", "__package__") if name in namespace})
            if namespace.get(own_name := getattr(site.node, "name", "")) is func:
                names[own_name] = func
            entries[-1] = site.filename, site.file.portable_text, site.node.lineno, site.postpones_annotations, names
    return _VERSION, entries


def restore_source(func: T, memo: Any) -> T:
    """Attach a note from `remember_source` to the unpickled copy ``func``, and return that."""
    version, entries = memo
    if version != _VERSION:
        return func  # from a later release: the file itself may still do
    for link, entry in zip(wrapping_chain(func), entries, strict=False):
        if entry is None:
            continue
        filename, text, line, postpones_annotations, names = entry
        # cloudpickle may have replaced the file name in the code.
        for func_copy in _functions_of(link):
            texts = remembered_texts.setdefault(func_copy.__code__.co_filename, {})
            texts.pop(text, None)
            texts[text] = None  # last, so that it is tried first
            with contextlib.suppress(SourceError):
                locate(func_copy)
        if isinstance(link, FunctionType):
            module = sys.modules.get(link.__globals__.get("__name__", ""))
            if link.__globals__ is not getattr(module, "__dict__", None):  # else it was imported, not copied
                link.__globals__.update({**names, **link.__globals__})
        elif isinstance(link, type) and (file := parse(text)):
            for node in file.classes.get(link.__name__, ()):
                if node.lineno == line:
                    restored_classes[link] = Site(filename, file, node, postpones_annotations), names
    return func


def _functions_of(definition: Any) -> list[Any]:
    if not isinstance(definition, type):
        return [definition]
    return [function for member in vars(definition).values() for function in functions_behind(member)]


def _global_names(site: Site, namespace: dict[str, Any]) -> list[str]:
    """Return the globals that the definition's text may need."""
    scopes, skipped = site.file.scopes, set[ast.AST]()
    if not isinstance(site.node, ast.ClassDef):
        # Of `log=registry.open()` only the result is needed, and the registry may not pickle.
        for default in defaults_of(site.node).values():
            base = attribute_chain(default)[0]
            value = namespace.get(getattr(base, "id", ""))
            if any(isinstance(node, ast.Call) for node in walk(default)) or not (
                base is default or is_data(value) or isinstance(value, type | type(sys))
            ):
                skipped.add(default)
    names = (node for node in walk(site.node, skipped) if isinstance(node, ast.Name))
    return [node.id for node in names if node.id in namespace and scopes.owner(node) is scopes.module]
