"""A pickled value gets the columns of the live one, so an old job's folder can stand beside a recipe."""

import collections
import datetime
import decimal
import fractions
import functools
import json
import pathlib
import pickle

import pytest

from i6_serialization import Assign, Call, Collection, HashAs, Import, ReturnnConfig, Unhashed, serialize
from i6_serialization.cli.saved_values import saved_value
from i6_serialization.table import flatten
from i6_serialization.work.stand_ins import read_pickle
from tests.support import run_code
from tests.table.test_flattening import Attrs, Color, Data, Plain

need = pytest.importorskip

VALUES = {
    "slots": lambda: Data(0.1, Attrs(0.2)),
    "object": lambda: Plain(0.1, collections.OrderedDict(a=(1, 2))),
    "recorded": lambda: serialize(Plain, 0.1, None),
    "leaves": lambda: [Color.RED, pathlib.PurePosixPath("/a/b"), json.dumps, Plain, {2, 1}, {}, [0.5] * 2000],
    "wrappers": lambda: {"a": Unhashed(1), "b": HashAs(2, 3)},
    "partial": lambda: functools.partial(json.dumps, indent=2),
    "code": lambda: ReturnnConfig(
        {"a": 1}, python_epilog=[Collection([Import("lab.Net"), Assign("m", {"x": 1}), Call("f", [("a", "1")])])]
    ),
    "numpy": lambda: [need("numpy").float32(0.1), need("numpy").float64(0.2), need("numpy").int64(3)],
    "omegaconf": lambda: need("omegaconf").OmegaConf.create({"a": {"b": [1, 2], "c": None}}),
    "torch": lambda: need("torch").nn.Sequential(need("torch").nn.Linear(2, 3)),
}


def saved(value):
    return flatten({"x": saved_value(read_pickle(pickle.dumps(value)))})


@pytest.mark.parametrize("kind", VALUES)
def test_the_columns_are_those_of_the_live_value(kind):
    value = VALUES[kind]()
    assert saved(value) == flatten({"x": value})


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_arrays_differ_where_their_data_does(library):
    zeros, again, ones = (saved(getattr(need(library), name)((9, 9))) for name in ("zeros", "zeros", "ones"))
    assert zeros == again != ones and len(zeros) == 1


@pytest.mark.parametrize("make", [decimal.Decimal, fractions.Fraction, lambda day: datetime.date(2020, 1, day)])
def test_a_value_of_the_standard_library_differs_where_it_does(make):
    assert saved(make(1)) == saved(make(1)) != saved(make(2))


def test_a_cycle_ends():
    value = Plain(1, None)
    value.inner = [value]
    assert saved(value)["x.inner[0]"] == "<cycle>"


@pytest.mark.reference
def test_upstreams_objects():
    run_code(
        """
        import pickle
        from i6_core.rasr import RasrConfig
        from i6_core.returnn import CodeWrapper, ReturnnConfig
        from i6_core.serialization import Collection, Import, NonhashedCode
        from i6_serialization.cli.saved_values import saved_value
        from i6_serialization.table import flatten
        from i6_serialization.work.stand_ins import read_pickle

        rasr = RasrConfig()
        rasr.lm.scale = 2
        code = Collection([Import("lab.Net"), NonhashedCode("x = 1")])
        value = {"rasr": rasr, "returnn": ReturnnConfig({"a": CodeWrapper("b")}, python_epilog=[code])}
        saved = flatten(saved_value(read_pickle(pickle.dumps(value))))
        assert saved == flatten(value), (saved, flatten(value))
        """,
        reference=True,
    )
