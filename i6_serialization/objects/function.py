"""A function's source in the config, with what it needs."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Mapping
from types import MethodType
from typing import TYPE_CHECKING, Any

from attrs import define

from i6_serialization.delayed.binding import HAS_SISYPHUS
from i6_serialization.delayed.by_value import values_of_definitions
from i6_serialization.emit.bundles import Bundle, bundle_of, overloads_of
from i6_serialization.emit.factories import bundle_form, hidden_built_ins, named_forms
from i6_serialization.emit.forms import Constructor, Context, Lazy, is_identifier
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.emit.workers import needs_portable
from i6_serialization.emit.writer import assignment, write
from i6_serialization.errors import ArgumentError, SourceError
from i6_serialization.hashing.encode import short_hash
from i6_serialization.objects.base import Composable, SerializerObject, opaque
from i6_serialization.objects.pieces import Deferred, Destination, Piece
from i6_serialization.source.copies import path_of_original
from i6_serialization.source.homes import has_module, is_installed
from i6_serialization.values.fields import old_name

_THEIR_MODULE = "i6_experiments.common.setups.serialization"

if TYPE_CHECKING or not (HAS_SISYPHUS and has_module("i6_core.util") and has_module(_THEIR_MODULE)):
    _Theirs = object
else:
    # Their `get_serializable_config` gives another hash unless the prolog holds instances of their class.
    # The name is missing while that module is itself importing this one.
    _Theirs = getattr(importlib.import_module(_THEIR_MODULE), "CodeFromFunction", object)


@opaque
@define(slots=False, eq=False, repr=False, init=False)
class CodeFromFunction(Composable, SerializerObject, _Theirs):
    """Copy the source of a function into a config, for a function that the training cannot import.

    The imports, constants, helpers and closed-over values that the function uses are written too, but are never hashed.
    By default, ``name`` and the function's import path enter the hash, so an edit of the code keeps the hash.

    Args:
        name: The name under which the config defines the function.
        func: The function.
        hash_full_python_code: Hash the function's own source text, with its comments and layout, in place of its path.
    """

    name: str
    func: Any
    hash_full_python_code: bool

    def __init__(self, name: str, func: Any, *, hash_full_python_code: bool = False) -> None:
        super().__init__()
        if not is_identifier(name):
            raise ArgumentError(f"CodeFromFunction: {name!r} is no Python name; use one like 'train_step'.")
        self.name = name
        self.func = func
        self.hash_full_python_code = hash_full_python_code
        # Read now: the file may be edited before a job writes the config.
        self._bundle = self._read(for_writing=False)
        written = self._read(for_writing=True)
        if (written.text, written.helpers) != (self._bundle.text, self._bundle.helpers):
            self._written = written
        try:
            self._func_code = inspect.getsource(func)
        except (OSError, TypeError):  # a class in a notebook, say
            self._func_code = self._bundle.text

    @functools.cached_property  # and so no part of the content hash
    def _written(self) -> Bundle:
        """The bundle without what must not run in a config. Lock files and the content hash follow the whole one."""
        return self._bundle

    def _read(self, *, for_writing: bool) -> Bundle:
        module = getattr(self.func, "__module__", None)
        # A recipe's module is not imported in training: it needs Sisyphus, and builds the graph.
        carried = [module] if module and (path_of_original(self.func) or not is_installed(module)) else []
        try:
            return bundle_of(getattr(self.func, "__func__", self.func), carried, for_writing=for_writing)
        except SourceError as error:
            raise SourceError(f"CodeFromFunction({self.name!r}): {error}") from None

    def _current_bundle(self, *, for_writing: bool = True) -> Bundle:
        """The recipe may define a helper further down than the place where it made this object."""
        module_names = getattr(inspect.unwrap(self.func), "__globals__", {})
        if any(name in module_names for name in self._bundle.unresolved):
            return self._read(for_writing=for_writing)
        return self._written if for_writing else self._bundle

    def _carried_code(self) -> tuple[list[Any], str | None]:
        """Return what a pickled job must keep as it is now: these values, and what they use of this module."""
        bundle = self._current_bundle()
        values = [getattr(self.func, "__func__", self.func), self._bundle.needs, bundle.needs, bundle.attributes]
        return values, next(iter(bundle.carried_modules), None)

    def __deepcopy__(self, memo: dict[Any, Any]) -> CodeFromFunction:
        """Copy the needs, except those that functions and classes among them use, as these are not copied."""
        bundle = self._written
        for module in bundle.carried_modules:
            for value in values_of_definitions([bundle.needs, bundle.attributes], module):
                memo.setdefault(id(value), value)
        return super().__deepcopy__(memo)

    def __python_form__(self) -> Lazy:
        factory_name = f"{self.name}_{short_hash(self._func_code)}"

        def form(context: Context) -> Any:
            function = bundle_form(self._current_bundle(), context, factory_name, overloads_of(self.func))
            named_forms(context)[id(getattr(self.func, "__func__", self.func))] = function
            return Constructor(MethodType, function, self.func.__self__) if inspect.ismethod(self.func) else function

        return Lazy(form)

    def _pieces(self, destination: Destination) -> list[Piece]:
        def write_function(namespace: Namespace) -> str:
            bundle = self._current_bundle()
            is_plain = bundle.name == self.name and bundle.stands_alone and not inspect.ismethod(self.func)
            if destination.is_config and needs_portable(self.func):
                is_plain = False
            if is_plain and not hidden_built_ins(bundle, namespace.is_bound):
                for package in bundle.inner_imports() if destination.is_config else ():
                    namespace.need_path(package)
                return bundle.text
            return write([assignment(self.name, self)], namespace, is_flat=not destination.is_formatted)

        return [Deferred([self.name], write_function)]

    def _hashed_value(self) -> Any:
        if self.hash_full_python_code:
            return self.name, self._func_code
        return self.name, ".".join(old_name(self.func) or (self.func.__module__, self.func.__qualname__))

    _part_labels = {0: ".name", 1: ".func"}  # noqa: RUF012

    def _unhashed_parts(self) -> Mapping[str, Any]:
        bundle = self._current_bundle(for_writing=False)
        code = bundle.helpers if self.hash_full_python_code else [*bundle.helpers, bundle.text]
        return {"code": "\n".join(code), "needs": bundle.needs}
