import collections
import datetime
import decimal
import fractions
import functools
import io
import json
import math
import operator
import pathlib
import zoneinfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    ArgumentError,
    ByContent,
    Delayed,
    HashAs,
    JsonError,
    LimitError,
    NoRecordError,
    Path,
    Unhashed,
    generator,
    get_init_parameters_or_fail,
    json_dump,
    json_dumps,
    json_load,
    json_loads,
    serialize,
    short_hash,
)
from i6_serialization.record.json_format.limits import MAX_DEPTH
from tests.record import classes
from tests.record.classes import Doubled, Encoder, Holder, Mode, Odd, Pair, Plain
from tests.support import run_code

SAMPLE = pathlib.Path(__file__).with_name("sample.json")
ALLOW = ["tests.record", "math"]
CET = datetime.timezone(datetime.timedelta(hours=1), "CET")

KEYS = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.sampled_from(["__type__", "arguments", "__typename__", "__set__", "__dict__", "__format__", "id"])
    | st.binary()
    | st.dates()
    | st.datetimes(timezones=st.sampled_from([None, datetime.timezone.utc, CET]))
    | st.times()
    | st.timedeltas()
    | st.decimals(allow_nan=False)
    | st.fractions()
    | st.complex_numbers(allow_nan=False),
    lambda keys: st.tuples(keys, keys) | st.frozensets(keys, max_size=3),
    max_leaves=4,
)
VALUES = st.recursive(
    KEYS | st.floats() | st.sets(KEYS, max_size=3),
    lambda values: (
        st.lists(values, max_size=3)
        | st.lists(values, max_size=3).map(tuple)
        | st.dictionaries(KEYS, values, max_size=3)
        | st.builds(Holder, values)
        | st.builds(Pair, values, values)
    ),
    max_leaves=8,
)


def sample_value():
    """One of each form that needs no optional package. sample.json is how the first release wrote it."""
    return {
        "records": [Encoder(512, [Holder()]), Odd(1, 2, 3, rest=4), serialize(Plain, Doubled(1))],
        "choices": generator(classes.Searched).call(depth=1),
        "names": [math.tanh, Encoder, Mode.READ, Mode.READ | Mode.WRITE, Pair(1, 2)],
        "containers": [(1,), {2, 1}, frozenset("a"), {1: 2}, {"__type__": "data"}, collections.OrderedDict(b=1, a=2)],
        "numbers": [-math.inf, 1j, decimal.Decimal("1.10"), fractions.Fraction(1, 3), range(3), slice(1, None)],
        "text": ["é", b"abc", b"\xff", pathlib.Path("/a"), pathlib.PurePosixPath("b")],
        "times": [
            datetime.date(2024, 2, 1),
            datetime.time(12, 30),
            datetime.timedelta(hours=25),
            datetime.datetime(2024, 2, 1, 12, tzinfo=datetime.timezone.utc),
            datetime.datetime(2024, 2, 1, 12, tzinfo=CET, fold=1),
        ],
        "steered": [Path("/a"), Path("/b", hash_overwrite="B"), Unhashed(1), HashAs(2, "two"), ByContent(3)],
    }


def test_the_format_is_nni_s():
    arguments = '{"dim": 512, "layers": [{"__typename__": "math.tanh"}]}'
    text = '{"__type__": "tests.record.classes.Encoder", "arguments": ' + arguments + "}"
    assert json_dumps(Encoder(512, [math.tanh])) == text
    loaded = json_loads(text, allow=["math"])
    assert (type(loaded), loaded.dim, loaded.layers) == (Encoder, 512, [math.tanh])


def test_the_stored_sample_is_still_read_and_written():
    assert short_hash(Holder(json_load(SAMPLE, allow=ALLOW))) == short_hash(Holder(sample_value())) == "eogievsII4w8"
    assert json.loads(json_dumps(sample_value())) == json.loads(SAMPLE.read_text())


