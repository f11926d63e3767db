"""A table of 1,000 configs against locking them, as whole commands: python -m benchmarks.table"""

import functools
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile

from benchmarks.timing import median_ratio, require, rounds_of

COUNT = 1000
RECIPE = f"""
import dataclasses
from i6_serialization import Assign, Collection, Import, ReturnnConfig, Select, generator

@dataclasses.dataclass
class Block:
    dim: int
    dropout: float = 0.1
    heads: int = 8
    kernel: tuple = (3, 3)

@dataclasses.dataclass
class Model:
    blocks: list
    optimizer: dict

def model(lr, dim):
    return Model([Block(dim) for _ in range(12)], {{"class": "adam", "lr": lr, "betas": (0.9, 0.98)}})

def returnn_config(lr, dim):
    network = {{f"layer{{n}}": {{"class": "linear", "n_out": dim, "from": [f"layer{{n - 1}}"]}} for n in range(50)}}
    code = Collection([Import("lab.steps.train_step"), Assign("model", model(lr, dim))])
    return ReturnnConfig({{"network": network, "learning_rate": lr}}, {{"device": "gpu"}}, python_epilog=[code])

def grid(make):
    return {{f"run{{n}}": make((n // 10 + 1) / 1e4, 64 << n % 10) for n in range({COUNT})}}

def dataclass_dict():
    return grid(model)

def returnn_dict():
    return grid(returnn_config)

@generator
def dict_sweep():
    return {{"opt": {{"lr": Select([n / 1e4 for n in range({COUNT // 10})])}}, "dim": Select(list(range(10)))}}
"""
TARGETS = {
    "dataclass_dict": "dataclasses with 12 blocks",
    "returnn_dict": "RETURNN configs with 50 layers",
    "dict_sweep": "points of a sweep of small dicts",
}


def command(folder, *arguments):
    pathlib.Path(folder, "hashes.lock").unlink(missing_ok=True)  # or `lock` would also compare
    variables = {**os.environ, "PYTHONPATH": str(pathlib.Path(__file__).resolve().parent.parent)}
    call = [sys.executable, "-m", "i6_serialization", *arguments]
    return subprocess.run(call, cwd=folder, env=variables, stdout=subprocess.PIPE, check=True).stdout


def main():
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "exp.py").write_text(RECIPE)
        for name, title in TARGETS.items():
            rows = json.loads(command(folder, "table", f"exp.py:{name}", "--format", "json"))
            require(len({row["hash"] for row in rows}) == len(rows) == COUNT, f"the rows of {name}")
            rivals = [functools.partial(command, folder, each, f"exp.py:{name}") for each in ("table", "lock")]
            times = rounds_of(*rivals, rounds=3)
            ratio = median_ratio(times, 0, 1)
            print(
                f"{COUNT:,} {title:<34}{statistics.median(table for table, _ in times):6.2f} s"
                f"{ratio:7.2f}x lock (target at most 1x{', MISSED' * (ratio > 1)})",
                flush=True,
            )


if __name__ == "__main__":
    main()
