"""Steering wrappers speak to the hash alone: called code receives the value inside."""

from i6_serialization import (
    Assign,
    Delayed,
    Executor,
    HashAs,
    Path,
    Unhashed,
    checkpoint,
    serialize,
)
from tests.emit import models


def kinds(first, second):
    return type(first).__name__, second


def test_a_cached_function(tmp_path):
    cached = checkpoint(tmp_path, on_error="raise")(kinds)
    assert cached(HashAs(1, "key"), second=Unhashed(2)) == cached(HashAs(1.0, "key"), Unhashed(3)) == ("int", 2)


def test_a_worker(tmp_path):
    with Executor(directory=tmp_path, max_workers=1) as executor:
        assert executor.submit(kinds, Unhashed(1), 2).result() == ("int", 2)


def test_a_recorded_constructor_and_the_inputs_of_its_job():
    late = Delayed(1)
    recorded = serialize(models.Config, HashAs(Path("/new"), Path("/old")), late)
    assert (recorded.first, recorded.second) == (Path("/new"), late)
    assert {*Assign("x", recorded).__sis_state__(), *recorded.__sis_state__()} == {Path("/new")}
