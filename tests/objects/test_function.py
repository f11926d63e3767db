import copy
import fractions
import importlib
import pickle
import sys

import pytest

from i6_serialization import Assign, CodeFromFunction, ReturnnConfig, SourceError, short_hash
from tests.support import execute, run_code, write_files

RECIPE = '''
    from __future__ import annotations
    import dataclasses, functools, math, os.path
    import xml.dom.minidom
    from fractions import Fraction as Ratio
    from typing import TYPE_CHECKING
    from i6_serialization import CodeFromFunction, Path
    if TYPE_CHECKING:
        from missing import Tensor

    learning_rate = 3
    TABLE = {"a": [1, 2]}
    FILE = Path("/data/a")

    @dataclasses.dataclass
    class Settings:
        bonus: int

    SETTINGS = Settings(100)

    def doubled(function):
        @functools.wraps(function)
        def wrapper(*args):
            return 2 * function(*args)
        return wrapper

    def helper(x):
        return x * learning_rate

    @doubled
    def step(x: Tensor, share: Ratio = Ratio(1, 2)):
        def inner():
            return sum(helper(n) for n in TABLE["a"])
        assert isinstance(SETTINGS, Settings) and xml.dom.minidom.parseString("<a/>")
        return math.floor(x * share) + inner() + SETTINGS.bonus + len(os.path.basename(FILE))

    def make(n):
        if n:
            def nested(x):
                text = """a
      b"""
                return x + n, text
        return nested

    def uses_the_config():
        return batch_size

    def early():
        return later()

    made_early = CodeFromFunction("f", early)

    def later():
        return "later"
'''


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    write_files(tmp_path, {"a_recipe.py": RECIPE})
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("a_recipe")
    del sys.modules["a_recipe"]


@pytest.mark.parametrize("name", ["step", "other"])
def test_it_runs_without_its_module_and_overwrites_no_option(recipe, name):
    options = {"learning_rate": 0.1, "helper": 1, "math": 2, "sum": 3, "Settings": 4, "TABLE": 5}
    text = ReturnnConfig(options, python_epilog=[CodeFromFunction(name, recipe.step)]).text()
    assert "a_recipe" not in text
    assert run_code(f"{text}print({name}(4), {', '.join(options)})") == f"{recipe.step(4)} 0.1 1 2 3 4 5\n"


def test_a_nested_function_keeps_its_strings_and_values(recipe):
    assert execute(CodeFromFunction("nested", recipe.make(2)).get())["nested"](1) == recipe.make(2)(1)


def test_a_name_that_the_module_lacks_comes_from_the_config(recipe):
    config = ReturnnConfig({"batch_size": 7}, python_prolog=CodeFromFunction("f", recipe.uses_the_config))
    assert execute(config.text())["f"]() == 7


def test_a_helper_that_is_defined_later(recipe):
    assert execute(recipe.made_early.get())["f"]() == "later"


def test_what_it_brings_along_is_not_hashed(recipe):
    assert short_hash(CodeFromFunction("f", recipe.make(2))) == short_hash(("f", "a_recipe.make.<locals>.nested"))


def test_a_worker_writes_the_text_from_before_an_edit(recipe, tmp_path):
    objects = [CodeFromFunction("f", recipe.step), ReturnnConfig({"g": recipe.make(2)})]
    (tmp_path / "job").write_bytes(pickle.dumps(objects))
    write_files(tmp_path, {"a_recipe.py": "\n    # moved\n" + RECIPE.replace("x + n", "x - n").replace("= 3", "= 4")})
    worker = """
        import pickle
        code, config = pickle.load(open("job", "rb"))
        exec(code.get() + config.text())
        print(f(4), g(1)[0])
    """
    assert run_code(worker, cwd=tmp_path) == f"{recipe.step(4)} 3\n"


@pytest.mark.parametrize("func", [len, eval("lambda: 0")])
def test_no_source(func):
    with pytest.raises(SourceError, match="CodeFromFunction\\('f'\\)"):
        CodeFromFunction("f", func)


def test_a_self_contained_function_keeps_its_text_outside_a_config():
    source = "def scale(x, *, factor=2):\n    return x * factor\n"
    assert CodeFromFunction("scale", scale).get() == source
    assert CodeFromFunction("f", scale).get().startswith(f"def _f_{short_hash(source)}():\n    def scale(")
    assert Assign("f", lambda x: x).get() == "f = lambda x: x\n"


def scale(x, *, factor=2):
    return x * factor


def annotated(code: CodeFromFunction, share: fractions.Fraction = 1) -> ReturnnConfig:
    return share


def test_a_package_that_only_an_annotation_names_is_not_imported():
    text = CodeFromFunction("f", annotated).get()
    assert "i6_serialization" not in text
    assert execute(text)["f"].__annotations__["share"] is fractions.Fraction


def test_a_copy_keeps_the_constants_of_its_time(recipe):
    copied = copy.deepcopy(CodeFromFunction("f", recipe.step))
    expected = recipe.step(4)
    recipe.TABLE["a"].append(3)
    assert execute(copied.get())["f"](4) == expected


def test_loading_a_job_leaves_the_classes_of_the_recipe_alone(recipe):
    before = dict(vars(recipe.Settings))
    code = CodeFromFunction("f", recipe.step)
    assert pickle.loads(pickle.dumps(code)).get() == code.get()
    assert {name: vars(recipe.Settings)[name] for name in before} == before


def test_a_prolog_does_not_hide_built_ins():
    config = ReturnnConfig({}, python_prolog="from math import *", python_epilog=Assign("f", lambda: pow(2, 3, 5)))
    assert execute(config.text())["f"]() == 3