@given(VALUES, st.booleans())
def test_a_round_trip_keeps_the_hash_and_gives_strict_json(value, sort_keys):
    text = json_dumps(value, sort_keys=sort_keys)
    json.loads(text, parse_constant=pytest.fail)
    loaded = json_loads(text, allow=ALLOW)
    assert type(loaded) is type(value)
    assert short_hash(loaded) == short_hash(value)


@given(KEYS)
def test_a_round_trip_gives_an_equal_value(value):
    assert json_loads(json_dumps(value)) == value


@pytest.mark.parametrize(
    "odd", [Odd(1), Odd(1, second=3), Odd(1, 2, 3, 4, last=5), Odd(1, first=2, rest=3, cls=4, **{"**a": 5, "a b": 6})]
)
def test_every_kind_of_parameter_is_rebuilt(odd):
    assert json_loads(json_dumps(odd)).got == odd.got


def test_time_zones_survive_also_in_the_hour_that_occurs_twice():
    if "Europe/Berlin" not in zoneinfo.available_timezones():
        pytest.skip("no time zone database")
    for key in ("Europe/Berlin", "UTC"):
        for fold in (0, 1):
            moment = datetime.datetime(2024, 10, 27, 2, 30, tzinfo=zoneinfo.ZoneInfo(key), fold=fold)
            assert repr(json_loads(json_dumps(moment))) == repr(moment)


def test_arrays_and_their_scalars_keep_type_shape_and_hash():
    np = pytest.importorskip("numpy")
    for array in [
        np.arange(6, dtype="float32").reshape(2, 3).T,
        np.zeros((2, 0, 3)),
        np.array([np.nan, -np.inf, 0.1]),
        np.array([1j]),
        np.array(["a", "bc"]),
        np.array([b"a"]),
        np.array([2**64 - 1], dtype="uint64"),
        np.array([1], dtype=">i4"),
        np.array(True),
        np.float32(0.1),
        np.float64(0.1),
        np.bool_(False),
    ]:
        loaded = json_loads(json_dumps(array))
        assert (type(loaded), loaded.dtype, loaded.shape) == (type(array), array.dtype, array.shape)
        assert short_hash(Holder(loaded)) == short_hash(Holder(array))
    with pytest.raises(JsonError, match="dtype 'object' has no JSON form"):
        json_dumps(np.array([None]))
    with pytest.raises(LimitError, match="too large"):
        json_dumps(np.broadcast_to(np.int8(0), (10**6, 10**6)))


def test_json_tricks_writes_the_same_and_reads_ours():
    json_tricks, np = pytest.importorskip("json_tricks"), pytest.importorskip("numpy")
    values = [
        {3, 1, 2},
        datetime.date(2024, 2, 1),
        datetime.datetime(2024, 2, 1, 12, 30, 1, 5),
        datetime.time(1, 2),
        datetime.timedelta(1, 2, 3),
        1 + 2j,
        b"a",
        b"\xff",
        decimal.Decimal("1.5"),
        fractions.Fraction(1, 3),
        pathlib.Path("/a"),
        slice(1, 2),
        Mode.READ,
    ]
    arrays = [np.arange(3), np.ones((2, 2), dtype="float32", order="F")]
    assert json_dumps(values + arrays) == json_tricks.dumps(values + arrays)
    assert json_tricks.loads(json_dumps(values)) == values
    assert json_loads(json_tricks.dumps({(1, 2)})) == {(1, 2)}
    in_utc = datetime.datetime(2024, 2, 1, tzinfo=datetime.timezone.utc)
    assert json_dumps(in_utc) == json_tricks.dumps(in_utc)


def test_the_text_is_the_same_in_every_process():
    code = "from i6_serialization import json_dumps; print(json_dumps({'b', 'a', 1, frozenset('xyz')}))"
    assert len({run_code(code, PYTHONHASHSEED=seed) for seed in "123"}) == 1


