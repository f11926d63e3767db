"""Writes a bundle as a factory: a function that defines it in a scope of its own, where no option is overwritten."""

from __future__ import annotations

import builtins
import keyword
import operator
import re
import sys
import types
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from i6_serialization.emit.bundles import Bundle
from i6_serialization.emit.forms import Code, Constructor, Context, is_identifier, method_call, set_attribute, staged
from i6_serialization.emit.text.literals import AS_BLACK
from i6_serialization.emit.text.namespace import import_block
from i6_serialization.emit.workers import SHARE_NAMES, factory_call, is_portable
from i6_serialization.source.homes import public_path

# A class with annotations. In RETURNN these are strings, and dataclass looks `ClassVar` up in the class's module.
_HAS_FIELDS = re.compile(r"^\s*class .*^\s+\w+ *: *\S", re.MULTILINE | re.DOTALL)

_LONGEST_CONSTANT = 50  # a longer literal is an argument of the factory, which is laid out like any value

_named_forms: weakref.WeakKeyDictionary[Context, dict[int, Any]] = weakref.WeakKeyDictionary()


def named_forms(context: Context) -> dict[int, Any]:
    """Return, by id, the forms of definitions that were written along with others, or by `CodeFromFunction`."""
    return _named_forms.setdefault(context, {})


def hidden_built_ins(bundle: Bundle, is_bound: Callable[[str], bool]) -> list[str]:
    """Return the built-in names in the bundle's text to which the file gives another meaning."""
    words = set(re.findall(r"(?<![\w.])[^\W\d_]\w*", "".join([*bundle.helpers, bundle.text])))
    candidates = words.intersection(vars(builtins)).difference(bundle.needs, bundle.unresolved, [bundle.name])
    return sorted(name for name in candidates if not keyword.iskeyword(name) and is_bound(name))


def bundle_form(
    bundle: Bundle, context: Context, factory_name: str | None = None, overloads: Sequence[tuple[type, Any]] = ()
) -> Any:
    """Return the call of a factory function that defines the bundle, followed by what was done to it afterwards."""
    hidden = hidden_built_ins(bundle, context.is_bound)
    portable = is_portable(stands_alone=bundle.stands_alone and not overloads)
    if bundle.name is None and bundle.stands_alone and not hidden and not portable:
        return Code(bundle.text)
    context.carried_modules.update(bundle.carried_modules)
    supplies = _supplies(bundle, hidden, context)
    definitions = [*bundle.helpers, bundle.text] if bundle.name else bundle.helpers
    classes: dict[str, type] = getattr(bundle, "classes", {})
    results = [bundle.name or bundle.text, *classes]
    ending = f"return {', '.join(results)}\n"
    if portable:
        definitions = [SHARE_NAMES + "\n" + text if _HAS_FIELDS.search(text) else text for text in definitions]
        ending = SHARE_NAMES + ending if definitions else ending
    blocks = [supplies.imports, supplies.constants, *definitions, ending]
    start = factory_call(
        factory_name or f"make_{bundle.name or 'function'}",
        "\n".join(block for block in blocks if block),
        supplies.arguments,
        [*supplies.modules, *bundle.inner_imports()],
        portable=portable,
    )
    if classes:  # each is written once, wherever else it is used
        for position, cls in enumerate(classes.values(), 1):
            named_forms(context).setdefault(id(cls), Constructor(operator.getitem, start, position))
        start = Constructor(operator.getitem, start, 0)
    start.hint = bundle.name
    if portable and (bundle.attributes or overloads):
        return staged(start, [_completion(start, bundle, overloads)])
    steps = [set_attribute(start, name, value) for name, value in bundle.attributes.items()]
    return staged(start, [*steps, *(method_call(start, "register", *overload) for overload in overloads)])


class _Supplies(NamedTuple):
    """How a factory gets the names that a bundle needs: by lines of its own, or as arguments."""

    imports: str
    constants: str
    arguments: dict[str, Any]
    modules: list[str]  # those that `imports` names


def _supplies(bundle: Bundle, built_ins: Iterable[str], context: Context) -> _Supplies:
    imports = [("builtins", name, name) for name in built_ins]
    constants, arguments = "", {}
    for name, value in bundle.needs.items():
        if literal := _short_literal(value):
            constants += f"{name} = {literal}\n"
        elif source := _import_of(value, context):
            imports.append((*source, name))
        else:
            arguments[name] = value
    lines = import_block([_as_people_write(*entry) for entry in imports])
    for module in bundle.submodules:
        package = module.partition(".")[0]
        binds_package = (package, "", package) in imports
        lines.append(f"import {module}" if binds_package else f'__import__("{module}")')
    return _Supplies("".join(f"{line}\n" for line in lines), constants, arguments, [entry[0] for entry in imports])


def _short_literal(value: Any) -> str | None:
    if type(value) not in AS_BLACK:
        return None
    text = AS_BLACK[type(value)](value)
    return text if text and len(text) < _LONGEST_CONSTANT else None


def _completion(start: Constructor, bundle: Bundle, overloads: Sequence[tuple[type, Any]]) -> Constructor:
    """Set attributes and register overloads in a factory as well, so that workers repeat that too."""
    arguments: dict[str, Any] = {"_definition": start}

    def expression(value: Any, name: str = "") -> str:
        if type(value) in (property, staticmethod, classmethod):  # which cannot be pickled
            parts = (value.fget, value.fset, value.fdel) if isinstance(value, property) else (value.__func__,)
            return f"{type(value).__name__}({', '.join(map(expression, parts))})"
        is_usable = is_identifier(name) and not name.startswith("_") and name not in vars(builtins)
        parameter = name if is_usable else f"_value_{len(arguments)}"
        arguments[parameter] = value
        return parameter

    lines = []
    for name, value in bundle.attributes.items():
        text = expression(value, name)
        lines.append(
            f"_definition.{name} = {text}" if is_identifier(name) else f"setattr(_definition, {name!r}, {text})"
        )
    lines += [f"_definition.register({expression(cls)}, {expression(overload)})" for cls, overload in overloads]
    return factory_call(f"complete_{bundle.name or 'function'}", "\n".join(lines), arguments, portable=True)


def _import_of(value: Any, context: Context) -> tuple[str, str] | None:
    """Return the module and the name by which a factory can import ``value``; no name for a module itself."""
    if id(value) in context.written:  # an import would give another object than the file has
        return None
    if isinstance(value, types.ModuleType):
        source = (value.__name__, "") if sys.modules.get(value.__name__) is value else None
    else:
        source = public_path(value)
        if source and getattr(value, "__module__", None) in context.carried_modules:
            return None
    if source is None:
        return None
    module, name = source
    is_importable = module != "__main__" and "." not in name and all(map(is_identifier, module.split(".")))
    return source if is_importable else None


def _as_people_write(module: str, name: str, alias: str) -> tuple[str, str, str]:
    """``from torch import nn``, rather than ``import torch.nn as nn``."""
    package, _, last = ("os.path" if module == "posixpath" else module).rpartition(".")
    return (package, last, alias) if package and not name else (module, name, alias)
