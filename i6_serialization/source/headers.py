"""What a definition evaluated when it ran: defaults, annotations, bases and class attributes.

The names in them may have changed or vanished since, so the text is made to agree with the live object.
"""

from __future__ import annotations

import ast
import dataclasses
import enum
import sys
import typing
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from i6_serialization.source.annotations import own_annotations
from i6_serialization.source.classes import functions_behind
from i6_serialization.source.decorators import fills_data
from i6_serialization.source.draft import Draft
from i6_serialization.source.homes import is_installed_path
from i6_serialization.source.parsed import first_line
from i6_serialization.source.scopes import FunctionNode, annotations_of, defaults_of, walk
from i6_serialization.source.values import is_data, is_same_data
from i6_serialization.source.variables import Absent


def actual_defaults(func: FunctionType) -> dict[str, Any]:
    """Return the defaults that calls of ``func`` get, by parameter name."""
    code = func.__code__
    positional = zip(reversed(code.co_varnames[: code.co_argcount]), reversed(func.__defaults__ or ()), strict=False)
    return {**dict(reversed(list(positional))), **(func.__kwdefaults__ or {})}


def settle_defaults(draft: Draft, node: FunctionNode, func: FunctionType) -> None:
    """Make the defaults in the text those of ``func``."""
    mangle = draft.file.scopes.inside[node].mangle
    written, actual = defaults_of(node), actual_defaults(func)
    for name, expression in written.items():
        if mangle(name) in actual:
            _settle(draft, expression, name, actual[mangle(name)])
        else:
            draft.replace(expression, "None")
    if set(map(mangle, written)) != set(actual) and func is draft.obj:
        draft.attributes.update(__defaults__=func.__defaults__, __kwdefaults__=func.__kwdefaults__)


def _settle(draft: Draft, expression: ast.expr, name: str, actual: Any) -> None:
    """Keep ``expression`` if it still gives ``actual``; else put that value in its place."""
    variables = draft.variables
    names = [variables.value_of(node) for node in variables.names_in(expression)]
    if isinstance(expression, ast.Lambda):
        holds = _made_by(actual, expression) and not variables.is_lost(expression) and not actual_defaults(actual)
    elif any(value is Absent.LOCAL for value in names):
        holds = not variables.is_lost(expression)  # a class attribute, which is settled by itself
    else:
        fresh = variables.evaluate(expression)
        is_mutable_alias = isinstance(expression, ast.Name | ast.Attribute) and isinstance(actual, list | dict | set)
        holds = fresh is actual or (is_same_data(fresh, actual) and not is_mutable_alias)
    if not holds:
        draft.bind(expression, name, actual)


def _made_by(func: Any, node: FunctionNode) -> bool:
    place = getattr(node, "name", "<lambda>"), first_line(node)
    return isinstance(func, FunctionType) and (func.__code__.co_name, func.__code__.co_firstlineno) == place


def settle_class(draft: Draft, node: ast.ClassDef, cls: type) -> None:
    """Make the bases, attributes and methods' defaults in the text those of ``cls``."""
    members = vars(cls)
    scope = draft.file.scopes.inside[node]
    bases = members.get("__orig_bases__", cls.__bases__)
    if len(bases) >= len(node.bases) and not any(isinstance(base, ast.Starred) for base in node.bases):
        for expression, base in zip(node.bases, bases, strict=False):
            fresh = draft.variables.evaluate(expression)
            # Before Python 3.12, NamedTuple and TypedDict leave no trace among the bases.
            is_other_class = isinstance(fresh, type) and fresh is not base and type(fresh) is type(base)
            if is_other_class or draft.variables.is_lost(expression):
                draft.bind(expression, "Base", base)
    for keyword in node.keywords:
        if keyword.arg == "metaclass":
            _settle(draft, keyword.value, "Meta", type(cls))
    functions = [func for member in members.values() for func in functions_behind(member)]
    for statement in node.body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            if func := next((func for func in functions if _made_by(func, statement)), None):
                settle_defaults(draft, statement, func)
        elif isinstance(statement, ast.ClassDef):
            if isinstance(inner := members.get(scope.mangle(statement.name)), type):
                settle_class(draft, statement, inner)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            if isinstance(target, ast.Name) and scope.bindings[target.id] == 1:
                _settle_attribute(draft, statement, scope.mangle(target.id), cls)
    if cls is draft.obj:
        _settle_later_changes(draft, node, cls)


