import copy
import pickle

import pytest

from i6_serialization import Assign, ByContent, ReturnnConfig, content_hash, short_hash, to_python
from tests.emit.comparing import round_trip
from tests.support import run_code

torch = pytest.importorskip("torch")
nn = torch.nn
norms = nn.utils.parametrizations
pytestmark = pytest.mark.filterwarnings("ignore::i6_serialization.WeightsWarning", "ignore:.*weight_norm:FutureWarning")


def assign_hash(value):
    return short_hash(Assign("x", value))


def through_a_job(value):
    return pickle.loads(pickle.dumps(copy.deepcopy(Assign("x", value)))).value


def doubled(module, *arguments):
    return 2 * arguments[-1]


def raised(module, *arguments):
    return 1 + arguments[-1]


def idle(*arguments):
    pass


def hooked(*registrations):
    module = nn.ReLU()
    for method, function, options in registrations:
        getattr(module, f"register_{method}_hook")(function, **options)
    return module


HOOKS = [
    [],
    [("forward", doubled, {})],
    [("forward", doubled, {}), ("forward", raised, {})],
    [("forward", doubled, {}), ("forward", raised, {"prepend": True})],
    [("forward", doubled, {"with_kwargs": True}), ("forward", raised, {})],
    [("forward", doubled, {}), ("forward", raised, {"with_kwargs": True})],
    [("forward", doubled, {"always_call": True})],
    *([(kind, idle, {})] for kind in ("forward_pre", "backward", "full_backward", "full_backward_pre")),
    *([(kind, idle, {})] for kind in ("state_dict_pre", "load_state_dict_pre", "load_state_dict_post")),
]


@pytest.mark.parametrize("hash_of", [assign_hash, content_hash])
def test_hooks_count_by_their_order_and_options_and_not_by_their_numbers(hash_of):
    hashes = [hash_of(hooked(*hooks)) for hooks in HOOKS]
    assert len(set(hashes)) == len(HOOKS)
    for copied in (lambda module: module, round_trip, through_a_job):
        assert [hash_of(copied(hooked(*hooks))) for hooks in HOOKS] == hashes


def test_written_hooks_survive_those_that_training_adds(monkeypatch):
    monkeypatch.setattr(torch.utils.hooks.RemovableHandle, "next_id", 0)
    module = hooked(*HOOKS[3])
    torch.utils.hooks.RemovableHandle.next_id = 0  # as in the process that reads the config
    result = round_trip(module)
    result.register_forward_hook(idle)
    assert result(torch.ones(())) == 4


class Symmetric(nn.Module):
    def forward(self, weight):
        return weight.triu() + weight.triu(1).T


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.rand(()) + 1)

    def forward(self, weight):
        return weight * self.scale

    def right_inverse(self, weight):
        return weight / self.scale


class Projection(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(4, 4))

    def forward(self, x):
        return x @ self.weight


def parametrized(layer, *parametrizations):
    for parametrization in parametrizations:
        nn.utils.parametrize.register_parametrization(layer, "weight", parametrization)
    return layer


NORMED = {
    "weight_norm": lambda: norms.weight_norm(nn.Linear(4, 4)),
    "whole": lambda: norms.weight_norm(nn.Conv1d(4, 4, 1), dim=None),
    "spectral_norm": lambda: norms.spectral_norm(nn.Linear(4, 4), n_power_iterations=2),
    "transposed": lambda: norms.spectral_norm(nn.ConvTranspose1d(4, 2, 1)),
    "two tensors": lambda: norms.weight_norm(norms.spectral_norm(nn.Linear(4, 4)), "bias"),
    "recurrent": lambda: norms.weight_norm(nn.GRU(4, 4), "weight_hh_l0"),
}
ASSEMBLED = {
    "old weight_norm": lambda: nn.utils.weight_norm(nn.Linear(4, 4)),
    "old spectral_norm": lambda: nn.utils.spectral_norm(nn.Linear(4, 4)),
    "old recurrent": lambda: nn.utils.weight_norm(nn.GRU(4, 4), "weight_hh_l0"),
    "orthogonal": lambda: norms.orthogonal(nn.Linear(4, 4)),
    "own": lambda: parametrized(nn.Linear(4, 4), Symmetric()),
    "stacked": lambda: parametrized(nn.Linear(4, 4), Symmetric(), Scaled()),
    "own module": lambda: norms.weight_norm(Projection()),
}
LAYERS = NORMED | ASSEMBLED


