"""Carried code gives the recipe's results in RETURNN, in its workers, and from a job that is older than an edit."""

import json
import os
import pathlib
import pickle
import shutil
import subprocess

import pytest

from i6_serialization import Assign, ReturnnConfig, check
from tests.support import environment, execute, run_python, write_files

RECIPE = (pathlib.Path(__file__).parent / "carried_code.py").read_text()

MANAGER = """
    import copy, json, pickle, warnings
    import recipe
    from i6_serialization import Assign, CodeFromFunction, CodeWrapper, ReturnnConfig, short_hash

    warnings.simplefilter("error", UserWarning)
    calls = {f.__name__: f for f in [*recipe.FUNCTIONS, *recipe.PASTED[2:]]}
    calls.update(recipe.VALUES, renamed=recipe.keyword_only)
    prolog = ["import dataclasses, enum, functools, typing as t", *recipe.PASTED]
    epilog = [CodeFromFunction(f.__name__, f) for f in recipe.FUNCTIONS]
    epilog += [CodeFromFunction("renamed", recipe.keyword_only), Assign("assigned", recipe.closure(5))]
    calls["assigned"] = recipe.closure(5)
    # An option from above that refers to definitions from below.
    epilog.append(f"hooks.update({', '.join(f'{name}={name}' for name in calls)})")
    options = {"hooks": {}, **recipe.VALUES}
    config = ReturnnConfig({}, options, python_prolog=prolog, python_epilog=epilog)
    config.write("returnn.config")
    open("job", "wb").write(pickle.dumps(copy.deepcopy(config)))
    print(json.dumps({"hash": short_hash(epilog), "results": {name: repr(call()) for name, call in calls.items()}}))
"""

TRAINING = """
    import json, multiprocessing, pickle
    from returnn.config import Config, SubProcCopyGlobalConfigPreInitFunc, get_global_config, set_global_config
    from returnn.util.multi_proc_non_daemonic_spawn import NonDaemonicSpawnContext

    def results(hooks):
        return {name: repr(hook()) for name, hook in hooks.items()}

    def work(hooks, depth):
        own = get_global_config().typed_value("hooks")
        print(json.dumps(results(own)), json.dumps(results(hooks)), sep="\\n", flush=True)
        if depth:  # as a MultiProcDataset inside the loader's worker
            context = NonDaemonicSpawnContext(process_pre_init_func=SubProcCopyGlobalConfigPreInitFunc())
            worker = context.Process(target=work, args=(hooks, depth - 1))
            worker.start()
            worker.join()
            assert worker.exitcode == 0

    if __name__ == "__main__":
        config = Config()
        config.load_file("returnn.config")
        set_global_config(config)
        work(config.typed_value("hooks"), 2)
"""

JOB = """
    import pickle, sys
    from i6_serialization import short_hash
    config = pickle.load(open("job", "rb"))
    config = pickle.loads(pickle.dumps(config))
    config.write(sys.argv[1])
    print(short_hash(config.python_epilog))
"""


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    """A folder with the config and the pickled job, after whose making the recipe was edited."""
    folder = tmp_path_factory.mktemp("setup")
    write_files(folder, {"recipe.py": RECIPE, "manager.py": MANAGER, "job.py": JOB, "run/training.py": TRAINING})
    expected = json.loads(run_python("manager.py", cwd=folder, PYTHONDONTWRITEBYTECODE="1").stdout)
    edited = "# moved\n" + RECIPE.replace("FACTOR = 3", "FACTOR = 4").replace("x * FACTOR", "x + FACTOR")
    edited = edited.replace("WARM = 2", "WARM = 1").replace("n=4", "n=5").replace("0.5", "0.75")
    (folder / "recipe.py").write_text(edited.replace("Plan", "Renamed").replace("FAST = 1", "FAST = 2"))
    return folder, expected


def test_returnn_and_its_workers_give_the_results_of_the_recipe(setup):
    pytest.importorskip("returnn")
    folder, expected = setup
    shutil.copy(folder / "returnn.config", folder / "run")
    text = (folder / "returnn.config").read_text()
    assert "i6_serialization" not in text and "sys.path" not in text and text.count("def _portable") == 1
    lines = run_python("training.py", cwd=folder / "run", PYTHONPATH="").stdout.splitlines()
    assert [json.loads(line) for line in lines if line.startswith("{")] == [expected["results"]] * 6


