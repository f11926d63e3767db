"""Dataclasses, trees and dicts as targets."""

import json

import pytest

from tests.support import run_code, run_command, write_files

RECIPE = """
    import dataclasses
    import attrs
    from i6_serialization import ReturnnConfig, Select, generator

    @dataclasses.dataclass
    class Opt:
        lr: float = 0.1

    @attrs.define
    class Model:
        opt: Opt
        dim: int = 8

    @dataclasses.dataclass
    class Schedule:
        peak: float
        def __call__(self, step): ...

    @dataclasses.dataclass
    class Maker:
        def __call__(self):
            return ReturnnConfig({"made": True})

    data, schedule, maker = Opt(), Schedule(0.1), Maker()
    model, faster = Model(Opt()), Model(Opt(0.2))
    many = {"base": model, "fast": faster, "again": Model(Opt())}
    nested = {"small": {"dim": 1}, "large": {"dim": 2}}
    mixed = {"opt": data, "seed": 1}
    slip = {"a": ReturnnConfig({}), "b": None}
    sizes = [1, 2]
    alike = {"list": Opt([1]), "again": Opt([1]), "tuple": Opt((1,))}

    shared = {"fixed": 1}
    @generator
    def sweep():
        shared["opt"] = {"lr": Select([0.1, 0.01]), "name": Select(["=adam", "sgd"])}
        return shared
"""
OPTIONAL = {
    "pydantic": "import pydantic\nclass Model(pydantic.BaseModel):\n    dim: int = 8\nvalue = Model()",
    "omegaconf": "from omegaconf import OmegaConf\nvalue = OmegaConf.create({'a': {'x': 1}, 'b': {'y': '${a.x}'}})",
}


@pytest.fixture
def command(tmp_path):
    write_files(tmp_path, {"exp.py": RECIPE})
    return lambda *arguments, check=True: run_command(*arguments, cwd=tmp_path, check=check)


@pytest.mark.parametrize("name", ["data", "model", "schedule", "nested", "mixed", "many", "sizes", *OPTIONAL])
def test_it_is_hashed_and_written_as_assign_would(command, tmp_path, name):
    if name in OPTIONAL:
        pytest.importorskip(name)
        write_files(tmp_path, {"exp.py": OPTIONAL[name]})
        name = "value"
    single = ["--single"] * (name in ("many", "sizes"))
    _, digest, file = command("write", f"exp.py:{name}", "-o", "out", *single).stdout.split()
    assert file == f"out/{name}.{digest}/config.py"
    code = f"""
        import runpy
        config = runpy.run_path({str(tmp_path / file)!r})["config"]
        import sys; sys.path.append({str(tmp_path)!r})
        import exp
        from i6_serialization import Assign, short_hash
        assert config == exp.{name}
        print(short_hash(Assign("config", exp.{name})))
    """
    assert run_code(code, cwd=tmp_path / "out").strip() == digest


def test_show_hash_explain_and_diff(command, tmp_path):
    _, digest, file = command("write", "exp.py:model", "-o", "out").stdout.split()
    assert command("show", "exp.py:model").stdout == (tmp_path / file).read_text()
    assert command("hash", "exp.py:many").stdout.split()[:2] == ["base", digest]
    assert command("explain", "exp.py:model").stdout.startswith(digest)
    changed = command("diff", "exp.py:model", "exp.py:faster", check=False)
    assert changed.returncode == 1 and "opt.lr: 0.1 -> 0.2" in changed.stdout


def test_lock_verify_and_check(command, tmp_path):
    assert "locked 4 configs" in command("lock", "exp.py:sweep").stdout
    command("verify", "exp.py:sweep")
    write_files(tmp_path, {"exp.py": RECIPE.replace('"fixed": 1', '"fixed": 22')})
    assert "1 -> 22" in command("verify", "exp.py:sweep", check=False).stdout
    assert "shared-hash" in command("check", "exp.py:many", check=False).stdout
    command("check", "exp.py:many", "--single")


def test_load_runs_the_file_without_returnn(command, tmp_path):
    assert "Python was given 1 distinct config" in command("check", "exp.py:model", "--load").stderr
    write_files(tmp_path, {"exp.py": "    open('settings.txt').close()" + RECIPE, "settings.txt": ""})
    result = command("check", "exp.py:model", "--load", check=False)
    assert result.returncode == 1 and "FileNotFoundError" in result.stdout


def test_an_object_that_makes_a_config_is_still_called(command):
    assert "made = True" in command("show", "exp.py:maker").stdout
    assert "config = Maker()" in command("show", "exp.py:maker", "--single").stdout


def test_a_returnn_config_beside_other_values_gets_a_note(command):
    assert "slip['b'] is of type NoneType" in command("hash", "exp.py:slip").stderr


def test_a_table_marks_equal_configs(command):
    rows = json.loads(command("table", "exp.py:many", "--format", "json", "--sort", "lr", "--reverse").stdout)
    assert [(row["name"], row["lr"], row["same_as"]) for row in rows] == [
        ("fast", 0.2, None),
        ("base", 0.1, "again"),
        ("again", 0.1, "base"),
    ]
    assert list(rows[0]) == ["name", "hash", "same_as", "lr"]


def test_a_table_of_a_sweep_that_edits_one_dict(command):
    lines = command("table", "exp.py:sweep", "--format", "csv", "--only", "adam").stdout.splitlines()
    assert [line.split(",")[2:] for line in lines] == [["lr"], ["0.1"], ["0.01"]]
    lines = command("table", "exp.py:sweep", "--format", "csv", "--columns", "opt.name,fixed").stdout.splitlines()
    assert [line.split(",")[2:] for line in lines[:2]] == [["opt.name", "fixed"], ["'=adam", "1"]]


def test_a_table_says_why_it_shows_less_than_expected(command):
    assert "list and tuple differ in something that no column shows" in command("table", "exp.py:alike").stderr
    assert "nested is one config" in command("table", "exp.py:nested").stderr
    assert command("table", "exp.py:many").stderr == ""


def test_a_table_of_several_targets(command):
    lines = command("table", "exp.py:faster", "exp.py:many", "--result", "wer").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["name", "faster", "many/base", "many/fast", "many/again"]
    assert lines[0].endswith("wer")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["exp.py:sizes"], "--single takes any value"),
        (["exp.py", "--single"], "drop --single"),
        (["exp.py:many", "--only", "none"], "matches 'none'"),
        (["exp.py:many", "--sort", "rl"], "no column 'rl'"),
    ],
)
def test_a_mistake_gets_one_line(command, arguments, cause):
    result = command("table", *arguments, check=False)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and cause in line and not result.stdout
