"""A function or class by its source, with its imports, constants and helpers, in a scope of their own."""

from __future__ import annotations

import builtins
import dataclasses
import re
import sys
import types
from collections.abc import Collection
from typing import Any

from i6_serialization.emit.forms import Code, Constructor, Context, Factory, is_identifier, set_attribute, staged
from i6_serialization.emit.text.literals import AS_BLACK
from i6_serialization.emit.text.namespace import import_block
from i6_serialization.errors import SourceError
from i6_serialization.source.definition import Definition, definition_of, indent
from i6_serialization.source.homes import import_path, is_installed, public_home


@dataclasses.dataclass
class Bundle:
    """The text of a definition and of its helpers, and the values from elsewhere that they need."""

    name: str | None  # None for a lambda
    text: str
    helpers: list[str]
    needs: dict[str, Any]
    submodules: list[str]
    unresolved: list[str]
    attributes: dict[str, Any]
    carried_modules: Collection[str]

    def inner_imports(self) -> list[str]:
        """Return the packages that the text imports when it runs."""
        return re.findall(r"^\s*(?:from|import) ([^\W\d]\w*)", "\n".join([*self.helpers, self.text]), re.MULTILINE)

    @property
    def stands_alone(self) -> bool:
        """Tell whether `text` is all there is to it."""
        return not (self.helpers or self.needs or self.attributes)


def bundle_of(obj: Any, carried_modules: Collection[str], *, with_classes: bool = False) -> Bundle:
    """Gather ``obj`` and the helper functions of its own module, as far as their names do not conflict.

    Classes are left to be written once for the whole file, unless they refer to each other (``with_classes``).
    """
    root = definition_of(obj)
    scope: dict[Any, Any] = {root.name: obj, **root.needs}
    own_module = getattr(obj, "__module__", None)
    homes = {*carried_modules, *([own_module] if own_module and not is_installed(own_module) else [])}
    helpers: dict[str, Definition] = {}
    pending, tried = [(root, "", iter(root.needs))], {root.name}
    while pending:
        _, own_name, names = pending[-1]
        name = next(names, None)
        if name is None:
            helpers[own_name] = pending.pop()[0]  # after what it needs, which its decorators and defaults may use
        elif name not in tried:
            tried.add(name)
            helper = _helper(scope[name], carried_modules if isinstance(scope[name], type) else homes, with_classes)
            if helper and helper.name in (name, None) and all(scope.get(n, v) is v for n, v in helper.needs.items()):
                scope.update(helper.needs)
                pending.append((helper, name, iter(helper.needs)))
    definitions = list(helpers.values())
    del helpers[""]
    return Bundle(
        name=root.name,
        text=root.text,
        helpers=[helper.text if helper.name else f"{name} = {helper.text}\n" for name, helper in helpers.items()],
        needs={n: v for n, v in scope.items() if n and n not in helpers and (n != root.name or n in root.needs)},
        submodules=sorted({module for definition in definitions for module in definition.submodules}),
        unresolved=sorted({name for definition in definitions for name in definition.unresolved}),
        attributes=root.attributes,
        carried_modules=frozenset(carried_modules),
    )


def overloads_of(function: Any) -> list[tuple[type, Any]]:
    """Return what was registered on a ``functools.singledispatch`` function, which its source does not show."""
    attributes = getattr(function, "__dict__", {})
    registry = attributes.get("registry") if "dispatch" in attributes and "__wrapped__" in attributes else None
    return [(cls, overload) for cls, overload in (registry or {}).items() if cls is not object]


def _helper(value: Any, homes: Collection[str], with_classes: bool) -> Definition | None:
    is_function = isinstance(value, types.FunctionType) or "__wrapped__" in getattr(value, "__dict__", ())
    if not (with_classes if isinstance(value, type) else is_function):
        return None
    if overloads_of(value) or ((path := import_path(value)) and path[0] not in homes):
        return None
    try:
        definition = definition_of(value)
    except SourceError:  # then it is written like any other value, or the error names the way to it
        return None
    return None if definition.attributes else definition


def hidden_built_ins(bundle: Bundle, targets: Collection[str]) -> list[str]:
    """Return the built-in names in the bundle's text to which the file gives another meaning."""
    candidates = [name for name in targets if name in vars(builtins) and name not in bundle.needs]
    text = "".join([*bundle.helpers, bundle.text])
    return sorted(name for name in candidates if name != bundle.name and re.search(rf"(?<![\w.]){name}\b", text))


def bundle_form(bundle: Bundle, context: Context, factory_name: str | None = None) -> Any:
    """Return the call of a factory function that defines the bundle."""
    hidden = hidden_built_ins(bundle, context.targets)
    if bundle.name is None and bundle.stands_alone and not hidden:
        return Code(bundle.text)
    context.carried_modules.update(bundle.carried_modules)
    imports = [("builtins", name, name) for name in hidden]
    constants, arguments = [], {}
    for name, value in bundle.needs.items():
        literal = AS_BLACK.get(type(value))
        if literal and (text := literal(value)) is not None and len(text) < 50:
            constants.append(f"{name} = {text}\n")
        elif source := _import_of(value, context):
            imports.append((*source, name))
        else:
            arguments[name] = value
    lines = import_block([_as_people_write(*entry) for entry in imports])
    for module in bundle.submodules:
        is_plain = (package := module.partition(".")[0], "", package) in imports
        lines.append(f"import {module}" if is_plain else f'__import__("{module}")')
    ending = [bundle.text, f"return {bundle.name}\n"] if bundle.name else [f"return {bundle.text}\n"]
    blocks = ["".join(f"{line}\n" for line in lines), "".join(constants), *bundle.helpers, *ending]
    factory = Factory(
        factory_name or f"make_{bundle.name or 'function'}",
        list(arguments),
        indent("\n".join(block for block in blocks if block)),
        [*(module for module, _, _ in imports), *bundle.inner_imports()],
    )
    start = Constructor(factory, **arguments)
    start.hint = bundle.name
    return staged(start, [set_attribute(start, name, value) for name, value in bundle.attributes.items()])


def _import_of(value: Any, context: Context) -> tuple[str, str] | None:
    if isinstance(value, types.ModuleType):
        source = (value.__name__, "") if sys.modules.get(value.__name__) is value else None
    elif (path := import_path(value)) and path[0] not in context.carried_modules and "." not in path[1]:
        source = (public_home(*path), path[1])
    else:
        source = None
    return source if source and source[0] != "__main__" and all(map(is_identifier, source[0].split("."))) else None


def _as_people_write(module: str, name: str, alias: str) -> tuple[str, str, str]:
    """``from torch import nn``, rather than ``import torch.nn as nn``."""
    package, _, last = ("os.path" if module == "posixpath" else module).rpartition(".")
    return (package, last, alias) if package and not name else (module, name, alias)
