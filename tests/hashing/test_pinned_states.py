"""Each kind of value keeps the hashes that it was released with. Never edit a hash here to make a test pass."""

import array
import collections
import datetime
import decimal
import enum
import fractions
import functools
import importlib
import json
import math
import pathlib
import re
import types
import typing
import uuid
import zoneinfo

import pytest

from i6_serialization import Assign, content_hash, short_hash
from i6_serialization.hashing.content import key_hash
from i6_serialization.values.kind import KINDS

#: By class path: the hash under `Assign`, and the starts of the content hash and of the cache key.
PINNED = json.loads(pathlib.Path(__file__).with_suffix(".json").read_text())


class Tags(frozenset): ...


class Layers(list): ...


class Seen(set): ...


class Mode(enum.Enum):
    FAST = 1


class Access(enum.Flag):
    READ = 1
    WRITE = 2


Point = collections.namedtuple("Point", "x y")


def noted(container):
    container.note = "kept"
    return container


def frozen_dict(builtins):
    if not hasattr(builtins, "frozendict"):
        pytest.skip("new in Python 3.15")
    return builtins.frozendict(b=1, a=2)


def dims(returnn):
    size, time = returnn.Dim(4, name="size", capacity=8), returnn.Dim(None, name="time", kind=returnn.Dim.Types.Spatial)
    return [size, time, size * 2, size.copy(match_priority=1)]


def modules(torch):
    norm = torch.nn.BatchNorm1d(2, eps=0.5)
    norm.load_state_dict({"weight": torch.tensor([0.5, 2.0])}, strict=False)
    return torch.nn.Sequential(norm, torch.nn.Dropout(0.25)).eval()


def model(_):
    models = importlib.import_module("tests.values.models")
    return [models.Training(opt=models.Optimizer(lr=0.5), sizes=[2]), models.Aliased(lr=1, more=2)]


def tree(_):
    return importlib.import_module("omegaconf").OmegaConf.create({"a": [1, "${b}"], "b": 2, "c": "???"})


def buildable(_):
    fiddle = importlib.import_module("fiddle")
    inner = fiddle.Config(fractions.Fraction, numerator=1, denominator=None)
    return fiddle.Config(dict, left=inner, right=inner)


def arrow_columns(arrow):
    return {"a": arrow.array([1, None]), "b": arrow.array([["x"], []]), "c": arrow.array([{"d": True}] * 2)}


def model_config(path):
    """What such a config saves changes with the version of transformers, so only what is made of that is pinned."""
    return KINDS[path].state(types.SimpleNamespace(to_dict=lambda: {"size": 1, "transformers_version": "5"}))


def tokenizer(path):
    backend = types.SimpleNamespace(to_str=lambda: '{"model": {"b": 1, "a": 0}, "padding": 1}')
    obj = type("Tokenizer", (), {"backend_tokenizer": backend})()
    vars(obj).update(deprecation_warnings={"x": True}, padding_side="left")
    return KINDS[path].state(obj)


def flags(path):
    library = pytest.importorskip("absl.flags")
    values = library.FlagValues()
    library.DEFINE_integer("beam", 4, "", flag_values=values, module_name="recipe")
    library.DEFINE_integer("verbosity", 1, "", flag_values=values, module_name="absl.flags")
    return KINDS[path].state(values)


def first_model(path):
    library = pytest.importorskip("pydantic.v1")
    return KINDS[path].definition(library.create_model("Search", beam=(int, library.Field(4, alias="width"))), ())


# Each takes its class path.
STATES = {
    "absl.flags._flagvalues.FlagValues": flags,
    "pydantic.v1.main.BaseModel": first_model,
    "transformers.configuration_utils.PreTrainedConfig": model_config,
    "transformers.configuration_utils.PretrainedConfig": model_config,
    "transformers.generation.configuration_utils.GenerationConfig": model_config,
    "transformers.tokenization_utils_fast.PreTrainedTokenizerFast": tokenizer,
    "transformers.tokenization_utils_tokenizers.TokenizersBackend": tokenizer,
}

EAST = datetime.timezone(datetime.timedelta(hours=2), "east")

