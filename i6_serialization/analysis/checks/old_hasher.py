"""Values that the installed Sisyphus hashes worse than today's."""

from __future__ import annotations

import pathlib
from collections.abc import Callable, Iterator
from typing import Any

from i6_serialization.analysis.checks.hashed import Hashed
from i6_serialization.analysis.checks.problems import Problem
from i6_serialization.analysis.parts.inspector import has_own_hash
from i6_serialization.analysis.parts.left_out import left_out_by_installed
from i6_serialization.hashing.installed import installed_hasher
from i6_serialization.hashing.parts import parts_of
from i6_serialization.hashing.protocol import NotHashed


def old_hasher_problems(hashed: Hashed, encode: Callable[[Any], bytes]) -> Iterator[Problem]:
    """Report what the installed hasher leaves out of one value, or hashes although it is only a cache."""
    value, name = hashed.value, type(hashed.value).__qualname__
    if installed_hasher() is None or hashed.is_viewed or not hashed.is_sure or has_own_hash(value):
        return
    try:
        parts = parts_of(value, encode)
    except Exception:  # the walk reports it as unhashable
        return
    left_out = left_out_by_installed(value, parts, encode)
    if names := [str(key).strip("_<>") for key, entry in left_out.items() if not isinstance(entry, NotHashed)]:
        yield hashed.place.problem(
            "old-hasher",
            f"the installed Sisyphus leaves the {', '.join(names)} of this {name} out of the hash, so another {name} "
            "would get the same id. In a new experiment, wrap it in ByContent(value) or write it with Assign.",
        )
    elif isinstance(value, pathlib.PurePath) and type(parts.content) is not str:
        yield hashed.place.problem(
            "old-hasher",
            f"the installed Sisyphus hashes the private attributes of this {name}, which change when it is printed "
            "and with the version of Python. In a new experiment, pass str(path) or a Sisyphus Path.",
        )
