"""A compact record of a value as it is now, hashed or not, and the differences between two such records.

Recipes change their dicts from one job to the next, so a reference would not do, and a deep copy is too slow.
"""

from __future__ import annotations

import collections
import enum
import io
import pickle
import reprlib
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.checks.known_classes import is_a
from i6_serialization.analysis.parts.steps import attribute_step, item_step
from i6_serialization.source.variables import closure_of
from i6_serialization.values.contents import is_job, is_path
from i6_serialization.values.plain import ATOMS
from i6_serialization.values.sisyphus_state import members, object_state

_MOST_DEPTH = 100  # of a comparison
_LONGEST_TEXT = 70
# They shape only the layout of a config, or repeat another attribute.
_IMMATERIAL = {
    "ReturnnConfig": ("black_formatting", "sort_config", "pprint_kwargs"),
    "Import": ("package",),
    "Collection": ("root_path",),
}
# These describe a whole RASR system. They are not compared, as a job takes just the part that it needs.
_SYSTEM_CLASSES = ("CommonRasrParameters", "FeatureScorer")
# The steps that users write for these attributes.
_STEPS = {"serializer_objects": "", "tree": "", "<contents>": "", "<order>": ".keys()"}


class Difference(NamedTuple):
    """The steps to a part that differs, and a short text for what it is on each side."""

    steps: tuple[str, ...]
    first: str
    second: str


class _Name(str):
    """Stands for a value that this text describes in full."""

    def __repr__(self) -> str:
        return str(self)


class _Object:
    """Stands for an instance of the class named ``kind``, of the module ``home``."""

    def __init__(self, kind: str, home: str) -> None:
        self.kind, self.home = kind, home
        self.attributes: dict[str, Any] = {}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.attributes = attributes

    def __repr__(self) -> str:
        names = [name for name in ("code_object", "name", "code") if isinstance(self.attributes.get(name), str)]
        return f"{self.kind}({self.attributes[names[0]]!r})" if names else f"{self.kind}(...)"


class _Pickler(pickle.Pickler):
    """Leaves dicts, lists and scalars to pickle's C code, and stores a stand-in for everything else."""

    def reducer_override(self, obj: Any) -> Any:
        if obj is _Name or obj is _Object:
            return NotImplemented
        if is_path(obj):
            return _Name, (f"{type(obj).__name__}({_name_of_path(obj)!r})",)
        if (name := _name_of(obj)) is not None:
            return _Name, (name,)
        return _Object, (type(obj).__name__, type(obj).__module__), _attributes(obj) or None


def image_of(value: Any) -> bytes:
    """Return the record of ``value``. Values with equal records have no `differences`."""
    file = io.BytesIO()
    _Pickler(file, protocol=4).dump(value)
    return file.getvalue()


def _name_of_path(path: Any) -> str:
    return str(path.path) if path.creator is None else f"{path.creator._sis_id().rpartition('/')[2]}/{path.path}"


def _name_of(obj: Any) -> str | None:
    if isinstance(obj, type):
        return f"{obj.__module__}.{obj.__qualname__}"
    if isinstance(obj, types.FunctionType):
        closure = [f"{name}={value!r}" for name, value in _bound_values(obj).items() if type(value) in ATOMS]
        line = f" of line {obj.__code__.co_firstlineno}" * (obj.__name__ == "<lambda>")
        return f"{obj.__module__}.{obj.__qualname__}{line}{' with ' * bool(closure)}{', '.join(closure)}"
    for kind in _SYSTEM_CLASSES:
        if is_a(obj, kind):
            return kind
    if is_job(obj):
        return str(obj._sis_id())
    if isinstance(obj, enum.Enum | types.ModuleType | str | bytes | int | float):
        return repr(obj)
    if hasattr(type(obj), "__array__") and hasattr(obj, "shape"):
        from i6_serialization.hashing.content import content_hash  # slow to import

        return repr(obj) if not obj.shape else f"{type(obj).__name__} #{content_hash(obj)[:8]}"
    return None


def _bound_values(function: types.FunctionType) -> dict[str, Any]:
    """Return what tells apart the functions that one ``def`` makes in a loop."""
    code = function.__code__
    parameters = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(parameters), reversed(function.__defaults__ or ()), strict=False))
    return closure_of(function) | defaults | (function.__kwdefaults__ or {})


