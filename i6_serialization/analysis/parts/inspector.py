"""Takes a value apart by one level, as `parts_of` does, but in the user's terms and with its unhashed parts."""

from __future__ import annotations

import contextlib
import enum
import importlib
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

from i6_serialization.analysis.parts.hash_calls import hashed_during
from i6_serialization.analysis.parts.left_out import with_left_out
from i6_serialization.analysis.parts.steps import Level, Part, attribute_step, item_step, member_name, part, users_value
from i6_serialization.analysis.snapshot import ENCODED, Role, clipped
from i6_serialization.errors import SerializationError
from i6_serialization.hashing.assign_view import View, Viewer
from i6_serialization.hashing.encode import Encoder
from i6_serialization.hashing.hashed_as import HashedAs
from i6_serialization.hashing.parts import Kind, Parts, parts_of
from i6_serialization.hashing.protocol import Encoded, Tagged, hashed_value_getter
from i6_serialization.hashing.steering import steered_sis_hash
from i6_serialization.record.record import omitted_defaults, record_of
from i6_serialization.source.definition import definition_of
from i6_serialization.values.fields import steered_fields
from i6_serialization.values.general import instance_attributes
from i6_serialization.values.kind import fields_of, has_state
from i6_serialization.values.markers import WRAPS_A_VALUE
from i6_serialization.values.plain import CONTAINERS, SCALARS
from i6_serialization.values.registered import is_registered

# Upstream's classes of these names hash as ours do, so their parts get the same steps.
_COUNTERPARTS = {
    "ReturnnConfig": "returnn.config",
    "Collection": "objects.collection",
    "Import": "objects.imports",
    "CodeFromFunction": "objects.function",
}