def test_a_job_writes_the_text_from_before_an_edit(setup):
    folder, expected = setup
    assert run_python("job.py", "later.config", cwd=folder).stdout.strip() == expected["hash"]
    assert (folder / "later.config").read_text() == (folder / "returnn.config").read_text()


@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_a_job_writes_that_text_with_another_python(setup, version):
    folder, expected = setup
    pythons = sorted(pathlib.Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    if not pythons:
        pytest.skip(f"needs Python {version} from pyenv")
    packages = folder / f"packages{version}"
    packages.mkdir()
    for name in ("attr", "attrs", "cloudpickle"):
        (packages / name).symlink_to(pathlib.Path(__import__(name).__file__).parent)
    variables = environment()
    variables["PYTHONPATH"] += f"{os.pathsep}{packages}"
    done = subprocess.run(
        [pythons[0], "job.py", "other.config"], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert done.stdout.strip() == expected["hash"], done.stderr
    assert (folder / "other.config").read_text() == (folder / "returnn.config").read_text()


ARRAYS = """
    import numpy
    from i6_serialization import Assign, CodeFromFunction, ReturnnConfig

    TABLES = {"steps": numpy.arange(3.0)}

    def carried():
        return TABLES["steps"] * 2

    hooks = "def option(): return rates\\ndef assigned(): return pairs\\n"
    hooks += "hooks = {'carried': carried, 'option': option, 'assigned': assigned}"
    pairs = numpy.array([(1, "a")], dtype=[("n", "i4"), ("s", "U1")])
    epilog = [CodeFromFunction("carried", carried), Assign("pairs", pairs), hooks]
    config = ReturnnConfig({"rates": numpy.eye(2)}, python_epilog=epilog)
"""


def test_arrays_reach_the_workers(tmp_path):
    pytest.importorskip("returnn")
    write_files(tmp_path, {"recipe.py": ARRAYS, "run/training.py": TRAINING})
    script = "import recipe as r; r.config.write('run/returnn.config'); print(repr(r.pairs))"
    pairs = run_python("-c", script, cwd=tmp_path).stdout.strip()
    expected = {"carried": "array([0., 2., 4.])", "option": "array([[1., 0.],\n       [0., 1.]])", "assigned": pairs}
    lines = run_python("training.py", cwd=tmp_path / "run", PYTHONPATH="").stdout.splitlines()
    assert [json.loads(line) for line in lines if line.startswith("{")] == [expected] * 6


def results_in_workers(folder, recipe):
    """Return what the recipe's hooks give in RETURNN and its workers, if a job writes the config."""
    pytest.importorskip("returnn")
    write_files(folder, {"recipe.py": recipe, "job.py": JOB, "run/training.py": TRAINING})
    run_python("-c", "import pickle, recipe; open('job', 'wb').write(pickle.dumps(recipe.config))", cwd=folder)
    run_python("job.py", "run/returnn.config", cwd=folder)
    lines = run_python("training.py", cwd=folder / "run").stdout.splitlines()
    first, *others = [json.loads(line) for line in lines if line.startswith("{")]
    assert others == [first] * 5
    return first


PASTED = """
    import dataclasses, enum, typing
    from dataclasses import KW_ONLY
    from decorators import doubled
    from i6_serialization import Import, ReturnnConfig

    T = typing.TypeVar("T", bound=int)

    class Box(typing.Generic[T]):
        pass

    class Mode(enum.Enum):
        FAST = 1

    @dataclasses.dataclass
    class Window:
        _: KW_ONLY
        shift: int = 1

    @doubled
    def decorated(*, n=2):
        return n

    def generic():
        return Box.__parameters__ == (T,), T.__bound__, unset is dataclasses.MISSING

    def same_classes():
        return mode is Mode.FAST, window == Window(shift=2), is_fast(mode), index

    prolog = ["import dataclasses, enum, typing", "from dataclasses import KW_ONLY", Import("decorators.doubled")]
    prolog += ["T = typing.TypeVar('T', bound=int)", Box, Mode, Window, "unset = dataclasses.MISSING"]
    hooks = "hooks = {'decorated': decorated, 'generic': generic, 'same_classes': same_classes}"
    config = ReturnnConfig(
        {"mode": Mode.FAST, "window": Window(shift=2), "index": (..., 0), "type": "a", "vars": [], "globals": {}},
        {"is_fast": lambda mode: mode is Mode.FAST},
        python_prolog=prolog,
        python_epilog=[generic, same_classes, decorated, hooks],
    )
"""

DECORATORS = """
    import functools

    def doubled(function):
        @functools.wraps(function)
        def wrapper():
            return 2 * function()
        return wrapper
"""


def test_pasted_code_and_options_share_their_classes_and_reach_the_workers(tmp_path):
    write_files(tmp_path, {"decorators.py": DECORATORS})
    assert results_in_workers(tmp_path, PASTED) == {
        "decorated": "4",
        "generic": "(True, <class 'int'>, True)",
        "same_classes": "(True, True, True, (Ellipsis, 0))",
    }
    assert "from recipe" not in (tmp_path / "run/returnn.config").read_text()


class Plain:
    size = 1


def test_an_option_keeps_a_pasted_class_whose_name_is_used_again():
    config = ReturnnConfig({"value": Plain()}, python_prolog=[Plain, "first, Plain = Plain, None"])
    names = execute(config.text())
    assert type(names["value"]) is names["first"]


def test_an_option_imports_a_pasted_class_that_imported_code_uses(tmp_path):
    recipe = """
        from i6_serialization import Import, ReturnnConfig, check
        from modes import Mode

        epilog = [Import("modes.is_fast"), "def hook(): return is_fast(mode)", "hooks = {'hook': hook}"]
        config = ReturnnConfig({"mode": Mode.FAST}, python_prolog=["import enum", Mode], python_epilog=epilog)
        assert "carried-code" in [problem.code for problem in check(config)]
    """
    modes = "import enum\nclass Mode(enum.Enum):\n    FAST = 1\ndef is_fast(mode): return mode is Mode.FAST"
    write_files(tmp_path, {"modes.py": modes})
    assert results_in_workers(tmp_path, recipe) == {"hook": "True"}


def test_a_class_variable_without_a_space_is_no_field(tmp_path):
    recipe = """
        import dataclasses
        from typing import ClassVar
        from i6_serialization import CodeFromFunction, ReturnnConfig

        @dataclasses.dataclass
        class Plan:
            count:ClassVar[int]=7

        def fields():
            return len(dataclasses.fields(Plan))

        config = ReturnnConfig({}, python_epilog=[CodeFromFunction("fields", fields), "hooks = {'fields': fields}"])
    """
    assert results_in_workers(tmp_path, recipe) == {"fields": "0"}


def make_rate(peak):
    def rate():
        return peak

    return rate


rate = make_rate(2)


def test_a_job_stores_a_closure_that_its_module_offers_by_name():
    config = ReturnnConfig({}, {"rate": rate})
    assert pickle.loads(pickle.dumps(config)).post_config["rate"] is rate


@pytest.mark.parametrize(
    ("code", "is_needed"),
    [
        ("def f(x):\n    return x[..., 0]", False),
        ("class Empty: ...", False),
        ("size: tuple[int, ...] = ()  # no TypeVar", False),
        ("from dataclasses import MISSING", True),
        ("def f(index=...): pass", True),
        ("result = NotImplemented", True),
    ],
)
def test_only_a_config_that_holds_a_constant_prepares_for_it(code, is_needed):
    config = ReturnnConfig({}, python_epilog=code)
    assert ("_SendConstants" in config.text()) == is_needed
    assert check(config) == []


def test_only_a_config_with_arrays_prepares_for_them():
    numpy = pytest.importorskip("numpy")
    assert "_SendArrays" in ReturnnConfig({}, python_epilog=Assign("x", [numpy.ones(2)])).text()
    assert "_SendArrays" not in ReturnnConfig({"x": numpy.float32(2)}).text() + Assign("x", numpy.ones(2)).get()
    assert check(ReturnnConfig({"x": numpy.ones(2)})) == []
