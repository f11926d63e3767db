"""A function or class by its source, gathered with the helpers and values that it needs."""

from __future__ import annotations

import dataclasses
import re
import types
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.source.classes import functions_behind
from i6_serialization.source.copies import path_of_original
from i6_serialization.source.decorators import data_reached
from i6_serialization.source.definition import Definition, definition_of
from i6_serialization.source.homes import import_path, is_installed, public_path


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
    homes = _modules_written_out(obj, scope.values(), carried_modules)
    helpers: dict[str, Definition] = {}
    # Depth first, so that a helper stands after what it needs: its decorators and defaults may use that.
    pending, tried = [(root, "", iter(root.needs))], {root.name}
    while pending:
        definition, own_name, names = pending[-1]
        name = next(names, None)
        if name is None:
            pending.pop()
            if definition is not root:
                helpers[own_name] = definition
        elif name not in tried:
            tried.add(name)
            own_homes = carried_modules if isinstance(scope[name], type) else homes
            helper = _helper(scope[name], own_homes, with_classes, for_writing)
            if helper and _fits_into(scope, name, helper):
                scope.update(helper.needs)
                pending.append((helper, name, iter(helper.needs)))
    definitions = [*helpers.values(), root]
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


def _modules_written_out(obj: Any, values: Iterable[Any], carried_modules: Collection[str]) -> set[str]:
    """Return the modules whose functions become helpers of ``obj``, which uses ``values``, and are not imported."""
    modules = set(carried_modules)
    own = _module_of(obj)
    # A job that holds copies of the module's functions need not be able to import it.
    has_copies = any(path_of_original(value) and _module_of(value) == own for value in values)
    if own and (has_copies or not is_installed(own)):
        modules.add(own)
    return modules


def _fits_into(scope: Mapping[Any, Any], name: str, helper: Definition) -> bool:
    """Tell whether the helper defines ``name``, and needs no name that means something else in the scope."""
    return helper.name in (name, None) and all(scope.get(key, value) is value for key, value in helper.needs.items())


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


def _module_of(value: Any) -> str | None:
    return getattr(value, "__module__", None)
