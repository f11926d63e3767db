"""A Griffe extension for the API reference: it adds what reading the source does not show."""

import importlib
import inspect
import re

import griffe

_IN_SINGLE_BACKTICKS = re.compile(r"(?<!`)`(\w+)`(?!`)")


class ApiReference(griffe.Extension):
    """Links the public names in docstrings, and adds the constructors that attrs makes.

    Args:
        homes: For each public name, the path at which it is defined.
    """

    def __init__(self, homes):
        self._homes = homes

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = _IN_SINGLE_BACKTICKS.sub(self._linked, obj.docstring.value)

    def _linked(self, match):
        if match[1] not in self._homes:
            return match[0]
        return f"[{match[0]}][{self._homes[match[1]]}]"

    def on_class(self, *, cls, **_):
        is_attrs = any(decorator.callable_path == "attrs.define" for decorator in cls.decorators)
        if is_attrs and cls.path in self._homes.values() and "__init__" not in cls.members:
            cls.set_member("__init__", _constructor(cls))


def _constructor(cls):
    imported = getattr(importlib.import_module(cls.module.path), cls.name)
    parameters = griffe.Parameters()
    for parameter in inspect.signature(imported.__init__).parameters.values():
        field = cls.members.get(parameter.name)
        parameters.add(
            griffe.Parameter(
                parameter.name,
                kind=griffe.ParameterKind[parameter.kind.name.lower()],
                annotation=field.annotation if field else None,
                default=_shown_default(parameter),
            )
        )
    return griffe.Function("__init__", parameters=parameters)


def _shown_default(parameter):
    if parameter.default is parameter.empty:
        return None
    return repr(parameter.default).replace("NOTHING", "...")  # attrs's mark for a default that a factory makes