def _settle_later_changes(draft: Draft, node: ast.ClassDef, cls: type) -> None:
    """Note the members that were added or replaced after the class body ran."""
    decorators = enumerate(node.decorator_list if draft.for_writing else ())
    registering = [index for index, each in decorators if fills_data(each, draft.variables)]
    for index in registering:
        draft.drop_decorator(index)
    bindings = draft.file.scopes.inside[node].bindings
    has_no_hooks = all(type(base) is type and "__init_subclass__" not in vars(base) for base in cls.__mro__[:-1])
    is_plain = has_no_hooks and len(registering) == len(node.decorator_list) and not issubclass(cls, tuple)
    methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    for name, value in vars(cls).items():
        if isinstance(value, MemberDescriptorType) or (issubclass(cls, enum.Enum) and name in cls.__members__):
            continue
        if name in methods and bindings[name] == 1:
            is_changed = not node.decorator_list and _is_replaced(value, methods[name])
        else:
            is_changed = (is_plain or bool(registering)) and name not in bindings and not name.startswith("_")
        if is_changed or (node.name, name) in draft.file.assigned_attributes:
            draft.attributes[name] = value


def _is_replaced(member: Any, method: ast.FunctionDef) -> bool:
    if method.decorator_list:
        return False  # a decorator may give anything
    function = member.__func__ if isinstance(member, staticmethod | classmethod) else member
    is_users = isinstance(function, FunctionType) and not is_installed_path(function.__code__.co_filename)
    is_ours = str(getattr(function, "__globals__", {}).get("__name__")).startswith("i6_serialization.")
    return is_users and not is_ours and not _made_by(function, method)


def _settle_attribute(draft: Draft, statement: ast.Assign | ast.AnnAssign, name: str, cls: type) -> None:
    variables, expression = draft.variables, statement.value
    if isinstance(statement, ast.AnnAssign) and not draft.site.postpones_annotations:
        annotation = own_annotations(cls).get(name, "")
        if variables.is_lost(statement.annotation) and not isinstance(annotation, str):
            draft.bind(statement.annotation, f"{name}_type", annotation)
    if expression is None:
        return
    actual = getattr(cls, "_field_defaults", {}).get(name, vars(cls).get(name, Absent.GONE))
    if field := vars(cls).get("__dataclass_fields__", {}).get(name):
        actual = field.default
        if isinstance(expression, ast.Call) and variables.evaluate(expression.func) is dataclasses.field:
            for keyword in expression.keywords:
                if keyword.arg in ("default", "default_factory"):
                    _settle(draft, keyword.value, name, getattr(field, keyword.arg))
            return
    elif issubclass(cls, enum.Enum) and name in cls.__members__:
        actual = cls.__members__[name].value
    if actual is Absent.GONE or isinstance(actual, MemberDescriptorType):
        return
    fresh = variables.evaluate(expression)
    if variables.is_lost(expression):
        draft.bind(expression, name, actual)
    elif fresh is Absent.GONE or is_same_data(fresh, actual):
        return
    elif isinstance(actual, list | dict | set) and not field and cls is draft.obj and not issubclass(cls, enum.Enum):
        draft.attributes[name] = actual  # filled later, perhaps with instances of the class
    elif (is_data(actual) and is_data(fresh) and not issubclass(cls, enum.Enum)) or type(fresh) is type(actual):
        _settle(draft, expression, name, actual)


def settle_annotations(draft: Draft) -> None:
    """Quote the annotations that would fail when the text runs, which it does without postponing them."""
    scopes = draft.file.scopes
    for node in walk(draft.site.node, draft.skipped):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            for annotation in annotations_of(node):
                if not _can_stay(draft, annotation) or _is_idle_import(draft, annotation, node):
                    draft.replace(annotation, _quoted(annotation))
        elif isinstance(node, ast.AnnAssign) and node.annotation not in draft.skipped:
            scope = scopes.around[node]
            if scope.kind == "function":
                draft.skipped.add(node.annotation)  # never evaluated
            else:
                decorators = getattr(scope.node, "decorator_list", ())
                _settle_field(draft, node.annotation, any("dataclass" in ast.unparse(d) for d in decorators))


