"""Takes a stand-in apart by one level, in the user's terms, and tells which parts are hashed and which are written.

The classes are not at hand, so serializer objects are told by their attributes. Upstream's and ours then look alike.
"""

from __future__ import annotations

import enum
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.steps import attribute_step, item_step
from i6_serialization.values.fields import steered_fields
from i6_serialization.values.plain import LITERALS
from i6_serialization.work.carried import carried_parts, definition_name, tensor_text
from i6_serialization.work.stand_ins import StandIn, attributes_of

JOB_IN_PATH = re.compile(r"(?<![^/'\" (=])(?:[A-Z_]\w*\.[\w.-]+|\w+\.[0-9A-Za-z]{12}[\w.-]*)(?=/output(?![\w.-]))")
"""Finds a job's class and hash in the path of one of its outputs."""

_UNHASHED_ATTRIBUTES = frozenset({"unhashed_arguments", "unhashed_kwargs", "model_class_name"})
_HASHED_BY_ATTRIBUTES = frozenset(
    {"Call", "PyTorchModel", "ExternalImport", "ExplicitHash", "CodeFromFile", "Checkpoint", "PtCheckpoint"}
)
_IMPORT_ATTRIBUTES = ("code_object", "object_name", "module", "package", "import_as", "ignore_import_as_for_hash")
_CONFIG_LAYOUT = ("hash_full_python_code", "sort_config", "pprint_kwargs", "black_formatting")
_COLLECTION_ATTRIBUTES = ("serializer_objects", "root_path", "packages", "make_local_package_copy")


class Use(enum.Flag):
    """What a part goes into."""

    HASHED = enum.auto()
    WRITTEN = enum.auto()  # the job works with it
    BOTH = HASHED | WRITTEN
    UNSURE = enum.auto()
    PERHAPS = BOTH | UNSURE  # written, and hashed if the class's own code says so


class Part(NamedTuple):
    """A value inside another. The step is empty if the outer value only wraps it."""

    step: str
    use: Use
    value: Any


class Level(NamedTuple):
    """A value taken apart once. The kinds are those of a snapshot's nodes, and ``wrapper``."""

    kind: str
    label: str
    parts: Iterable[Part] = ()


class Name(NamedTuple):
    """Text that is shown without quotes."""

    text: str


def level_of(value: Any) -> Level:
    """Take apart a plain container or a stand-in."""
    cls = type(value)
    if cls in LITERALS:
        return Level("name", hex(value)) if cls is int and value.bit_length() > 4000 else Level("literal", repr(value))
    if cls is Name:
        return Level("name", value.text)
    if cls is dict:
        return _dict_level(value)
    if cls in (list, tuple):
        return Level(cls.__name__, cls.__name__, [Part(f"[{n}]", use_of(each), each) for n, each in enumerate(value)])
    if cls in (set, frozenset):
        return Level(cls.__name__, cls.__name__, [Part("{...}", use_of(each), each) for each in value])
    if name := definition_name(value):
        return Level("definition", name, [Part(step, _carried_use(name), part) for step, part in carried_parts(value)])
    if isinstance(value, StandIn):
        return _object_level(value)
    if cls in (bytes, bytearray) and len(value) > 40:
        return Level("name", f"<{len(value):,} bytes #{hashlib.sha256(value).hexdigest()[:12]}>")
    return Level("name", repr(value))


def _carried_use(name: str) -> Use:
    """A lambda or local function is hashed by its logic, if at all; any other by its name."""
    return Use.PERHAPS if "<" in name else Use.WRITTEN


def use_of(member: Any) -> Use:
    """Tell whether a member of a container or collection is left out of the hash."""
    if not isinstance(member, StandIn):
        return Use.BOTH
    if member.name.startswith(("Nonhashed", "Unhashed")):
        return Use.WRITTEN
    is_hashed = (attributes_of(member) or {}).get("use_for_hash", getattr(_loaded_class(member), "use_for_hash", True))
    return Use.WRITTEN if is_hashed is False else Use.BOTH


def _loaded_class(value: StandIn) -> type | None:
    """Return the object's class if the recipes have imported it. Nothing is imported here."""
    found: Any = sys.modules.get(value.module)
    for name in value.name.split("."):
        found = getattr(found, "__dict__", {}).get(name)
    return found if isinstance(found, type) else None


def _dict_level(entries: dict[Any, Any], label: str = "dict") -> Level:
    return Level("dict", label, [Part(_key_step(key), use_of(entry), entry) for key, entry in entries.items()])


def _key_step(key: Any) -> str:
    if type(key) in LITERALS:
        return item_step(key)
    return f"[{_brief(key, 3)}]"


def _brief(value: Any, depth: int) -> str:
    kind, label, parts = level_of(value)
    inner = [_brief(part.value, depth - 1) for part in parts if Use.HASHED in part.use] if depth else []
    if kind in ("set", "frozenset"):
        inner.sort()
    return f"{label.removeprefix('tuple')}({', '.join(inner)})" if inner else label


