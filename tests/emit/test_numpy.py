import pytest

from i6_serialization import LimitError, to_python
from i6_serialization.emit.rules.arrays import MAX_ELEMENTS
from tests.emit.comparing import round_trip

np = pytest.importorskip("numpy")

ARRAYS = [
    *(
        np.arange(6).reshape(2, 3).astype(name)
        for name in ("?", "i1", "u8", ">i4", "f2", "f4", "g", "c8", "G", "U3", "S2")
    ),
    np.array([0.1, np.nan, -np.inf, -0.0], "f4"),
    np.random.default_rng(0).random(300, "f4"),
    np.array(["2026-01-02", "NaT"], "M8[D]"),
    np.array([1, "NaT"], "m8[s]"),
    np.array([(1, 2.0)], [("a", "i4"), ("b", "f8")]),
    np.array(5),
    np.zeros((0, 3)),
    np.array([0.0] * 9 + [-0.0]),
    np.full((3, 3), 0.1, "f4"),
    np.arange(12).reshape(3, 4).T[::2],
    np.ma.masked_array([1, 2], [True, False]),
]
SCALARS = [
    np.float32(0.1),
    np.float64("inf"),
    np.int8(-3),
    np.bool_(True),
    np.complex64(1j),
    np.str_("a"),
    np.bytes_(b"a"),
]
SCALARS += [np.datetime64("2026-01-02T03"), np.timedelta64(3, "D"), np.longdouble(1) / 3, ARRAYS[15][0]]


@pytest.mark.parametrize("value", ARRAYS + SCALARS, ids=lambda value: f"{type(value).__name__}-{value.dtype}")
def test_the_same_type_and_value_arrive(value):
    copy = round_trip(value)
    assert (type(copy), copy.dtype, copy.shape, repr(copy)) == (type(value), value.dtype, value.shape, repr(value))
    assert value.dtype.char in "gG" or copy.tobytes() == value.tobytes()


@pytest.mark.parametrize(
    "value", [np.dtype("f4"), np.dtype(">u2"), np.dtype([("a", "i4")]), np.float32, np.sin, np.sum]
)
def test_types_and_functions(value):
    copy = round_trip(value)
    assert type(copy) is type(value) and copy == value


def test_an_array_of_lists_keeps_its_shape():
    value = np.empty(2, object)
    value[0] = value[1] = [1, 2]
    copy = round_trip(value)
    assert copy.shape == (2,) and copy[0] is copy[1] and copy[0] == [1, 2]


def test_the_text_is_short():
    text = to_python({"a": np.float32(0.1), "b": np.array([0.1, 2], "f4"), "c": np.ones(10**6)})
    assert text.splitlines()[2:] == [
        "a = numpy.float32(0.1)",
        'b = numpy.array([0.1, 2.0], dtype="float32")',
        'c = numpy.full((1000000,), 1.0, dtype="float64")',
    ]


def test_the_size_limit():
    assert round_trip(np.arange(100_000))[-1] == 99_999
    with pytest.raises(LimitError, match=r"x\['a'\].*Save it to a file"):
        to_python({"x": {"a": np.arange(MAX_ELEMENTS + 1)}})
