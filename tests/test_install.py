import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, execute, write_files

pytestmark = pytest.mark.slow


def run(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_writes_a_config_once_installed(tmp_path, source):
    pytest.importorskip("build")
    project = tmp_path / "project"
    shutil.copytree(
        ROOT / "i6_serialization", project / "i6_serialization", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, project)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", cwd=project)
        (requirement,) = project.glob("dist/*.whl")
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "x"],
        ):
            run("git", *step, cwd=project)
        requirement = f"git+{project.as_uri()}"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", requirement, cwd=tmp_path)
    shutil.rmtree(project)
    write_files(tmp_path, {"exp.py": "from i6_serialization import *\nconfig = ReturnnConfig({'a': Delayed(1)})"})
    _, _, file = run("venv/bin/i6-serialization", "write", "exp.py:config", "-o", "out", cwd=tmp_path).split()
    assert execute((tmp_path / file).read_text())["a"] == 1
    assert list(tmp_path.glob("venv/lib/*/site-packages/i6_serialization/py.typed"))