class Inspector:
    """Splits a value into named parts and tells which are hashed, for `explain`, `diff` and `check`.

    It remembers encodings by ``id()``, so make a new inspector after changing a value.
    """

    def __init__(self, *, with_places: bool, encoder: Encoder | None = None) -> None:
        self.encode = (encoder or Encoder()).encode
        self._with_places = with_places
        self._viewer = Viewer(None)
        self._encoded: dict[int, tuple[Any, bytes]] = {}  # what the bytes in a foreign hash were made from

    def hashed_level(self, obj: Any) -> Level:
        """Take apart a value that has a hash."""
        if type(obj) is dict:  # the commonest case, for which nothing below applies
            return Level("dict", "dict", [part(item_step(key), entry) for key, entry in obj.items()])
        if type(obj) is bytes and id(obj) in self._encoded:
            return _encoded_level(self._encoded[id(obj)][0])
        if type(obj) is Encoded:
            return _encoded_level(obj.value)
        if type(obj) is View:
            return self._viewed(obj)
        if _is_path(obj):
            return Level("custom", type(obj).__qualname__, list(self._path_parts(obj)))
        if _has_foreign_hash(obj):
            return self._traced(obj)
        parts = parts_of(obj, self.encode)
        if parts.kind is not Kind.SAME:
            return with_left_out(_plain_level(obj, parts), obj, parts, self.encode)
        if type(parts.content) is View:  # a recorded object
            return self._viewed(parts.content, obj)
        return _custom_level(obj, parts.content)

    def unhashed_level(self, obj: Any) -> Level:
        """Take apart any value, leaving out what may differ from one process to the next."""
        obj = users_value(obj)
        cls = type(obj)
        with contextlib.suppress(Exception):  # nothing here has promised to be hashable
            if isinstance(obj, types.FunctionType | type):
                return Level("name", self._viewer.name(obj))
            if is_registered(cls):
                return self._viewed(self._viewer.view(obj))
            if cls in CONTAINERS or cls in (bytes, complex, Encoded, Tagged) or hasattr(obj, "_sis_hash"):
                return self.hashed_level(obj)
            if has_state(cls) or cls.__module__.partition(".")[0] not in sys.stdlib_module_names:
                return self._viewed(self._viewer.view(obj))
        if hasattr(cls, "_sis_hash"):
            return Level("custom", cls.__qualname__, _attribute_parts(obj, Role.HASHED))
        return Level("name", f"<{cls.__qualname__}>")

    def _viewed(self, view: View, owner: Any = None) -> Level:
        """Read the views of `Assign` and of records as the values that they stand for."""
        owner = users_value(view) if owner is None else owner
        inner = view._hashed_value()
        while type(inner) is View and (type(inner.value) is Tagged or type(owner) in CONTAINERS):
            inner = inner._hashed_value()
        if type(inner) is Tagged and hasattr(type(owner), "use_for_hash") and has_own_hash(owner):
            # A serializer object, whose class is hashed only under a view.
            return _custom_level(owner, inner.state)._replace(kind="object", label=str(inner.tag))
        if inner is owner or (type(inner) is not Tagged and has_own_hash(owner)):
            return self.hashed_level(owner) if inner is owner else _custom_level(owner, inner)
        level = _plain_level(owner, parts_of(inner, self.encode))
        if level.kind == "object" and record_of(owner):
            defaults = omitted_defaults(owner).items()
            return level._replace(
                parts=[*level.parts, *(part(attribute_step(name), value, Role.WATCHED) for name, value in defaults)]
            )
        return level

    def _path_parts(self, path: Any) -> Iterator[Part]:
        creator, name = path.hash_overwrite or (path.creator, path.path)
        if creator is not None:
            yield part(".creator", creator)
        yield part(".path", name)
        if path.hash_overwrite and self._with_places:
            yield part(".rel_path()", path.rel_path(), Role.UNHASHED)

    def _traced(self, obj: Any) -> Level:
        """See into a foreign ``_sis_hash``. What it passed to the hasher counts only if that gives the same bytes."""
        own, calls = hashed_during(obj._sis_hash)
        calls = [call for call in calls if self.encodes_to(call.value, call.encoding)]
        self._encoded.update({id(call.encoding): call for call in calls})
        if whole := [call.value for call in calls if call.encoding == own]:
            if "serializer_objects" in getattr(obj, "__dict__", ()):  # ours keeps the places of the unhashed members
                with contextlib.suppress(Exception):
                    if self.encodes_to(as_ours := _ours("Collection")._hashed_value(obj), own):
                        whole.append(as_ours)
            return _custom_level(obj, whole[-1])
        if calls and all(call.encoding in own for call in calls):
            return _custom_level(obj, calls[0].value if len(calls) == 1 else tuple(call.value for call in calls))
        return Level("custom", type(obj).__qualname__, _attribute_parts(obj, Role.UNSURE))

    def encodes_to(self, value: Any, encoding: bytes) -> bool:
        """Tell whether ``value`` still gives the bytes that it gave to foreign code."""
        try:
            return self.encode(value) == encoding
        except SerializationError:
            return False


def _is_path(obj: Any) -> bool:
    return getattr(getattr(type(obj), "_sis_hash", None), "__qualname__", "") == "AbstractPath._sis_hash"


def hash_method(obj: Any) -> Any:
    """Return the ``_sis_hash`` that the hasher would call, or ``None``."""
    return None if isinstance(obj, dict | bytes | type | types.FunctionType) else getattr(obj, "_sis_hash", None)


def has_own_hash(obj: Any) -> bool:
    """Tell whether an object has a say in its hash, other than by the decorators."""
    method = hash_method(obj)
    return method is not None and getattr(method, "__func__", None) is not steered_sis_hash


def _has_foreign_hash(obj: Any) -> bool:
    return has_own_hash(obj) and not hashed_value_getter(obj._sis_hash)


def _encoded_level(value: Any) -> Level:
    """Take apart the bytes that ``value`` encodes to, as from the ``_sis_hash`` of a base class."""
    entries = value.items() if type(value) is dict else ()
    return Level("custom", ENCODED, [part(attribute_step(key), entry) for key, entry in entries] or [part("", value)])


