"""A job that one Python has made is written by another, and the text runs on both.

``I6_PYTHONS`` lists the other interpreters, separated as in ``PATH``. Each needs this package's dependencies.
"""

import json
import os
import pathlib
import subprocess
import sys

import pytest

from tests.support import environment, write_files

HERE = pathlib.Path(__file__).parent
OTHERS = [path for path in os.environ.get("I6_PYTHONS", "").split(os.pathsep) if path]

MANAGER = """
    import copy, json, pickle, warnings
    import recipe
    from i6_serialization import CodeFromFunction, ReturnnConfig, short_hash

    warnings.simplefilter("error", UserWarning)
    calls = getattr(recipe, "CALLS", None) or recipe.FUNCTIONS
    epilog = [CodeFromFunction(f"call_{call.__name__}", call) for call in calls]
    config = ReturnnConfig({}, python_epilog=epilog)
    config.write("first.config")
    open("job", "wb").write(pickle.dumps(copy.deepcopy(config)))
    print(json.dumps([short_hash(epilog), {f"call_{call.__name__}": repr(call()) for call in calls}]))
"""

JOB = """
    import json, pickle
    from i6_serialization import short_hash

    config = pickle.loads(pickle.dumps(pickle.load(open("job", "rb"))))
    config.write("later.config")
    print(json.dumps(short_hash(config.python_epilog)))
"""

RUN = """
    import json, sys

    names = sys.modules["__main__"].__dict__
    exec(compile(open(sys.argv[1]).read(), "config", "exec"), names)
    print(json.dumps({name: repr(call()) for name, call in list(names.items()) if name.startswith("call_")}))
"""

# Only Python 3.14 and later can run this.
DEFERRED = """
    import dataclasses, math, typing

    if typing.TYPE_CHECKING:
        from torch import Tensor

    @dataclasses.dataclass
    class Hen:
        egg: Egg | None = None
        weights: Tensor = None
        sister: Hen = None
        count: typing.ClassVar[Tensor] = 1

    @dataclasses.dataclass
    class Egg:
        hen: Hen = None

    class Row(typing.NamedTuple):
        x: Tensor

    class Plain:
        x: math.nothing

        def three(self, a: Plain, b: "int" | None = None, c: Later = 1) -> Tensor:
            return 3

    def scale(x: Tensor = 2, y: Later = None, z: math.nothing = 0) -> Tensor:
        def inner(a: Tensor) -> Later:
            return a

        class Local:
            b: Tensor

        return inner(x)

    class Later: ...

    HEN = Hen(Egg())

    def classes():
        return repr(HEN).count("None"), Row(1).x, Plain().three(1), len(dataclasses.fields(Hen))

    CALLS = [scale, classes]
"""

LAZY = """
    lazy import colorsys
    lazy from fractions import Fraction

    def convert(x: Fraction = 1):
        return colorsys.rgb_to_hsv(1, 0, 0), str(Fraction(x, 2))

    CALLS = [convert]
"""

# Each with the first version that runs it.
RECIPES = {
    "carried": ((3, 10), (HERE.parent / "returnn" / "carried_code.py").read_text()),
    "annotated": ((3, 10), (HERE / "annotated_code.py").read_text()),
    "deferred": ((3, 14), DEFERRED),
    "lazy": ((3, 15), LAZY),
}
PAIRS = [(sys.executable, sys.executable)]
PAIRS += [pair for other in OTHERS for pair in ((sys.executable, other), (other, sys.executable))]


def run(python, folder, *arguments):
    variables = environment(PYTHONDONTWRITEBYTECODE="1", I6_SERIALIZATION_STANDALONE="1")
    done = subprocess.run([python, *arguments], cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def version_of(python):
    return tuple(run(python, HERE.parent, "-c", "import sys; print(list(sys.version_info[:2]))"))


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.parametrize(("maker", "writer"), PAIRS)
def test_a_job_keeps_its_hash_and_its_results(tmp_path, maker, writer, name):
    needed, recipe = RECIPES[name]
    if version_of(maker) < needed:
        pytest.skip(f"the recipe needs Python {needed[0]}.{needed[1]}")
    write_files(tmp_path, {"recipe.py": recipe, "manager.py": MANAGER, "job.py": JOB, "run.py": RUN})
    job_hash, results = run(maker, tmp_path, "manager.py")
    assert run(writer, tmp_path, "run.py", "first.config") == results
    assert run(writer, tmp_path, "job.py") == job_hash
    for python in {maker, writer}:
        assert run(python, tmp_path, "run.py", "later.config") == results