# Each takes the module of its class path.
SAMPLES = {
    "array.array": lambda _: array.array("i", [1, 2]),
    "builtins.builtin_function_or_method": lambda _: [math.sqrt, "a".join],
    "builtins.bytearray": lambda _: [bytearray(b"ab"), type("Buffer", (bytearray,), {})(b"c")],
    "builtins.ellipsis": lambda _: ...,
    "builtins.frozendict": frozen_dict,
    "builtins.frozenset": lambda _: noted(Tags("ab")),
    "builtins.list": lambda _: noted(Layers([1, 2])),
    "builtins.mappingproxy": lambda _: types.MappingProxyType({"a": 1}),
    "builtins.method": lambda _: fractions.Fraction(1, 3).limit_denominator,
    "builtins.method_descriptor": lambda _: str.upper,
    "builtins.module": lambda _: math,
    "builtins.range": lambda _: range(1, 9, 2),
    "builtins.set": lambda _: noted(Seen("ab")),
    "builtins.slice": lambda _: slice(1, 9, 2),
    "builtins.wrapper_descriptor": lambda _: int.__add__,
    "collections.OrderedDict": lambda _: noted(collections.OrderedDict(b=1, a=2)),
    "collections.defaultdict": lambda _: collections.defaultdict(list, a=[1]),
    "collections.deque": lambda _: collections.deque([1, 2], maxlen=3),
    "collections.namedtuple": lambda _: Point(1, 2),
    "datetime.date": lambda _: datetime.date(2020, 2, 29),
    "datetime.datetime": lambda _: datetime.datetime(2020, 2, 29, 1, 2, tzinfo=EAST, fold=1),
    "datetime.time": lambda _: datetime.time(1, 2, tzinfo=EAST, fold=1),
    "datetime.timedelta": lambda _: datetime.timedelta(1, 2, 3),
    "datetime.timezone": lambda _: EAST,
    "decimal.Decimal": lambda _: decimal.Decimal("1.10"),
    "enum.Enum": lambda _: [Mode.FAST, Access.READ | Access.WRITE, ~Access.READ],
    "fiddle._src.config.Buildable": buildable,
    "fractions.Fraction": lambda _: fractions.Fraction(1, 3),
    "functools.partial": lambda _: functools.partial(round, 2.5, ndigits=1),
    "functools.partialmethod": lambda _: functools.partialmethod(round, ndigits=1),
    "numpy.dtype": lambda numpy: [numpy.dtype("float32"), numpy.dtype([("a", "int8")])],
    "numpy.generic": lambda numpy: numpy.float32(0.5),
    "numpy.ndarray": lambda numpy: [numpy.eye(2), numpy.array([None, "a"]), numpy.ma.array([1.0], mask=[True])],
    "omegaconf.basecontainer.BaseContainer": tree,
    "pandas.DataFrame": lambda pandas: pandas.DataFrame([[1.5, 2.5]], index=[7], columns=[3, 4]),
    "pandas.Index": lambda pandas: pandas.Index([3, 4], name="epoch"),
    "pandas.Series": lambda pandas: pandas.Series([1, 2], index=[3, 4], name="wer", dtype="category"),
    "pandas.Timedelta": lambda pandas: pandas.Timedelta(seconds=3),
    "pathlib.PurePath": lambda _: pathlib.PurePosixPath("/data/a"),
    "pyarrow.lib.Array": lambda arrow: arrow.array(["a", None]).dictionary_encode(),
    "pyarrow.lib.ChunkedArray": lambda arrow: arrow.chunked_array([[0.5], [1.5]]),
    "pyarrow.lib.RecordBatch": lambda arrow: arrow.record_batch(arrow_columns(arrow)),
    "pyarrow.lib.Table": lambda arrow: arrow.table(arrow_columns(arrow), metadata={"unit": "s"}),
    "pydantic.main.BaseModel": model,
    "re.Pattern": lambda _: re.compile("a+", re.IGNORECASE),
    "returnn.tensor.dim.Dim": dims,
    "torch.Tensor": lambda torch: [torch.tensor([0.5], requires_grad=True), torch.eye(2).to_sparse()],
    "torch.device": lambda torch: torch.device("cuda:1"),
    "torch.dtype": lambda torch: torch.bfloat16,
    "torch.nn.Module": lambda _: modules(importlib.import_module("torch")),
    "types.GenericAlias": lambda _: dict[str, int],
    "types.UnionType": lambda _: int | None,
    "typing.ForwardRef": lambda _: typing.ForwardRef("Model"),
    "typing.TypeVar": lambda _: typing.TypeVar("T"),
    "typing._Final": lambda _: typing.Literal["a", 1],
    "uuid.UUID": lambda _: uuid.UUID(int=7),
    "zoneinfo.ZoneInfo": lambda _: zoneinfo.ZoneInfo("UTC"),
}


def hashes_of(path):
    value = STATES[path](path) if path in STATES else SAMPLES[path](pytest.importorskip(path.rpartition(".")[0]))
    return f"{short_hash(Assign('value', value))} {content_hash(value)[:12]} {key_hash(value)[:12]}"


@pytest.mark.parametrize("path", [*SAMPLES, *STATES])
def test_a_kind_keeps_its_hashes(path):
    assert hashes_of(path) == PINNED[path]


def test_every_kind_is_pinned():
    assert set(KINDS) <= {*SAMPLES, *STATES} == set(PINNED)
