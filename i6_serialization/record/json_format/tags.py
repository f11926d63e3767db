"""Values that JSON lacks, as objects with a tag. Where json-tricks has a form for one, this is that form.

A tag never changes its meaning.
"""

from __future__ import annotations

import base64
import builtins
import collections
import datetime
import decimal
import fractions
import math
import pathlib
from collections.abc import Callable
from typing import Any

from i6_serialization.record.errors import JsonError
from i6_serialization.record.json_format import arrays as json_arrays
from i6_serialization.sweep.domains import as_sequence
from i6_serialization.values.kind import class_path

Fields = dict[str, Any]

_DATE = ("year", "month", "day")
_TIME = ("hour", "minute", "second", "microsecond")
_DURATION = ("days", "seconds", "microseconds")
_BOUNDS = ("start", "stop", "step")


def _attributes(tag: str, mark: Any, names: tuple[str, ...]) -> Callable[[Any], Fields]:
    return lambda obj: {tag: mark, **{name: getattr(obj, name) for name in names}}


def _typed(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(f"expected {' or '.join(kind.__name__ for kind in kinds)}, not {type(value).__name__}")
    return value


def _elements(elements: Any) -> list[Any]:
    """json-tricks writes the tuples in a set as lists."""
    return [tuple(_elements(element)) if type(element) is list else element for element in _typed(elements, list)]


def _items(mapping: Any) -> list[list[Any]]:
    return [[key, value] for key, value in mapping.items()]


def _pairs(items: Any) -> list[Any]:
    return [_typed(item, list) for item in _typed(items, list)]


def _write_bytes(data: bytes) -> Fields:
    try:
        return {"__bytes_utf8__": data.decode()}
    except UnicodeDecodeError:
        return {"__bytes_b64__": base64.b64encode(data).decode()}


def _write_moment(moment: Any) -> Fields:
    has_date = isinstance(moment, datetime.date)
    fields = _attributes("__datetime__" if has_date else "__time__", None, _DATE * has_date + _TIME)(moment)
    zone = moment.tzinfo
    if type(zone) is datetime.timezone:
        fields["tzinfo"] = zone.tzname(None)
        if (zone.tzname(None), zone) != ("UTC", datetime.timezone.utc):
            fields["utcoffset"] = zone.utcoffset(None).total_seconds()
    elif zone is not None:
        if class_path(type(zone)) != "zoneinfo.ZoneInfo" or zone.key is None:
            raise JsonError(f"the time zone {zone!r} has no JSON form; use zoneinfo.ZoneInfo or datetime.timezone.")
        fields["tzinfo"] = zone.key
        if zone.key == "UTC":
            fields["zoneinfo"] = True
    if zone is not None and has_date:
        fields["is_dst"] = bool(moment.dst())
    return fields | {"fold": 1} if moment.fold else fields


def _zone(name: Any, utcoffset: Any, from_database: Any) -> datetime.tzinfo | None:
    if utcoffset is not None:
        return datetime.timezone(datetime.timedelta(seconds=utcoffset), name)
    if name is None or (name == "UTC" and not from_database):
        return name and datetime.timezone.utc
    import zoneinfo

    return zoneinfo.ZoneInfo(name)


def _moment_reader(cls: type) -> Callable[..., Any]:
    def read(
        _: Any, tzinfo: Any = None, utcoffset: Any = None, zoneinfo: Any = None, is_dst: Any = None, **parts: Any
    ) -> Any:
        moment = cls(**parts, tzinfo=_zone(tzinfo, utcoffset, zoneinfo))
        # json-tricks tells the two readings of an hour that occurs twice by is_dst alone.
        is_second = is_dst is not None and bool(moment.dst()) != is_dst == bool(moment.replace(fold=1).dst())
        return moment.replace(fold=1) if is_second else moment

    return read


def _write_path(path: Any) -> Fields:
    creator, name = path.hash_overwrite or (path.creator, path.path)
    fields = {"__path__": path.path if path.creator is None else path.get_path()}
    if creator is not None or name != fields["__path__"]:
        fields["hash_overwrite"] = [f"{creator._sis_id()}/output" if hasattr(creator, "_sis_id") else creator, name]
    return fields | {"cached": True} if path.cached else fields


def _read_path(path: Any, hash_overwrite: Any = None, cached: Any = False) -> Any:
    from i6_serialization.delayed.binding import Path

    overwrite = None if hash_overwrite is None else tuple(_typed(hash_overwrite, list))
    return Path(_typed(path, str), cached=_typed(cached, bool), hash_overwrite=overwrite)


def _wrapper_reader(name: str) -> Callable[..., Any]:
    def read(value: Any, /, **fields: Any) -> Any:
        from i6_serialization.delayed import steering  # only now, as it loads Sisyphus

        return getattr(steering, name)(value, **fields)

    return read


def _write_by_content(wrapper: Any) -> Fields:
    return {"__by_content__": wrapper.value, "files": True} if wrapper.files else {"__by_content__": wrapper.value}


def _read_frozendict(items: Any) -> Any:
    if not hasattr(builtins, "frozendict"):
        raise ValueError("a frozendict needs Python 3.15 or later")
    return builtins.frozendict(_pairs(items))


WRITERS: dict[str, Callable[[Any], Fields]] = {
    "builtins.bytes": _write_bytes,
    "builtins.complex": lambda number: {"__complex__": [number.real, number.imag]},
    "builtins.dict": lambda mapping: {"__dict__": _items(mapping)},
    "builtins.float": lambda number: {"__float__": repr(number)},
    "builtins.frozendict": lambda mapping: {"__frozendict__": _items(mapping)},
    "builtins.frozenset": lambda elements: {"__frozenset__": as_sequence(elements)},
    "builtins.range": _attributes("__range__", True, _BOUNDS),
    "builtins.set": lambda elements: {"__set__": as_sequence(elements)},
    "builtins.slice": _attributes("__slice__", True, _BOUNDS),
    "builtins.tuple": lambda elements: {"__tuple__": list(elements)},
    "collections.OrderedDict": lambda mapping: {"__ordered_dict__": _items(mapping)},
    "datetime.date": _attributes("__date__", None, _DATE),
    "datetime.datetime": _write_moment,
    "datetime.time": _write_moment,
    "datetime.timedelta": _attributes("__timedelta__", None, _DURATION),
    "decimal.Decimal": lambda number: {"__decimal__": str(number)},
    "fractions.Fraction": _attributes("__fraction__", True, ("numerator", "denominator")),
    "i6_serialization.ByContent": _write_by_content,
    "i6_serialization.HashAs": lambda wrapper: {"__hash_as__": wrapper.value, "key": wrapper.key},
    "i6_serialization.Path": _write_path,
    "i6_serialization.Unhashed": lambda wrapper: {"__unhashed__": wrapper.value},
    "numpy.generic": json_arrays.write_array,
    "numpy.ndarray": json_arrays.write_array,
    "pathlib.PosixPath": lambda path: {"__pathlib__": str(path)},
    "pathlib.PurePosixPath": lambda path: {"__pathlib__": str(path), "pure": True},
    "torch.Size": lambda size: {"__torch_size__": list(size)},
    "torch.device": lambda device: {"__torch_device__": str(device)},
    "torch.Tensor": json_arrays.write_tensor,
}
"""By the `class_path` of a value's exact type. Each gives the fields, the tag's first; they may be any values."""

READERS: dict[str, Callable[..., Any]] = {
    "__by_content__": _wrapper_reader("ByContent"),
    "__bytes_b64__": lambda text: base64.b64decode(_typed(text, str), validate=True),
    "__bytes_utf8__": lambda text: _typed(text, str).encode(),
    "__complex__": lambda parts: complex(*(_typed(part, int, float) for part in _typed(parts, list))),
    "__date__": lambda _, **parts: datetime.date(**parts),
    "__datetime__": _moment_reader(datetime.datetime),
    "__decimal__": lambda text: decimal.Decimal(_typed(text, str)),
    "__dict__": lambda items: dict(_pairs(items)),
    "__float__": lambda text: {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}[text],
    "__fraction__": lambda _, numerator, denominator: fractions.Fraction(
        _typed(numerator, int), _typed(denominator, int)
    ),
    "__frozendict__": _read_frozendict,
    "__frozenset__": lambda elements: frozenset(_elements(elements)),
    "__hash_as__": _wrapper_reader("HashAs"),
    "__ndarray__": json_arrays.read_array,
    "__ordered_dict__": lambda items: collections.OrderedDict(_pairs(items)),
    "__path__": _read_path,
    "__pathlib__": lambda text, pure=False: (pathlib.PurePosixPath if pure else pathlib.Path)(_typed(text, str)),
    "__range__": lambda _, start, stop, step: range(start, stop, step),
    "__set__": lambda elements: set(_elements(elements)),
    "__slice__": lambda _, start, stop, step: slice(start, stop, step),
    "__tensor__": json_arrays.read_tensor,
    "__time__": _moment_reader(datetime.time),
    "__timedelta__": lambda _, **parts: datetime.timedelta(**parts),
    "__torch_device__": json_arrays.read_device,
    "__torch_size__": json_arrays.read_size,
    "__tuple__": lambda elements: tuple(_typed(elements, list)),
    "__unhashed__": _wrapper_reader("Unhashed"),
}
"""By tag. Each takes the tag's field, and then the others by keyword."""
