"""Which packages are libraries, and how the objects of libraries count."""

import copy
import pickle
import sys

import pytest

import i6_serialization as i6
from i6_serialization.hashing.content import key_hash
from i6_serialization.source.homes import import_roots, is_installed
from i6_serialization.values.origin import is_library
from tests.support import execute, run_python, write_files

RECORD = "tool/__init__.py,sha256=a,1\n"
LAYOUTS = {
    "wheel": (True, "target", {"Other_name-1.dist-info/RECORD": RECORD}),
    "setup.py install": (True, "target", {"tool-1.egg-info/installed-files.txt": "../tool/__init__.py\n"}),
    "system package": (True, "dist-packages", {"tool-1.egg-info/top_level.txt": "tool\n"}),
    "clone": (False, "clone", {"tool.egg-info/top_level.txt": "tool\n", "tool.egg-info/SOURCES.txt": RECORD}),
    "editable": (False, "clone", {"tool-1.dist-info/RECORD": "__editable__.tool-1.pth,,\n"}),
    "beside a library": (False, "target", {"mytool-1.dist-info/RECORD": f"my{RECORD}"}),
}


@pytest.mark.parametrize(("expected", "folder", "metadata"), LAYOUTS.values(), ids=LAYOUTS)
def test_metadata_tells_a_library(tmp_path, monkeypatch, expected, folder, metadata):
    root = tmp_path / folder
    write_files(root, {"tool/__init__.py": "", "tool/generated.py": "", **metadata})
    monkeypatch.syspath_prepend(root)
    assert is_installed("tool") == expected
    assert is_library({"__name__": "tool.generated", "__file__": str(root / "tool/generated.py")}) == expected
    assert import_roots("tool") == [str(root)]


def test_a_key_covers_the_submodules_that_a_package_imports(tmp_path):
    script = """
        import nets, i6_serialization as i6
        def build(name):
            return getattr(nets, name).SIZE
        keys = [i6.serialize_funct(build, ["lstm"])[0]]
        import nets.tools
        with open(nets.__file__, "w") as file:
            file.write("from . import tools")
        keys.append(i6.serialize_funct(build, ["lstm"])[0])
        nets.lstm.SIZE = 2
        keys.append(i6.serialize_funct(build, ["lstm"])[0])
        assert keys[0] == keys[1] != keys[2]
    """
    imports = "import typing\nfrom . import lstm\nif typing.TYPE_CHECKING:\n    from . import tools"
    package = {"nets/__init__.py": imports, "nets/lstm.py": "SIZE = 1", "nets/tools.py": ""}
    write_files(tmp_path, {"script.py": script, **package})
    assert run_python("script.py", cwd=tmp_path).stderr == ""


def test_a_target_that_fails_to_import_has_no_lasting_hash(tmp_path):
    pytest.importorskip("omegaconf")
    script = """
        import omegaconf, i6_serialization as i6
        absent, broken = (omegaconf.OmegaConf.create({"_target_": name}) for name in ("absent.Net", "nets.gpu.Net"))
        i6.content_hash(absent), i6.serialize_funct(len, [broken])
        try:
            i6.content_hash(broken)
        except i6.UnstableHashError as error:
            print(error)
    """
    write_files(tmp_path, {"script.py": script, "nets/gpu.py": "import no_such_kernels"})
    assert "importing nets.gpu fails here" in run_python("script.py", cwd=tmp_path).stdout


def test_a_model_of_an_installed_pydantic_1_is_hashed(tmp_path):
    pytest.importorskip("pydantic.v1")
    script = """
        import sys, pydantic.v1 as first, i6_serialization as i6
        first.BaseModel.__module__, sys.modules["pydantic.main"] = "pydantic.main", first.main
        models = [first.create_model("Search", __module__="__main__", beam=beam)(beam=1) for beam in (4, 4, 8)]
        one, same, other = map(i6.content_hash, models)
        assert one == same != other
        assert b"<notes>" not in i6.sis_hash_helper(i6.Assign("search", models[0]))  # as released
    """
    write_files(tmp_path, {"script.py": script})
    assert "Error" not in run_python("script.py", cwd=tmp_path).stderr


def test_a_registered_package_counts_by_its_code_also_in_a_worker(tmp_path):
    script = """
        import sys
        sys.path.insert(0, "target")
        import tool, i6_serialization as i6

        def score():
            return tool.Scorer().score(), i6.content_hash(tool.Scorer)

        if __name__ == "__main__":
            by_name = i6.content_hash(tool.Scorer)
            i6.register_own_code("tool")
            with i6.Executor("cache") as executor:
                result, in_worker = executor.submit(score).result()
            print(result, by_name, by_name != in_worker == i6.content_hash(tool.Scorer))
    """
    printed = []
    for number in (1, 20):
        code = f"class Scorer:\n    def score(self): return {number}"
        write_files(
            tmp_path, {"main.py": script, "target/tool/__init__.py": code, "target/t-1.dist-info/RECORD": RECORD}
        )
        printed.append(run_python("main.py", cwd=tmp_path).stdout.split())
    assert printed == [["1", printed[0][1], "True"], ["20", printed[0][1], "True"]]


