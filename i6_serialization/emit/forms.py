"""Forms say how one value is written. What they hold may be values of any kind, or further forms."""

from __future__ import annotations

import copy
import keyword
import unicodedata
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

from i6_serialization.values.pythons import wrapper_attributes

_NO_NAMES = frozenset({*keyword.kwlist, "__debug__"})


def is_identifier(name: Any) -> bool:
    """Tell whether ``name`` can be assigned to in source text, and arrives as it is spelled."""
    if not isinstance(name, str) or not name.isidentifier() or name in _NO_NAMES:
        return False
    return name.isascii() or unicodedata.is_normalized("NFKC", name)  # the parser turns the micro sign into a mu


class Form:
    """Base of the forms. They are no dataclasses, since making those would slow down every import."""

    hint: str | None = None  # what to call the value if it needs a variable
    is_repeated = False  # written, and so evaluated, again wherever its value occurs
    step: str | None = None  # how an error names the way to what this form holds, such as ".dropout"


class Constructor(Form):
    """Stands for the call ``func(*args, **kwargs)`` in written text. Return one from a function given to `register`.

    Args:
        func: The class or function that the text calls. It is imported as needed.
        *args: The positional arguments, which are written like any other values.
        **kwargs: The keyword arguments.

    Examples:
        >>> from i6_serialization import to_python
        >>> print(to_python({"x": Constructor(round, 2.5, ndigits=0)}), end="")
        x = round(2.5, ndigits=0)
    """

    def __init__(self, func: Any, /, *args: Any, **kwargs: Any) -> None:
        self.func = func
        self.args = args
        self.kwargs = kwargs


class Reference(Form):
    """Something to import: ``qualname`` in ``module``, or else the module itself."""

    def __init__(self, module: str, qualname: str = "", is_loaded: bool = True) -> None:
        self.module = module
        self.qualname = qualname
        self.is_loaded = is_loaded  # false if the recipe only names it


class Code(Form):
    """An expression that is written as it is."""

    def __init__(self, text: str) -> None:
        self.text = text


class Attribute(Form):
    """``owner.name``"""

    def __init__(self, owner: Any, name: str) -> None:
        self.owner = owner
        self.name = name


class Subscript(Form):
    """``owner[key]``"""

    def __init__(self, owner: Any, key: Any) -> None:
        self.owner = owner
        self.key = key


class Operation(Form):
    """``operand <symbol> operand ...``"""

    def __init__(self, symbol: str, operands: list[Any]) -> None:
        self.symbol = symbol
        self.operands = operands


class Assignment(Form):
    """The statement ``target = value``."""

    def __init__(self, target: Any, value: Any) -> None:
        self.target = target
        self.value = value


class Staged(Form):
    """A value that is made as ``start``, and then completed by statements that refer to ``start``."""

    def __init__(self, start: Any, steps: list[Form], needs_hashes: bool = False) -> None:
        self.start = start
        self.steps = steps
        self.needs_hashes = needs_hashes  # the steps hash their values, which in a cycle must be complete by then


class Factory(Form):
    """A ``def`` that is written before its first use. ``body`` is indented, and imports ``modules``."""

    def __init__(self, name: str, parameters: list[str], body: str, modules: list[str]) -> None:
        self.name = name
        self.parameters = parameters
        self.body = body
        self.modules = modules


class Context:
    """What rules know of the text that they write for. Sets hold ids of values."""

    def __init__(
        self, is_flat: bool, targets: frozenset[str], is_bound: Callable[[str], bool], cyclic: set[int]
    ) -> None:
        self.is_flat = is_flat  # the text is upstream's, with one line to a statement
        self.targets = targets  # names that the file assigns, and which so hide built-ins
        self.is_bound = is_bound  # does the file's other code define this name?
        self.cyclic = cyclic
        self.with_weights: dict[int, Any] = {}  # modules, by their id
        self.parameters: dict[int, Form | None] = {}  # torch's, with the layer that has it
        self.carried_modules: set[str] = set()  # their definitions go by source
        self.written: Container[int] = ()  # what earlier texts of the file have made

    def without_parameters(self) -> Context:
        """Return a context that has met no parameters yet, and shares all else with this one."""
        other = copy.copy(self)
        other.parameters = {}
        return other


Rule = Callable[[Any, Context], Any]


class Lazy:
    """Stands for what ``make`` returns once the context is known."""

    def __init__(self, make: Callable[[Context], Any]) -> None:
        self.make = make


def method_call(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Constructor:
    """``owner.name(*args, **kwargs)``"""
    return Constructor(Attribute(owner, name), *args, **kwargs)


def staged(start: Any, steps: Iterable[Form]) -> Any:
    """Return ``start`` with ``steps``, if there are any."""
    steps = list(steps)
    return Staged(start, steps) if steps else start


def set_item(owner: Any, key: Any, value: Any) -> Form:
    """``owner[key] = value``"""
    form = Assignment(Subscript(owner, key), value)
    form.hint, form.step = key if isinstance(key, str) else None, key_step(key)
    return form


def set_attribute(owner: Any, name: str, value: Any) -> Form:
    """``owner.name = value``, for any name."""
    form = (
        Assignment(Attribute(owner, name), value) if is_identifier(name) else Constructor(setattr, owner, name, value)
    )
    form.hint, form.step = name, f".{name}"
    return form


def restore_attributes(start: Any, obj: Any, attributes: Mapping[Any, Any]) -> list[Form]:
    """Return steps that put attributes of ``obj`` on ``start`` as they are, past any setter or freezing."""
    cls: Any = type(obj)
    steps = []
    for name, value in wrapper_attributes(attributes).items():
        descriptor = type(getattr(cls, str(name), None))
        has_setter = hasattr(descriptor, "__set__") and descriptor.__name__ != "member_descriptor"
        if cls.__setattr__ is object.__setattr__ and not has_setter and isinstance(name, str):
            step = set_attribute(start, name, value)
        elif name in getattr(obj, "__dict__", ()):
            step = set_item(Attribute(start, "__dict__"), name, value)
        else:
            step = method_call(object, "__setattr__", start, name, value)
        step.hint, step.step = str(name), f".{name}"
        steps.append(step)
    return steps


def key_step(key: Any) -> str:
    """Return how the way to a value names a dict key."""
    return f"[{key!r}]" if type(key) in (str, int, float, bool, tuple, type(None)) else "[...]"
