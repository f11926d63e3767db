import importlib.util
import shutil

import pytest

from tests.support import ROOT, run_python, write_files


@pytest.mark.slow
@pytest.mark.skipif(not all(map(importlib.util.find_spec, ["torch", "returnn"])), reason="needs torch and RETURNN")
def test_the_example_trains_again_only_after_an_edit(tmp_path):
    shutil.copytree(ROOT / "recipes", tmp_path / "recipes", ignore=shutil.ignore_patterns("__pycache__"))

    def run(**options):
        return run_python("-B", "-m", "recipes.results_table", cwd=tmp_path, **options)

    def edit(name, old, new):
        path = tmp_path / "recipes" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    table = run().stdout
    losses = [float(row.split()[-1]) for row in table.splitlines()[1:]]
    assert len(losses) == 4 and losses[0] < losses[-1] and losses == sorted(losses)

    # From here on, importing torch or starting RETURNN fails at once.
    write_files(tmp_path, {"blocked/torch.py": "raise SystemExit('torch')", "blocked/returnn.py": "exit('trains')"})
    blocked = {"PYTHONPATH": f"{tmp_path / 'blocked'}:{ROOT}"}
    edit("model.py", "# it reads from the left", "# another comment")
    assert run(**blocked).stdout == table
    edit("model.py", "self.dropout(hidden)", "hidden")
    assert "trains" in run(check=False, **blocked).stderr
