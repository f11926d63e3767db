"""Lets functions and classes that a config defines reach RETURNN's worker processes.

RETURNN sends a config's definitions by value, which fails for most classes, decorators and recursion; it sends a
dataset's options with plain pickle, which needs names. So the file gives each factory's definitions names in a module
of their own, and that module is pickled as one more call of the factory.
"""

from __future__ import annotations

import contextlib
import contextvars
import enum
import weakref
from collections.abc import Iterator, Mapping, Sequence
from types import FunctionType, GetSetDescriptorType
from typing import Any

from i6_serialization.emit.forms import Constructor, Factory
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.source.indentation import indent


class Reader(enum.Enum):
    """Who is going to run the text."""

    PYTHON = "any program, as for `to_python`"
    CALLER = "a caller of `get()`, who may hash the text or put it into a config"
    RETURNN = "RETURNN, as a config"


reader: contextvars.ContextVar[Reader] = contextvars.ContextVar("reader", default=Reader.PYTHON)

# RETURNN sends this function itself by value, and calls it before the config's names have arrived. So it must have no
# closure, no keyword-only default, and no need of a global. Of a dotted name it pickles the owner, here `_scope`,
# which settles the order even in cycles. Older versions look names up in one step, and rely on `_scopes` being first.
PORTABLE = Factory(
    "_portable",
    ["*call", "**needs"],
    '''\
    """Call a factory. Worker processes get what it defines by calling it again."""
    import functools, inspect, os, sys, types
    from builtins import globals, vars  # an option may have taken these names

    class Scope(types.ModuleType):
        def __reduce__(self):
            return functools.partial(_portable, make, name, token, **needs), ()

    def publish(obj, path):
        obj = obj.__func__ if isinstance(obj, (staticmethod, classmethod)) else obj
        is_function = inspect.isfunction(obj) or hasattr(obj.__class__, "cache_info")
        if is_function and path == "_scope._result" and obj.__module__ != name:
            obj.__module__, obj.__qualname__ = name, ""  # a decorator's wrapper
        is_own = (is_function or inspect.isclass(obj)) and obj.__module__ == name
        if is_own and not obj.__qualname__.startswith("_scope."):
            obj.__qualname__ = path
            vars(scope).setdefault(obj.__name__, obj)
            vars(scope)[path] = obj
            for key, member in vars(obj).items():
                publish(member, f"{path}.{key}")

    names, (make, *origin) = globals(), call
    name, token = origin or (f"returnn_config{make.__name__}", os.urandom(8))
    if getattr(sys.modules.get(name), "_token", None) == token:
        return sys.modules[name]
    if name in sys.modules and not origin:
        name += f"_{token.hex()}"
    scope = sys.modules[name] = Scope(name)
    outer_name, names["__name__"] = names.get("__name__", "builtins"), name
    try:
        result = make(scope, **needs)
    finally:
        names["__name__"] = outer_name
    scope._scope, scope._token, scope._result = scope, token, result
    for key, obj in [*vars(scope).items()]:
        publish(obj, f"_scope.{key}")
    if origin:
        return scope
    if "_scopes" not in names:  # they go first, as any option may refer to them
        others = {key: names.pop(key) for key in [*names]}
        names.update({"_scopes": [], **others})
    names["_scopes"].append(scope)
    return result
''',
    [],
)

#: A line of a factory, which shows its names so far to pickle, and to whatever reads postponed annotations.
SHARE_NAMES = "_scope.__dict__.update(locals())\n"

#: Ends a config that holds a NumPy array. Unpickling the object repeats its call, for a worker's own workers.
SEND_ARRAYS = '''\
class _SendArrays:
    """Let NumPy pickle arrays for workers. RETURNN's own way fails since NumPy 2.3."""

    def __init__(self):
        import numpy

        try:
            from returnn.util.task_system import Pickler
        except ImportError:  # a fork of RETURNN may lack it
            return
        Pickler.dispatch.pop(numpy.ndarray, None)

    def __reduce__(self):
        return self.__class__, ()


_send_arrays = _SendArrays()
'''

