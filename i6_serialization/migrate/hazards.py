"""The uses of upstream's names that would give another job id, or fail, with this package's."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from attrs import frozen

from i6_serialization.migrate.flow import Flow, arguments_of, callee, last_name
from i6_serialization.migrate.recipe import Recipe, Use
from i6_serialization.migrate.texts import Texts
from i6_serialization.migrate.upstream import CORE, EXPERIMENTS, PACKAGE, SNIPPETS, Name
from i6_serialization.source.scopes import bound_name

# What upstream's classes have, and ours lack or ignore.
_PRIVATE = {
    "CodeFromFunction": ("_code",),
    "ReturnnConfig": ("GET_NETWORK_CODE", "PYTHON_CODE", "_black_path", "_write_network_stages", "_write_to_file"),
}
_PASSED_BY_OURS = "is tested for at {}, where upstream's objects must still pass; ours pass too"


@frozen
class Hazard:
    """A place in a file that keeps the import of ``name`` from moving."""

    name: Name
    importer: str | None  # as in Origin
    line: int
    reason: str  # follows the name in a sentence; "{}" stands for the place
    rejects_ours: bool = False  # the place cannot deal with this package's objects, whichever file makes them


def find(recipe: Recipe) -> Iterator[Hazard]:
    """Yield the hazards of one file."""
    flow = Flow(recipe)
    uses = [use for use in recipe.uses if use.name.package != PACKAGE]
    for use in uses:
        if hazard := _by_position(use, recipe):
            yield hazard
            if use.name == Name(EXPERIMENTS, "CodeFromFunction") and hazard.reason == _PASSED_BY_OURS:
                reason = "fails the test at {}, and ours would pass it"  # as in get_serializable_config, which hashes
                yield Hazard(Name(CORE, "CodeFromFunction"), None, hazard.line, reason, rejects_ours=True)
    yield from _hashed_text(uses, recipe, flow)
    yield from _hashed_source(recipe, flow)
    yield from _private_attributes(uses, recipe)
    yield from _changed_classes(uses, recipe)
    yield from _second_copies(recipe)


def _by_position(use: Use, recipe: Recipe) -> Hazard | None:
    """Judge a use by the expression that it stands in."""

    def hazard(reason: str, rejects_ours: bool = False) -> Hazard:
        return Hazard(use.name, use.origin.importer, use.node.lineno, reason, rejects_ours)

    node, parent = use.node, recipe.parents[use.node]
    if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
        return hazard("is replaced in upstream's module at {}")
    if use.name.is_shared:
        return None
    if isinstance(node, ast.Attribute) and use.binding.is_ambiguous:
        return hazard("is reached at {} through a variable that also has other values")
    if isinstance(parent, ast.Attribute):
        if not isinstance(parent.ctx, ast.Load):
            return hazard("is modified at {}, which would not reach both classes")
        if parent.attr in ("__module__", "__name__", "__qualname__"):
            return hazard("is asked for its name at {}, which may be hashed")
        return None
    if use.name.ours in SNIPPETS or _is_called_or_inherited(node, recipe):
        return None

    group: ast.AST = node  # a class with its alternatives: (A, B), A | B
    while isinstance(parent, ast.Tuple | ast.List | ast.Set | ast.BinOp):
        group, parent = parent, recipe.parents[parent]
    compared = isinstance(parent, ast.Compare)
    tested = isinstance(parent, ast.Call) and callee(parent) in ("isinstance", "issubclass") and group in parent.args
    if compared or tested or isinstance(parent, ast.MatchClass):
        alternatives = set(ast.walk(group))
        both = any(other.name == Name(PACKAGE, use.name.ours) and other.node in alternatives for other in recipe.uses)
        if both or (use.name.is_extended and not compared):
            return hazard(_PASSED_BY_OURS)
        fix = f"({ast.unparse(node)}, {PACKAGE}.{use.name.ours})"
        return hazard(f"is tested for at {{}}; accept both classes there, as in {fix}, and run again", True)
    if _is_type_hint(node, recipe):
        return None
    return hazard("is used as a value at {}, and a class or function is hashed by the name of its module")


def _is_type_hint(node: ast.AST, recipe: Recipe) -> bool:
    for parent in recipe.ancestors(node):
        if node in (getattr(parent, field, None) for field in ("annotation", "returns", "slice", "bound")):
            return True
        if isinstance(parent, ast.Call):
            return callee(parent) in ("TypeVar", "super") or (callee(parent) == "cast" and parent.args[:1] == [node])
        node = parent
    return False


def _hashed_text(uses: list[Use], recipe: Recipe, flow: Flow) -> Iterator[Hazard]:
    """Find objects that are turned into text while the graph is built."""
    texts = Texts(recipe, flow)
    for use in uses:
        if use.name.is_shared:
            continue
        if use.name.ours.startswith("ReturnnConfig"):  # str() of a config is not the file's text
            place = texts.written.get(use.node)
            reason = "is turned into text at {}; our text differs, and upstream's hash changes when it is written"
        elif use.name.has_same_text:
            place = texts.by_repr.get(use.node)
            reason = "is turned into text by repr() at {}; our repr differs, and this one may be hashed"
        else:
            place = texts.in_any_way.get(use.node)
            reason = "is turned into text at {}; our text differs, and this one may be hashed"
        if place:
            yield Hazard(use.name, use.origin.importer, place.lineno, reason)


def _hashed_source(recipe: Recipe, flow: Flow) -> Iterator[Hazard]:
    """Find edits that would fall into a function whose source is copied into a config, and perhaps hashed."""
    ends: list[ast.expr] = []
    for node in recipe.scopes.around:
        if isinstance(node, ast.Call):
            if callee(node) in ("CodeFromFunction", "getsource"):
                ends += arguments_of(node)
            else:
                ends += [each.value for each in node.keywords if each.arg in ("python_prolog", "python_epilog")]
    sources = flow.sources(ends)
    # A class is among the sources for its instances too, but only one that is passed by name is copied.
    passed = {last_name(node) for node in sources if not _is_called_or_inherited(node, recipe)}
    definitions = [node for node in sources if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    copied: dict[ast.AST, ast.expr] = {node: sources[node] for node in definitions if node.name in passed}
    edits: list[tuple[ast.AST, Name]] = [(each.statement, each.name) for each in recipe.bindings if each.name]
    edits += [(use.node, use.name) for use in recipe.uses if use.is_direct and isinstance(use.node, ast.Attribute)]
    for node, name in edits:
        for parent in recipe.ancestors(node):
            if parent in copied:
                reason = "is named in source that goes into a config at {}, and may be hashed"
                yield Hazard(name, None, copied[parent].lineno, reason)


def _is_called_or_inherited(node: ast.AST, recipe: Recipe) -> bool:
    parent = recipe.parents.get(node)
    return getattr(parent, "func", None) is node or isinstance(parent, ast.ClassDef)


def _private_attributes(uses: list[Use], recipe: Recipe) -> Iterator[Hazard]:
    lines = {}
    for node, scope in recipe.scopes.around.items():
        if isinstance(node, ast.Attribute):
            lines[node.attr] = node.lineno
        elif scope.kind == "class" and isinstance(node, ast.Name | ast.FunctionDef) and (name := bound_name(node)):
            lines[name] = node.lineno
    for use in uses:
        for attribute in _PRIVATE.get(use.name.ours, ()):
            if attribute in lines:
                reason = f"does without {attribute} in this package, but the recipe relies on it at {{}}"
                yield Hazard(use.name, use.origin.importer, lines[attribute], reason)


def _changed_classes(uses: list[Use], recipe: Recipe) -> Iterator[Hazard]:
    """Find ``obj.__class__ = Subclass``, after which upstream's methods would meet our attributes, or the reverse."""
    for node in recipe.scopes.around:
        if isinstance(node, ast.Attribute) and node.attr == "__class__" and isinstance(node.ctx, ast.Store):
            for use in uses:
                if isinstance(recipe.parents[use.node], ast.ClassDef) and not use.name.is_shared:
                    reason = "has a subclass that existing objects are turned into at {}"
                    yield Hazard(use.name, use.origin.importer, node.lineno, reason, rejects_ours=True)


def _second_copies(recipe: Recipe) -> Iterator[Hazard]:
    """Find ``recipe.i6_core``, which Python loads apart from ``i6_core``. Its jobs accept only its own classes."""
    for binding in recipe.bindings:
        module = getattr(binding.statement, "module", None) or binding.alias.name
        if module.startswith("recipe.") or module == "recipe":
            for name in {binding.name, *(use.name for use in binding.uses if use.is_direct)}:
                if name and (name.is_extended or name.is_shared):
                    reason = "comes from a second copy of its package at {}; drop 'recipe.' from all such imports first"
                    yield Hazard(name, None, binding.alias.lineno, reason)
