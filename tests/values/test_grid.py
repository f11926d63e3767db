"""Whatever holds a value, every feature sees it there."""

import copy
import enum
import pickle
import sys

import pytest

from i6_serialization import Assign, Import, Path, ReturnnConfig, check, content_hash, diff, short_hash
from tests.values.holders import HOLDERS


@pytest.fixture(params=HOLDERS)
def name(request):
    return request.param


@pytest.fixture
def hold(name):
    return HOLDERS[name][0]


def test_a_written_path_is_an_input(hold):
    path = Path("/data/train.hdf")
    assign = Assign("x", hold(path))
    assert "/data/train.hdf" in assign.get()
    assert path in assign.__sis_state__()


def test_a_path_in_a_local_enum_is_an_input():
    path = Path("/data/train.hdf")

    class Corpus(enum.Enum):
        TRAIN = (path,)

    assign = Assign("x", Corpus.TRAIN)
    assert "/data/train.hdf" in assign.get()
    assert path in assign.__sis_state__()


def test_a_written_import_is_checked(hold):
    def codes(path):
        return [problem.code for problem in check(ReturnnConfig({}, python_epilog=[Assign("x", hold(Import(path)))]))]

    assert "unresolved-import" in codes("math.sqr")
    assert "unresolved-import" not in codes("math.sqrt")


def test_the_hashes_follow_the_value(hold):
    for hasher in (content_hash, lambda value: short_hash(Assign("x", value))):
        assert hasher(hold("a")) == hasher(hold("a")) != hasher(hold("b"))


def test_diff_finds_the_step(name, hold):
    changes = diff(Assign("x", hold("a")), Assign("x", hold("b"))).changes
    assert changes
    if step := HOLDERS[name][1]:
        assert [change.path.endswith(step) for change in changes] == [True], changes


def test_a_lambda_inside_reaches_the_worker(name, hold):
    if name == "mapping proxy":
        pytest.skip("Python cannot copy one")
    if name == "dict with attribute access" and sys.version_info < (3, 11):
        pytest.skip("Python 3.10 cannot copy one")
    assign = Assign("x", hold(lambda size: size + 7))
    assert "size + 7" in pickle.loads(pickle.dumps(copy.deepcopy(assign))).get()
