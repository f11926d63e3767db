import threading

from i6_serialization import checkpoint

RATE = 1


def helper(x):
    return x * RATE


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


def test_a_difference_beyond_the_preview_is_still_named():
    train(1, [*range(50), 1])
    assert train.why(1, [*range(50), 2]).differences == ("argument lr differs",)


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
