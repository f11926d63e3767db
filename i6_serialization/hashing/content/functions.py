"""Functions and modules as `content_hash` sees them. Stored hashes rest on every line."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
from collections import Counter, defaultdict, deque
from contextvars import ContextVar
from types import FunctionType, ModuleType
from typing import Any

from i6_serialization.errors import SourceError, UnstableHashError
from i6_serialization.hashing.content.graph import IN_LIBRARY, IN_LOGIC, Node, SameAs
from i6_serialization.hashing.content.indirect import indirect_values
from i6_serialization.hashing.content.libraries import library_path
from i6_serialization.source.fingerprint import Fingerprint, Reference, bytecode_fingerprint, fingerprint_of
from i6_serialization.source.homes import has_module
from i6_serialization.source.locate import wrapping_chain
from i6_serialization.source.parsed import earlier_texts, parse, versions_of
from i6_serialization.source.variables import Absent, closure_of, global_value
from i6_serialization.values.markers import stood_in_for
from i6_serialization.values.origin import is_library, is_library_package
from i6_serialization.values.plain import LITERALS

_DEFINITIONS = (FunctionType, functools.partial, type)
_TALLIES = frozenset({int, float, list, set, dict, Counter, defaultdict, deque})

# The call cache sets this while it makes a key, to learn which imports were not followed.
skipped_imports: ContextVar[set[str] | None] = ContextVar("skipped_imports", default=None)


def function_node(func: FunctionType, *, for_cache: bool) -> Node | SameAs:
    """Describe a function by its name if a library offers it, and else by what it does."""
    if is_library(func.__globals__):
        path = library_path(func)
        return Node("import", [path]) if path else _library_closure(func)
    try:
        fingerprint = fingerprint_of(func)
    except SourceError:
        if not for_cache:
            raise
        fingerprint = bytecode_fingerprint(func)
    values = [
        fingerprint.digest,
        func.__name__ if for_cache and "<locals>" not in func.__qualname__ else None,  # results are labelled with it
        func.__defaults__ or None,
        func.__kwdefaults__ or None,
        _attributes(func, fingerprint, for_cache) if func.__dict__ else None,
        _module_members(func.__globals__) if fingerprint.looks_up_globals else None,
    ]
    first_reference = len(values)
    names = [""] * first_reference
    closure = closure_of(func) if func.__closure__ else {}
    for reference in fingerprint.references:
        name, value = _resolve(reference, func, closure, fingerprint)
        names.append(name)
        values.append(value)
    if for_cache and not fingerprint.uses_only_names:
        for name, value in indirect_values(func, fingerprint, values[first_reference:]):
            names.append(name)
            values.append(value)
    node = Node("function", values, IN_LOGIC)
    node.names = names
    return node


def _attributes(func: FunctionType, fingerprint: Fingerprint, for_cache: bool) -> dict[str, Any] | None:
    inherited = getattr(vars(func).get("__wrapped__"), "__dict__", {})  # functools.wraps copies these

    def counts(name: str, value: Any) -> bool:
        if name in inherited and (inherited[name] is value or _is_same_scalar(inherited[name], value)):
            return False
        if name.startswith("__") or f".{name}" in fingerprint.only_written:
            return False
        # Libraries leave private marks, which change with their versions and must not move a job id.
        return name[0] != "_" or for_cache or name in func.__code__.co_names

    return {name: value for name, value in vars(func).items() if counts(name, value)} or None


def _is_same_scalar(one: Any, other: Any) -> bool:
    return type(one) is type(other) and type(one) in LITERALS and one == other


def _module_members(namespace: dict[str, Any]) -> Node:
    """Describe what ``globals()[name]`` may be after. Other variables come and go while a script runs."""
    names = [
        name
        for name, value in list(namespace.items())
        if name.isupper() or isinstance(value, _DEFINITIONS) or (callable(value) and len(wrapping_chain(value)) > 1)
    ]
    return _namespace_node(namespace, [name for name in names if name.strip("_0123456789")])  # not a notebook's `_3`


def _namespace_node(namespace: dict[str, Any], names: list[str]) -> Node:
    labels = sorted(names)
    return Node("own module", [global_value(namespace, label) for label in labels], IN_LIBRARY, labels)


def _resolve(
    reference: Reference, func: FunctionType, closure: dict[str, Any], fingerprint: Fingerprint
) -> tuple[str, Any]:
    """Return what a reference leads to, with a name for it; no name if the value is only a stand-in."""
    kind, name, attributes = reference
    if kind == "import":
        value = _import_own(name, func.__globals__.get("__package__"))
    else:
        value = closure.get(name, Absent.UNDEFINED) if kind == "closure" else global_value(func.__globals__, name)
    if type(value) is Absent:
        return "", f"<{value._name_.lower()} {name if kind != 'closure' else ''}>"
    if name in fingerprint.only_written and type(value) in _TALLIES:
        # A log of calls would change every key. Whoever reads it counts its content, so it matters only which it is.
        return "", f"<only written {name}>"
    if name == "__name__" and value == "__mp_main__":
        return name, "__main__"
    for attribute in attributes:
        tally = vars(value).get(attribute) if type(value) is FunctionType else None
        if type(tally) in _TALLIES and f".{attribute}" not in fingerprint.only_written:
            return f"{name}.{attribute}", (value, tally)  # its function may leave it out
        if not isinstance(value, ModuleType) or is_library(vars(value)):
            break
        module, name = value, f"{name}.{attribute}"
        value = getattr(module, attribute, Absent.UNDEFINED)
        if value is Absent.UNDEFINED and hasattr(module, "__path__"):
            value = _import_own(f"{module.__name__}.{attribute}", None)
    return ("", "<undefined>") if type(value) is Absent else (name, value)


def _import_own(name: str, package: str | None) -> Any:
    """Import a module of the user's, as the function will. Its text names a library, which is left alone."""
    with contextlib.suppress(Exception):  # the function may never get there, or may expect the failure
        name = importlib.util.resolve_name(name, package)
        if not is_library_package(name.partition(".")[0]):
            return importlib.import_module(name)
    if (skipped := skipped_imports.get()) is not None:
        skipped.add(name)
    return Absent.UNDEFINED


