"""A function or class as source text that stands alone, given the values that it needs."""

from __future__ import annotations

import ast
import functools
import inspect
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.source.classes import locate_class, methods_of
from i6_serialization.source.decorators import decorators_give, is_method_kind
from i6_serialization.source.draft import Draft
from i6_serialization.source.headers import settle_annotations, settle_class, settle_defaults
from i6_serialization.source.indentation import dedent, indent
from i6_serialization.source.locate import locate, wrapping_chain
from i6_serialization.source.notes import remember_source, restore_source
from i6_serialization.source.variables import Variables

__all__ = ["Definition", "dedent", "definition_of", "indent", "remember_source", "restore_source"]


@dataclass(frozen=True)
class Definition:
    """Text that makes an object again when it runs in a function whose parameters are the ``needs``."""

    name: str | None  # what the text binds; None for a lambda, whose text is an expression
    text: str
    needs: dict[str, Any]  # free name -> live value, in order of first use
    unresolved: tuple[str, ...]  # free names without a value, which are left to the globals around the text
    submodules: tuple[str, ...]  # to be imported for attribute chains, like "xml.dom.minidom" for the need `xml`
    attributes: dict[str, Any]  # to be set afterwards


def definition_of(obj: Any, *, for_writing: bool = False) -> Definition:
    """Return the source of a function, lambda, class or decorated function, with what it takes from around it.

    ``for_writing`` leaves out what must not run in a config: decorators that would fill a registry once more, and
    imports that only annotations need.

    >>> def scaler(factor):
    ...     return lambda x: factor * x
    >>> definition = definition_of(scaler(3))
    >>> definition.text, definition.needs
    ('lambda x: factor * x', {'factor': 3})
    """
    if isinstance(obj, type):
        return _class_definition(obj, for_writing)
    chain = wrapping_chain(obj)
    if len(chain) > 1 and isinstance(func := chain[-1], FunctionType) and not inspect.ismethod(obj):
        try:
            variables = Variables(locate(func), func.__globals__, [func])
        except SourceError:
            pass  # a need of the wrapper, which may be importable
        else:
            if decorators_give(chain, variables, for_writing=for_writing):
                return _function_definition(obj, func, variables, for_writing, decorated=True)
    if isinstance(obj, FunctionType):
        variables = Variables(locate(obj), obj.__globals__, [obj])
        decorated = decorators_give([obj], variables, for_writing=for_writing)
        return _function_definition(obj, obj, variables, for_writing, decorated=decorated)
    if isinstance(obj, functools._lru_cache_wrapper):
        options = ", ".join(f"{key}={value}" for key, value in obj.cache_parameters().items())
        needs = {"lru_cache": functools.lru_cache, "function": obj.__wrapped__}
        return Definition("cached", f"cached = lru_cache({options})(function)\n", needs, (), (), {})
    raise SourceError(
        f"An object of type {type(obj).__qualname__} has no source text of its own. "
        "Pass a function or class written in Python; apply a wrapper with `@`, and with names of the module only."
    )


def _function_definition(
    obj: Any, func: FunctionType, variables: Variables, for_writing: bool, *, decorated: bool
) -> Definition:
    draft = Draft(obj, variables, for_writing=for_writing)
    node: Any = variables.site.node
    for index, decorator in enumerate(getattr(node, "decorator_list", ())):
        if not decorated or is_method_kind(decorator):
            draft.drop_decorator(index)
    settle_defaults(draft, node, func)
    for name, value in vars(obj).items():
        # Decorators set their own attributes again, and may share them with a closure.
        is_setting = isinstance(value, int | float | str) and not name.startswith("_")
        if not decorated or is_setting or (draft.name, name) in draft.file.assigned_attributes:
            draft.attributes[name] = value
    if not decorated:
        if func.__name__ != func.__code__.co_name:
            draft.attributes["__name__"] = func.__name__
        written = ast.get_docstring(node) if draft.name else None
        if isinstance(func.__doc__, str) and func.__doc__.split() != (written or "").split():
            draft.attributes["__doc__"] = func.__doc__
    return _finish(draft)


def _class_definition(cls: type, for_writing: bool) -> Definition:
    site, namespace = locate_class(cls)
    draft = Draft(cls, Variables(site, namespace, methods_of(cls)), for_writing=for_writing)
    node: Any = site.node
    settle_class(draft, node, cls)
    return _finish(draft)


def _finish(draft: Draft) -> Definition:
    settle_annotations(draft)
    text, needs, unresolved = draft.finish()
    return Definition(draft.name, text, needs, unresolved, tuple(draft.submodules), draft.attributes)
