import dataclasses
import threading

import pytest

from i6_serialization import checkpoint

RATE = 1


@dataclasses.dataclass
class Adam:
    lr: float


class Sgd(Adam):
    pass


@dataclasses.dataclass
class Config:
    opt: Adam
    name: str = "base"


def helper(x):
    return [x] * RATE


@checkpoint
def train(size, lr=0.1, **options):
    print("ran")
    return helper(size)


def test_why_neither_runs_nor_saves(folder, runs):
    assert str(train.why(1)) == "miss: there is no entry of train to compare with"
    assert not runs() and not folder.exists()


def test_hit():
    train(1)
    why = train.why(size=1)
    assert why and why.hit and str(why) == f"hit: the result is stored as {why.key}"


def test_the_nearest_entry_is_compared():
    train(1, 0.5, seed=1), train(2, 0.1, seed=2), train(3, 0.3, seed=3)
    why = train.why(2, 0.2, seed=2)
    assert not why and why.nearest == train.why(2, 0.1, seed=2).key
    assert str(why) == f"miss: the nearest entry is {why.nearest}\n  argument lr differs: 0.1 -> 0.2"
    assert train.why(2).differences == ("argument options['seed'] differs: 2 -> (absent)",)


def test_a_difference_is_followed_down_to_the_value():
    train(Config(Adam(0.1))), train(Config(Adam(0.5), "other")), train(1, [*range(50), 1])
    assert train.why(Config(Adam(0.2))).differences == ("size.opt.lr: 0.1 -> 0.2",)
    assert train.why(Config(Adam(0.5), "others")).differences == ("size.name: 'other' -> 'others'",)
    assert train.why(Config(Sgd(0.1))).differences == (f"size.opt: {__name__}.Adam -> {__name__}.Sgd",)
    assert train.why(1, [*range(50), 2]).differences == ("lr[50]: 1 -> 2",)


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ({"a": 1}, {"a": 1.0}, "lr.a: 1 -> 1.0"),
        ({"a": 1}, {"a": "1"}, "lr.a: 1 -> '1'"),
        ({"a": 1}, {"a": 1, "b": None}, "lr.b: (absent) -> None"),
        ({"a": "x"}, {"a": "\x1b[2J\n"}, r"lr.a: 'x' -> '\x1b[2J\n'"),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, "argument lr differs: {'a': 1, 'b': 2} -> {'b': 2,"),
        ({"a": {"b": [1]}}, {"a": {"b": (1,)}}, "argument lr differs"),
        ({"a": [*range(5000)], "b": b"1" * 99}, {"a": [*range(5000)], "b": b"2" * 99}, "lr.b: <bytes of 99 #"),
    ],
)
def test_kinds_of_differences(old, new, line):
    train(1, old)
    (difference,) = train.why(1, new).differences
    assert difference.startswith(line)


def test_many_differences_are_counted():
    train(1, [*range(50)])
    assert train.why(1, [*range(1, 51)]).differences[19:] == ("lr[19]: 19 -> 20", "and 30 more values in lr")


def test_a_changed_global_is_named_alone(monkeypatch):
    train(1), train(2)
    monkeypatch.setitem(globals(), "RATE", 2)
    train(3)
    (difference,) = train.why(1).differences
    assert difference.endswith("RATE has changed")


def test_version():
    checkpoint(version="1")(helper)(1)
    assert checkpoint(version="2")(helper).why(1).differences == ("version differs: '1' -> '2'",)


def test_trouble_is_an_answer_too(folder):
    assert "no key: argument lr" in str(train.why(1, threading.Lock()))
    train(1)
    (entry,) = folder.glob("*.entry")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert "does not match its checksum" in str(train.why(1))
