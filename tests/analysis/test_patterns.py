"""Equal copies are taken apart once. That must never make two different values one."""

import copy
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import CallImport, Collection, Import, NonhashedCode, PartialImport, Path, ReturnnConfig
from i6_serialization.analysis.parts.capture import Capture
from i6_serialization.analysis.parts.patterns import NO_PATTERN, Patterns
from tests.hashing.test_recurring import LOOK_ALIKES


def keys(values):
    capture = Capture(portable=True)
    return [capture.add(str(number), value).key for number, value in enumerate(values)]


def partial(cls=PartialImport, root=None, **unhashed):
    arguments = {"hashed_arguments": {"a": 1}, "unhashed_arguments": unhashed}
    return cls(code_object_path="math.sqrt", unhashed_package_root=root, **arguments)


@given(st.lists(LOOK_ALIKES, max_size=10))
def test_a_node_does_not_depend_on_earlier_values(values):
    configs = [ReturnnConfig({"x": value}, {"y": value}) for value in [*values, *copy.deepcopy(values)]]
    assert keys(configs) == [keys([config])[0] for config in configs]


def test_values_that_differ_only_beside_their_hash_stay_apart():
    values = [
        partial(),
        partial(CallImport),
        partial(threads=1),
        partial(threads=True),
        Import("a.net", unhashed_package_root="a"),
        Import("b.net", unhashed_package_root="b"),
        Collection([NonhashedCode("x = 1")]),
        Collection([NonhashedCode("x = 2")]),
        Path("/here", hash_overwrite="corpus"),
        Path("/there", hash_overwrite="corpus"),
    ]
    assert len(set(keys(values))) == len(values)
    assert keys([*values, *copy.deepcopy(values)]) == 2 * keys(values)


def test_a_copy_has_the_pattern_of_its_original_and_an_edit_has_not():
    value = {"steps": [partial(threads=4)], "data": (Path("/a"), len.__class__), "sizes": [1.5, {"a": None}]}
    patterns = Patterns()
    first = patterns.of(value)
    assert patterns.of(copy.deepcopy(value)) is first is not NO_PATTERN
    value["sizes"][1]["a"] = 0
    patterns.forget_values()
    assert patterns.of(value) not in (first, NO_PATTERN)


def test_a_subclass_may_depend_on_more_than_its_attributes():
    class Mine(Import): ...

    assert Patterns().of([Mine("a.b")]) is NO_PATTERN


def test_numpy_values_are_not_taken_for_their_bytes():
    numpy = pytest.importorskip("numpy")
    assert len(set(keys([{"x": [zero]} for zero in (struct.pack("d", 0), numpy.float64(0), numpy.int64(0))]))) == 3