def _settle_field(draft: Draft, annotation: ast.expr, in_dataclass: bool) -> None:
    is_string = isinstance(annotation, ast.Constant) and isinstance(annotation.value, str)
    owner: Any = draft.file.scopes.around[annotation].node
    can_stay = _can_stay(draft, annotation) and not _is_idle_import(draft, annotation, owner)
    if can_stay and not (is_string and in_dataclass):
        return
    # ClassVar[...] and InitVar[...] must stay recognisable.
    is_generic = isinstance(annotation, ast.Subscript) and not _is_idle_import(draft, annotation.value, owner)
    if isinstance(annotation, ast.Subscript) and is_generic and _can_stay(draft, annotation.value):
        text = f"{ast.unparse(annotation.value)}[{_quoted(annotation.slice)}]"
        if draft.variables.evaluate(annotation, text=text) is not Absent.GONE:
            draft.replace(annotation.slice, _quoted(annotation.slice))
            return
    quoted = draft.file.segment(annotation) if is_string else _quoted(annotation)
    if in_dataclass and "ClassVar" not in quoted and "InitVar" not in quoted:
        # Given a string, dataclass looks its module up in sys.modules, where RETURNN's config is not.
        draft.bind(annotation, "ForwardRef", typing.ForwardRef, f"({quoted})")
    else:
        draft.replace(annotation, quoted)


def _can_stay(draft: Draft, annotation: ast.expr) -> bool:
    variables = draft.variables
    scope = draft.file.scopes.around[annotation]
    if any(outer.kind == "function" and outer.is_within(draft.site.node) for outer in scope.outwards()):
        if not draft.site.postpones_annotations:
            return not _would_fail(draft, annotation)  # evaluated on each call, like the rest of the body
    elif any(name.id == draft.name for name in variables.names_in(annotation)):
        return False
    elif not draft.site.postpones_annotations:
        return not (_would_fail(draft, annotation) or _names_a_later_class(draft, annotation))
    return variables.evaluate(annotation, calls=True) is not Absent.GONE


def _names_a_later_class(draft: Draft, annotation: ast.expr) -> bool:
    """Since Python 3.14 two classes can name each other without quotes, but the text has to define one first."""
    scopes = draft.file.scopes
    if any(outer.kind == "function" for outer in scopes.around[annotation].outwards()):
        return False
    names = [name.id for name in draft.variables.names_in(annotation) if scopes.module.bindings[name.id] == 1]
    classes = [node for name in names for node in draft.file.classes.get(name, ())]
    return any(scopes.around[node] is scopes.module and node.lineno > annotation.lineno for node in classes)


def _would_fail(draft: Draft, annotation: ast.expr) -> bool:
    """Tell whether evaluating an annotation raises. Since Python 3.14 the recipe need not have tried."""
    variables = draft.variables
    if variables.is_lost(annotation):
        return True
    has_locals = any(variables.value_of(name) is Absent.LOCAL for name in variables.names_in(annotation))
    has_calls = any(isinstance(node, ast.Call | ast.Starred) for node in walk(annotation))
    return not (has_locals or has_calls) and variables.evaluate(annotation) is Absent.GONE


def _is_idle_import(draft: Draft, annotation: ast.expr, owner: ast.AST) -> bool:
    """Tell whether an annotation that nothing reads names a package, which training may lack."""
    if not draft.for_writing:
        return False
    variables = draft.variables
    readers = [*getattr(owner, "decorator_list", ()), *getattr(owner, "bases", ())]
    if any(_package_of(variables.value_of(name)) for reader in readers for name in variables.names_in(reader)):
        return False  # such as pydantic or TorchScript
    if any(isinstance(reader, ast.Attribute) and reader.attr == "register" for reader in readers):
        return False  # singledispatch
    names = [name for name in variables.names_in(annotation) if name.id not in draft.names_outside_annotations]
    packages = {_package_of(variables.value_of(name)) for name in names}
    if isinstance(owner, ast.ClassDef):  # a field's type from the same module is written along, for `get_type_hints`
        packages.discard(variables.namespace.get("__name__"))
    return any(packages)


def _package_of(value: Any) -> str | None:
    """Return the module of a value, unless it comes with Python."""
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if isinstance(value, Absent) or not isinstance(module, str):
        return None
    return None if module.partition(".")[0] in sys.stdlib_module_names else module


def _quoted(annotation: ast.expr) -> str:
    text = ast.unparse(annotation)
    return repr(text) if '"' in text or "\\" in text else f'"{text}"'
