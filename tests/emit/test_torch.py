import copy
import pickle
import threading

import pytest

from i6_serialization import Assign, LimitError, SerializationError, short_hash, to_python
from tests.emit.comparing import round_trip
from tests.support import execute

torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore::i6_serialization.WeightsWarning")


class Block(nn.Module):
    def __init__(self, dim):
        super().__init__()
        self.dim = dim
        self.scale = nn.Parameter(torch.ones(dim))
        self.layers = nn.ModuleList([nn.Linear(dim, dim), nn.ReLU(), nn.LayerNorm(dim)])
        self.register_buffer("offset", torch.arange(dim), persistent=False)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x * self.scale + self.offset


class ChannelNorm(nn.LayerNorm):
    def __init__(self, channels):
        super().__init__(channels)


class Square(nn.Module):
    def forward(self, x):
        return x * x


def expression(value):
    return to_python({"x": value}).rpartition("\nx = ")[2].strip()


def trained(module):
    module(torch.randn(3, 4)).square().sum().backward()
    torch.optim.SGD(module.parameters(), lr=0.1).step()
    module.zero_grad()
    return module


def assert_same_weights(one, other):
    torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    "value",
    [
        *(
            torch.randn(2, 3).to(d)
            for d in (torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.complex64)
        ),
        *(torch.arange(3), torch.tensor(True), torch.tensor(1.5), torch.zeros(0, 2), torch.ones(3, 3).int()),
        *(torch.ones(9), torch.randn(3, requires_grad=True), nn.Parameter(torch.randn(2)), torch.eye(2).to_sparse()),
    ],
)
def test_tensors(value):
    result = round_trip(value)
    assert (type(result), result.requires_grad) == (type(value), value.requires_grad)
    torch.testing.assert_close(result, value, rtol=0, atol=0)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "torch.float16",
            'torch.device("cuda:1")',
            "torch.relu",
            "torch.nn.functional.silu",
            "torch.nn.functional.gelu",
        ),
        *("SiLU()", "ReLU(inplace=True)", "Dropout(p=0.2)", "LayerNorm(8)", "LayerNorm((2, 3), eps=0.1)", "PReLU()"),
        *("LayerNorm(8, elementwise_affine=False)", "BatchNorm1d(4, affine=False)", "GroupNorm(2, 4)", "Identity()"),
        *("Linear(512, 2048, bias=False)", "Linear(4, 1, dtype=torch.float64)", "Conv2d(1, 2, (3, 3), stride=(2, 1))"),
        *("Conv1d(1, 2, 3)", "Embedding(9, 4, padding_idx=0)", "LSTM(3, 4, num_layers=2)", "MaxPool2d(2, stride=3)"),
        *("Sequential(Linear(2, 3), Tanh())", 'ModuleDict({"a": GELU(approximate="tanh")})', "Size([1, 2])"),
        "MultiheadAttention(8, 2, kdim=8, vdim=8)",
        "TransformerEncoderLayer(4, 2, dim_feedforward=8, norm_first=True)",
    ],
)
def test_short_constructor_calls(text):
    assert expression(eval(text, {"torch": torch, "Size": torch.Size, **vars(nn)})) == text


def test_subclasses_that_only_forward_to_torch():
    assert expression([ChannelNorm(8), Square()]) == "[ChannelNorm(8), Square()]"
    changed = Square()
    changed._note = 1
    assert round_trip(changed)._note == 1


class Widening(nn.Linear):
    def __init__(self, dim, gain=1):
        super().__init__(dim, 2 * dim)
        self._gain = gain


def test_any_subclass_of_a_layer_leaves_its_fresh_weights_out():
    assert "Linear.__init__(x, 512, 1024)\nx._gain = 1\n" in to_python({"x": Widening(512)})
    hashes = [short_hash(Assign("x", Widening(4, gain))) for gain in (1, 1, 2)]
    assert hashes[0] == hashes[1] != hashes[2]
    module = trained(Widening(4))
    assert type(round_trip(module)) is Widening
    assert_same_weights(round_trip(module), module)


def test_names_come_from_their_public_home():
    assert to_python({"x": nn.SiLU()}) == "from torch.nn import SiLU\n\nx = SiLU()\n"


def test_a_users_module_is_assembled_from_its_parts():
    block = trained(Block(4)).eval()
    block.layers[0].bias.requires_grad_(False)
    result = round_trip(block)
    x = torch.randn(2, 4)
    assert torch.equal(result(x), block(x)) and list(result.state_dict()) == list(block.state_dict())
    assert not any(module.training for module in result.modules()) and not result.layers[0].bias.requires_grad


