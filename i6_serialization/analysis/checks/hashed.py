"""A walk over what enters a hash, by the same steps that `explain` shows."""

from __future__ import annotations

import enum
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.checks.known_classes import is_collection, is_returnn_config, is_serializer
from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.analysis.parts.inspector import Inspector, has_own_hash, hash_method
from i6_serialization.analysis.parts.jobs import job_level
from i6_serialization.analysis.parts.steps import Part, part, users_value
from i6_serialization.analysis.snapshot import Role
from i6_serialization.delayed import binding
from i6_serialization.errors import SerializationError
from i6_serialization.hashing.assign_view import View
from i6_serialization.hashing.protocol import hashed_value_getter
from i6_serialization.values.contents import is_job, is_path, objects_within
from i6_serialization.values.pytorch.modules import is_module

_PLAIN = frozenset({int, float, bool, complex, type(None)})
UNKNOWN_ARGUMENTS = (
    "the hashed values were not checked, as the job's arguments do not give its id again. "
    "Its constructor or the recipe may have changed one of them."
)


class Hashed(NamedTuple):
    """A value that enters a hash."""

    value: Any
    place: Place
    #: Whether it lies under `Assign` or a record, which hash tensors by data and closures by logic.
    is_viewed: bool
    #: Whether it is Sisyphus's own hasher that meets it.
    by_sisyphus: bool
    #: False below a hash that could not be traced, as when Sisyphus's hasher and ours disagree over a moved name.
    is_sure: bool


class _Pending(NamedTuple):
    obj: Any
    place: Place
    by_sisyphus: bool = False
    is_sure: bool = True
    names_of_paths: tuple[str, ...] = ()

    def below(self, parts: Iterable[Part], by_sisyphus: bool) -> list[_Pending]:
        """Return the parts that are or may be hashed, last first."""
        return [
            _Pending(
                value, self.place.then(step), by_sisyphus, self.is_sure and role is Role.HASHED, self.names_of_paths
            )
            for step, role, value in parts
            if type(value) not in _PLAIN and (role is Role.HASHED or (role is Role.UNSURE and by_sisyphus))
        ][::-1]


def hashed_values(root: Any, place: Place, inspector: Inspector, failures: list[Problem]) -> Iterator[Hashed]:
    """Yield each hashed value once. Those that have no hash, and notes, are added to ``failures``."""
    pending = [_Pending(root, place)]
    if is_job(root):
        arguments = list(job_level(root, inspector).parts)
        if any(argument.role is Role.UNSURE for argument in arguments):
            failures.append(place.unchecked(UNKNOWN_ARGUMENTS))
        pending = pending[0].below(arguments, _is_sisyphus(sys.modules["sisyphus"].gs.SIS_HASH))
    seen: dict[tuple[int, bool, bool], Any] = {}
    while pending:
        entry = pending.pop()
        obj, where, by_sisyphus, is_sure, _ = entry
        value = users_value(obj)
        if (id(obj), by_sisyphus, is_sure) in seen or is_job(value) or (is_path(value) and value.creator is not None):
            continue
        if any(value is name for name in entry.names_of_paths):
            continue
        seen[id(obj), by_sisyphus, is_sure] = obj  # or a later object could get the id of a temporary one
        is_viewed = type(obj) is View
        yield Hashed(value, where, is_viewed, by_sisyphus, is_sure)
        if is_path(value):
            continue
        if has_own_hash(value) and not hashed_value_getter(value._sis_hash):
            entry = entry._replace(names_of_paths=_names_of_paths(value))
        if (
            isinstance(value, str | enum.Enum)
            or _is_numpy_number(value)
            or (is_module(value) and not is_viewed and not has_own_hash(value))
        ):
            continue
        try:
            pending += entry.below(_parts(obj, inspector), _hands_to_sisyphus(obj, by_sisyphus))
        except Exception as error:  # users' and upstream's `_sis_hash` raise all kinds
            failures += [unhashable(error, where)] if is_sure else []


def unhashable(error: Exception, place: Place) -> Problem:
    """Return the problem for a failure of the hasher."""
    if isinstance(error, SerializationError):
        return place.problem("unhashable", str(error))
    reason = f"{type(error).__name__}: {error}"
    return place.problem("unhashable", f"hashing this fails ({reason}); correct it, or wrap it in HashAs(value, key).")


def _is_numpy_number(value: Any) -> bool:
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].number)


def _names_of_paths(obj: Any) -> tuple[str, ...]:
    """A foreign ``_sis_hash`` may call that of a path, as a checkpoint's does. Its trace then shows just the name."""
    if is_returnn_config(obj) or is_collection(obj) or is_serializer(obj):
        return ()  # these pass their paths on whole, and may hold the same name as a plain text too
    paths = filter(is_path, objects_within(obj, by_attributes=True))
    return tuple((path.hash_overwrite or (None, path.path))[1] for path in paths)


def _parts(obj: Any, inspector: Inspector) -> list[Part]:
    parts = list(inspector.hashed_level(obj).parts)
    if isinstance(obj, dict):
        parts += [part(".keys()", key) for key in obj if type(key) is not str or "/" in key]
    elif isinstance(obj, binding.DelayedAdd):  # in `folder + "/a/b"`, that is no absolute path
        parts = [each for each in parts if each.step != ".b" or type(each.value) is not str]
    elif isinstance(obj, binding.DelayedReplace):  # nor in `path.replace("/a/b", "/a/c")`
        parts = [each for each in parts if each.step != ".args"]
    elif isinstance(obj, binding.DelayedJoin) and obj.separator == "" and type(obj.iterable) in (list, tuple):
        return [part(".iterable", [None if i and type(each) is str else each for i, each in enumerate(obj.iterable)])]
    return parts


def _hands_to_sisyphus(obj: Any, by_sisyphus: bool) -> bool:
    if (method := hash_method(obj)) is None:
        return by_sisyphus
    return _is_sisyphus(getattr(method, "__globals__", {}).get("sis_hash_helper"))


def _is_sisyphus(hasher: Any) -> bool:
    return getattr(hasher, "__module__", None) == "sisyphus.hash"
