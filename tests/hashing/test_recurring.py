import copy
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import sis_hash_helper
from i6_serialization.errors import UnstableHashError
from i6_serialization.hashing import recurring
from i6_serialization.hashing.recurring import encode_for_job

# Few atoms, so that values recur, and all that Python takes for equal although their hashes differ.
ATOMS = st.sampled_from([0, 0.0, -0.0, False, 1, 1.0, True, None, "", "a", b"a", float("nan"), 1 << 70])
LOOK_ALIKES = st.recursive(
    ATOMS,
    lambda inner: st.lists(inner, max_size=2) | st.tuples(inner) | st.dictionaries(ATOMS, inner, max_size=2),
    max_leaves=4,
)


@given(st.lists(LOOK_ALIKES, max_size=20))
def test_the_hash_does_not_depend_on_earlier_ones(values):
    for value in [*values, *copy.deepcopy(values)]:
        assert encode_for_job({"x": value}) == sis_hash_helper({"x": value})


def test_an_edit_is_seen():
    options = {"model": {"sizes": [1, 2]}}
    before = encode_for_job(options)
    options["model"]["sizes"][1] = 3
    assert before != encode_for_job(options) == sis_hash_helper(options)


def test_numpy_values_are_not_taken_for_their_bytes():
    numpy = pytest.importorskip("numpy")
    for value in [struct.pack("d", 0), numpy.float64(0), numpy.int64(0), struct.pack("d", 0)]:
        assert encode_for_job({"x": [value]}) == sis_hash_helper({"x": [value]})


def test_a_cycle_is_refused_each_time():
    options = {"model": {}}
    options["model"]["all"] = options
    for _ in range(2):
        with pytest.raises(UnstableHashError, match="model"):
            encode_for_job(options)


def test_only_so_much_is_remembered(monkeypatch):
    monkeypatch.setattr(recurring, "_MOST_ENCODINGS", 10)
    for number in range(100):
        encode_for_job({"unique": number})
    assert 0 < len(recurring._encodings) <= 10
