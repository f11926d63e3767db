"""A function or class by its source, with its imports, constants and helpers, in a scope of their own."""

from __future__ import annotations

import builtins
import dataclasses
import keyword
import operator
import re
import sys
import types
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import Any

from i6_serialization.emit.forms import Code, Constructor, Context, is_identifier, method_call, set_attribute, staged
from i6_serialization.emit.text.literals import AS_BLACK
from i6_serialization.emit.text.namespace import import_block
from i6_serialization.emit.workers import SHARE_NAMES, factory_call, is_portable
from i6_serialization.errors import SourceError
from i6_serialization.source.classes import functions_behind
from i6_serialization.source.copies import path_of_original
from i6_serialization.source.decorators import data_reached
from i6_serialization.source.definition import Definition, definition_of
from i6_serialization.source.homes import import_path, is_installed, public_path

# A class with annotations. In RETURNN these are strings, and dataclass looks `ClassVar` up in the class's module.
_HAS_FIELDS = re.compile(r"^\s*class .*^\s+\w+ ?: ", re.MULTILINE | re.DOTALL)

_named_forms: weakref.WeakKeyDictionary[Context, dict[int, Any]] = weakref.WeakKeyDictionary()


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

    _is_carried_code = True  # so a job that holds it is packed

    def inner_imports(self) -> list[str]:
        """Return the packages that the text imports when it runs."""
        return re.findall(r"^\s*(?:from|import) ([^\W\d]\w*)", "\n".join([*self.helpers, self.text]), re.MULTILINE)

    @property
    def stands_alone(self) -> bool:
        """Tell whether `text` is all there is to it."""
        return not (self.helpers or self.needs or self.attributes)


@dataclasses.dataclass
class _BundleWithClasses(Bundle):
    classes: dict[str, type]  # those among the helpers


def bundle_of(
    obj: Any, carried_modules: Collection[str], *, with_classes: bool = False, for_writing: bool = True
) -> Bundle:
    """Gather ``obj`` and the helper functions of its own module, as far as their names do not conflict.

    Classes are left to be written once for the whole file, unless they refer to each other (``with_classes``).
    ``for_writing`` is as for `definition_of`.
    """
    root = definition_of(obj, for_writing=for_writing)
    if for_writing and isinstance(obj, type):
        root = _leaving_lists_alone(root, obj, carried_modules)
    scope: dict[Any, Any] = {root.name: obj, **root.needs}
    own_module = getattr(obj, "__module__", None)
    # A job that holds copies of the module's functions need not be able to import it.
    has_copies = any(path_of_original(value) and _module_of(value) == own_module for value in scope.values())
    is_own_code = own_module and (has_copies or not is_installed(own_module))
    homes = {*carried_modules, *([own_module] if own_module and is_own_code else [])}
    helpers: dict[str, Definition] = {}
    pending, tried = [(root, "", iter(root.needs))], {root.name}
    while pending:
        _, own_name, names = pending[-1]
        name = next(names, None)
        if name is None:
            helpers[own_name] = pending.pop()[0]  # after what it needs, which its decorators and defaults may use
        elif name not in tried:
            tried.add(name)
            own_homes = carried_modules if isinstance(scope[name], type) else homes
            helper = _helper(scope[name], own_homes, with_classes, for_writing)
            if helper and helper.name in (name, None) and all(scope.get(n, v) is v for n, v in helper.needs.items()):
                scope.update(helper.needs)
                pending.append((helper, name, iter(helper.needs)))
    definitions = list(helpers.values())
    del helpers[""]
    bundle = Bundle(
        name=root.name,
        text=root.text,
        helpers=[helper.text if helper.name else f"{name} = {helper.text}\n" for name, helper in helpers.items()],
        needs={n: v for n, v in scope.items() if n and n not in helpers and (n != root.name or n in root.needs)},
        submodules=sorted({module for definition in definitions for module in definition.submodules}),
        unresolved=sorted({name for definition in definitions for name in definition.unresolved}),
        attributes=root.attributes,
        carried_modules=frozenset(carried_modules),
    )
    classes = {name: scope[name] for name in helpers if isinstance(scope[name], type)}
    return _BundleWithClasses(**vars(bundle), classes=classes) if classes else bundle


