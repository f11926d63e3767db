"""The text keeps which parameters and dims are one object, so the hash of `Assign` must follow that."""

import copy
import pickle
import types

import pytest

from i6_serialization import Assign, SerializationError, Unhashed, serialize, short_hash
from i6_serialization.hashing.assign_view import Viewer

pytestmark = pytest.mark.filterwarnings("ignore::i6_serialization.WeightsWarning")


def assign_hash(value):
    return short_hash(Assign("x", value))


def adds_nothing(value):
    return assign_hash(value) == short_hash({"assign": "x", "value": Viewer(None).view(value)})


@pytest.fixture(params=["layer", "parameter", "recorded", "nested", "dim", "derived dim"])
def make(request):
    if "dim" in request.param:
        dim = pytest.importorskip("returnn.tensor").Dim
        return lambda: dim(None, name="time") if request.param == "dim" else dim(None, name="time") + 1
    torch = pytest.importorskip("torch")
    return {
        "layer": lambda: torch.nn.Linear(2, 2),
        "parameter": lambda: torch.nn.Parameter(torch.ones(2)),
        "recorded": lambda: serialize(torch.nn.Linear, 2, 2),
        "nested": lambda: torch.nn.Sequential(serialize(torch.nn.Linear, 2, 2)),
    }[request.param]


def test_each_pattern_of_sharing_has_one_hash_of_its_own(make):
    def value(pattern):
        objects = {letter: make() for letter in pattern}
        first, second, third = map(objects.get, pattern)
        return {"a": first, "b": [types.SimpleNamespace(inner=second)], "c": (third,)}

    patterns = ["xxx", "xxy", "xyx", "xyy", "xyz"]
    hashes = [assign_hash(value(pattern)) for pattern in patterns]
    assert len(set(hashes)) == len(patterns)
    assert [assign_hash(dict(reversed(value(pattern).items()))) for pattern in patterns] == hashes
    jobs = [pickle.loads(pickle.dumps(copy.deepcopy(Assign("x", value(pattern))))) for pattern in patterns]
    assert list(map(short_hash, jobs)) == hashes


def test_shared_containers_and_unhashed_entries_do_not_count(make):
    one, other = make(), make()
    both = [one, other]
    assert assign_hash([both, both]) == assign_hash([[one, other], [one, other]])
    assert assign_hash([Unhashed(other), one, one]) == assign_hash([one, one])
    assert assign_hash({"a": one, "b": Unhashed(one)}) == assign_hash({"a": one})


def test_a_widely_shared_value_is_walked_once_and_a_cycle_is_refused(make):
    value = [make()]
    for _ in range(200):
        value = [value, value]
    assert assign_hash(value) != assign_hash(value[0])
    value.append(value)
    with pytest.raises(SerializationError):
        assign_hash(value)


def test_ties_between_layers_count_and_the_usual_case_adds_nothing():
    nn = pytest.importorskip("torch").nn
    embedding, output, activation = nn.Embedding(2, 2), nn.Linear(2, 2), nn.SiLU()
    assert adds_nothing([embedding, output, activation, activation])
    free = assign_hash([embedding, output])
    output.weight = embedding.weight
    assert assign_hash([embedding, output]) != free
    assert adds_nothing([nn.Sequential(embedding, output)])


def test_dims_with_names_of_their_own_add_nothing():
    returnn = pytest.importorskip("returnn.tensor")
    time, size = returnn.Dim(None, name="time"), returnn.Dim(4, name="size")
    assert adds_nothing([returnn.batch_dim, time, time, time + 1, time + 1, size * 2, size.copy(match_priority=1)])
    assert adds_nothing([returnn.Tensor(name, [time, size], "float32") for name in "ab"])
    assert not adds_nothing([returnn.Tensor(name, [returnn.Dim(None, name="time")], "float32") for name in "ab"])
