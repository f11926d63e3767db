import pytest

from i6_serialization import ArgumentError, Import, Path, ReturnnConfig, TorchCollection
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
