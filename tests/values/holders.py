"""One way for each kind of container to hold a value."""

import collections
import dataclasses
import functools
import types
from typing import Any, NamedTuple

import attrs
import pytest

from i6_serialization import serialize


class Plain:
    def __init__(self, held):
        self.held = held

    def method(self): ...


class Slotted:
    __slots__ = ("held",)

    def __init__(self, held):
        self.held = held


class Reduced:
    """Only its pickling knows what it holds."""

    __slots__ = ("__private__",)

    def __init__(self, held):
        self.__private__ = held

    def __getstate__(self):
        return None

    def __reduce__(self):
        return Reduced, (self.__private__,)


@dataclasses.dataclass
class Data:
    held: Any


@attrs.define
class Defined:
    held: Any


class Named(NamedTuple):
    held: Any


class Listed(list): ...


class Options(dict):
    __getattr__ = dict.get


def noted(container, held):
    container.held = held
    return container


def closure(held):
    return lambda: held


def local_instance(held):
    class Local:
        value = held

    return Local()


def objects(held):
    array = pytest.importorskip("numpy").empty(1, dtype=object)
    array[0] = held
    return array


def model(held):
    pytest.importorskip("pydantic")
    from tests.values.models import Holder

    return Holder(held=held)


def tree(held):
    return pytest.importorskip("omegaconf").OmegaConf.create({"held": held}, flags={"allow_objects": True})


#: By name: what puts a value into the container, and the last step by which `diff` finds it there, if it has a name.
HOLDERS = {
    "list": (lambda held: [held], "[0]"),
    "dict": (lambda held: {"held": held}, '["held"]'),
    "key": (lambda held: {held: 1}, None),
    "set": (lambda held: {held}, None),
    "frozenset": (lambda held: frozenset([held]), None),
    "deque": (lambda held: collections.deque([held]), "[0]"),
    "ordered dict": (lambda held: collections.OrderedDict(held=held), "[1]"),
    "default dict": (lambda held: collections.defaultdict(list, held=held), '["held"]'),
    "chain map": (lambda held: collections.ChainMap({"held": held}), '["held"]'),
    "mapping proxy": (lambda held: types.MappingProxyType({"held": held}), ".held"),
    "key of a mapping proxy": (lambda held: types.MappingProxyType({held: 1}), None),
    "attribute of a list": (lambda held: noted(Listed(), held), ".held"),
    "named tuple": (Named, ".held"),
    "namespace": (lambda held: types.SimpleNamespace(held=held), ".held"),
    "plain object": (Plain, ".held"),
    "slots": (Slotted, ".held"),
    "own pickling": (Reduced, "[0]"),
    "dataclass": (Data, ".held"),
    "attrs": (Defined, ".held"),
    "partial": (lambda held: functools.partial(print, held=held), '["held"]'),
    "method": (lambda held: Plain(held).method, ".held"),
    "closure": (closure, None),
    "local class": (local_instance, None),
    "dict with attribute access": (lambda held: Options(held=held), '["held"]'),
    "serialized": (lambda held: serialize(Plain, held), ".held"),
    "slice": (lambda held: slice(held), ".stop"),
    "exception": (ValueError, "[0]"),
    "object array": (objects, "[0]"),
    "series": (lambda held: pytest.importorskip("pandas").Series(objects(held)), "[0]"),
    "frame": (lambda held: pytest.importorskip("pandas").DataFrame({"held": objects(held)}), "[0]"),
    "module": (lambda held: noted(pytest.importorskip("torch").nn.Identity(), held), ".held"),
    "pydantic": (model, ".held"),
    "omegaconf": (tree, ".held"),
    "fiddle": (lambda held: pytest.importorskip("fiddle").Config(Plain, held=held), ".held"),
}
