"""Weights are written and hashed, or else the user is told; and what sits on tensors and modules counts."""

import copy
import io
import pickle
import random
import re
import threading
import warnings

import pytest

from i6_serialization import (
    Assign,
    ByContent,
    WeightsWarning,
    checkpoint,
    content_hash,
    serialize,
    short_hash,
    to_python,
)
from tests.emit.comparing import round_trip
from tests.support import execute

torch = pytest.importorskip("torch")
numpy = pytest.importorskip("numpy")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("error::i6_serialization.WeightsWarning")


def assign_hash(value):
    return short_hash(Assign("x", value))


def through_a_job(value):
    return pickle.loads(pickle.dumps(copy.deepcopy(Assign("x", value)))).value


def saved_and_loaded(layer):
    file = io.BytesIO()
    torch.save(layer, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


def fused_step(layer):
    layer(torch.ones(4)).sum().backward()
    torch.optim.Adam(layer.parameters(), fused=True).step()
    layer.zero_grad()


UNCOUNTED = {
    "nothing": lambda layer: None,
    "copy": copy.deepcopy,
    "torch.load": saved_and_loaded,
    "assign": lambda layer: layer.load_state_dict(nn.Linear(4, 4).state_dict(), assign=True),
    "fused": fused_step,
    "vector": lambda layer: nn.utils.vector_to_parameters(torch.rand(20) / 4, layer.parameters()),
    "data": lambda layer: layer.weight.data.mul_(0.9),
    "numpy": lambda layer: layer.weight.detach().numpy().fill(0.1),
}


@pytest.mark.parametrize("change", UNCOUNTED.values(), ids=UNCOUNTED)
def test_weights_that_are_left_out_are_warned_of_and_by_content_keeps_them(change):
    layer = nn.Linear(4, 4)
    if isinstance(result := change(layer), nn.Module):
        layer = result
    for use in (assign_hash, lambda value: to_python({"x": value})):
        with pytest.warns(WeightsWarning, match=r"Linear .* weight, bias: .*serialize\(\.\.\.\).*ByContent\(\.\.\.\)"):
            use([layer])
    assert torch.equal(round_trip(ByContent(layer)).weight, layer.weight)
    assert assign_hash(ByContent(layer)) != assign_hash(ByContent(nn.Linear(4, 4)))


def test_no_warning_where_nothing_is_in_doubt():
    loaded = nn.Linear(2, 2)
    loaded.load_state_dict(nn.Linear(2, 2).state_dict())
    value = [nn.LayerNorm(2), nn.PReLU(), nn.LazyLinear(2), nn.Linear(2, 2, device="meta"), serialize(nn.GRU, 2, 2)]
    assert assign_hash([loaded, *value]) != assign_hash(value)
    assert torch.equal(round_trip([loaded, *value])[0].weight, loaded.weight)


def test_a_model_of_many_layers_gives_one_warning():
    model = nn.Sequential(*(nn.Linear(2, size) for size in range(1, 6)))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        assign_hash(model), to_python({"x": model})
    assert len(caught) == 1


class Orthogonal(nn.Linear):
    def reset_parameters(self):
        nn.init.orthogonal_(self.weight)
        self.bias.data = torch.randn_like(self.bias)


class Seeded(nn.Linear):
    def reset_parameters(self):
        torch.manual_seed(3)
        super().reset_parameters()


class FromNumpy(nn.Linear):
    def reset_parameters(self):
        self.weight.data = torch.tensor(numpy.random.rand(2, 2)).float()
        self.bias.data.fill_(random.random())


def test_no_global_generator_moves():
    layers = [nn.LSTM(2, 2), nn.Embedding(2, 2), nn.MultiheadAttention(2, 1), Orthogonal(2, 2), Seeded(2, 2)]
    layers += [nn.utils.parametrizations.spectral_norm(nn.Linear(2, 2)), FromNumpy(2, 2)]

    def states():
        return torch.get_rng_state().tolist(), numpy.random.get_state()[1:3][1], random.getstate()

    torch.rand(1)
    before = states()
    with pytest.warns(WeightsWarning):
        assign_hash(layers)
        text = to_python({"x": layers})
    assert states() == before
    assert "Orthogonal(2, 2)" in text
    assert torch.equal(execute(text)["x"][-1].weight, layers[-1].weight)


def test_another_thread_draws_its_own_numbers_while_a_twin_is_built():
    drawn = []

    class Interrupted(nn.Linear):
        def reset_parameters(self):
            super().reset_parameters()
            thread = threading.Thread(target=lambda: drawn.append(torch.rand(1).item()))
            thread.start()
            thread.join()

    layer = Interrupted(2, 2)
    drawn.clear()
    with torch.random.fork_rng():
        expected = [torch.rand(1).item() for _ in range(3)]
    with pytest.warns(WeightsWarning):
        assign_hash(layer)
    assert [*drawn, torch.rand(1).item()] == expected


def test_a_copy_keeps_the_signs_of_training_under_an_old_torch(monkeypatch):
    monkeypatch.delattr(torch.autograd.graph, "increment_version")
    layer = nn.Linear(2, 2)
    layer.load_state_dict(nn.Linear(2, 2).state_dict())
    assert torch.equal(round_trip(through_a_job(layer)).weight, layer.weight)


def test_a_copy_keeps_the_signs_of_training_in_inference_mode():
    layer = nn.Linear(2, 2)
    layer.load_state_dict(nn.Linear(2, 2).state_dict())
    with torch.inference_mode():
        assert assign_hash(through_a_job(layer)) == assign_hash(layer)


def noted(tensor, **attributes):
    vars(tensor).update(attributes)
    return tensor


def with_buffer(persistent, cls=nn.Module):
    module = cls() if cls is nn.Module else cls(2)
    module.register_buffer("running_mean", torch.zeros(2), persistent=persistent)
    return module


def with_noted_buffer(unit):
    norm = nn.BatchNorm1d(2)
    norm.running_mean.unit = unit
    return norm


DIFFERENCES = {
    "parameter": lambda flag: noted(nn.Parameter(torch.ones(2)), weight_decay=0.1 * flag),
    "private": lambda flag: noted(nn.Parameter(torch.ones(2)), _no_weight_decay=flag),
    "tensor": lambda flag: noted(torch.ones(2), rate=8000 * (1 + flag)),
    "on a buffer": with_noted_buffer,
    "persistent": with_buffer,
    "persistent in a layer": lambda flag: with_buffer(flag, nn.BatchNorm1d),
}


@pytest.mark.parametrize("make", DIFFERENCES.values(), ids=DIFFERENCES)
def test_what_the_text_keeps_is_in_every_hash(make, tmp_path):
    for hash_of in (assign_hash, content_hash):
        assert hash_of(make(False)) != hash_of(make(True))
        for flag in (False, True):
            assert hash_of(make(flag)) == hash_of(round_trip(make(flag))) == hash_of(through_a_job(make(flag)))

    @checkpoint(tmp_path)
    def text_of(value):
        return to_python({"x": value})

    assert text_of(make(False)) != text_of(make(True))


def test_numpys_bool_is_written_by_the_name_that_every_numpy_has():
    values = [numpy.bool_, numpy.bool_(True), numpy.dtype(numpy.bool_), numpy.dtype([("mask", bool)])]
    text = to_python({"x": values})
    assert execute(text)["x"] == values
    assert "bool_" in text and not re.search(r'[^"]bool\b', text)
