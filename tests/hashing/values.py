"""Random values that Sisyphus can hash too."""

import functools
import pathlib

from hypothesis import strategies as st

from tests.emit import models

# Lengths around the fold at 4096 bytes, which applies to scalars, dict items and containers each.
LONG = st.integers(4040, 4100).map(lambda length: "x" * length)
KEYS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.binary(max_size=8) | LONG
LEAVES = (
    KEYS
    | st.complex_numbers()
    | st.integers(4080, 4095).map(lambda digits: 10**digits)
    | st.sampled_from([*models.Level, *models.Mode, models.scale, models.Config, models.Level, len, range(3), pathlib])
    | st.sampled_from([pathlib.PurePosixPath("a/b"), models.Name("n"), models.Plain.create, str.lower])
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.lists(inner, max_size=4).map(tuple)
        | st.lists(KEYS | st.sampled_from(["\0None", 1j]), max_size=3).map(lambda scalars: scalars * 30)
        | st.dictionaries(KEYS | st.tuples(KEYS), inner, max_size=4)
        | st.dictionaries(KEYS, inner, max_size=2).map(models.Options)
        | st.frozensets(KEYS, max_size=4)
        | st.sets(KEYS, max_size=4)
        | inner.map(lambda value: [value, {"again": value}])
        | st.builds(models.Config, inner, inner)
        | st.builds(models.Point, inner, inner)
        | st.one_of(inner.map(cls) for cls in (models.Slots, models.FrozenSlots, models.Stateful, models.Private))
        | inner.map(lambda value: functools.partial(models.scale, factor=value))
    ),
    max_leaves=20,
)


def nested(value, depth):
    return functools.reduce(lambda inner, _: [inner], range(depth), value)
