import shutil
import subprocess

import pytest

from i6_serialization import PickleFileCache
from tests.support import run_code, run_command, write_files

VARIABLE = "I6_SERIALIZATION_CACHE_DIR"
PROJECT = {"pyproject.toml": '[tool.i6-serialization]\ncache-directory = "by_project"', "deep/down/notes.txt": ""}


def test_the_order_of_the_settings(tmp_path):
    write_files(tmp_path / "lab", PROJECT)
    code = f"""
        import os
        from i6_serialization import PickleFileCache, defaults
        def show(*directory):
            print(os.path.relpath(PickleFileCache(*directory).directory, {str(tmp_path)!r}))
        print(defaults["cache.filesystem.directory"])
        show()
        os.chdir("lab/deep/down"), show()
        os.environ[{VARIABLE!r}] = {str(tmp_path / "by_variable")!r}; show()
        os.chdir("../..")
        defaults["cache.filesystem.directory"] = ".checkpointing"; show()
        show("by_argument")
    """
    assert run_code(code, cwd=tmp_path, **{VARIABLE: ""}).split() == [
        ".checkpointing", ".checkpointing", "lab/by_project", "by_variable", "lab/.checkpointing", "lab/by_argument",
    ]  # fmt: skip


@pytest.mark.parametrize("name", ["by_project", "by_variable"])
def test_calls_workers_and_the_command_agree_on_the_folder(tmp_path, name):
    write_files(tmp_path, PROJECT)
    variables = {VARIABLE: str(tmp_path / name) if name == "by_variable" else ""}
    code = """
        from i6_serialization import Executor, checkpoint
        checkpoint(abs)(-1)
        with Executor(max_workers=1) as executor:
            executor.submit(abs, -2).result()
    """
    run_code(code, cwd=tmp_path / "deep", **variables)
    assert {path.parent for path in tmp_path.rglob("*.entry")} == {tmp_path / name}
    assert "2 entries" in run_command("cache", "list", cwd=tmp_path / "deep/down", **variables).stdout


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize(
    ("directory", "untracked"), [("cache", ["train.py"]), (".", [".gitignore", "train.py"])], ids=["new", "shared"]
)
def test_git_ignores_the_entries_and_nothing_of_the_users(tmp_path, directory, untracked):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (tmp_path / "train.py").touch()
    PickleFileCache(tmp_path / directory).save("key", 1)
    listing = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=tmp_path, text=True)
    assert listing.split() == untracked


def test_a_gitignore_of_the_users_stays(folder):
    write_files(folder, {".gitignore": "mine"})
    PickleFileCache().save("key", 1)
    assert (folder / ".gitignore").read_text() == "mine"


def test_decorating_loads_little():
    code = """
        import sys
        from i6_serialization import checkpoint
        checkpoint(lambda: 1)
        print([name for name in ("i6_serialization.hashing.content", "cloudpickle", "attr") if name in sys.modules])
    """
    assert run_code(code) == "[]\n"
