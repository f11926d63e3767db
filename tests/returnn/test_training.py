import ast

import pytest

from tests.support import ROOT, run_command, run_python, write_files

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("recipe", "needs"), [("tagger", "torch"), ("conformer", "i6_models")])
def test_returnn_trains_from_a_written_config(tmp_path, recipe, needs):
    pytest.importorskip(needs), pytest.importorskip("returnn")
    _, _, file = run_command(
        "write", f"recipes/{recipe}.py:config", "-o", tmp_path, cwd=ROOT, check=True
    ).stdout.split()
    run_python("-m", "returnn", file, cwd=tmp_path, PYTHONPATH="")
    assert (tmp_path / "models" / "epoch.002.pt").stat().st_size > 1000


def test_the_conformer_is_one_nested_call():
    pytest.importorskip("i6_models"), pytest.importorskip("returnn")
    from recipes.conformer import config

    statements = [ast.unparse(node) for node in ast.parse(config.text()).body if isinstance(node, ast.Assign)]
    (call,) = [statement for statement in statements if "Config(" in statement]
    assert "Sequential(SiLU(), LayerNorm(32))" in call and "torch.nn.functional.silu, norm=LayerNormNC(16)" in call


HOOKED = """
    import enum, math
    from i6_serialization import CodeFromFunction, CodeWrapper, ReturnnConfig
    from recipes.tagger import RUN, tagger_config

    class Gain(enum.Enum):
        LOW = 2

    def quieter(seq, *, gain=Gain.LOW, **unused):
        seq.data["data"].raw_tensor = seq.data["data"].raw_tensor / math.sqrt(gain.value)
        return seq

    config = tagger_config(8, {**RUN, "num_epochs": 1})
    mapped = {"class": "PostprocessingDataset", "dataset": config.config["train"], "map_seq": CodeWrapper("quieter")}
    train = {"class": "MultiProcDataset", "dataset": mapped, "num_workers": 1, "buffer_size": 2}
    config.update(ReturnnConfig({"train": train, "dev": None}, python_prolog=[CodeFromFunction("quieter", quieter)]))
    config.write("returnn.config")
"""


def test_returnn_trains_with_a_carried_hook_in_its_workers(tmp_path):
    pytest.importorskip("torch"), pytest.importorskip("returnn")
    write_files(tmp_path, {"hooked.py": HOOKED})
    run_python("hooked.py", cwd=tmp_path)
    run_python("-m", "returnn", "returnn.config", cwd=tmp_path, PYTHONPATH="")
    assert (tmp_path / "models" / "epoch.001.pt").stat().st_size > 1000
