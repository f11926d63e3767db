"""A RETURNN config that trains the model of ``model.py`` on a toy task. Writing it needs neither torch nor RETURNN.

i6-serialization write recipes/tagger.py:config -o out
"""

from i6_serialization import Collection, Import, PartialImport, PyTorchModel, ReturnnConfig

TASK = {
    "backend": "torch",
    "task": "train",
    "train": {"class": "Task12AXDataset", "num_seqs": 10},
    "dev": {"class": "Task12AXDataset", "num_seqs": 10, "fixed_random_seed": 1},
    "extern_data": {"data": {"dim": 9}, "classes": {"dim": 2, "sparse": True}},
    "batch_size": 500,
    "optimizer": {"class": "adam"},
    "learning_rate": 0.01,
}
# How and where it runs. This stays out of the hash.
RUN = {"device": "cpu", "num_epochs": 2, "model": "models/epoch"}

train_step = PartialImport(
    code_object_path=f"{__package__}.model.train_step",
    unhashed_package_root=__package__,
    hashed_arguments={"label_smoothing": 0.1},
    unhashed_arguments={},
)


def tagger_config(hidden_dim, post_config):
    model = Import(f"{__package__}.model.Tagger", unhashed_package_root=__package__)
    get_model = PyTorchModel(model.object_name, {"input_dim": 9, "hidden_dim": hidden_dim, "num_classes": 2})
    return ReturnnConfig(dict(TASK), dict(post_config), python_epilog=[Collection([model, get_model, train_step])])


config = tagger_config(32, RUN)
sizes = {f"tagger_{hidden_dim}": tagger_config(hidden_dim, RUN) for hidden_dim in (16, 32, 64)}
