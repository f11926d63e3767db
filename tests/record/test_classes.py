import copy
import dataclasses
import fractions
import functools
import gc
import inspect
import io
import pickle
import threading
import weakref

import cloudpickle
import pytest

from i6_serialization import (
    ArgumentError,
    HashAs,
    LimitError,
    NoRecordError,
    Unhashed,
    UnstableHashError,
    basic_unit,
    get_init_parameters_or_fail,
    omitted_defaults,
    serialize,
    serialize_cls,
    short_hash,
    transparent_serialize,
)
from i6_serialization.record import storage
from tests.record import classes
from tests.record.classes import Doubled, Encoder, Frozen, Holder, Odd, Plain, PlainSlotted, Private, Slotted, Wide

arguments = get_init_parameters_or_fail

COPIES = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda obj: pickle.loads(pickle.dumps(obj)),
    "cloudpickle": lambda obj: pickle.loads(cloudpickle.dumps(obj)),
}
every_copy = pytest.mark.parametrize("copied", COPIES.values(), ids=COPIES)


def test_arguments_are_recorded_by_name_and_without_defaults():
    assert arguments(Encoder(512)) == arguments(Encoder(dim=512)) == {"dim": 512}
    assert arguments(Encoder(512, dropout=0.1)) == {"dim": 512, "dropout": 0.1}
    assert arguments(Odd(1, 2, 3, 4, last=5, self=6)) == {"first": 1, "second": 2, "rest": (3, 4), "last": 5, "self": 6}


def test_the_class_keeps_its_face():
    assert type(Encoder(1)) is Encoder
    assert Encoder.__mro__ == (Encoder, object)
    assert (Encoder.__doc__, Encoder.__init__.__doc__) == ("Encodes.", "Takes a size.")
    assert str(inspect.signature(Encoder)) == "(dim, layers=(), *, dropout=0.1)"
    assert list(inspect.signature(classes.Row).parameters) == ["x"]
    assert str(inspect.signature(serialize_cls(type("Empty", (), {})))) == "()"
    assert dataclasses.asdict(Frozen(1)) == {"x": 1, "sizes": [1]}
    assert arguments(dataclasses.replace(Frozen(1), x=2)) == {"x": 2, "sizes": [1]}
    with pytest.raises(dataclasses.FrozenInstanceError):
        Frozen(1).x = 2
    with pytest.raises(AttributeError):
        Slotted(1).y = 2
    with pytest.raises(TypeError, match=r"Encoder\(dim, .*missing a required argument: 'dim'"):
        Encoder()


def test_later_mutations_do_not_reach_the_record():
    layers = [{"size": 1}, Plain([1])]
    encoder = Encoder(8, layers)
    before = short_hash(encoder)
    assert encoder.layers is layers
    layers[0]["size"] = 2
    layers[1].x.append(2)
    arguments(encoder)["layers"].clear()
    encoder.cache = object()
    assert (arguments(encoder)["layers"][0], arguments(encoder)["layers"][1].x) == ({"size": 1}, [1])
    assert short_hash(encoder) == before


def test_the_constructor_s_own_mutations_do_not_reach_the_record():
    @serialize_cls
    class Popping:
        def __init__(self, options):
            options.pop("class")

    assert arguments(Popping({"class": "linear"})) == {"options": {"class": "linear"}}


@every_copy
@pytest.mark.parametrize(
    "build",
    [
        Slotted,
        Frozen,
        classes.FrozenSlotted,
        Private,
        classes.Row,
        classes.OwnState,
        functools.partial(serialize, Plain),
        functools.partial(serialize, PlainSlotted),
        serialize_cls(Plain),
    ],
)
def test_copies_keep_the_record(build, copied):
    obj = build(7)
    twin = copied(copied(obj))
    assert type(twin) is type(obj)
    assert (twin._x if build is Private else twin.x) == 7
    assert arguments(twin) == {"x": 7}
    assert short_hash(twin) == short_hash(obj) != short_hash(build(8))


def test_the_outermost_constructor_wins():
    class Undecorated(Wide):
        def __init__(self, name):
            super().__init__(factor=len(name))

    class Inheriting(Undecorated):
        pass

    assert (arguments(Wide(2)), Wide(2).dim) == ({"factor": 2}, 1024)
    assert arguments(Undecorated("ab")) == arguments(Inheriting("ab")) == {"name": "ab"}
    assert short_hash(Undecorated("ab")) != short_hash(Inheriting("ab"))


def test_an_inner_call_is_never_taken_for_the_outer_one():
    @dataclasses.dataclass
    class Generated(Encoder):
        name: str

        def __post_init__(self):
            super().__init__(dim=1)

    assert arguments(Generated("a"), silently=True) is None
    assert short_hash(Generated("a")) != short_hash(Generated("b"))
    assert arguments(serialize(Generated, "a")) == {"name": "a"}


def test_cooperative_constructors_and_subclass_hooks_still_run():
    seen = []

    @serialize_cls
    class Base:
        def __init_subclass__(cls, tag=None):
            seen.append((cls.__name__, tag))

    class Other:
        def __init__(self):
            seen.append("Other")

    class Both(Base, Other, tag="t"):
        pass

    assert arguments(Both()) == {}
    assert seen == [("Both", "t"), "Other"]


def test_a_mix_in_passes_arguments_to_the_class_after_it():
    @serialize_cls
    class MixIn:
        pass

    class Both(MixIn, Plain):
        pass

    assert (Both(1).x, arguments(Both(1))) == (1, {"x": 1})