def output(layer):
    result = layer(torch.eye(4))
    return result[0] if isinstance(result, tuple) else result


def trained(layer):
    output(layer).sum().backward()
    torch.optim.SGD(layer.parameters(), lr=0.1).step()
    layer.zero_grad()
    return layer


@pytest.mark.parametrize("make", LAYERS.values(), ids=LAYERS)
def test_a_trained_parametrized_layer_is_written_hashed_copied_and_pickled(make):
    layer = trained(make())
    twin = through_a_job(layer)
    assert to_python({"x": twin}) == to_python({"x": layer})
    for hash_of in (assign_hash, content_hash):
        assert hash_of(twin) == hash_of(layer) != hash_of(trained(make()))
    results = [twin, round_trip(layer), round_trip(ByContent(layer))]
    expected = output(layer)
    for result in results:
        assert list(result.state_dict()) == list(layer.state_dict())
        assert torch.equal(output(result), expected)


def test_fresh_normed_layers_are_written_as_calls():
    hashes = [assign_hash(make()) for make in NORMED.values()]
    assert len({*hashes, assign_hash(nn.Linear(4, 4))}) == len(NORMED) + 1
    assert [assign_hash(through_a_job(make())) for make in NORMED.values()] == hashes
    assert [assign_hash(round_trip(make())) for make in NORMED.values()] == hashes
    assert "x = Conv1d(512, 512, 3)\n" in to_python({"x": norms.weight_norm(nn.Conv1d(512, 512, 3))})


@pytest.mark.parametrize("norm", [norms.weight_norm, norms.spectral_norm])
def test_weights_that_were_loaded_before_the_norm_are_written(norm):
    layer = nn.Linear(4, 4, bias=False)
    layer.load_state_dict({"weight": torch.randn(4, 4)})
    assert torch.equal(output(round_trip(norm(layer))), output(layer))


def test_a_written_weight_norm_loads_a_checkpoint_of_the_older_one():
    old = nn.utils.weight_norm(Projection())
    new = round_trip(norms.weight_norm(Projection()))
    new.load_state_dict(old.state_dict())
    assert torch.equal(output(new), output(old))


@pytest.mark.slow
def test_returnn_loads_parametrized_layers_and_pickles_them_for_a_worker(tmp_path):
    pytest.importorskip("returnn")
    layers = [trained(make()).eval() for make in LAYERS.values()]
    ReturnnConfig({"layers": layers}).write(tmp_path / "returnn.config")
    code = """
        import pickle, torch
        from returnn.config import Config
        config = Config()
        config.load_file("returnn.config")
        for each in (config, pickle.loads(pickle.dumps(config))):
            print([layer(torch.eye(4))[0].sum().item() for layer in each.typed_value("layers")])
    """
    expected = [layer(torch.eye(4))[0].sum().item() for layer in layers]
    assert run_code(code, cwd=tmp_path) == f"{expected}\n" * 2


@pytest.mark.parametrize("name", ["weight_norm", "own"])
def test_a_parametrized_layer_can_be_an_option_of_a_jobs_config(name):
    config = ReturnnConfig({"layer": trained(LAYERS[name]())})
    twin = pickle.loads(pickle.dumps(copy.deepcopy(config)))
    assert twin.text() == config.text()
    assert short_hash(twin) == short_hash(config) != short_hash(ReturnnConfig({"layer": nn.Linear(4, 4)}))
