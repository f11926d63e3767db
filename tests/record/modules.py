"""Recorded PyTorch modules, for the tests that have torch."""

import pytest

from i6_serialization import basic_unit, model_wrapper

nn = pytest.importorskip("torch").nn


@basic_unit
class Block(nn.Module):
    def __init__(self, dim, activation=None):
        super().__init__()
        self.linear = nn.Linear(dim, dim)
        self.activation = activation or nn.ReLU()

    def forward(self, x):
        return self.activation(self.linear(x))


@model_wrapper
class Pair(nn.Module):
    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = first, second

    def forward(self, x):
        return self.second(self.first(x))
