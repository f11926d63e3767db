"""A small PyTorch model that labels each frame of a sequence, and its train step for RETURNN."""

import returnn.frontend as rf
import torch
from torch import nn


class Tagger(nn.Module):
    """An LSTM with a linear output layer."""

    def __init__(self, *, input_dim, hidden_dim, num_classes, dropout=0.0, **_epoch_and_step):
        super().__init__()
        self.lstm = nn.LSTM(input_dim, hidden_dim, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden_dim, num_classes)

    def forward(self, features, lengths):
        hidden, _ = self.lstm(features)  # it reads from the left, so the padding changes no real frame
        return self.output(self.dropout(hidden))


def train_step(*, model, extern_data, label_smoothing=0.0, **_unused):
    """Mark the cross entropy of the frames that are no padding as the loss."""
    features = extern_data["data"]
    lengths = features.dims[1].dyn_size_ext.raw_tensor
    logits = model(features.raw_tensor, lengths)
    is_frame = (torch.arange(logits.shape[1]) < lengths[:, None]).to(logits.device)
    targets = extern_data["classes"].raw_tensor.long()
    loss = nn.functional.cross_entropy(logits[is_frame], targets[is_frame], label_smoothing=label_smoothing)
    rf.get_run_ctx().mark_as_loss(name="ce", loss=loss)