def test_a_foreign_class_stays_as_it_is():
    before = dict(vars(Plain)), short_hash(Plain(1))
    recorded, wrapped = serialize(Plain, 1), serialize_cls(Plain)(1)
    assert type(recorded) is Plain
    assert isinstance(wrapped, Plain)
    assert short_hash(recorded) == short_hash(wrapped)
    assert ({**vars(Plain), "__slotnames__": []}, short_hash(Plain(1))) == (
        {**before[0], "__slotnames__": []},
        before[1],
    )
    assert arguments(Plain(1), silently=True) is None


@every_copy
def test_foreign_classes_with_slots_or_their_own_pickling_can_be_recorded(copied):
    for cls, args in [(PlainSlotted, (1,)), (fractions.Fraction, (1, 2)), (classes.Pair, (1, 2)), (int, ("7",))]:
        recorded = copied(serialize(cls, *args))
        assert recorded == cls(*args)
        assert isinstance(recorded, cls)
        assert short_hash(recorded) == short_hash(serialize(cls, *args))
    partial = copied(serialize(functools.partial, max, 3))
    assert (partial(1), arguments(partial)) == (3, {"args": (max, 3)})


def test_a_record_goes_with_its_object_without_the_collector():
    finalized = []

    @serialize_cls
    class Closing:
        __slots__ = ()

        def __del__(self):
            finalized.append(True)

    gc.collect()
    gc.disable()
    try:
        entries = len(storage._of_slotted)
        Closing(), Slotted(1), serialize(PlainSlotted, 1)
        assert (len(storage._of_slotted), finalized) == (entries, [True])
        references = [weakref.ref(serialize(Plain, 1)), weakref.ref(Encoder(1))]
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


def test_a_translatable_is_recorded_as_given_and_received_translated():
    given = Doubled(4)
    for obj in (Frozen(given), classes.Row(x=given), serialize(Plain, given), serialize(PlainSlotted, x=given)):
        assert obj.x == 8
        assert arguments(obj)["x"] is given


def test_transparent_serialize_translates_and_records_nothing():
    @transparent_serialize
    class Transparent(Encoder):
        def __init__(self, dim):
            super().__init__(dim + 1)

    for obj, attribute, value in [
        (Transparent(Doubled(4)), "dim", 9),
        (transparent_serialize(Plain)(Doubled(4)), "x", 8),
    ]:
        assert getattr(obj, attribute) == value
        assert arguments(obj, silently=True) is None


def test_steering_wrappers_reach_the_hash_but_not_the_constructor():
    encoder = Encoder(HashAs(16, 8), dropout=Unhashed(0.5))
    assert (encoder.dim, encoder.dropout) == (16, 0.5)
    assert short_hash(encoder) == short_hash(Encoder(8))


@every_copy
def test_an_argument_that_cannot_be_copied_does_not_keep_the_object_from_it(copied):
    @serialize_cls
    class Summing:
        def __init__(self, numbers, key=None):
            self.total = sum(numbers)

    obj = serialize(Plain, [threading.Lock()], y=lambda: 3)
    obj.x = obj.y = None
    twin = copied(obj)
    assert arguments(twin)["y"]() == 3
    with pytest.raises(UnstableHashError, match="lock"):
        short_hash(twin)
    assert copy.deepcopy(Summing(n for n in range(4))).total == 6


def test_a_stream_reaches_the_constructor_unread():
    stream = io.StringIO("text")
    assert Holder(stream).value.read() == "text"
    assert arguments(Holder(numbers := iter([1, 2])))["value"] is not numbers


def test_cyclic_and_too_deep_arguments():
    cycle = []
    cycle.append(cycle)
    recorded = arguments(Holder(cycle))["value"]
    assert recorded[0] is recorded is not cycle
    with pytest.raises(LimitError, match="nested deeper"):
        Holder(functools.reduce(lambda inner, _: [inner], range(5000), []))


def test_omitted_defaults_are_the_present_ones():
    class Passing(Encoder):
        def __init__(self, name="p", **options):
            super().__init__(**options)

    assert omitted_defaults(Encoder(1, layers=[])) == {"dropout": 0.1}
    assert omitted_defaults(Wide(1)) == {}
    assert omitted_defaults(Passing(dim=1, dropout=0)) == {"name": "p", "layers": ()}
    assert omitted_defaults(Frozen(1)) == omitted_defaults(Private(1)) == {"sizes": [1]}
    assert omitted_defaults(serialize(Plain, 1)) == {"y": 2}


@pytest.mark.parametrize("ask", [arguments, omitted_defaults])
def test_an_object_with_no_record_says_how_to_get_one(ask):
    with pytest.raises(NoRecordError, match=r"@serialize_cls, or build the object with serialize\(Plain, \.\.\.\)"):
        ask(Plain(1))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: basic_unit(Plain), "for subclasses of nn.Module"),
        (lambda: serialize_cls(len), "decorates a class"),
        (lambda: serialize(Plain(1)), "takes a class and then its arguments"),
        (lambda: serialize(range, 3), "cannot hold a record"),
    ],
)
def test_wrong_uses_are_refused(mistake, message):
    with pytest.raises(ArgumentError, match=message):
        mistake()


def test_decorators_in_the_wrong_order_are_pointed_out():
    @dataclasses.dataclass
    @serialize_cls
    class Config:
        dim: int = 1

    with pytest.raises(TypeError, match="put @dataclass innermost"):
        Config(dim=2)
