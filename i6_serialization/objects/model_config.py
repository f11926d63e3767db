"""i6_models configs as `Call` and `Import` objects, with upstream's hash. New recipes use `Assign`."""

from __future__ import annotations

import ast
import dataclasses
import types
from typing import Any

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.steering import HashAs
from i6_serialization.emit.forms import Lazy
from i6_serialization.emit.registry import rule_for
from i6_serialization.emit.upstream import unshared
from i6_serialization.errors import ArgumentError
from i6_serialization.objects.call import Call
from i6_serialization.objects.imports import Import
from i6_serialization.values.pytorch.modules import is_module


class _HashedAsText(HashAs):
    """An argument that upstream hashes by a text that would not rebuild it."""

    def __python_form__(self) -> Any:
        """Upstream's text builds a module anew for each field that holds it, so this must too."""
        if not is_module(self.value):
            return unshared(self.value)
        return Lazy(lambda context: rule_for(type(self.value))(self.value, context.without_parameters()))


class _Omitted(HashAs):
    """A field that upstream hashes, although the constructor does not take it."""

    _is_omitted = True


def build_config_constructor_serializers(
    cfg: Any, variable_name: str | None = None, unhashed_package_root: str | None = None
) -> tuple[Call, list[Import]]:
    """Turn a dataclass, such as a model config of the library i6_models, into serializer objects that rebuild it.

    This keeps the hashes of experiments that were made with the function of this name in i6_experiments. For new
    experiments, `Assign` is simpler. The names of the classes, the values of the fields and ``variable_name`` enter the
    hash of the call, and the import paths enter that of the imports.

    Args:
        cfg: An instance of a dataclass.
        variable_name: The name that the rebuilt object gets in the config.
        unhashed_package_root: As for `Import`. It does not reach the imports of nested configs, because that would
            change the existing hashes.

    Returns:
        The `Call` that rebuilds ``cfg``, and the `Import` objects that must come before it. An import that is needed
            twice is listed twice.
    """
    if not dataclasses.is_dataclass(cfg) or isinstance(cfg, type):
        raise ArgumentError(f"expected an instance of a dataclass, not {cfg!r}; Assign(name, value) writes any value.")
    imports: list[Import] = []

    def imported(definition: Any) -> str:
        name: str = definition.__name__
        imports.append(Import(f"{definition.__module__}.{name}", unhashed_package_root=unhashed_package_root))
        return name

    def nested(config: Any) -> Call:
        call, needed = build_config_constructor_serializers(config)
        imports.extend(needed)
        return call

    def argument(value: Any) -> Any:
        if _is_i6_models(value, "ModelConfiguration"):
            return nested(value)
        if factory := _is_i6_models(value, "ModuleFactoryV1"):
            config = nested(value.cfg)
            pairs = [("module_class", imported(value.module_class)), ("cfg", config)]
            return Call(imported(factory), pairs)
        if is_module(value):
            imported(type(value))
        elif isinstance(value, types.FunctionType):
            return imported(value)
        elif isinstance(value, DelayedBase):
            return value
        return str(value) if _text_rebuilds(value) else _HashedAsText(value, str(value))

    class_name = imported(type(cfg))
    kwargs = []
    for field in dataclasses.fields(cfg):
        value = argument(getattr(cfg, field.name))
        kwargs.append((field.name, value if field.init else _Omitted(None, value)))
    return Call(class_name, kwargs, return_assign_variables=variable_name), imports


build_i6_models_config_constructor_serializers = build_config_constructor_serializers
"""Another name for `build_config_constructor_serializers`, which is the one that the library i6_core uses."""


def _is_i6_models(value: Any, class_name: str) -> type | None:
    bases = type(value).__mro__
    return next((base for base in bases if (base.__module__, base.__name__) == ("i6_models.config", class_name)), None)


def _text_rebuilds(value: Any) -> bool:
    try:
        parsed = ast.literal_eval(str(value))
    except (SyntaxError, ValueError, TypeError):
        return False
    if type(value) is str:
        return isinstance(parsed, str)  # recipes quote their strings to get round upstream's fault
    return type(parsed) is type(value) and not isinstance(value, set) and repr(parsed) == repr(value)
