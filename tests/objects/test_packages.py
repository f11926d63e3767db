import concurrent.futures

import pytest

from i6_serialization import (
    ArgumentError,
    ExternalImport,
    Import,
    Path,
    ReturnnConfig,
    ReturnnConfigV2,
    TorchCollection,
    content_hash,
)
from tests.support import run_python, write_files


@pytest.fixture
def setup(tmp_path, monkeypatch):
    files = {
        "lab/__init__.py": "",
        "lab/nets/__init__.py": "",
        "lab/nets/small.py": "from lab.shared import BASE\nSIZE = BASE",
    }
    write_files(tmp_path / "recipe", {**files, "lab/shared.py": "BASE = 1"})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def size_in(config_file, **variables):
    return run_python(
        "-c", f"import runpy; print(runpy.run_path({str(config_file)!r})['SIZE'])", cwd="/", **variables
    ).stdout


def test_the_recipe_folder_is_importable(setup):
    ReturnnConfig({}, python_epilog=TorchCollection([Import("lab.nets.small.SIZE")])).write(setup / "out" / "c")
    assert size_in(setup / "out" / "c") == "1\n"


@pytest.mark.parametrize("package", ["lab", "lab.nets", Path("recipe/lab")])
def test_a_local_copy_is_safe_from_later_edits(setup, package):
    collection = TorchCollection([Import("lab.nets.small.SIZE")], packages={package}, make_local_package_copy=True)
    config = ReturnnConfig({}, python_epilog=[collection])
    config.text(), repr(config)
    assert [path.name for path in setup.iterdir()] == ["recipe"]
    config.write(setup / "out" / "c")
    write_files(setup, {"recipe/lab/nets/small.py": "SIZE = 22"})
    assert size_in(setup / "out" / "c", PYTHONPATH=str(setup / "recipe")) == "1\n"
    config.write(setup / "out" / "c")
    assert size_in(setup / "out" / "c") == "22\n"


def test_get_copies_to_the_output_of_the_job_it_runs_in(setup, monkeypatch):
    collection = TorchCollection([], packages={"lab"}, make_local_package_copy=True)
    (setup / "job" / "work").mkdir(parents=True)
    monkeypatch.chdir(setup / "job" / "work")
    assert collection.get() == collection.get()
    assert (setup / "job" / "output" / "lab" / "shared.py").exists()


@pytest.mark.parametrize(
    ("package", "folder", "cause"), [("lba", "out", "no folder"), ("lab", "recipe", "holds the other")]
)
def test_a_copy_that_cannot_be_made_loses_nothing(setup, package, folder, cause):
    config = ReturnnConfig({}, python_epilog=TorchCollection([], packages=[package], make_local_package_copy=True))
    with pytest.raises(ArgumentError, match=cause):
        config.write(setup / folder / "c")
    assert (setup / "recipe" / "lab" / "shared.py").exists() and not (setup / folder / "c").exists()


def copying(package="lab.nets"):
    return TorchCollection([Import("lab.nets.small.SIZE")], packages={package}, make_local_package_copy=True)


@pytest.mark.parametrize("package", ["lab", "lab.nets"])
@pytest.mark.parametrize(
    "make",
    [
        lambda code, root: ReturnnConfig({"base": Import("lab.shared.BASE")}, python_epilog=code),
        lambda code, root: ReturnnConfig({}, python_prolog=Import("lab.shared.BASE"), python_epilog=code),
        lambda code, root: ReturnnConfigV2({"base": Import("lab.shared.BASE")}, python_epilog=code),
        lambda code, root: ReturnnConfig({}, python_epilog=[ExternalImport(Path(root)), code]),
        lambda code, root: ReturnnConfig({}, python_prolog=TorchCollection([Import("lab.shared")]), python_epilog=code),
        lambda code, root: ReturnnConfig(
            {}, python_prolog=f"import sys\nsys.path.insert(0, {root!r})\nimport lab.shared", python_epilog=code
        ),
        lambda code, root: ReturnnConfig(
            {}, python_prolog="from __future__ import annotations", python_epilog=code, black_formatting=False
        ),
    ],
)
def test_the_copy_runs_whatever_else_imports_from_its_package(setup, make, package):
    make(copying(package), str(setup / "recipe")).write(setup / "out" / "c")
    write_files(setup, {"recipe/lab/nets/small.py": "SIZE = 22"})
    assert size_in(setup / "out" / "c") == "1\n"


def test_the_copy_stays_first_on_the_path_that_loader_workers_inherit(setup):
    ReturnnConfig({}, python_epilog=[copying(), TorchCollection([])]).write(setup / "out" / "c")
    code = f"import runpy, sys; runpy.run_path({str(setup / 'out' / 'c')!r}); print(sys.path[0])"
    assert run_python("-c", code).stdout == f"{setup / 'out'}\n"


@pytest.mark.parametrize(("model", "size"), [("SIZE = 5", "5"), ("from lab import WIDTH as SIZE", "run\n7")])
def test_the_package_above_a_copy_runs_only_if_it_is_needed(setup, model, size):
    files = {"lab/__init__.py": "print('run')\nfrom . import nets\nWIDTH = 7", "lab/nets/small.py": model}
    write_files(setup / "recipe", files)
    ReturnnConfig({}, python_epilog=copying()).write(setup / "out" / "c")
    write_files(setup / "recipe", {"lab/__init__.py": "WIDTH = 8"})
    assert size_in(setup / "out" / "c") == f"{size}\n"


@pytest.mark.parametrize("model", ["from lab import SIZE", "from lab import *"])
def test_star_imports_pass_through_the_package_above_a_copy(setup, model):
    files = {"lab/__init__.py": "from .sizes import *", "lab/sizes.py": "SIZE = 7", "lab/nets/small.py": model}
    write_files(setup / "recipe", files)
    ReturnnConfig({}, python_epilog=copying()).write(setup / "out" / "c")
    assert size_in(setup / "out" / "c") == "7\n"


def test_several_writers_can_make_one_copy(setup):
    config = ReturnnConfig({}, python_epilog=copying())
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(config.write, [setup / "out" / "c"] * 100))
    assert size_in(setup / "out" / "c") == "1\n"
    assert sorted(path.name for path in (setup / "out" / "lab").iterdir() if "cache" not in path.name) == [
        "__init__.py",
        "nets",
    ]


def test_the_content_hash_does_not_follow_the_folder(setup, monkeypatch):
    here = content_hash(ReturnnConfig({}, python_epilog=copying()))
    monkeypatch.chdir("recipe/lab")
    assert content_hash(ReturnnConfig({}, python_epilog=copying())) == here