def _plain_level(obj: Any, parts: Parts) -> Level:
    tag, content = parts.tag.decode(), parts.content
    if parts.kind is Kind.SCALAR:
        return Level("name", clipped(repr(obj if type(obj) is complex else bytes(obj)), 200))
    if parts.kind is Kind.NAME:
        return Level("name", ".".join(map(str, content)))
    if parts.kind is Kind.SEQUENCE:
        return Level(tag, tag, [part(f"[{index}]", element) for index, element in enumerate(content)])
    if parts.kind is Kind.SET:
        return Level(tag, tag, [part("{...}", element) for element in content])
    if parts.kind is Kind.DICT:
        return Level("dict", tag, [part(item_step(key), entry) for key, entry in content.items()])
    if isinstance(obj, enum.Enum):
        return Level("name", member_name(obj))
    if isinstance(obj, float) or (
        type(obj).__module__ == "numpy" and not hasattr(obj, "__len__") and hasattr(obj, "item")
    ):
        return Level("name", f"{tag}({obj.item() if hasattr(obj, 'item') else float(obj)!r})")
    if type(content) in SCALARS:
        return Level("name", content if tag == "import" else f"{tag}({content!r})")
    if isinstance(obj, tuple) and hasattr(obj, "_fields") and type(content) is tuple and not content[1]:
        content = dict(zip(obj._fields, obj, strict=True))
    elif type(content) is list and _are_field_values(obj, content):  # of a dataclass that is frozen and slotted
        content = {field.name: value for field, value in zip(fields_of(type(obj)) or (), content, strict=True)}
    tree = _opened(content.get("tree")) if type(obj).__name__ == "RasrConfig" and type(content) is dict else None
    if type(tree) is dict:
        options = [part(item_step(key), entry) for key, entry in tree.items()]  # users write config["key"]
        rest = [part(f"._{name}", value) for name, value in content.items() if name != "tree" and value is not None]
        return Level("object", tag, options + rest)
    if type(content) is not dict:
        return Level("object", tag, [part("", content)])
    added = {f".{name}" for name in steered_fields(type(obj), "added_later")}
    named = [part(attribute_step(name), value) for name, value in _attributes_in(content)]
    return Level(
        "object",
        tag,
        [p._replace(role=Role.WATCHED) if p.role is Role.UNHASHED and p.step in added else p for p in named],
    )


def _are_field_values(obj: Any, state: list[Any]) -> bool:
    return not has_state(type(obj)) and len(fields_of(type(obj)) or ()) == len(state) > 0


def _attributes_in(state: dict[Any, Any]) -> list[tuple[Any, Any]]:
    """Return the entries of a state. If it keeps attributes in dicts further down, as pydantic does, return those."""
    is_viewed = list(state) == ["<state>"]
    groups = _opened(state["<state>"]) if is_viewed else state
    if type(groups) is not dict or type(users_value(groups.get("__dict__"))) is not dict:
        return list(state.items())
    entries: list[tuple[Any, Any]] = []
    for name, group in groups.items():
        if type(users_value(group)) is dict and str(name).startswith("__"):
            entries += _opened(group).items()
        elif group is not None and not (is_viewed and name == "__pydantic_fields_set__"):  # there it only repeats names
            entries.append((name, group))
    return entries


def _opened(value: Any) -> Any:
    """Return a dict in place of the view of one."""
    return value._hashed_value() if type(value) is View and type(value.value) is dict else value


def _custom_level(obj: Any, hashed: Any) -> Level:
    """Take apart an object that hashes as ``hashed``."""
    parts = list(_named_parts(obj, hashed))
    taken = {each.step for each in parts}
    return Level(
        "custom", type(obj).__qualname__, [*parts, *(p for p in _unhashed_parts(obj, parts) if p.step not in taken)]
    )