def _object_level(value: StandIn) -> Level:
    if text := tensor_text(value):
        return Level("name", text)
    if value.module == "pathlib" or value.module.startswith("pathlib."):
        return Level("name", f"pathlib.Path({'/'.join(map(str, value.arguments)).replace('//', '/')!r})")
    if value.module == "collections" and value.name in ("OrderedDict", "defaultdict"):
        return _dict_level(value.entries)
    attributes = dict(attributes_of(value) or {})
    if "_sis_id_cache" in attributes:
        return Level("name", str(attributes["_sis_id_cache"]).rpartition("/")[2])
    for name in ("a", "b"):  # every delayed value has these
        if attributes.get(name, 0) is None:
            del attributes[name]
    attributes.pop("use_for_hash", None)
    for marks, level in _FAMILIES:
        if attributes.keys() >= marks:
            return level(value, attributes)
    if value.module.startswith("i6_serialization.") and "value" in attributes and "name" not in attributes:
        return _wrapper_level(value, attributes)
    return _general_level(value, attributes)


def _general_level(value: StandIn, attributes: dict[Any, Any]) -> Level:
    cls = _loaded_class(value)
    unhashed = _UNHASHED_ATTRIBUTES | steered_fields(cls or object, "unhashed_fields")
    own_hash = getattr(cls, "_sis_hash", None)
    is_known = value.name in _HASHED_BY_ATTRIBUTES or value.module.startswith(("i6_serialization.", "sisyphus."))
    use = Use.BOTH if own_hash is None or is_known or own_hash.__name__ == "steered_sis_hash" else Use.PERHAPS
    if type(attributes.get("__dict__")) is dict:  # pydantic
        attributes = attributes["__dict__"] | (attributes.get("__pydantic_extra__") or {})
    if type(attributes.get("tree")) is dict and value.name == "RasrConfig":  # users write config["key"]
        value.entries = attributes.pop("tree")
    parts = [Part(f".args[{n}]", use, argument) for n, argument in enumerate([*value.arguments, *value.elements])]
    parts += [Part(_key_step(key), use, entry) for key, entry in value.entries.items()]
    for name, entry in (value.keywords | attributes).items():
        parts.append(Part(attribute_step(str(name)), Use.WRITTEN if name in unhashed else use & _widened(entry), entry))
    if value.state is not None and attributes_of(value) is None:
        parts.append(Part(".state", use, value.state))
    if value.members is not None:
        parts.append(Part(".__class__", Use.WRITTEN, type(value)))
    return Level("object", value.name, parts)


def _widened(member: Any) -> Use:
    return Use.PERHAPS if use_of(member) is Use.BOTH else Use.WRITTEN


def _others(attributes: dict[Any, Any], known: Iterable[str]) -> Iterator[Part]:
    """Yield the attributes that a subclass has added."""
    for name in attributes.keys() - {*known}:
        if not str(name).startswith("_"):
            yield Part(attribute_step(str(name)), Use.PERHAPS, attributes[name])


def _wrapper_level(value: StandIn, attributes: dict[Any, Any]) -> Level:
    if "key" not in attributes:
        return Level("wrapper", value.name, [Part("", Use.BOTH, attributes["value"])])
    if value.name.startswith("_"):  # made by build_config_constructor_serializers, where upstream has the key
        return Level("wrapper", value.name, [Part("", Use.BOTH, attributes["key"])])
    parts = [Part("", Use.HASHED, attributes["key"]), Part("", Use.WRITTEN, attributes["value"])]
    return Level("wrapper", value.name, parts)


def _path_level(value: StandIn, attributes: dict[Any, Any]) -> Level:
    written = _path_text(attributes["creator"], attributes["path"])
    overwrite = attributes.get("_hash_overwrite", attributes.get("hash_overwrite"))
    if overwrite is None:
        return Level("name", written)
    hashed = _path_text(*overwrite) if type(overwrite) is tuple and len(overwrite) == 2 else _path_text(None, overwrite)
    return Level("wrapper", "Path", [Part("", Use.HASHED, Name(hashed)), Part("", Use.WRITTEN, Name(written))])


def _path_text(creator: Any, path: Any) -> str:
    """Name a job's output by the job, since pickles have held it in two ways and the setup may have moved."""
    if isinstance(creator, StandIn):
        return f"{level_of(creator).label}/output/{path}"
    if creator is not None:
        return f"Path({f'{creator}/{path}'!r})"
    jobs = list(JOB_IN_PATH.finditer(str(path)))
    return str(path)[jobs[-1].start() :] if jobs else f"Path({str(path)!r})"


