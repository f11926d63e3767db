import pytest

from tests.support import run_command, write_files

RECIPE = """
    from i6_serialization import CodeFromFile, ReturnnConfig
    def rate():
        return 1
    config = ReturnnConfig({}, python_epilog=[rate, CodeFromFile("snippet.py")])
"""


@pytest.mark.parametrize(
    ("edit", "named"),
    [({"exp.py": RECIPE.replace("1", "22")}, 'source["rate"]'), ({"snippet.py": "x = 2"}, ".content")],
)
def test_verify_warns_of_pasted_code_that_changed_under_the_same_hash(tmp_path, edit, named):
    write_files(tmp_path, {"exp.py": RECIPE, "snippet.py": "x = 1"})
    run_command("lock", "exp.py:config", cwd=tmp_path, check=True)
    write_files(tmp_path, edit)
    result = run_command("verify", "exp.py:config", "--strict", cwd=tmp_path)
    assert result.returncode == 1 and "warning" in result.stdout and named in result.stdout
