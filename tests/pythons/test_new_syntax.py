"""What only Python 3.14 and 3.15 can say works in the cache, in workers, in records and in written text."""

import builtins
import sys

import pytest

from i6_serialization import Assign, content_hash, json_dumps, json_loads, short_hash, to_python
from tests.support import execute, run_python, write_files

needs_3_14 = pytest.mark.skipif(sys.version_info < (3, 14), reason="needs Python 3.14")
needs_3_15 = pytest.mark.skipif(sys.version_info < (3, 15), reason="needs Python 3.15")

DEFERRED = """
    import dataclasses, itertools, typing
    from i6_serialization import Executor, checkpoint, json_dumps, json_loads, serialize_cls

    if typing.TYPE_CHECKING:
        from torch import Tensor

    NUMBERS = itertools.count(5)

    @dataclasses.dataclass
    class Settings:
        lr: float = 0.5
        weights: Tensor | None = None

    @serialize_cls
    class Net:
        def __init__(self, size: int, parent: Net | Tensor = None):
            self.size = size

    def work(settings: Settings, net: Tensor) -> Tensor:
        return dataclasses.replace(settings, lr=settings.lr * net.size), repr(NUMBERS)

    @checkpoint
    def train(settings: Settings) -> Tensor:
        print("TRAINING")

        def model(x: Tensor):
            return t"{x}".values

        return model

    if __name__ == "__main__":
        with Executor("calls") as executor:
            print(*executor.submit(work, Settings(), json_loads(json_dumps(Net(2)))).result())
        print(train(Settings())(1))
"""

LAZY = """
    import sys
    lazy import never_installed
    lazy from helpers import scaled
    from i6_serialization import Executor, checkpoint

    UNSET = sentinel("UNSET")

    @checkpoint
    def train(x, limit=UNSET):
        print("TRAINING", flush=True)
        return scaled(x) if limit is UNSET else never_installed.clip(x)

    def work(x, limit=UNSET):
        return scaled(x) if limit is UNSET else never_installed.clip(x)

    if __name__ == "__main__":
        if "early" in sys.argv:
            scaled(0)
        with Executor("calls") as executor:
            print(executor.submit(work, 2).result(), train(3))
"""


@needs_3_14
def test_annotations_may_name_what_is_never_defined(tmp_path):
    write_files(tmp_path, {"main.py": DEFERRED})
    result = "Settings(lr=1.0, weights=None) count(5)\n"
    assert run_python("main.py", cwd=tmp_path).stdout == result + "TRAINING\n(1,)\n"
    assert run_python("main.py", cwd=tmp_path).stdout == result + "(1,)\n"


@needs_3_15
def test_the_code_behind_a_lazy_import_counts_whether_or_not_it_was_used(tmp_path):
    def run(*arguments):
        return run_python("-B", "main.py", *arguments, cwd=tmp_path).stdout

    write_files(tmp_path, {"main.py": LAZY, "helpers.py": "def scaled(x): return 2 * x"})
    assert run() == "TRAINING\n4 6\n"
    assert run("early") == "4 6\n"
    write_files(tmp_path, {"helpers.py": "def scaled(x): return 3 * x"})
    assert run() == "TRAINING\n6 9\n"


@needs_3_14
def test_a_template_is_hashed_by_its_values_and_written():
    one, other = (eval('t"lr {x!r:>4}"', {"x": x}) for x in ([1], [2]))
    written = execute(to_python({"x": one}))["x"]
    assert repr(written) == repr(one)
    assert content_hash(written) == content_hash(one) != content_hash(other)


@needs_3_15
def test_a_frozendict_is_hashed_written_and_stored():
    value = builtins.frozendict(a=[1], b=2)
    for copy in (execute(to_python({"x": value}))["x"], json_loads(json_dumps(value))):
        assert type(copy) is type(value) and copy == value
    assert short_hash(Assign("x", value)) != short_hash(Assign("x", builtins.frozendict(a=[2], b=2)))
