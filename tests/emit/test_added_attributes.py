"""Attributes that a library's pickling leaves out count in the hash, so the file must have them too."""

import collections
import copy
import datetime
import pickle
import threading

import pytest

from i6_serialization import Assign, Path, short_hash
from tests.support import execute


class Vocabulary(collections.Counter):
    pass


class Day(datetime.date):
    pass


class Open(collections.Counter):
    def __reduce__(self):
        return type(self), (dict(self),)


class Locked(collections.Counter):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.lock = threading.Lock()


def masked():
    return pytest.importorskip("numpy").ma.array([1, 2], mask=[0, 1], fill_value=0)


def frame():
    return pytest.importorskip("pandas").DataFrame({"a": [1]})


@pytest.mark.parametrize("make", [lambda: Vocabulary("ab"), lambda: Day(2020, 1, 2), masked, frame])
def test_a_job_writes_and_hashes_the_attributes_of_the_recipe(make):
    value = make()
    vars(value)["source"] = [Path("/corpus"), 7]
    original = Assign("value", value)
    stored = pickle.loads(pickle.dumps(copy.deepcopy(original)))
    assert stored.get() == original.get() and short_hash(stored) == short_hash(original)
    assert execute(stored.get())["value"].source == ["/corpus", 7]


def test_a_lock_is_left_to_the_constructor():
    stored = pickle.loads(pickle.dumps(copy.deepcopy(Assign("value", Locked("ab")))))
    assert execute(stored.get())["value"].lock.acquire()


def test_what_the_users_own_pickling_leaves_out_stays_out():
    value = Open("ab")
    value.file = 7
    assert not hasattr(execute(Assign("value", value).get())["value"], "file")
