"""Records of PyTorch modules."""

import copy
import io
import pickle
import warnings

import pytest

from i6_serialization import (
    Assign,
    ByContent,
    JsonError,
    WeightsWarning,
    basic_unit,
    content_hash,
    get_init_parameters_or_fail,
    json_dumps,
    json_loads,
    serialize,
    short_hash,
    to_python,
)
from tests.record.modules import Block, Pair
from tests.support import execute

torch = pytest.importorskip("torch")
nn = torch.nn
# Of a plain layer, the weights are always in doubt; see tests/emit/test_weights_in_text.py.
pytestmark = pytest.mark.filterwarnings("error:.*written as its constructor call", "ignore:.*hashed without the values")


def saved_and_loaded(module):
    file = io.BytesIO()
    torch.save(module, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


def through_a_job(module):
    return pickle.loads(pickle.dumps(copy.deepcopy(Assign("model", module)))).value


def train(module):
    module(torch.ones(4)).sum().backward()
    with torch.no_grad():
        for parameter in module.parameters():
            parameter -= 0.1 + parameter.grad


BUILDS = {
    "decorated": lambda: Block(4),
    "foreign": lambda: serialize(nn.Linear, 4, 4),
    "foreign, decorated": lambda: basic_unit(nn.Linear)(4, 4),
    "nested": lambda: Pair(Block(4, nn.GELU()), serialize(nn.Sequential, serialize(nn.Linear, 4, 2), nn.Tanh())),
    "holding a plain module": lambda: Pair(nn.Linear(4, 4), nn.Dropout(0.0)),
}


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
@pytest.mark.parametrize("copied", [lambda module: module, copy.deepcopy, saved_and_loaded, through_a_job])
def test_training_keeps_the_hash_and_makes_writing_warn(build, copied):
    original = build()
    expected, text = short_hash(original), to_python({"model": original})
    module = copied(original)
    assert (short_hash(module), to_python({"model": module})) == (expected, text)
    train(module.eval())
    for trained in (module, copied(module)):
        assert short_hash(trained) == expected == short_hash(build())
        with pytest.warns(WeightsWarning, match=r"parameters have changed since then: (\w+\.)*weight"):
            assert to_python({"model": trained}) == text
    if module is not original:
        assert to_python({"model": original}) == text
    rebuilt = execute(text)["model"]
    assert repr(rebuilt) == repr(original)


@pytest.mark.parametrize("copied", [copy.deepcopy, saved_and_loaded, through_a_job])
def test_a_plain_module_that_was_trained_before_the_call_keeps_its_weights(copied):
    plain = nn.Linear(4, 4)
    train(plain)
    model = Pair(plain, None)
    assert short_hash(copied(model)) == short_hash(model) != short_hash(Pair(nn.Linear(4, 4), None))
    assert torch.equal(execute(to_python({"model": copied(model)}))["model"].first.weight, plain.weight)


def test_the_warning_is_exact():
    block = Block(4)
    block(torch.ones(4)).sum().backward()
    block.load_state_dict(copy.deepcopy(block.state_dict()))
    json_dumps(block)
    kept = block.linear.bias[2].item()
    block.linear.bias.data[2] += 1e-6
    with pytest.warns(WeightsWarning, match=r"since then: linear\.bias\. "):
        json_dumps(block)
    block.linear.bias.data[2] = kept
    json_dumps(block)
    block.linear = nn.Identity()
    with pytest.warns(WeightsWarning, match=r"linear\.weight, linear\.bias"):
        json_dumps(block)


def test_lazy_meta_and_recurrent_modules():
    with torch.device("meta"):
        json_dumps(Block(4))
    lazy = serialize(nn.LazyLinear, 2)
    output = lazy(torch.ones(4))
    assert json_dumps(lazy) == '{"__type__": "torch.nn.LazyLinear", "arguments": {"out_features": 2}}'
    output.sum().backward()
    with pytest.warns(WeightsWarning):
        json_dumps(lazy)
    lstm = saved_and_loaded(serialize(nn.LSTM, 4, 8, num_layers=2))
    assert repr(json_loads(json_dumps(lstm), allow=["torch.nn"])) == "LSTM(4, 8, num_layers=2)"


def test_serialize_leaves_linear_as_it_is():
    before = dict(vars(nn.Linear))
    recorded = serialize(nn.Linear, 4, 8, bias=False)
    assert type(recorded) is nn.Linear
    assert list(recorded.state_dict()) == ["weight"]
    assert get_init_parameters_or_fail(recorded) == {"in_features": 4, "out_features": 8, "bias": False}
    assert get_init_parameters_or_fail(nn.Linear(4, 8), silently=True) is None
    assert dict(vars(nn.Linear)) == before
    assert short_hash(recorded) == "sYGXZ6QyrGCQ"


def test_recording_draws_no_random_numbers():
    torch.manual_seed(0)
    plain = nn.Linear(4, 4), nn.Linear(4, 4)
    torch.manual_seed(0)
    recorded = Pair(nn.Linear(4, 4), None).first, serialize(nn.Linear, 4, 4)
    assert all(torch.equal(one.weight, other.weight) for one, other in zip(plain, recorded, strict=True))


def test_an_optimizer_keeps_its_record_although_it_pickles_itself():
    optimizer = serialize(torch.optim.SGD, Block(4).parameters(), lr=0.1)
    for twin in (copy.deepcopy(optimizer), saved_and_loaded(optimizer)):
        assert isinstance(twin, torch.optim.SGD)
        assert get_init_parameters_or_fail(twin)["lr"] == 0.1
        twin.step()


def test_tied_weights_stay_tied():
    for shared in (nn.Linear(4, 4), serialize(nn.Linear, 4, 4)):
        model = execute(to_python({"model": Pair(Block(4, shared), Block(4, shared))}))["model"]
        assert model.first.activation is model.second.activation
    text = json_dumps(Pair(Block(4, shared), Block(4, shared)), sort_keys=True)
    model = json_loads(text, allow=["torch"])
    assert model.first.activation is model.second.activation
    assert model.first is not model.second
    with pytest.raises(JsonError, match='"id": 1 are one, but differ'):
        json_loads(text.replace('"in_features": 4', '"in_features": 5', 1), allow=["torch"])


def test_tensors_dtypes_and_functions_as_arguments():
    def loss(weight):
        return serialize(nn.CrossEntropyLoss, weight=torch.tensor([weight, float("inf")], dtype=torch.bfloat16))

    value = [loss(0.1), serialize(nn.Linear, 1, 1, dtype=torch.float64), Block(1, nn.functional.gelu)]
    assert short_hash(json_loads(json_dumps(value), allow=["torch"])) == short_hash(value)
    assert short_hash(loss(0.1)) != short_hash(loss(0.2))


def test_by_content_is_the_way_to_keep_weights():
    trained, other = Block(4), Block(4)
    train(trained)
    assert content_hash(trained) != content_hash(other)
    other.load_state_dict(trained.state_dict())
    assert content_hash(trained) == content_hash(other)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        written = execute(to_python({"model": ByContent(trained)}))["model"]
    assert torch.equal(written.linear.weight, trained.linear.weight)
