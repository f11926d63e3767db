import collections
import dataclasses
import pickle
from typing import Any

import pytest

from i6_serialization import PartialImport, ReturnnConfig, added_later, asdict, short_hash, unhashed_fields
from tests.support import execute

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Old:
    dim: int
    inner: Any = None


@added_later("sizes")
@unhashed_fields("workers")
@dataclasses.dataclass
class New(Old):
    sizes: list = dataclasses.field(default_factory=list)
    workers: int = 1


def nested(cls, **options):
    return cls(1, {"a": [cls(2, **options), Pair(cls(3), (cls(4),))]}, **options)


def test_it_equals_the_standard_one_and_copies():
    config = nested(New, workers=4)
    assert asdict(config) == dataclasses.asdict(config)
    assert asdict(config)["sizes"].value is not config.sizes
    assert type(asdict(config, dict_factory=collections.OrderedDict)["inner"]["a"][0]) is collections.OrderedDict
    with pytest.raises(TypeError, match="instance of a dataclass"):
        asdict(New)


def test_it_keeps_the_hash_from_before_the_fields_were_added():
    old = dataclasses.asdict(nested(Old))
    assert short_hash(asdict(nested(Old))) == short_hash(asdict(nested(New, workers=4))) == short_hash(old)
    assert short_hash(asdict(nested(New, sizes=[1]))) != short_hash(old)


def test_the_names_in_stored_pickles_stay():
    assert pickle.loads(b"ci6_serialization.delayed.asdict\nUnhashedField\n.") is type(asdict(New(1))["workers"])


def test_all_fields_are_written():
    config = New(1, New(2), workers=4)
    assert execute(ReturnnConfig({"model": asdict(config)}).text())["model"] == dataclasses.asdict(config)

    def imported(arguments):
        options = {"unhashed_package_root": None, "unhashed_arguments": {}, "import_as": "make"}
        return PartialImport(code_object_path="types.SimpleNamespace", hashed_arguments=arguments, **options)

    assert short_hash(imported(asdict(config))) == short_hash(imported(dataclasses.asdict(Old(1, Old(2)))))
    assert vars(execute(imported(asdict(config)).get())["make"]()) == dataclasses.asdict(config)
