import dataclasses
import pathlib
import sys

import pytest

from i6_serialization.errors import SourceError
from i6_serialization.source.definition import definition_of
from tests.source.support import rebuild


def test_a_local_class_gets_the_values_of_its_call(load):
    module = load("""
        def make(base, size, step, offset):
            class Local(base):
                limit = size * 2
                def __init__(self, step=step):
                    super().__init__()
                    self.__step = step
                def total(self):
                    return Local.limit + self.__step + offset
            return Local
    """)
    rebuilt = rebuild(module.make(dict, 10, 3, 100))
    assert (rebuilt().total(), rebuilt.__bases__) == (123, (dict,))


def test_an_attribute_named_like_its_global(load):
    module = load("dropout = 0.1\nclass A:\n    dropout = dropout\n    twice = 2 * dropout\ndef f():\n    class B:\n"
                  "        dropout = dropout\n    return B.dropout")  # fmt: skip
    assert (rebuild(module.A).dropout, rebuild(module.A).twice, rebuild(module.f)()) == (0.1, 0.2, 0.1)


def test_attributes_that_changed(load):
    module = load("class A:\n    size = 1\n    known = {}\nA.size = 2\nA.known['a'] = 1\nA.added = 3")
    rebuilt = rebuild(module.A)
    assert (rebuilt.size, rebuilt.known, rebuilt.added) == (2, {"a": 1}, 3)


@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
def test_dataclasses_work_outside_sys_modules(load, future):
    module = load(f"""
        {future}
        from dataclasses import dataclass, field
        from typing import ClassVar, Optional
        def make(kind, size):
            @dataclass(frozen=True)
            class Node:
                value: kind
                parent: "Node" = None
                other: Optional["Node"] = None
                count: ClassVar[kind] = 0
                width: int = size
                items: list[int] = field(default_factory=list)
                depth: int = field(default=size + 1, repr=False)
            return Node
    """)
    node = rebuild(module.make(float, 4))(1.0)
    assert dataclasses.astuple(node) == (1.0, None, None, 4, [], 5)


def test_own_name_in_a_postponed_field(load):
    module = load("""
        from __future__ import annotations
        import dataclasses
        @dataclasses.dataclass(slots=True)
        class Node:
            next: Node | None = None
    """)
    assert rebuild(module.Node)().next is None


def test_enums_and_namedtuples(load):
    module = load("""
        import enum, typing
        def make(n):
            class Colour(enum.Enum):
                RED = n
                BLUE = enum.auto()
            class Pair(typing.NamedTuple):
                a: int
                b: int = n
            return Colour, Pair
    """)
    colour, pair = map(rebuild, module.make(5))
    assert (colour.BLUE.value, pair(1)) == (6, (1, 5))


def test_classes_of_one_name(load):
    module = load("""
        class A:
            x = 1
        first = A
        class A:
            x = 2
        second = A
        class A(A):
            def f(self): return 3
    """)
    assert (rebuild(module.first).x, rebuild(module.second).x, rebuild(module.A)().f()) == (1, 2, 3)
    assert rebuild(module.A).__bases__ == (module.second,)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="type parameters")
def test_type_parameters(load):
    module = load("class Box[T](list[T]):\n    def get[U](self, default: U) -> T | U:\n        return default")
    assert definition_of(module.Box).needs == {}
    assert rebuild(module.Box)().get(1) == 1


@pytest.mark.parametrize("edited", ["class A:\n    def f(self): return 2\n", "class A:\n    y: int\n", "A = 1"])
def test_an_edited_file_is_refused(load, edited):
    module = load("class A:\n    def f(self): return 1\n")
    pathlib.Path(module.__file__).write_text(edited)
    with pytest.raises(SourceError, match="edited"):
        definition_of(module.A)


def test_a_class_made_by_a_call(load):
    with pytest.raises(SourceError, match="made by a call"):
        definition_of(load("A = type('A', (), {})").A)
