"""The short cut for deep copies gives what `copy.deepcopy` gives."""

import copy
import math
import pickle
import random
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import Assign, HashAs, Path, ReturnnConfig
from i6_serialization.errors import ArgumentError

LEAVES = st.one_of(st.integers(), st.text(max_size=2), st.builds(set), st.builds(Path, st.just("/a")), st.just(len))
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.tuples(inner, inner),
        st.dictionaries(st.one_of(st.text(max_size=1), st.tuples(st.integers())), inner, max_size=3),
        st.builds(types.SimpleNamespace, held=inner),
        st.builds(Assign, st.just("name"), inner),
        inner.map(lambda value: [value, value]),
    ),
    max_leaves=12,
)


def mutable_ids(value):
    if isinstance(value, dict | list | tuple):
        inner = value.values() if isinstance(value, dict) else value
    else:
        inner = [vars(value)] if isinstance(value, Assign | types.SimpleNamespace) else []
    own = [id(value)] if isinstance(value, dict | list | set | Assign | Path | types.SimpleNamespace) else []
    return own + [number for entry in inner for number in mutable_ids(entry)]


def sharing(value):
    numbers = mutable_ids(value)
    return [numbers.index(number) for number in numbers]


@given(VALUES)
def test_a_copy_is_equal_shares_alike_and_has_nothing_of_the_original(value):
    twin = copy.deepcopy(Assign("value", value)).value
    assert Assign("value", twin).get() == Assign("value", value).get()
    assert sharing(twin) == sharing(value)
    assert set(mutable_ids(twin)).isdisjoint(mutable_ids(value))


def test_cycles_modules_and_named_methods_survive():
    ring = ([],)
    ring[0].append(ring)
    config = ReturnnConfig({"ring": ring, "tools": types.SimpleNamespace(inner=Assign("x", [math, random.choice]))})
    config.config["itself"] = config
    for twin in copy.deepcopy(config), pickle.loads(pickle.dumps(config)):
        assert twin.config["ring"][0][0] is twin.config["ring"] is not ring
        assert twin.config["itself"] is twin
        assert twin.config["tools"].inner.value == [math, random.choice]


def test_a_read_only_mapping_is_shared():
    sizes = types.MappingProxyType({"small": 1})
    assert copy.deepcopy(ReturnnConfig({"sizes": [sizes]})).config["sizes"][0] is sizes


def test_a_job_that_copies_a_wrapped_dict_is_told_what_to_wrap():
    with pytest.raises(ArgumentError, match="wrap the entries"):
        HashAs({"corpus": "new"}, {"corpus": "old"}).copy()
