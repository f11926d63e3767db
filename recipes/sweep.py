"""A conditional sweep over recorded PyTorch modules, for the task of ``tagger.py``.

i6-serialization write recipes/sweep.py:configs -o out
"""

import functools

from torch import nn

from i6_serialization import (
    Assign,
    Call,
    Collection,
    ExceptionAsContinue,
    Import,
    ReturnnConfig,
    Select,
    basic_unit,
    generator,
    model_wrapper,
    serialize,
)
from recipes.tagger import RUN, TASK, train_step


@basic_unit
class Recurrent(nn.Module):
    """An LSTM over the frames."""

    def __init__(self, dim, layers=1):
        super().__init__()
        self.lstm = nn.LSTM(dim, dim, layers, batch_first=True)

    def forward(self, hidden):
        return self.lstm(hidden)[0]


@basic_unit
class Convolution(nn.Module):
    """A convolution that sees only earlier frames."""

    def __init__(self, dim, kernel, activation):
        super().__init__()
        self.layers = nn.Sequential(nn.ConstantPad1d((kernel - 1, 0), 0.0), nn.Conv1d(dim, dim, kernel), activation)

    def forward(self, hidden):
        return self.layers(hidden.transpose(1, 2)).transpose(1, 2)


@model_wrapper
class Tagger(nn.Module):
    """An encoder between two linear layers."""

    def __init__(self, encoder, dim, input_dim=9, num_classes=2):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(input_dim, dim), encoder, nn.Linear(dim, num_classes))

    def forward(self, features, lengths):
        return self.layers(features)


@generator
def models():
    dim = Select([16, 32], uid="dim")
    if Select(["lstm", "conv"], uid="encoder") == "lstm":
        return Tagger(Recurrent(dim, layers=Select([1, 2], uid="layers")), dim)
    kernel = Select([3, 9], uid="kernel")
    if kernel > dim // 2:
        raise ExceptionAsContinue
    activation = serialize(Select([nn.ReLU, nn.GELU], uid="act"))
    return Tagger(Convolution(dim, kernel, activation), dim)


def given_model(model, **_epoch_and_step):
    return model


@generator
def configs():
    # The model is built as the config is read, which is before RETURNN seeds torch.
    seed = Collection([Import("torch.manual_seed"), Call("manual_seed", [("seed", 1)])])
    get_model = Assign("get_model", functools.partial(given_model, models()), unhashed_package_root=__package__)
    return ReturnnConfig(
        dict(TASK), dict(RUN), python_prolog=[seed], python_epilog=[Collection([get_model, train_step])]
    )