def _leaving_lists_alone(definition: Definition, cls: type, carried_modules: Collection[str]) -> Definition:
    """Undo what a base or metaclass appends when the class is made again: its lists are written with all entries."""
    lists: dict[int, list[Any]] = {}
    metaclass: type = type(cls)
    for maker in (*cls.__mro__[1:], *metaclass.__mro__):
        names = ("__new__", "__init__") if issubclass(maker, type) else ("__init_subclass__",)
        hooks = [function for name in names for function in functions_behind(vars(maker).get(name))]
        if hooks and (maker.__module__ in carried_modules or not import_path(maker)):
            reached = [*data_reached(hooks, maker.__module__), *vars(maker).values()]
            lists.update({id(value): value for value in reached if type(value) is list})
    needs = {f"_registry_{number}": value for number, value in enumerate(lists.values())}
    before = "".join(f"{name}_entries = {name}.copy()\n\n" for name in needs)
    after = "".join(f"\n{name}[:] = {name}_entries\n" for name in needs)
    return dataclasses.replace(definition, text=before + definition.text + after, needs={**definition.needs, **needs})


def overloads_of(function: Any) -> list[tuple[type, Any]]:
    """Return what was registered on a ``functools.singledispatch`` function, which its source does not show."""
    attributes = getattr(function, "__dict__", {})
    registry = attributes.get("registry") if "dispatch" in attributes and "__wrapped__" in attributes else None
    return [(cls, overload) for cls, overload in (registry or {}).items() if cls is not object]


def _helper(value: Any, homes: Collection[str], with_classes: bool, for_writing: bool) -> Definition | None:
    is_function = isinstance(value, types.FunctionType) or "__wrapped__" in getattr(value, "__dict__", ())
    if not (with_classes if isinstance(value, type) else is_function):
        return None
    if overloads_of(value) or ((path := import_path(value) or public_path(value)) and path[0] not in homes):
        return None
    try:
        definition = definition_of(value, for_writing=for_writing)
    except SourceError:  # then it is written like any other value, or the error names the way to it
        return None
    return None if definition.attributes else definition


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
    definitions = [*bundle.helpers, bundle.text] if bundle.name else bundle.helpers
    classes = bundle.classes if isinstance(bundle, _BundleWithClasses) else {}
    results = [bundle.name or bundle.text, *classes]
    ending = f"return {', '.join(results)}\n"
    if portable:
        definitions = [SHARE_NAMES + "\n" + text if _HAS_FIELDS.search(text) else text for text in definitions]
        ending = SHARE_NAMES + ending if definitions else ending
    blocks = ["".join(f"{line}\n" for line in lines), "".join(constants), *definitions, ending]
    start = factory_call(
        factory_name or f"make_{bundle.name or 'function'}",
        "\n".join(block for block in blocks if block),
        arguments,
        [*(module for module, _, _ in imports), *bundle.inner_imports()],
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
    if isinstance(value, types.ModuleType):
        source = (value.__name__, "") if sys.modules.get(value.__name__) is value else None
    elif (path := public_path(value)) and "." not in path[1] and _module_of(value) not in context.carried_modules:
        source = path
    else:
        source = None
    return source if source and source[0] != "__main__" and all(map(is_identifier, source[0].split("."))) else None


def _module_of(value: Any) -> str | None:
    return getattr(value, "__module__", None)


def _as_people_write(module: str, name: str, alias: str) -> tuple[str, str, str]:
    """``from torch import nn``, rather than ``import torch.nn as nn``."""
    package, _, last = ("os.path" if module == "posixpath" else module).rpartition(".")
    return (package, last, alias) if package and not name else (module, name, alias)
