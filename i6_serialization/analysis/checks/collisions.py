"""Different values, and different experiments, that meet with one hash."""

from __future__ import annotations

import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.checks.hashed import Hashed
from i6_serialization.analysis.checks.known_classes import is_a
from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.analysis.parts.inspector import has_own_hash
from i6_serialization.hashing.protocol import hashed_value_getter
from i6_serialization.values.contents import is_path
from i6_serialization.values.fields import old_name
from i6_serialization.values.kind import class_path


class Lookalike(NamedTuple):
    """A value of which the hash leaves out ``variant``. Only those of one ``family`` can collide."""

    family: str
    variant: str
    advice: str
    value: Any
    place: Place


def lookalike_of(hashed: Hashed) -> Lookalike | None:
    """Return what the hash of this value does not tell, if that could be confused."""
    value, place = hashed.value, hashed.place
    cls = type(value)
    if not hashed.is_sure or cls.__module__ == "builtins" or isinstance(value, type | types.FunctionType):
        return None
    if is_path(value):
        is_variable = any(base.__name__ == "Variable" for base in cls.__mro__)
        variant = "a Variable, written as its content" if is_variable else "a Path, written as its name"
        return Lookalike("path", variant, "Wrap one in HashAs(value, key).", value, place)
    if is_a(value, "PartialImport"):
        if hashed.is_viewed and hashed_value_getter(value._sis_hash):  # a view hashes the class of ours too
            return None
        kind = "a CallImport" if is_a(value, "CallImport") else "a PartialImport"
        return Lookalike("import", kind, "Put an ExplicitHash beside one, or wrap it in HashAs.", value, place)
    if hashed.is_viewed or has_own_hash(value):
        return None
    if (cls.__module__, cls.__name__) == ("returnn.tensor.dim", "Dim"):
        advice = "Wrap them in HashAs(dim, (dim.name, dim.dimension)), or write them with Assign."
        return Lookalike("dim", f"the Dim {value.name!r}", advice, value, place)
    name = (old_name(cls) or ("", cls.__qualname__))[1]
    advice = "Only the name of a class is hashed, not its module: rename one, or use HashAs(value, key)."
    return Lookalike(f"class {name}", f"an instance of {class_path(cls)}", advice, value, place)


def collisions(lookalikes: list[Lookalike], encode: Callable[[Any], bytes]) -> Iterator[Problem]:
    """Report each variant that has the hash of an earlier one, once."""
    families: dict[str, list[Lookalike]] = {}
    for lookalike in lookalikes:
        families.setdefault(lookalike.family, []).append(lookalike)
    for members in families.values():
        if len({member.variant for member in members}) == 1:
            continue
        firsts: dict[bytes, Lookalike] = {}
        reported = set()
        for member in members:
            first = firsts.setdefault(encode(member.value), member)
            if first.variant != member.variant and member.variant not in reported:
                reported.add(member.variant)
                yield member.place.problem(
                    "hash-collision",
                    f"this is {member.variant}, and has the same hash as {first.variant} at {first.place}, "
                    f"so one could replace the other unnoticed. {member.advice}",
                )


def shared_hash(place: Place, first: Place) -> Problem:
    """Return the problem for an experiment that has the hash of an earlier one."""
    return place.problem(
        "shared-hash",
        f"this has the same hash as {first}, so both would be one job. If they are meant to differ, look for a dict "
        "that was changed in a loop (copy it for each), or for a difference that lies in unhashed parts.",
    )