def _named_parts(obj: Any, hashed: Any) -> Iterator[Part]:
    method = getattr(obj, "_hashed_value", None) if hashed_value_getter(obj._sis_hash) else obj._sis_hash
    attributes = getattr(obj, "__dict__", {})
    read = [name for name in getattr(getattr(method, "__code__", None), "co_names", ()) if name in attributes]

    def attribute_that_is(value: Any) -> str | None:
        name = next((name for name in read if attributes[name] is users_value(value)), None)
        if name is not None:
            read.remove(name)
        return name and attribute_step(name)

    labels: Mapping[Any, str] = getattr(_counterpart(obj), "_part_labels", {})
    if step := attribute_that_is(hashed):
        yield part(step, hashed)
        return
    entries = hashed._hashed_value() if type(hashed) is View and type(hashed.value) in (dict, tuple) else hashed
    if hasattr(type(obj), WRAPS_A_VALUE) and type(entries) is dict and list(entries) == ["content_hash"]:
        yield part(".value", obj.value, Role.UNSURE)  # ByContent: its digest would say nothing
    elif hasattr(type(obj), WRAPS_A_VALUE) or type(entries) not in (dict, tuple):
        yield part("", hashed)
    elif type(entries) is dict:
        for key, value in entries.items():
            yield part(labels[key] if key in labels else attribute_step(key), value)
    else:
        for index, value in enumerate(entries):
            yield part(labels.get(index) or attribute_that_is(value) or f"[{index}]", value)


def _ours(name: str) -> Any:
    """Import the class only now, as that loads Sisyphus."""
    return getattr(importlib.import_module(f"i6_serialization.{_COUNTERPARTS[name]}"), name)


def _counterpart(obj: Any) -> Any:
    if not isinstance(obj, HashedAs):
        for base in type(obj).__mro__:
            if base.__name__ in _COUNTERPARTS and base.__module__.startswith(("i6_core.", "i6_experiments.")):
                return _ours(base.__name__)
    return type(obj)


def _unhashed_parts(obj: Any, hashed: list[Part]) -> list[Part]:
    if hasattr(type(obj), "_current_bundle"):
        return _carried_parts(obj)
    if isinstance(obj, HashedAs) or _counterpart(obj).__name__ == "ReturnnConfig":
        with contextlib.suppress(AttributeError):  # a subclass need not have called the constructor
            unhashed = _counterpart(obj)._unhashed_parts(obj).items()
            parts = [part(attribute_step(name), value, Role.UNHASHED) for name, value in unhashed]
            return parts + [part(step, text, Role.WATCHED) for step, text in _pasted_texts(obj)]
    shown = {id(users_value(each.value)) for each in hashed}
    return [
        each._replace(role=Role.WATCHED) if each.step == "._func_code" else each
        for each in _attribute_parts(obj, Role.UNHASHED, also="_func_code")
        if id(each.value) not in shown and not (each.step == ".serializer_objects" and hashed and not hashed[0].step)
    ]


def _pasted_texts(obj: Any) -> Iterator[tuple[str, str]]:
    """Yield the code that a config or `CodeFromFile` writes, while it hashes only the name of that code."""
    if hasattr(obj, "python_epilog_hash") and not obj.hash_full_python_code:
        from i6_serialization.returnn.code import flattened_source, leaves  # only now, as it loads Sisyphus

        for _, pasted in leaves([obj.python_prolog, obj.python_epilog]):
            if isinstance(pasted, type | types.FunctionType):
                with contextlib.suppress(SerializationError):
                    yield f".source{item_step(pasted.__qualname__)}", flattened_source(pasted, "")
    elif getattr(obj, "hash_full_content", True) is False and getattr(obj.filename, "creator", None) is None:
        with contextlib.suppress(OSError, SerializationError):
            yield ".content", obj.get()


def _carried_parts(function: Any) -> list[Part]:
    """Return what a `CodeFromFunction` writes but does not hash. Classes of its own module are written too."""

    def written(value: Any) -> Any:
        if isinstance(value, type | types.FunctionType) and value.__module__ == function.func.__module__:
            with contextlib.suppress(SerializationError):
                return definition_of(value).text
        return value

    carried = dict(function._unhashed_parts())
    carried["needs"] = {name: written(value) for name, value in carried["needs"].items()}
    return [part(attribute_step(name), value, Role.WATCHED) for name, value in carried.items()]


def _attribute_parts(obj: Any, role: Role, also: str = "") -> list[Part]:
    """Return the attributes; private ones only if they may be hashed, as they tend to be caches."""
    return [
        part(attribute_step(name), value, role)
        for name, value in instance_attributes(obj).items()
        if (role is Role.UNSURE or name == also or not name.startswith("_"))
        and not (name in ("a", "b") and value is None)  # every delayed value has these
    ]