@pytest.mark.parametrize("make", [lambda: nn.TransformerEncoderLayer(4, 2, 8), lambda: nn.LazyLinear(3)])
def test_other_modules_of_torch_run(make):
    assert round_trip(make())(torch.ones(2, 4)).shape[0] == 2


def test_tied_weights_hooks_and_cycles():
    model = nn.Sequential(nn.Embedding(4, 4), nn.Linear(4, 4))
    model[1].weight = model[0].weight
    model[0].register_forward_hook(lambda module, inputs, output: output * 0)
    model[0].owners = [model]
    result = round_trip(model)
    assert result[1].weight is result[0].weight and result[0].owners[0] is result
    assert not result[0](torch.tensor([1])).any()


@pytest.mark.parametrize("make", [lambda: nn.Linear(4, 4), lambda: nn.LayerNorm(4), lambda: nn.BatchNorm1d(4)])
def test_trained_weights_are_written_and_hashed(make):
    module = trained(make())
    assign = Assign("x", module)
    for twin in (assign, copy.deepcopy(assign), pickle.loads(pickle.dumps(assign))):
        assert_same_weights(execute(twin.get())["x"], module)
        assert short_hash(twin) == short_hash(assign) != short_hash(Assign("x", make()))


def test_fresh_weights_are_neither_written_nor_hashed():
    assign = Assign("x", Block(64))
    for twin in (Assign("x", Block(64)), copy.deepcopy(assign), pickle.loads(pickle.dumps(assign))):
        assert (short_hash(twin), twin.get()) == (short_hash(assign), assign.get())
    assert "load_state_dict" not in assign.get()


def test_too_many_trained_weights_are_refused():
    module = nn.Linear(600, 600)
    module.load_state_dict(module.state_dict())
    with pytest.raises(LimitError, match="Save it to a file"):
        to_python({"x": module})


def test_the_way_to_a_bad_value_inside_a_module():
    block = Block(4)
    block.layers[2].log = threading.Lock()
    with pytest.raises(SerializationError, match=r"model\.layers\[2\]\.log "):
        to_python({"model": block})


def test_the_hash_of_assign_rests_on_the_constructor_call():
    module = nn.SiLU()
    module._new_in_the_next_torch = {}
    assert round_trip(module)._new_in_the_next_torch == {}
    assert short_hash(Assign("x", module)) == short_hash(Assign("x", nn.SiLU())) == "BqITmgxOM6fe"
    values = [nn.SiLU(), nn.SiLU(True), nn.ReLU(), nn.LayerNorm(8), nn.LayerNorm(9), torch.ones(2), torch.zeros(2)]
    assert len({short_hash(Assign("x", value)) for value in values}) == len(values)


def test_a_pretrained_embedding_is_written():
    module = nn.Embedding.from_pretrained(torch.randn(3, 2))
    assert_same_weights(round_trip(module), module)


def test_parameters_stay_tied_and_marked_anywhere_in_a_value():
    embedding, output = nn.Embedding(4, 4), nn.Linear(4, 4)
    output.weight = embedding.weight
    output.bias.weight_decay = 0.0
    assign = Assign("x", {"embedding": embedding, "output": output, "group": [output.bias]})
    for twin in (assign, copy.deepcopy(assign), pickle.loads(pickle.dumps(assign))):
        x = execute(twin.get())["x"]
        assert x["output"].weight is x["embedding"].weight and x["group"][0] is x["output"].bias
        assert x["output"].bias.weight_decay == 0.0


def test_a_shared_layer_and_the_order_of_layers_are_hashed():
    layer, one, other = nn.Linear(2, 2), nn.ReLU(), nn.Tanh()
    values = [nn.Sequential(layer, layer), nn.Sequential(layer, nn.Linear(2, 2))]
    values += [nn.ModuleDict({"a": one, "b": other}), nn.ModuleDict({"b": other, "a": one})]
    assert len({short_hash(Assign("x", value)) for value in values}) == 4


def test_the_default_dtype_moves_no_hash():
    assign = Assign("x", nn.Linear(2, 2))
    before = short_hash(assign)
    torch.set_default_dtype(torch.float64)
    try:
        assert short_hash(assign) == before
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_lazy_layer_can_be_a_jobs_argument():
    assert Assign("x", nn.LazyLinear(3)).__sis_state__() == []
