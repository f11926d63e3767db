"""Jobs that hold all kinds of values, set up by Sisyphus in one process and compared in another."""

import pytest

from tests.support import SISYPHUS_SETTINGS, write_files
from tests.work.setups import IMPORTS, Setup

pytestmark = [pytest.mark.reference, pytest.mark.slow]

SET_UP = """
from sisyphus import job, loader

loader.config_manager.load_configs()
for each in list(job.created_jobs.values()):
    each._sis_setup_directory()
    if hasattr(each, "create_files"):
        each.create_files()
    open(each._sis_path("finished"), "w").close()
"""

JOBS = """
    from sisyphus import Job, tk

    class Train(Job):
        def __init__(self, config, extra=None, dropped=1):
            self.config, self.dropped = config, dropped
            self.out = self.output_path("returnn.config")
            tk.register_output(f"out_{type(config).__name__}", self.out)

        def create_files(self):
            self.config.write(self.out.get_path())

        @classmethod
        def hash(cls, kwargs):
            del kwargs["dropped"]
            return super().hash({"config": kwargs["config"]})
"""

RICH = """
    import collections, dataclasses, enum, functools, pathlib
    import numpy, pydantic, torch
    from returnn.tensor import Dim
    from sisyphus import tk
    from i6_serialization import *
    from lab import Train

    class Mode(enum.Enum):
        FAST = 1
        SLOW = 2

    class Options(pydantic.BaseModel):
        rate: float = 0.5
        tags: set[str] = {"a", "b", "c"}

    @unhashed_fields("readers")
    @dataclasses.dataclass
    class Data:
        name: str
        readers: int

    SCALE = 2

    def helper(x):
        return x * SCALE

    def step(x):
        return helper(x) + 1

    def main():
        values = {
            "net": torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.BatchNorm1d(8)),
            "table": numpy.arange(100.0),
            "mask": torch.ones(3),
            "dim": Dim(7, name="feature"),
            "schedule": lambda epoch: epoch * 0.25,
            "rest": [Mode.FAST, Options(), {"x", "y", "z"}, float("nan"), pathlib.Path("/data"), range(3)],
            "ordered": collections.OrderedDict(a=functools.partial(max, 1)),
        }
        epilog = [Assign("values", values), Assign("data", Data("train", 2)), CodeFromFunction("step", step)]
        options = {"limit": Unhashed(10), "corpus": HashAs("/new/place", "/old/place")}
        config = ReturnnConfig(options, python_epilog=Collection(epilog))
        job = Train(config, extra=Unhashed(values | {"mode": Mode.FAST}))
"""


def made(folder, config, **files):
    write_files(
        folder, {"settings.py": SISYPHUS_SETTINGS, "recipe/lab.py": JOBS, "config/__init__.py": config, **files}
    )
    setup = Setup(folder)
    setup.python("-c", SET_UP, PYTHONHASHSEED="1")
    return setup


def loud(report):
    differences = (each for reuse in report["reused_but_different"] for each in reuse["differences"])
    return {each["path"]: (each["old"], each["new"]) for each in differences if not each["quiet"]}


