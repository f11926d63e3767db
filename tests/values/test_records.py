"""Records and JSON beside Python's own ways with objects."""

import copy
import dataclasses
import datetime
import fractions
import gc
import json
import pickle
import weakref

import pytest

from i6_serialization import (
    Assign,
    JsonError,
    NotAllowedError,
    ReturnnConfig,
    basic_unit,
    check,
    content_hash,
    diff,
    get_init_parameters_or_fail,
    json_dumps,
    json_loads,
    serialize,
    serialize_cls,
    short_hash,
    to_python,
)
from tests.analysis.values import Recorded
from tests.support import execute
from tests.values.holders import Data, Plain


@dataclasses.dataclass(frozen=True)
class Frozen:
    held: int


class Shared:
    def __init__(self, attributes):
        self.__dict__ = attributes


class Strict(dict):
    __getattr__ = dict.__getitem__


@dataclasses.dataclass
class Logging:
    file: str

    def __post_init__(self):
        open(self.file, "w").close()


@serialize_cls
@dataclasses.dataclass(slots=True)
class Seeded:
    dim: int
    seed: dataclasses.InitVar[int]


@pytest.mark.parametrize("cls", [Plain, Data, Frozen])
def test_serialize_leaves_vars_as_it_is(cls):
    made = serialize(cls, 1)
    for obj in (made, copy.copy(made), copy.deepcopy(made), pickle.loads(pickle.dumps(made))):
        assert type(obj) is cls
        assert vars(obj) == vars(cls(**vars(obj))) == json.loads(json.dumps(vars(obj))) == {**vars(obj)} == {"held": 1}
        assert get_init_parameters_or_fail(obj) == {"held": 1}
        assert short_hash(obj) == short_hash(made) != short_hash(cls(1))
        assert content_hash(obj) == content_hash(made) != content_hash(cls(1))
    assert execute(to_python({"x": vars(made)}))["x"] == {"held": 1}


def test_diff_names_an_edit_once_under_an_assign_in_a_record():
    old, new = (Recorded(Assign("model", Recorded(rate))) for rate in (0.1, 0.2))
    assert [(change.path, change.hashed) for change in diff(old, new).changes] == [("inner.value.inner", True)]


def test_the_name_in_stored_pickles_stays():
    assert b"i6_serialization.values.hidden\nnew_hiding" in pickle.dumps(serialize(Plain, 1), 2)


def test_serialize_makes_no_cycle_and_keeps_a_shared_dict():
    gc.disable()
    try:
        reference = weakref.ref(serialize(Plain, 1))
        assert reference() is None
    finally:
        gc.enable()
    attributes = {}
    serialize(Shared, attributes).size = 1
    assert attributes["size"] == 1


def test_the_record_of_a_slotted_dataclass_counts():
    assert content_hash(Seeded(4, 1)) == content_hash(Seeded(4, 1)) != content_hash(Seeded(4, 2))


@pytest.mark.parametrize("method", [fractions.Fraction.from_float, datetime.date.fromordinal, dict.fromkeys])
def test_a_class_method_has_a_json_form(method):
    text = json_dumps(method)
    assert json_loads(text, allow=[method.__self__.__module__]) == method
    with pytest.raises(NotAllowedError):
        json_loads(text, allow=["math"])


def test_a_class_method_is_never_called_by_json():
    with pytest.raises(JsonError):
        json_loads('{"__type__": "fractions.Fraction.from_float", "arguments": {"f": 1.0}}', allow=["fractions"])


def test_a_module_without_a_hash_has_a_json_form():
    nn = pytest.importorskip("torch").nn

    @basic_unit
    class Projection(nn.Module):
        def __init__(self, size):
            super().__init__()
            self.linear = nn.Linear(size, 2)

        def __eq__(self, other):
            return self.linear.in_features == other.linear.in_features

    first, second = json_loads(json_dumps([Projection(4)] * 2))
    assert first is second
    assert first == Projection(4)


def test_a_dict_whose_attributes_raise_key_errors_is_written_and_checked():
    config = ReturnnConfig({"optimizer": Strict(eps=1)})
    assert execute(config.text())["optimizer"].eps == 1
    assert not check(config)


def test_check_calls_no_constructor(tmp_path):
    log = tmp_path / "train.log"
    config = ReturnnConfig({"logging": Logging(str(log))})
    log.write_text("epoch 1")
    check(config)
    assert log.read_text() == "epoch 1"
