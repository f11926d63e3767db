"""Write and train the tagger in Sisyphus jobs. It needs Sisyphus, i6_core, RETURNN and torch.

Link this folder into a setup as ``recipe/recipes``, then: sis m -r recipes.sisyphus_jobs.py
"""

import os
import sys

import returnn
from i6_core.returnn import ReturnnTrainingJob, WriteReturnnConfigJob
from sisyphus import Job, Task, tk

from recipes.tagger import tagger_config


class ReturnnLauncherJob(Job):
    """i6_core starts ``rnn.py`` in a clone of RETURNN. This gives it one that starts the installed package."""

    def __init__(self, version):
        self.out_root = self.output_path("returnn_root", directory=True)

    def tasks(self):
        yield Task("run", mini_task=True)

    def run(self):
        with open(os.path.join(self.out_root, "rnn.py"), "w") as file:
            file.write("from returnn.__main__ import main\n\nif __name__ == '__main__':\n    main()\n")


def py():
    # The job sets the device, the epochs and the model's place itself.
    config = tagger_config(32, {})
    tk.register_output("tagger/returnn.config", WriteReturnnConfigJob(config).out_returnn_config_file)
    training = ReturnnTrainingJob(
        config,
        device="cpu",
        num_epochs=2,
        cpu_rqmt=1,
        mem_rqmt=1,
        returnn_python_exe=tk.Path(sys.executable, hash_overwrite="PYTHON"),
        returnn_root=ReturnnLauncherJob(returnn.__version__).out_root,
    )
    # A recent i6_core also names each checkpoint of a torch training: `training.out_checkpoints[2].path`.
    tk.register_output("tagger/models", training.out_model_dir)
    tk.register_output("tagger/learning_rates", training.out_learning_rates)
