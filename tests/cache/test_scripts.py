"""One function under several names, and files that are edited after their import."""

import functools
import inspect
import pickle
import sys
from concurrent.futures import Future

import pytest

from i6_serialization import (
    Assign,
    CheckpointFailedError,
    CodeFromFunction,
    checkpoint,
    content_hash,
    serialize_funct,
    short_hash,
    to_python,
)
from tests.source.support import load  # noqa: F401
from tests.support import execute, run_python, write_files

# ruff: noqa: F811

TRAIN = """
    import dataclasses, enum, sys, typing
    import library
    from i6_serialization import Executor, checkpoint

    class Unit(enum.Enum):
        WORD = 1

    @dataclasses.dataclass
    class Settings:
        unit: Unit = Unit.WORD

        class Score(typing.NamedTuple):
            value: int

    @checkpoint
    def train(settings):
        print("ran")
        return Settings.Score(1), settings

    @checkpoint(version="1")
    def versioned(size):
        print("ran")
        return Settings(), bytes(size)

    def decode(settings):
        print("ran")
        return settings

    def main():
        score, settings = train(Settings())
        assert type(score) is Settings.Score and settings == Settings()
        assert versioned(1)[0] == versioned(2**21)[0] == library.first([Settings()]) == Settings()
        with Executor() as executor:
            assert executor.submit(decode, Settings()).result() == Settings()

    if __name__ == "__main__":
        main()
        assert not {"train", "lab.train"} & sys.modules.keys()
"""
LIBRARY = "import i6_serialization\n@i6_serialization.checkpoint\ndef first(items):\n print('ran')\n return items[0]"
IMPORT = ("-c", "import train; train.main()")


@pytest.mark.parametrize(
    ("ways", "runs"),
    [
        ([("train.py",), IMPORT, ("-m", "train")], [5, 0, 0]),
        ([IMPORT, ("train.py",)], [5, 0]),
        # Under `version`, the key names the module, and a script's name is that of its file alone.
        ([("-c", "import lab.train; lab.train.main()"), ("-m", "lab.train"), ("lab/train.py",)], [5, 0, 2]),
    ],
    ids=["script first", "import first", "in a package"],
)
def test_running_a_script_and_importing_it_share_results(tmp_path, ways, runs):
    files = {"train.py": TRAIN, "library.py": LIBRARY}
    write_files(tmp_path, files | {f"lab/{name}": text for name, text in files.items()} | {"lab/__init__.py": ""})
    results = [run_python(*way, cwd=tmp_path) for way in ways]
    assert [result.stdout.count("ran") for result in results] == runs
    assert not any("CheckpointFailed" in result.stderr for result in results)


def test_a_rerun_after_an_import_reaches_the_script(tmp_path):
    script = """
        import os
        from i6_serialization import checkpoint
        class Box: pass
        @checkpoint
        def read(box): return os.environ["VALUE"], box
        if __name__ == "__main__":
            value, box = read(Box())
            print(value, type(box) is Box)
    """
    write_files(tmp_path, {"train.py": script})
    run_python("train.py", cwd=tmp_path, VALUE="old")
    run_python("-c", "from train import *; read.rerun(Box())", cwd=tmp_path, VALUE="new")
    assert run_python("train.py", cwd=tmp_path, VALUE="unused").stdout == "new True\n"


def test_a_comment_added_after_the_import_changes_no_key(tmp_path):
    files = {
        "helpers.py": "def double(x): return 2 * x",
        "models.py": "class Model:\n def size(self): return 3",
        "lab.py": "import helpers, i6_serialization\n@i6_serialization.checkpoint\n"
        "def train(model):\n print('ran')\n return helpers.double(model.size())",
    }
    write_files(tmp_path, files)
    start, call = "import models, lab, pathlib\n", "print(lab.train(models.Model()))"
    edit = "for p in pathlib.Path().glob('*.py'): p.write_text('# a note\\n' + p.read_text())\n"
    outputs = [run_python("-B", "-c", start + step + call, cwd=tmp_path).stdout for step in ("", edit)]
    assert outputs == ["ran\n6\n", "6\n"]


def square(x):
    print("ran")
    return x * x


class Squarer:
    def __call__(self, x):
        return square(x)

    def apply(self, x):
        return square(x)

    @staticmethod
    def static(x):
        return square(x)


@pytest.mark.parametrize("func", [square, functools.partial(square), Squarer(), Squarer().apply, Squarer.static])
def test_a_cached_function_under_a_second_name_can_be_pickled(func, tmp_path, runs):
    cached = checkpoint(tmp_path / "own")(func)
    copy = pickle.loads(pickle.dumps(cached))
    assert (cached(3), copy(3), runs()) == (9, 9, 1) and copy.why(3).hit


def test_a_cached_function_that_takes_over_the_name_is_pickled_by_it(load, monkeypatch):
    module = load("def f(): return 1", "recipe")
    monkeypatch.setitem(sys.modules, "recipe", module)
    module.f = checkpoint(module.f)
    assert pickle.loads(pickle.dumps(module.f)) is module.f


def test_a_second_name_stands_for_the_original():
    cached = checkpoint(square)
    assert (short_hash(cached), content_hash([cached])) == (short_hash(square), content_hash([square]))
    assert short_hash(Assign("f", cached)) == short_hash(Assign("f", cached.cached))
    assert serialize_funct(cached, [1])[0] == serialize_funct(square, [1])[0]
    assert (cached.__name__, inspect.signature(cached)) == ("square", inspect.signature(square))
    assert execute(to_python({"f": cached}))["f"](3) == 9
    assert execute(CodeFromFunction("f", cached).get())["f"](3) == 9


def test_a_future_is_named_as_the_reason_for_having_no_key():
    with pytest.raises(CheckpointFailedError, match=r"argument x: it is or holds a future.*result\(\)"):
        checkpoint(on_error="raise")(square)({"model": [Future()]})
