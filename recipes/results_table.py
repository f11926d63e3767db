"""From a sweep, through models trained by RETURNN, to a table. A second run trains nothing and imports no torch.

python -m recipes.results_table          # on this machine
python -m recipes.results_table slurm    # as a job array
"""

import ast
import os
import pathlib
import subprocess
import sys
import tempfile

from i6_serialization import Executor, Select, generator
from i6_serialization.table import Row, build_table, final_scores, flatten, render
from recipes.tagger import RUN, tagger_config


@generator
def experiments():
    config = tagger_config(Select([8, 32]), {**RUN, "learning_rate_file": "learning_rates"})
    config.config["learning_rate"] = Select([0.003, 0.03])
    return config


def train(config, model_code):
    """Train in a folder of its own, and return RETURNN's scores of the last epoch.

    The config names the model only by an import path, which the key cannot follow without importing torch. So the code
    is an argument: an edit to it trains again, and a job trains the code as it was when the job was submitted.
    """
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "recipes").mkdir()
        pathlib.Path(folder, "recipes", "__init__.py").touch()
        pathlib.Path(folder, "recipes", "model.py").write_text(model_code, encoding="utf-8")
        config.write(os.path.join(folder, "returnn.config"))
        command = [sys.executable, "-m", "returnn", "returnn.config"]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            raise RuntimeError(f"RETURNN failed:\n{done.stdout[-3000:]}")
        return final_scores(os.path.join(folder, "learning_rates"))


def main(engine="local"):
    configs = list(experiments.generate())
    model_file = pathlib.Path(__file__).with_name("model.py")
    model_code = ast.unparse(ast.parse(model_file.read_bytes()))  # without its comments and layout
    with Executor(engine=engine, resource_dict={"threads_per_core": 1}) as executor:
        scores = list(executor.map(train, configs, [model_code] * len(configs), progress=True))
    rows = [
        Row(labels={}, values=flatten(config), results={"dev loss": round(final["dev_loss_ce"], 3)})
        for config, final in zip(configs, scores, strict=True)
    ]
    print(render(build_table(rows, sort=["dev loss"])), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