def test_a_local_recorded_class_and_a_built_in_function_round_trip():
    class Local(Encoder):
        pass

    loaded = json_loads(json_dumps([Local(1), operator.add]), allow="operator")
    assert (type(loaded[0]), loaded[1]) == (Local, operator.add)


def test_a_moved_class_is_written_by_its_new_name_and_found_by_its_old_one():
    assert "tests.record.classes.MovedAbove" in json_dumps(classes.MovedAbove(1))
    old = json_loads('{"__type__": "old.models.Net", "arguments": {"x": 1}}')
    assert short_hash(old) == short_hash(classes.MovedAbove(1))


def test_files_by_name_or_open(tmp_path):
    path = tmp_path / "model.json"
    json_dump(Encoder("é"), path, indent=2)
    with open(path, encoding="utf-8") as text, open(path, "rb") as binary:
        assert [json_load(file).dim for file in (path, str(path), text, binary)] == ["é"] * 4
    for file in (io.StringIO(), io.BytesIO()):
        json_dump((1,), file)
        assert json_loads(file.getvalue()) == (1,)
    with pytest.raises(NoRecordError):
        json_dump([1, Plain(1)], path)
    assert json_load(path).dim == "é"
    with pytest.raises(ArgumentError, match="read a file with json_load"):
        json_loads(path)


def test_a_byte_order_mark_and_windows_line_ends_are_read(tmp_path):
    path = tmp_path / "model.json"
    path.write_bytes(b'\xef\xbb\xbf{\r\n"a": "\xc3\xa9"\r\n}')
    assert json_load(path) == json_loads(path.read_text(encoding="utf-8")) == {"a": "é"}
    path.write_bytes('{\n"a": "é"}'.encode("cp1252"))
    with pytest.raises(JsonError, match=r"model\.json: line 2 is not in UTF-8"):
        json_load(path)


def cyclic():
    outer = [[]]
    outer[0].append(outer)
    return outer


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (
            {"model": Encoder(1, [0, Plain(1)])},
            NoRecordError,
            r"value\['model'\]\.layers\[1\]: this Plain has no record",
        ),
        (Holder(lambda: 0), JsonError, r"value\.value: .*lambda.* no name to import it by"),
        (Delayed(1), JsonError, "only Path has"),
        (cyclic(), JsonError, r"value\[0\]\[0\]: it contains itself"),
    ],
)
def test_what_cannot_be_written_is_named_with_the_way_there(value, error, message):
    with pytest.raises(error, match=message):
        json_dumps(value)


def nested(depth, wrap=lambda inner: [inner]):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), 0)


def test_records_nest_up_to_the_limit():
    deep = nested(MAX_DEPTH // 2, Holder)
    loaded = json_loads(json_dumps(deep, indent=1))
    assert short_hash(loaded) == short_hash(deep)
    assert isinstance(get_init_parameters_or_fail(loaded)["value"], Holder)
    assert json_loads(json_dumps(nested(MAX_DEPTH))) == nested(MAX_DEPTH)


@pytest.mark.parametrize(
    "exceed",
    [
        lambda: json_dumps(nested(MAX_DEPTH + 1)),
        lambda: json_dumps(nested(MAX_DEPTH // 2 + 1, Holder)),
        lambda: json_dumps(nested(100_000)),
        lambda: json_dumps(nested(100, lambda inner: [inner, inner])),
        lambda: json_dumps(10**5000),
        lambda: json_loads("[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1)),
        lambda: json_loads('{"a":' * 1_000_000),
        lambda: json_loads("9" * 5000),
    ],
)
def test_input_past_a_limit_is_refused(exceed):
    with pytest.raises(LimitError):
        exceed()


def test_a_file_past_the_limit_is_not_read_whole(monkeypatch):
    monkeypatch.setattr("i6_serialization.record.json_io.MAX_CHARACTERS", 10)
    file = io.StringIO("[" + "1," * 100 + "1]")
    with pytest.raises(LimitError, match="limited to"):
        json_load(file)
    assert file.tell() == 11