def test_rich_values_are_equal_in_the_next_process_and_their_edits_are_found(tmp_path):
    for package in ("torch", "pydantic", "returnn"):
        pytest.importorskip(package)
    setup = made(tmp_path, RICH)
    setup.edit("def step(x):", "def step(x):\n    # One is added.")
    report = setup.report()
    assert report["clean"] and report["counts"]["finished"] == 1 and not report["skipped"], report

    for old, new in [("SCALE = 2", "SCALE = 3"), ('"train", 2', '"train", 4'), ("(10)", "(11)"), ("/new/", "/newer/")]:
        setup.edit(old, new)
    setup.edit('"mode": Mode.FAST}))', '"mode": Mode.SLOW, "mask": torch.zeros(3)}), dropped=2)')
    found = loud(setup.report())
    assert found.pop('config.config["limit"]') == ("10", "11")
    assert found.pop('config.config["corpus"]') == ("'/new/place'", "'/newer/place'")
    assert found.pop("config.python_epilog[1].value.readers") == ("2", "4")
    assert found.pop('config.python_epilog[2].needs["SCALE"]') == ("2", "3")
    assert found.pop("dropped") == ("1", "2")
    assert sorted(path.partition("]")[0] for path in found) == ['extra["mask"', 'extra["mode"']

    setup.edit("0.25", "0.5")
    setup.edit("Linear(4, 8)", "Linear(5, 8)")
    (tmp_path / "output").mkdir()
    (tmp_path / "output/out_ReturnnConfig").symlink_to(next(tmp_path.glob("work/lab/*/output/returnn.config")))
    (rerun,) = setup.report()["will_run_again"]
    assert [(each["old"], each["new"]) for each in rerun["differences"]] == [
        ("4", "5"),
        ("'lambda epoch: epoch * 0.25'", "'lambda epoch: epoch * 0.5'"),
    ]


PASTED = """
    from sisyphus import tk
    IMPORTS
    from lab import Train

    def loss(x):
        return x + 1

    def main():
        code = Collection([NonhashedCodeFromFile(tk.Path("extra.py")), Stack, Import("math.sin", use_for_hash=False)])
        Train(ReturnnConfig({}, python_prolog=[loss], python_epilog=[code], black_formatting=False))
"""
MORE = "import Import, NonhashedCodeFromFile, PythonEnlargeStackWorkaroundNonhashedCode as Stack"
ALL_IMPORTS = {
    "ours": f"{IMPORTS['ours']}; from i6_serialization {MORE}",
    "upstream": f"{IMPORTS['upstream']}; from i6_experiments.common.setups.serialization {MORE}",
}


@pytest.mark.parametrize("classes", ALL_IMPORTS)
def test_pasted_code_is_compared_with_the_written_file(tmp_path, classes):
    setup = made(tmp_path, PASTED.replace("IMPORTS", ALL_IMPORTS[classes]), **{"extra.py": "rate = 1\n"})
    setup.edit("x + 1", "x + 1  # shifted")
    setup.edit("rate = 1", "rate = (1)  # the same", "extra.py")
    assert setup.report()["clean"]
    setup.edit(ALL_IMPORTS[classes], ALL_IMPORTS["ours"])
    assert setup.report()["clean"]
    setup.edit("x + 1", "x + 2")
    setup.edit("(1)", "2", "extra.py")
    setup.edit("math.sin", "math.cos")
    assert sorted(loud(setup.report())) == ["config.loss", "config.python_epilog[0][2].path", "extra.py"]


def test_a_later_edit_of_the_jobs_own_config_and_jobs_from_update(tmp_path):
    config = """
        from i6_core.returnn import ReturnnConfig, ReturnnTrainingJob
        from sisyphus import Job, tk

        def train():
            tools = {"returnn_python_exe": tk.Path("/bin/sh"), "returnn_root": tk.Path("/bin")}
            job = ReturnnTrainingJob(ReturnnConfig({"backend": "torch"}, black_formatting=False), **tools)
            job.returnn_config.config["dropout"] = 0.1
            return job.out_learning_rates

        class Best(Job):
            def __init__(self):
                self.out = self.output_path("best")

            def update(self):
                self.add_input(train())

        def main():
            tk.register_output("best", Best().out)
    """
    write_files(tmp_path, {"settings.py": SISYPHUS_SETTINGS, "config/__init__.py": config})
    setup = Setup(tmp_path)
    setup.python(
        "-c", SET_UP.replace("for each", "import config; config.train()\nfor each").replace("create_files", "absent")
    )
    assert setup.status(expected=0) == "2 finished, 0 new, 0 orphans\n"
    setup.edit("0.1", "0.2")
    assert loud(setup.report()) == {'job.returnn_config.config["dropout"]': ("0.1", "0.2")}
