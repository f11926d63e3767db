"""One of each of our objects that users' pickles hold. `pickles.json` has them as the first release stored them."""

import dataclasses
import functools
import math

import i6_serialization as i6

FLOOR = 0.25


def clip(x):
    return max(x, FLOOR)


@dataclasses.dataclass
class Sizes:
    names: set
    total: int = dataclasses.field(init=False, default=3)


@i6.serialize_cls
class Block:
    def __init__(self, width, inner=None):
        self.width = width


@i6.generator
def space():
    return i6.Select([1, 2], uid="depth")


def serializer_objects():
    path = i6.Path("/data/corpus", hash_overwrite="corpus")
    arguments = {"unhashed_package_root": None, "hashed_arguments": {"numerator": 1}, "unhashed_arguments": {}}
    members = [
        i6.Import("math.sqrt", import_as="root"),
        i6.PartialImport(code_object_path="fractions.Fraction", import_as="over", **arguments),
        i6.CallImport(code_object_path="fractions.Fraction", import_as="one", **arguments),
        i6.ExternalImport(path),
        i6.Call("dict", [("a", 1)], [("b", 2)], "options"),
        i6.CodeFromFunction("clipped", clip),
        i6.ExplicitHash(2),
        i6.NonhashedCode("x = 1\n"),
        i6.PyTorchModel("dict", {"width": 4}),
        i6.Assign("power", functools.partial(math.pow, 2)),
    ]
    options = {
        "a": i6.Unhashed(1),
        "b": i6.HashAs("new", "old"),
        "c": i6.ByContent([1]),
        "d": path + ".gz",
        "e": i6.CodeWrapper("1 + 1"),
    }
    return i6.ReturnnConfigV2(options, python_epilog=[i6.Collection(members), i6.TorchCollection([])])


def file_objects():
    return i6.Collection([i6.CodeFromFile(i6.Path("/code.py")), i6.NonhashedCodeFromFile(i6.Variable("/name"))])


def model_config():
    return i6.build_config_constructor_serializers(Sizes({"a"}))[0]


def record():
    return Block(8, Block(2))


def record_of_another_class():
    import fractions

    return i6.serialize(fractions.Fraction, 1, 3)


def record_with_a_lambda():
    return Block(1, lambda x: x + 1)


def closure():
    factor = 3
    return i6.Assign("scale", lambda x: factor * x)


def layer():
    import torch

    norm = torch.nn.LayerNorm(2)
    norm.load_state_dict({"weight": torch.tensor([0.5, 2.0]), "bias": torch.zeros(2)})
    return i6.Assign("layers", [norm, i6.serialize(torch.nn.Linear, 1, 1)])


def decorated_local_classes():
    @i6.unhashed_fields("verbose")
    @dataclasses.dataclass
    class Options:
        verbose: bool

    @i6.serialize_cls
    class Local:
        def __init__(self, size):
            self.size = size

    return i6.Assign("local", [Options(True), Local(2)])


def comparison():
    return i6.diff({"rate": 0.1}, {"rate": 0.2})


#: What each is hashed by, once it is loaded.
SAMPLES = {
    **dict.fromkeys([serializer_objects, file_objects, model_config, record, record_of_another_class], i6.short_hash),
    **dict.fromkeys([record_with_a_lambda, closure, layer, decorated_local_classes], i6.short_hash),
    comparison: str,
}
