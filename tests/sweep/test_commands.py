"""A generator as the target of commands."""

import os
import pathlib
import subprocess
import sys

import pytest

from i6_serialization import json_dump, named_results, short_hash
from tests.support import ROOT, environment, execute, run_code, run_command, run_python, write_files

RECIPE = """
    import time
    from i6_serialization import ReturnnConfig, Select, Unhashed, generator

    @generator
    def configs():
        opt = Select(["adam", "sgd"], uid="opt")
        momentum = Select([0.0, 0.9], uid="momentum") if opt == "sgd" else None
        return ReturnnConfig({"opt": opt, "momentum": momentum, "workers": Unhashed(Select([1, 2], uid="workers"))})

    sgd = configs.with_env(replay={"opt": ["sgd"], "workers": [1]})
    misfit = configs.with_env(replay={"opt": ["lion"]})

    @generator
    def huge():
        return ReturnnConfig({"digits": [Select(range(10)) for _ in range(20)]})

    @generator
    def slow():
        time.sleep(0.4)
        return ReturnnConfig({"number": Select(range(5))})
"""


@pytest.fixture
def command(tmp_path):
    write_files(tmp_path, {"space.py": RECIPE})
    return lambda line: run_command(*line.split(), cwd=tmp_path)


def names(result):
    assert result.returncode == 0, result.stderr
    return [line.split()[0] for line in result.stdout.splitlines()]


def test_equal_hashes_are_written_once_and_reported(command, tmp_path):
    result = command("write space.py:configs -o out")
    assert names(result) == ["opt-adam_workers-1", "opt-sgd_momentum-0.0_workers-1", "opt-sgd_momentum-0.9_workers-1"]
    assert "opt-adam_workers-2 has the same hash as opt-adam_workers-1" in result.stderr
    written = [execute(file.read_text()) for file in sorted(tmp_path.glob("out/*/returnn.config"))]
    assert [(config["opt"], config["momentum"]) for config in written] == [("adam", None), ("sgd", 0.0), ("sgd", 0.9)]


def test_a_generator_with_other_settings_is_a_target(command):
    assert names(command("hash space.py:sgd")) == ["opt-sgd_momentum-0.0_workers-1", "opt-sgd_momentum-0.9_workers-1"]
    misfit = command("hash space.py:misfit")
    assert (misfit.returncode, len(misfit.stderr.splitlines())) == (2, 1)
    assert "does not offer 'lion'" in misfit.stderr


def test_limit_and_sample_serve_a_huge_space(command):
    assert names(command("hash space.py:huge --limit 2")) == ["0_" * 19 + "0", "0_" * 19 + "1"]
    first, again, other = (names(command(f"hash space.py:huge --sample 3 --seed {seed}")) for seed in (1, 1, 2))
    assert first == again != other
    assert len(set(first)) == 3
    assert len(names(command("hash space.py:configs --sample 100"))) == 6


def test_a_long_run_shows_progress_in_a_terminal(command, tmp_path):
    terminal, device = os.openpty()
    with open(terminal, "rb", buffering=0) as screen, open(device, "wb") as errors:
        arguments = [sys.executable, "-m", "i6_serialization", "hash", "space.py:slow", "--limit", "5"]
        options = {"cwd": tmp_path, "env": environment(TERM="xterm"), "text": True, "timeout": 600}
        assert len(names(subprocess.run(arguments, stdout=subprocess.PIPE, stderr=errors, **options))) == 5
        os.set_blocking(terminal, False)
        assert b"/5" in screen.read(1 << 16)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The names, hashes and files of recipes/sweep.py."""
    pytest.importorskip("torch")
    pytest.importorskip("returnn")
    result = run_command(
        "write", "recipes/sweep.py:configs", "-o", tmp_path_factory.mktemp("out"), cwd=ROOT, check=True
    )
    assert result.stderr == ""
    return [line.split(maxsplit=2) for line in result.stdout.splitlines()]


def test_the_example_s_configs_build_its_models(example):
    import torch

    from recipes.sweep import configs, models

    assert [(name, digest) for name, digest, _ in example] == [(n, short_hash(c)) for n, c in named_results(configs)]
    assert len(example) == 10
    for (_, _, file), model in zip(example, models.generate(), strict=True):
        built = execute(pathlib.Path(file).read_text())["get_model"](epoch=1, step=0)
        assert (repr(built), short_hash(built)) == (repr(model), short_hash(model))
        assert built(torch.ones(3, 7, 9), None).shape == (3, 7, 2)


def test_a_model_from_json_has_the_same_hash_in_a_new_process(example, tmp_path):
    from recipes.sweep import models

    model = models.with_env(replay={"encoder": ["conv"], "act": [sys.modules["torch"].nn.GELU]}).call()
    json_dump(model, tmp_path / "model.json")
    code = """
        import recipes.sweep
        from i6_serialization import json_load, short_hash
        model = json_load("model.json", allow=["torch.nn"])
        print(short_hash(model), model)
    """
    assert run_code(code, cwd=tmp_path) == f"{short_hash(model)} {model}\n"
    assert short_hash(model) == "Tpr67RZTUFXv"


@pytest.mark.slow
def test_returnn_trains_a_config_of_the_example(example, tmp_path):
    run_python("-m", "returnn", example[-1][2], cwd=tmp_path)
    assert (tmp_path / "models" / "epoch.002.pt").exists()