@pytest.mark.parametrize("name", ["my-project", "json", "i6_serialization.hashing", sys, ""])
def test_only_names_of_editable_packages_are_registered(name):
    with pytest.raises(i6.ArgumentError):
        i6.register_own_code(name)


def test_a_misspelt_package_gives_a_warning():
    done = run_python("-c", "import i6_serialization as i6; i6.register_own_code('pytest', 'pytset.parts')")
    assert done.stderr.count("finds no package") == done.stderr.count("finds no package 'pytset.parts'") == 1


def test_a_worker_that_lacks_the_scripts_patch_stores_nothing_under_its_key(tmp_path):
    write_files(tmp_path, {"main.py": """
        import string, i6_serialization as i6

        def title():
            return string.capwords("a")

        string.capwords = lambda text: "patched"
        with i6.Executor() as executor:
            print(executor.submit(title).result(), i6.checkpoint(title)())
    """})  # fmt: skip
    done = run_python("main.py", cwd=tmp_path)
    assert done.stdout.split() == ["A", "patched"]
    assert "string.capwords (patched), so its result is stored under the worker's key" in done.stderr


@pytest.mark.parametrize(
    ("library", "name", "arguments"),
    [("functools", "cache", ()), ("numba", "njit", ()), ("numpy", "frompyfunc", (1, 1))],
)
def test_assign_sees_the_function_in_a_wrapper_without_an_import_path(library, name, arguments):
    wrap = getattr(pytest.importorskip(library), name)

    def hashed(factor):
        return i6.short_hash(i6.Assign("a", wrap(lambda x: x * factor, *arguments)))

    assert hashed(2) == hashed(2) != hashed(3)


def test_a_module_that_only_the_call_can_import_gives_no_stale_result(tmp_path):
    script = """
        import sys, i6_serialization as i6

        @i6.checkpoint
        def score():
            sys.path.insert(0, "tools")
            import scorer
            return scorer.SCORE

        print(score())
    """
    for number in ("1", "20"):
        write_files(tmp_path, {"main.py": script, "tools/scorer.py": f"SCORE = {number}"})
        done = run_python("main.py", cwd=tmp_path)
        assert done.stdout.split() == [number]
        assert "imports scorer" in done.stderr


def test_a_numba_function_counts_by_its_logic_and_options():
    numba = pytest.importorskip("numba")

    def times(factor):
        return lambda x: x * factor

    compiled = [numba.njit(times(2)), numba.njit(times(3)), numba.njit(fastmath=True)(times(2))]
    compiled += [numba.vectorize(times(2)), numba.vectorize(times(3))]
    keys = list(map(key_hash, compiled))
    assert compiled[0](1) == compiled[3](1) == 2
    assert list(map(key_hash, compiled)) == keys
    assert len(set(keys)) == len(keys)


def test_a_distribution_holds_the_global_generator_by_name():
    stats, numpy = pytest.importorskip("scipy.stats"), pytest.importorskip("numpy")
    assign = i6.Assign("tempo", stats.uniform(0.9, 0.2))
    before = i6.short_hash(assign)
    numpy.random.rand()
    for twin in (assign, copy.deepcopy(assign), pickle.loads(pickle.dumps(assign))):
        assert i6.short_hash(twin) == before != i6.short_hash(i6.Assign("tempo", stats.uniform(0.9, 0.3)))
    assert execute(i6.to_python({"tempo": assign.value}))["tempo"].random_state is numpy.random.mtrand._rand
    assign.value.random_state = 1
    assert i6.short_hash(assign) != before


def test_the_sizes_of_a_dim_count():
    tensor, numpy = pytest.importorskip("returnn.tensor"), pytest.importorskip("numpy")
    batch = tensor.Dim(1, name="batch")
    sizes = [tensor.Tensor("sizes", [batch], "int32", raw_tensor=numpy.array([n], "int32")) for n in (3, 4, 3)]
    one, other, again = (key_hash(tensor.Dim(each, name="time")) for each in sizes)
    assert one == again != other


def test_check_reports_a_path_and_a_variable_of_one_name():
    configs = {cls.__name__: i6.Collection([i6.Assign("a", cls("size"))]) for cls in (i6.Path, i6.Variable)}
    assert "hash-collision" in [problem.code for problem in i6.check(configs)]


def test_names_that_differ_between_versions_have_one_hash(tmp_path):
    write_files(tmp_path, {"main.py": """
        import os, typing, i6_serialization as i6
        names = [typing.Any, os.path.normpath]
        print(i6.content_hash(names)[:12], i6.short_hash(i6.Assign("a", names)))
    """})  # fmt: skip
    assert run_python("main.py", cwd=tmp_path).stdout.split() == ["fa8d4c0488e0", "4KoZ6YwUz8qo"]
