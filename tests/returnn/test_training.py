import ast

import pytest

from tests.support import ROOT, run_command, run_python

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