#: Ends a config whose values may hold ``...``, a like constant, or a type variable.
SEND_CONSTANTS = '''\
class _SendConstants:
    """Teach RETURNN's pickler the values that it would fail on, or copy, when it starts a worker."""

    def __init__(self):
        import builtins, dataclasses, functools, pickle, typing

        try:
            from returnn.util.task_system import Pickler
        except ImportError:  # a fork of RETURNN may lack it
            return

        def send_constant(place, pickler, value):
            pickler.save_reduce(getattr, place)

        def send_variable(pickler, value):
            try:
                pickler.save_global(value, value.__name__)
            except pickle.PicklingError:
                options = {key: getattr(value, f"__{key}__") for key in ("bound", "covariant", "contravariant")}
                make = functools.partial(typing.TypeVar, **options)
                pickler.save_reduce(make, (value.__name__, *value.__constraints__), obj=value)

        Pickler.dispatch[typing.TypeVar] = send_variable
        places = [(builtins, "Ellipsis"), (builtins, "NotImplemented")]
        for place in [*places, (dataclasses, "KW_ONLY"), (dataclasses, "MISSING")]:
            if hasattr(*place):
                Pickler.dispatch[getattr(*place).__class__] = functools.partial(send_constant, place)

    def __reduce__(self):
        return self.__class__, ()


_send_constants = _SendConstants()
'''

#: These definitions differ between releases, and say nothing about an experiment.
HELPER_NAMES = (PORTABLE.name, "_SendArrays", "_SendConstants")

UNSENDABLE_NAMES = ("Ellipsis", "NotImplemented", "KW_ONLY", "MISSING", "TypeVar")

_SIGNS_OF_MACHINERY = ("__slots__", "__dataclass_fields__", "__orig_bases__")

_has_portable: weakref.WeakSet[Namespace] = weakref.WeakSet()


@contextlib.contextmanager
def read_by_returnn(*, is_config: bool) -> Iterator[None]:
    """Write the definitions within the block for a config or, without ``is_config``, for what may become one."""
    token = reader.set(Reader.RETURNN if is_config else Reader.CALLER)
    try:
        yield
    finally:
        reader.reset(token)


def is_portable(*, stands_alone: bool) -> bool:
    """Tell whether a definition goes through ``_portable``. A self-contained one keeps the text that callers hash."""
    return reader.get() is Reader.RETURNN or (reader.get() is Reader.CALLER and not stands_alone)


def factory_call(
    name: str, body: str, arguments: Mapping[str, Any], modules: Sequence[str] = (), *, portable: bool
) -> Constructor:
    """Return the call of a new function that has this ``body``, and imports ``modules``."""
    if not portable:
        return Constructor(Factory(name, list(arguments), indent(body), list(modules)), **arguments)
    return Constructor(PORTABLE, Factory(name, ["_scope", *arguments], indent(body), list(modules)), **arguments)


def lacks_portable(namespace: Namespace) -> bool:
    """Tell whether the file still has to define ``_portable``, which the caller must then do."""
    is_lacking = namespace not in _has_portable
    _has_portable.add(namespace)
    return is_lacking


def portable_text(namespace: Namespace) -> str:
    """Return the definition of ``_portable``, unless the file has it."""
    header = f"def {PORTABLE.name}({', '.join(PORTABLE.parameters)}):\n"
    return header + PORTABLE.body if lacks_portable(namespace) else ""


def needs_portable(definition: Any) -> bool:
    """Tell whether RETURNN would fail to load or to send a function or class that stands at the top level."""
    if not isinstance(definition, type):
        from i6_serialization.source.locate import wrapping_chain  # reading source is slow to import

        return hasattr(type(definition), "cache_info") or not all(map(_is_sent_whole, wrapping_chain(definition)))
    members = vars(definition)
    is_plain = type(definition) is type and members.keys().isdisjoint(_SIGNS_OF_MACHINERY)
    return not (is_plain and all(map(_is_sent_whole, members.values())))


def _is_sent_whole(member: Any) -> bool:
    if isinstance(member, FunctionType):
        return not member.__kwdefaults__
    # Nested classes lose their names; descriptors such as properties and static methods cannot be pickled.
    is_descriptor = hasattr(type(member), "__get__") and not isinstance(member, GetSetDescriptorType)
    return not (is_descriptor or isinstance(member, type))
