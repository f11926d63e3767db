import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from tests.support import ROOT
from tests.test_docs import run_page

pytestmark = pytest.mark.slow


def run(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def project(tmp_path):
    pytest.importorskip("build")
    folder = tmp_path / "project"
    for name in ("i6_serialization", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "MANIFEST.in", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel_of(project):
    """Build the sdist, and from that the wheel."""
    run(sys.executable, "-m", "build", cwd=project)
    with tarfile.open(next(project.glob("dist/*.tar.gz"))) as sdist:
        assert [name for name in sdist.getnames() if "/tests" in name] == []
    return next(project.glob("dist/*.whl"))


def git_url_of(project):
    run("git", "init", cwd=project)
    run("git", "add", ".", cwd=project)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "x", cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("source", [wheel_of, git_url_of])
def test_the_readme_works_once_installed(tmp_path, project, source, monkeypatch):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", source(project), cwd=tmp_path)
    shutil.rmtree(project)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "venv/bin"), os.defpath]))
    run_page(ROOT / "README.md")
    assert list(tmp_path.glob("elsewhere/out/*/returnn.config"))
    assert list(tmp_path.glob("venv/lib/*/site-packages/i6_serialization/py.typed"))
