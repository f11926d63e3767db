"""Compares object graphs: types, values, order, and which mutable values are shared."""

import collections
import enum
import types

from i6_serialization import to_python
from i6_serialization.values.sisyphus_state import members
from tests.support import execute


def round_trip(value):
    return execute(to_python({"x": value}))["x"]


def assert_same_graph(original, copy):
    twins, reverse, pending, alive = {}, {}, [(original, copy)], []
    while pending:
        one, other = pending.pop()
        alive.append((one, other))
        assert type(one) is type(other), (one, other)
        if issubclass(type(one), type | types.FunctionType | types.ModuleType | enum.Enum):
            assert one is other
            continue
        if not isinstance(one, tuple | frozenset | str | bytes | int | float | complex | None):
            if id(one) in twins or id(other) in reverse:
                assert twins.get(id(one)) is other, f"sharing differs at {one!r}"
                continue
            twins[id(one)], reverse[id(other)] = other, one
        if isinstance(one, dict | list | tuple | collections.deque):
            parts = (list(v.items()) if isinstance(v, dict) else v for v in (one, other))
            pending += zip(*parts, strict=True)
        elif isinstance(one, set | frozenset):
            assert sorted(map(repr, one)) == sorted(map(repr, other))
        elif not type(one).__module__.startswith("tests."):
            assert repr(one) == repr(other)
        if type(one).__module__.startswith("tests."):
            pending.append(tuple(dict(sorted(members(v).items())) for v in (one, other)))