def _attributes(obj: Any) -> dict[str, Any]:
    if isinstance(obj, collections.OrderedDict):  # it is hashed as if it had no order
        return {"<contents>": dict(obj), "<order>": _Name(", ".join(repr(key) for key in obj if type(key) in ATOMS))}
    for container in (dict, list, tuple, set, frozenset):
        if isinstance(obj, container):
            return {"<contents>": container(obj)}
    if hasattr(type(obj), "_sis_hash"):
        # Private attributes tend to be caches.
        attributes = {name: value for name, value in members(obj).items() if not name.startswith("_")}
        for class_name, names in _IMMATERIAL.items():
            if is_a(obj, class_name):
                return {name: value for name, value in attributes.items() if name not in names}
        return attributes
    try:
        state = object_state(obj)
    except Exception:  # only its text tells a dtype from another, and a lock has nothing to compare
        return {} if " at 0x" in (text := repr(obj)) else {"<contents>": _Name(text)}
    return state if type(state) is dict else {"<contents>": state}


def differences(first: bytes, second: bytes) -> Iterator[Difference]:
    """Yield the innermost parts in which the values of two records differ."""
    return _differences(pickle.loads(first), pickle.loads(second), (), set())


def _differences(one: Any, other: Any, steps: tuple[str, ...], seen: set[tuple[int, int]]) -> Iterator[Difference]:
    if isinstance(one, dict | list | tuple | _Object) and one:
        if (id(one), id(other)) in seen:
            return
        seen.add((id(one), id(other)))
    if len(steps) > _MOST_DEPTH:
        return
    if isinstance(one, list | tuple) and isinstance(other, list | tuple) and len(one) != len(other):
        yield Difference(steps, _surplus(one, other), _surplus(other, one))
    elif (pairs := _pairs(one, other)) is not None:
        for step, left, right in pairs:
            yield from _differences(left, right, (*steps, step), seen)
    elif one != other and _whole_text(one) != _whole_text(other):  # the text, as nan is not equal to itself
        yield Difference(steps, *_briefly(_whole_text(one), _whole_text(other)))


_ABSENT = _Name("not set")


def _pairs(one: Any, other: Any) -> list[tuple[str, Any, Any]] | None:
    """Return the parts that belong together, each with its step; or ``None`` if the two are compared as a whole."""
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return [(f"[{index}]", *pair) for index, pair in enumerate(zip(one, other, strict=True))]
    if type(one) is type(other) is dict:
        left, right = ({_key_step(key): value for key, value in side.items()} for side in (one, other))
        return [(step, left.get(step, _ABSENT), right.get(step, _ABSENT)) for step in left | right]
    if type(one) is type(other) is _Object and one.kind == other.kind:
        left, right = one.attributes, other.attributes
        names = list(left | right)
        if one.home != other.home:  # upstream's class and ours have not all attributes in common
            names = [name for name in left if name in right]
        return [(_attribute_step(name), left.get(name, _ABSENT), right.get(name, _ABSENT)) for name in names]
    return None


def _key_step(key: Any) -> str:
    return item_step(key) if type(key) in ATOMS else f"[{key!r}]"


def _attribute_step(name: str) -> str:
    return _STEPS[name] if name in _STEPS else attribute_step(name)


def _surplus(entries: Any, others: Any) -> str:
    """Describe a list by what the other one lacks."""
    known = set(map(_whole_text, others))
    extra = [text for text in map(_whole_text, entries) if text not in known]
    size = f"{len(entries)} long"
    return f"{size} with {_clipped(', '.join(extra))}" if extra else size


def _whole_text(value: Any) -> str:
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(repr, value)))}}}"
    return reprlib.repr(value) if isinstance(value, dict | list | tuple) else repr(value)


def _briefly(one: str, other: str) -> tuple[str, str]:
    """Shorten two texts to where they begin to differ."""
    same = next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
    if same < _LONGEST_TEXT - 10 or max(len(one), len(other)) <= _LONGEST_TEXT:
        return _clipped(one), _clipped(other)
    start = same - _LONGEST_TEXT // 2
    return _clipped(f"...{one[start:]}"), _clipped(f"...{other[start:]}")


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."