def own_definitions(path: str, *, must_import: bool) -> list[Any]:
    """Return what a dotted name leads to in the user's code, which is imported; nothing for a library's name.

    The cache notices if a call imports what its key could not. For a lasting hash, set ``must_import``.
    """
    name, *attributes = path.split(".")
    value = _import_own(name, None)
    for attribute in attributes:
        if type(value) is Absent:
            break
        holder, name = value, f"{name}.{attribute}"
        value = getattr(holder, attribute, Absent.UNDEFINED)
        if value is Absent.UNDEFINED and hasattr(holder, "__path__"):
            value = _import_own(name, None)
    if type(value) is not Absent:
        return [value]
    if must_import and _is_own_module(name):
        try:
            importlib.import_module(name)
        except Exception as error:
            raise UnstableHashError(
                f"the code of {path!r} counts, but importing {name} fails here ({error!r}). "
                "Mend the import, or hash the tree with Assign, where only the name counts."
            ) from error
    return []


def _is_own_module(name: str) -> bool:
    is_dotted_name = all(map(str.isidentifier, name.split(".")))
    return is_dotted_name and not is_library_package(name.partition(".")[0]) and has_module(name)


def _library_closure(func: FunctionType) -> Node | SameAs:
    """Describe what a library's decorator or factory made: it holds the user's function or values."""
    module, code, attributes = str(func.__globals__.get("__name__")), func.__code__, vars(func)
    if module.startswith("i6_serialization."):  # behind another decorator, the hook would be a mere copy
        if originals := stood_in_for(func):
            return SameAs(originals[0])
        if "__wrapped__" in attributes:
            return SameAs(attributes["__wrapped__"])
    if module == "functools" and "registry" in attributes:  # singledispatch, whose closure holds a cache
        return Node("singledispatch", [dict(attributes["registry"])], IN_LOGIC)
    if module == "torch._dynamo.eval_frame" and "get_compiler_config" in attributes and "__wrapped__" in attributes:
        return Node("compiled", [attributes["__wrapped__"]], IN_LOGIC)  # its closure holds the compiler's live state
    name = func.__qualname__ if func.__name__ == code.co_name and "__wrapped__" not in attributes else code.co_name
    if code.co_name == "<lambda>":  # which has no name to tell it from its neighbours
        try:
            name = fingerprint_of(func).digest
        except SourceError:
            name = bytecode_fingerprint(func).digest
    closure = {name: value for name, value in closure_of(func).items() if type(value) is not Absent}
    held = [closure, func.__defaults__, func.__kwdefaults__, attributes.get("__wrapped__")]
    return Node("library function", [module.partition(".")[0], name, *held], IN_LIBRARY)


def module_node(module: ModuleType, *, for_cache: bool) -> Node:
    """Describe a module that is used as a whole, as in ``getattr(module, name)``."""
    if is_library(vars(module)):
        return Node("module", [module.__name__])
    namespace, below = vars(module), f"{module.__name__}."
    # Submodules are left out, since they appear whenever someone imports them.
    names = [n for n, v in namespace.items() if not (isinstance(v, ModuleType) and v.__name__ == below + n)]
    if for_cache and len(names) < len(namespace):
        names = list({*names, *_imported_by(namespace) & namespace.keys()})  # but these are always there
    return _namespace_node(namespace, [name for name in names if not name.startswith("__")])


def _imported_by(namespace: dict[str, Any]) -> set[str]:
    """Return the names that a module's own imports bind, as ``from . import conformer`` does."""
    filename = namespace.get("__file__") or ""
    kept = filter(None, map(parse, earlier_texts.get(filename, ())))  # the file may have been edited since
    file = next(kept, None) or next(versions_of(filename, namespace), None)
    return file.names_imported_at_run_time if file else set()