def _config_level(value: StandIn, attributes: dict[Any, Any]) -> Level:
    parts = [Part(".config", Use.BOTH, attributes["config"])]
    if attributes.get("staged_network_dict"):
        parts.append(Part(".staged_network_dict", Use.BOTH, attributes["staged_network_dict"]))
    known = ["config", "post_config", "staged_network_dict", *_CONFIG_LAYOUT]
    for name in ("python_prolog", "python_epilog"):
        code, hashed = attributes.get(name), attributes.get(f"{name}_hash")
        known += [name, f"{name}_hash"]
        if code is hashed or (type(code) is type(hashed) and code == hashed):
            parts.append(Part(f".{name}", Use.BOTH, code))
        else:
            parts += [Part(f".{name}", Use.HASHED, hashed), Part(f".{name}", Use.WRITTEN, code)]
    parts.append(Part(".post_config", Use.WRITTEN, attributes.get("post_config") or {}))
    return Level("object", "ReturnnConfig", [*parts, *_others(attributes, known)])


def _collection_level(value: StandIn, attributes: dict[Any, Any]) -> Level:
    members = attributes["serializer_objects"]
    parts = [Part("", Use.BOTH, list(members) if type(members) is tuple else members)]
    parts += [
        Part(f".{name}", Use.WRITTEN, attributes[name]) for name in _COLLECTION_ATTRIBUTES[2:] if name in attributes
    ]
    return Level("object", "Collection", [*parts, *_others(attributes, _COLLECTION_ATTRIBUTES)])


def _import_level(value: StandIn, attributes: dict[Any, Any]) -> Level:
    alias = attributes.get("import_as")
    parts = [
        Part(".code_object", Use.HASHED, attributes["code_object"]),
        Part(".path", Use.WRITTEN, f"{attributes['module']}.{attributes['object_name']}"),
        Part(".import_as", Use.WRITTEN if attributes.get("ignore_import_as_for_hash") else Use.BOTH, alias),
    ]
    if "hashed_arguments" in attributes:
        parts.append(Part(".hashed_arguments", Use.BOTH, attributes["hashed_arguments"]))
        parts.append(Part(".unhashed_arguments", Use.WRITTEN, attributes.get("unhashed_arguments")))
        parts.append(Part(".is_called", Use.WRITTEN, "Call" in value.name))
    known = (*_IMPORT_ATTRIBUTES, "hashed_arguments", "unhashed_arguments")
    label = "PartialImport" if "hashed_arguments" in attributes else "Import"
    return Level("object", label, [*parts, *_others(attributes, known)])


def _function_level(value: StandIn, attributes: dict[Any, Any]) -> Level:
    is_hashed = attributes.get("hash_full_python_code") is True
    parts = [
        Part(".name", Use.BOTH, attributes.get("name")),
        Part(".code", Use.BOTH if is_hashed else Use.WRITTEN, attributes["_func_code"]),
    ]
    if not is_hashed:
        parts.append(Part(".func", Use.HASHED, Name(definition_name(attributes["func"]))))
    bundle = attributes.get("_bundle")
    carried = (attributes_of(bundle) or {}) if isinstance(bundle, StandIn) else {}
    if type(carried.get("helpers")) in (list, tuple):
        parts.append(Part(".helpers", Use.WRITTEN, "\n".join(map(str, carried["helpers"]))))
        parts.append(Part(".needs", Use.WRITTEN, carried.get("needs")))
    return Level("object", "CodeFromFunction", parts)


def _module_level(value: StandIn, attributes: dict[Any, Any]) -> Level:
    """Leave out a torch module's weights, which are drawn anew each time that the recipe runs."""
    options = {name: entry for name, entry in attributes.items() if not str(name).startswith("_")}
    layers = _entries(attributes["_modules"])
    parts = [Part(attribute_step(str(name)), Use.BOTH, entry) for name, entry in (options | layers).items()]
    return Level("object", value.name, [part for part in parts if part.step != ".training"])


def _entries(mapping: Any) -> dict[Any, Any]:
    return mapping.entries if isinstance(mapping, StandIn) else dict(mapping)


_FAMILIES = [
    ({"creator", "path", "cached"}, _path_level),
    ({"config", "python_epilog_hash"}, _config_level),
    ({"serializer_objects"}, _collection_level),
    ({"code_object", "module", "object_name"}, _import_level),
    ({"func", "_func_code"}, _function_level),
    ({"_modules", "_parameters", "_buffers"}, _module_level),
]


def opened(value: Any, use: Use) -> tuple[Level, Use]:
    """Return the level of ``value`` with just the parts for that use, and what the wrappers around it say of it."""
    level, inherited = level_of(value), Use.BOTH
    while level.kind == "wrapper":
        part = next(part for part in level.parts if use in part.use)
        level, inherited = level_of(part.value), inherited & part.use
    if level.parts:
        level = level._replace(parts=[part for part in level.parts if use in part.use])
    return level, inherited
