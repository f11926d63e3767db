import pytest

from i6_serialization import JsonError, WeightsWarning, json_dumps, json_loads, serialize, to_python

torch = pytest.importorskip("torch")


def test_freezing_a_recorded_module_warns():
    with pytest.warns(WeightsWarning, match="frozen"):
        to_python({"x": serialize(torch.nn.Linear, 2, 2).requires_grad_(False)})


def test_devices_and_sizes_in_json():
    values = [torch.device("cuda:1"), torch.Size([1, 2])]
    assert [(type(value), value) for value in json_loads(json_dumps(values))] == [(type(v), v) for v in values]
    for text in ('{"__torch_device__": "nowhere"}', '{"__torch_size__": ["a"]}'):
        with pytest.raises(JsonError):
            json_loads(text)
