import collections
import dataclasses
import datetime
import fractions
import functools
import math
import pathlib
import re

import pytest

from i6_serialization import Assign, Constructor, HashAs, Path, Unhashed, register, short_hash, short_hashes, to_python
from tests.emit import models
from tests.hashing.values import nested
from tests.support import run_code, write_files


def adder(n):
    return lambda x: x + n


def test_the_text_is_that_of_to_python():
    value = models.Config(fractions.Fraction(1, 2), [math.sqrt])
    assert Assign("x", value).get() == to_python({"x": value})


def test_different_values_have_different_hashes():
    values = [1, 1.0, [1], (1,), {1}, models.Config(1), models.Config(2), models.Plain(first=1, second=None), math.sqrt]
    values += [models.Config, models.Point(1, 2), models.Level.LOW, models.Permission(3), functools.partial(max, 1)]
    values += [collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1), collections.defaultdict(list)]
    values += [collections.defaultdict(set), pathlib.PurePosixPath("/a"), Path("/a"), "/a", re.compile("a"), range(2)]
    values += [datetime.date(2026, 1, 2), models.Slots(1), models.Stateful(1), models.Private(1), models.FrozenSlots(1)]
    values += [
        adder(1),
        adder(2),
        models.Plain().method,
        type(None),
        list[int],
        collections.Counter("a"),
        ValueError(1),
    ]
    hashes = short_hashes([*(Assign("x", value) for value in values), Assign("y", 1)])
    assert len(set(hashes)) == len(hashes)
    assert short_hash(hashes) == "Vb7N6lp3SMRX"


def test_the_hash_follows_import_paths_below_the_root(tmp_path):
    source = "import dataclasses\n@dataclasses.dataclass\nclass Net:\n    act: object\ndef relu(): ...\n"
    write_files(tmp_path, dict.fromkeys(["old/net.py", "new/place/net.py", "old/other.py"], source))
    code = """
        import old.net, old.other, new.place.net
        from i6_serialization import Assign, short_hash
        for m, root in [(old.net, "old"), (new.place.net, "new.place"), (old.other, "old"), (old.net, None)]:
            print(short_hash(Assign("x", m.Net(m.relu), unhashed_package_root=root)))
    """
    old, moved, other, whole = run_code(code, cwd=tmp_path).split()
    assert old == moved and len({old, other, whole}) == 3


@dataclasses.dataclass
class Registered:
    size: int

    @functools.cached_property
    def double(self):
        return 2 * self.size


def test_the_hash_follows_neither_the_text_nor_caches_nor_sharing():
    value = Registered(1)
    before = short_hash(Assign("x", [value, value]))
    register(Registered, lambda registered: Constructor(dict, size=registered.size))
    assert value.double == 2 and short_hash(Assign("x", [value, Registered(1)])) == before


def test_steering_inside_a_value():
    steered = models.Plain(dim=HashAs(1, models.Config(2)), workers=Unhashed(4))
    assert short_hash(Assign("x", steered)) == short_hash(Assign("x", models.Plain(dim=models.Config(2))))


@pytest.mark.parametrize("wrap", [lambda value: nested(value, 1), models.Config])
def test_deep_values(wrap):
    one, other = (functools.reduce(lambda inner, _: wrap(inner), range(5000), leaf) for leaf in (1, 2))
    assert short_hash(Assign("x", one)) != short_hash(Assign("x", other))
