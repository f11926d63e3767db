"""One row in the table of kinds teaches every feature a new family of classes."""

import pytest

from i6_serialization import Assign, Import, Path, ReturnnConfig, check, content_hash, diff, short_hash
from i6_serialization.values import kind
from i6_serialization.values.reduction import ShortCall
from tests.support import execute


class Sealed:
    """Its value is in no attribute, and it refuses to be pickled."""

    def __init__(self, held):
        self.read = [held].copy

    def __reduce__(self):
        raise TypeError("sealed")


def calls(sealed):
    yield ShortCall(Sealed, None, tuple(sealed.read()), {})


@pytest.fixture(autouse=True)
def row(monkeypatch):
    new = kind.Kind(lambda sealed: {"held": sealed.read()[0]}, calls=calls, drift="its reader", sees_attributes=True)
    monkeypatch.setitem(kind.KINDS, f"{__name__}.Sealed", new)


def test_it_is_hashed_and_compared():
    for hasher in (content_hash, lambda value: short_hash(Assign("x", value))):
        assert hasher(Sealed(1)) == hasher(Sealed(1)) != hasher(Sealed(2))
    assert [change.path for change in diff(Assign("x", Sealed(1)), Assign("x", Sealed(2))).changes] == ["value.held"]


def test_it_is_written_and_searched():
    path = Path("/data/train.hdf")
    assign = Assign("x", Sealed(path))
    assert execute(assign.get())["x"].read() == ["/data/train.hdf"]
    assert assign.__sis_state__() == [path]


def test_it_is_checked():
    assert [problem.code for problem in check(Assign("x", Sealed(Import("math.sqr"))))] == ["unresolved-import"]
    assert [problem.code for problem in check(ReturnnConfig({"x": Sealed(1)}))] == ["drifting-state"]
