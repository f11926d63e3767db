"""What importing a module changes: a constant, a class, a registry, or a library's settings."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator

from i6_serialization.source.scopes import DefinitionNode
from i6_serialization.watch.changes import Changes, changes_by_defining
from i6_serialization.watch.names import TOOLS, Module, Names, Target, Trail
from i6_serialization.watch.source_file import Statement, by_name

# Some Python versions have these and others do not, which must not move a key.
_STANDARD = sys.stdlib_module_names | {"distutils", "imp", "tomllib"}
_STANDARD_SETTINGS = ("random.", "os.environ")  # the rest of the standard library logs, prints and finds files


def effects_of(module: Module, names: Names) -> dict[Target, list[Statement]]:
    """Return the module's statements by what they change: a global of some module, or a library."""
    if module.source is None:
        return {}
    effects: dict[Target, dict[int, Statement]] = {}
    for statement, changes in module.source.actions:
        for target in _changed([(module, changes)], names):
            effects.setdefault(target, {})[statement.position] = statement
    for statement in module.source.definitions:
        causes = [(module, changes_by_defining(statement.node))]
        if isinstance(statement.node, ast.ClassDef):
            causes += _changes_by_ancestors(module, statement.node.name, names)
        for target in _changed(causes, names):
            if target.module:  # a library that is called for a result changes only that
                effects.setdefault(target, {})[statement.position] = by_name(statement)
    return {target: [found[position] for position in sorted(found)] for target, found in effects.items()}


def _changes_by_ancestors(home: Module, class_name: str, names: Names) -> Iterator[tuple[Module, Changes]]:
    """Yield what the user's bases and metaclasses do when this class is made."""
    for position, (module, source, name) in enumerate(names.lineage(home, class_name)):
        if position:
            yield module, source.changes_by_subclassing(name, ("__init_subclass__",))
        for reference in source.metaclasses_of(name):
            for other, metaclass, _ in names.resolve(module, reference, Trail()):
                if other and other.source:
                    yield other, other.source.changes_by_subclassing(metaclass, ("__new__", "__init__"))


def _changed(causes: list[tuple[Module, Changes]], names: Names) -> Iterator[Target]:
    pending, called, changed = list(causes), set(), set()
    while pending:
        module, changes = pending.pop()
        references = list(changes.targets)
        for callee in dict.fromkeys(changes.callees):
            for other, name, _ in names.resolve(module, callee, Trail()):
                if other and other.source and (other, name) not in called:
                    called.add((other, name))
                    pending.append((other, other.source.changes_by(name)))
        for callee, arguments in changes.calls:
            for other, name, attributes in names.resolve(module, callee, Trail()):
                if other is None:
                    references.append(callee)
                elif other.source and not attributes and other.source.changes_by(name).changes_arguments:
                    references += arguments
        for reference in references:
            for target in names.resolve(module, reference, Trail()):
                other, name, attributes = target
                if other is None:
                    yield from _library(name)
                elif (other, name) not in changed and (
                    attributes or reference not in changes.callees or not _is_definition(target)
                ):
                    changed.add((other, name))
                    yield Target(other, name)
                    if other.source:
                        pending.append((other, Changes(other.source.origins_of(name), [], False, [])))


def _is_definition(target: Target) -> bool:
    """Tell a function or class, which a plain call leaves as it is, from an object such as a registry."""
    source = target.module and target.module.source
    statements = source.bindings.get(target.name, ()) if source else ()
    return all(isinstance(each.node, DefinitionNode) for each in statements)


def _library(path: str) -> list[Target]:
    package, dot, _ = path.partition(".")
    if package in _STANDARD:
        counts = path.startswith(_STANDARD_SETTINGS)
    else:
        counts = bool(dot) and (package == "returnn" or package not in TOOLS)
    return [Target(None, package)] if counts else []
