"""Binding to a Sisyphus that is broken or ancient, which needs no real one."""

from tests.support import run_python, write_files


def failure(folder, files):
    write_files(folder, {"sisyphus/__init__.py": "", **files})
    return run_python("-c", "from i6_serialization import Import", reference=folder, check=False).stderr


def test_an_attribute_error_while_loading_is_not_hidden(tmp_path):
    error = failure(tmp_path, {"sisyphus/delayed_ops.py": "import os\nos.no_such_function"})
    assert "no_such_function" in error.splitlines()[-1] and "delayed_ops.py" in error


def test_a_sisyphus_without_delayed_values_is_refused_by_name(tmp_path):
    assert "oldest supported Sisyphus" in failure(tmp_path, {"sisyphus/job_path.py": ""}).splitlines()[-1]
