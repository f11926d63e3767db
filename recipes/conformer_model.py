"""The model of ``conformer.py``."""

import torch
from i6_models.assemblies.conformer import ConformerEncoderV1
from torch import nn


class ConformerTagger(nn.Module):
    """A Conformer encoder with a linear output layer."""

    def __init__(self, *, encoder, dim, num_classes, **_epoch_and_step):
        super().__init__()
        self.encoder = ConformerEncoderV1(encoder)
        self.output = nn.Linear(dim, num_classes)

    def forward(self, features, lengths):
        is_frame = (torch.arange(features.shape[1]) < lengths[:, None]).to(features.device)
        hidden, _ = self.encoder(features, is_frame)
        return self.output(hidden)
