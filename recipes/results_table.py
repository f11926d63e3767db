"""From a sweep, through models trained by RETURNN, to a table. A second run trains nothing and imports no torch.

python -m recipes.results_table          # on this machine
python -m recipes.results_table slurm    # as a job array
"""

import ast
import os
import pathlib
import re
import subprocess
import sys
import tempfile

from i6_serialization import Executor, Select, generator
from recipes.tagger import RUN, tagger_config


@generator
def experiments():
    hidden_dim, learning_rate = Select([8, 32]), Select([0.003, 0.03])
    config = tagger_config(hidden_dim, RUN)
    config.config["learning_rate"] = learning_rate
    return (hidden_dim, learning_rate), config


def train(config, model_code):
    """Train in a folder of its own, and return the last cross entropy on the dev set.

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
    return float(re.findall(r"evaluation: dev: (\S+)", done.stdout)[-1])


def main(engine="local"):
    choices, configs = zip(*experiments.generate(), strict=True)
    model_file = pathlib.Path(__file__).with_name("model.py")
    model_code = ast.unparse(ast.parse(model_file.read_bytes()))  # without its comments and layout
    with Executor(engine=engine, resource_dict={"threads_per_core": 1}) as executor:
        losses = list(executor.map(train, configs, [model_code] * len(configs), progress=True))
    print("hidden_dim  learning_rate  dev loss")
    for loss, (hidden_dim, learning_rate) in sorted(zip(losses, choices, strict=True)):
        print(f"{hidden_dim:10}  {learning_rate:13}  {loss:8.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
