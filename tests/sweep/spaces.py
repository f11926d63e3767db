"""Generators that several test modules walk."""

from i6_serialization import Select, generator

OPTIMIZER_POINTS = [
    ("adam", None, 1),
    ("adam", None, 2),
    ("sgd", 0.0, 1),
    ("sgd", 0.0, 2),
    ("sgd", 0.9, 1),
    ("sgd", 0.9, 2),
]


@generator
def optimizers():
    opt = Select(["adam", "sgd"], uid="opt")
    momentum = Select([0.0, 0.9]) if opt == "sgd" else None
    layers = Select([1, 2])
    return opt, momentum, layers


@generator
def bits(length):
    """Strings of 0 and 1."""
    return "".join(Select("01", uid="bit") for _ in range(length))


def points(func, **settings):
    return list(generator(func).with_env(**settings).generate())
