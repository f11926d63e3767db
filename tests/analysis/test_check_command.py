"""The `check` command, and `check` with Sisyphus, upstream's classes and real recipes."""

import importlib.util
import json
import os
import re

import pytest

from tests.reference.real_graphs import GRAPHS, set_up
from tests.support import ROOT, run_code, run_command, write_files

RECIPE = """
    from i6_serialization import ExternalImport, Import, Path, ReturnnConfig, Select, Variable, generator

    print("building")
    good = ReturnnConfig({"a": 1})
    bad = ReturnnConfig({"corpus": "/data/a\\x1b[2J.hdf"}, python_epilog=[Import("math.sqr")])
    many = {f"n{n}": ReturnnConfig({"n": n}, python_epilog=[Import("math.sqr")]) for n in range(6)}
    twins = {"one": good, "two": ReturnnConfig({"a": 1}, {"device": "cpu"})}
    options = {}

    @generator
    def sweep():
        options["n"] = Select([1, 2, 3])
        return ReturnnConfig(options)

    def nothing(): ...

    pair = [Path("/size"), Variable("/size")]
    colliding = {n: ReturnnConfig({"pair": pair, "n": n}) for n in "abc"}
    clashing = {n: ReturnnConfig({"n": n}, python_epilog=[Import("math.pow"), Import("operator.pow")]) for n in "abc"}
    model = [ExternalImport(Path("not_cloned_yet")), Import("network.Model")]
    waiting = {n: ReturnnConfig({"n": n}, python_epilog=model) for n in "abc"}
    unclear = ReturnnConfig({}, python_epilog=["exec('x = 1')", "print(x)"])
"""


@pytest.fixture
def command(tmp_path):
    write_files(tmp_path, {"recipe.py": RECIPE, "network.py": "import cloned_models"})
    return lambda name, *arguments: run_command("check", f"recipe.py:{name}", *arguments, cwd=tmp_path)


def test_sound_targets_give_status_0(command):
    result = command("good")
    said = re.sub(r"note: good: RETURNN is not installed.*\n", "", result.stderr)
    assert (result.returncode, result.stdout, said) == (0, "", "building\nno problems in 1 config\n")
    assert command("sweep").stderr.endswith("no problems in 3 configs\n")
    assert run_command("check", "recipes/tagger.py:sizes", "--ignore", "missing-package", cwd=ROOT).returncode == 0


def test_problems_give_status_1_and_can_be_silenced(command):
    result = command("bad")
    assert result.returncode == 1 and "\x1b" not in result.stdout
    assert re.findall(r"(?m)^(\S+): .* \[(.*)\]$", result.stdout) == [
        ("bad.python_epilog[0]", "unresolved-import"),
        ('bad.config["corpus"]', "absolute-path"),
    ]
    assert command("bad", "--ignore", "unresolved-import", "--ignore", "absolute-path:corpus").returncode == 0
    (problem,) = json.loads(command("twins", "--json").stdout)
    assert (problem["code"], problem["path"]) == ("shared-hash", 'twins["two"]')


def test_a_recurring_problem_is_said_once(command):
    folded = command("many").stdout
    assert folded.count("unresolved-import") == 1 and "2 more places" in folded
    assert command("many", "--all", "--limit", "5").stdout.count("unresolved-import") == 5


@pytest.mark.parametrize(("name", "code"), [("colliding", "hash-collision"), ("clashing", "name-collision")])
def test_a_problem_that_names_another_place_is_said_once_too(command, name, code):
    folded = command(name).stdout
    assert folded.count(f"[{code}]") == 1 and folded.count("also at") == 2


def test_what_could_not_be_checked_gets_one_note_and_no_status(command):
    result = command("waiting")
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.count("network was not checked, as it imports cloned_models") == 1
    assert 'waiting["a"].python_epilog[1] and 2 other places' in result.stderr
    assert command("waiting", "--all").stderr.count("network was not checked") == 3
    assert "undefined names were not looked for" in command("unclear").stderr


@pytest.mark.parametrize("arguments", [["good", "--ignore", "typo"], ["nothing"], ["absent"]])
def test_errors_give_status_2(command, arguments):
    result = command(*arguments)
    assert result.returncode == 2 and "Traceback" not in result.stderr


SISYPHUS_CONFIG = """
    import importlib, os
    from i6_core.returnn import ReturnnTrainingJob
    from sisyphus import Job, tk
    from sisyphus.delayed_ops import DelayedFormat

    if os.environ["CLASSES"] == "ours":
        import i6_serialization as classes
        from i6_serialization import CodeWrapper, ReturnnConfig, TorchCollection
    else:
        import i6_core.serialization as classes
        from i6_core.returnn import CodeWrapper, ReturnnConfig
        from i6_experiments.common.setups.returnn_pytorch.serialization import Collection as TorchCollection

    class PrepareJob(Job):
        def __init__(self, corpus, log):
            self.out_size = self.output_var("size")
            self.out_code = self.output_path("code", directory=True)

        @classmethod
        def hash(cls, arguments):
            return super().hash({"corpus": arguments["corpus"]})

    def main():
        prepare = PrepareJob("/data/corpus.xml", "/data/log.txt")
        size = prepare.out_size
        members = [
            classes.ExternalImport(prepare.out_code),
            classes.Import("from_the_clone.Model"),
            classes.NonhashedCode("print(num_epochs, Model, modl)\\n"),
            classes.PartialImport(
                code_object_path="networks.build", unhashed_package_root=None,
                hashed_arguments={"size": size * 2, "dropuot": 0.1}, unhashed_arguments={},
            ),
        ]
        collection = TorchCollection(members, packages={"networks"}, make_local_package_copy=True)
        options = {"size": size + 1, "coded": CodeWrapper(DelayedFormat("max(1, {})", size)), "dir": prepare.out_code}
        job = ReturnnTrainingJob(
            ReturnnConfig(options, {"backend": "torch"}, python_epilog=[collection]), num_epochs=2,
            returnn_python_exe=tk.Path("/usr/bin/python3"), returnn_root=tk.Path("/returnn"),
        )
        tk.register_output("scores", job.out_learning_rates)
"""


@pytest.mark.reference
@pytest.mark.parametrize("settings", ["", "DELAYED_CHECK_FOR_WORKER = True"], ids=["default", "strict"])
@pytest.mark.parametrize("classes", ["ours", "upstreams"])
def test_a_whole_sisyphus_config_before_any_job_has_run(tmp_path, classes, settings):
    files = {
        "settings.py": settings,
        "config/__init__.py": SISYPHUS_CONFIG,
        "recipe/networks/__init__.py": "def build(size, dropout=0.0, **kwargs): ...",
    }
    write_files(tmp_path / "setup", files)
    variables = {"CLASSES": classes, "PYTHONDONTWRITEBYTECODE": "1"}
    before = set(tmp_path.rglob("*"))
    result = run_command("check", "config:main", "--json", cwd=tmp_path / "setup", reference=True, **variables)
    assert result.returncode == 1, result.stderr
    assert [(p["code"], re.sub(r"\.\w{12}\.", ".", p["path"], count=1)) for p in json.loads(result.stdout)] == [
        ("absolute-path", "PrepareJob.corpus"),
        ("likely-typo", 'ReturnnTrainingJob.returnn_config.python_epilog[0][3].hashed_arguments["dropuot"]'),
        ("undefined-name", "ReturnnTrainingJob.returnn_config.python_epilog[0][2]"),
    ]
    assert "'modl'" in result.stdout and set(tmp_path.rglob("*")) == before


@pytest.mark.reference
def test_upstreams_config_keeps_its_hash_and_shows_its_faults(tmp_path):
    pytest.importorskip("numpy", "2")
    code = """
        import numpy
        from i6_core.returnn import ReturnnConfig
        from i6_core.serialization import Collection, Import, NonhashedCode
        from i6_serialization import check, short_hash

        members = [NonhashedCode("a = 1\\n"), Import("math.sqr")]
        config = ReturnnConfig({"rates": [numpy.float64(1)]}, {"log": "/a/b"}, python_epilog=[Collection(members)])
        config.python_prolog = "b = 1"
        before = short_hash(config)
        for problem in check(config):
            print(problem.code, problem.path, "numpy" in problem.message)
        assert short_hash(config) == before
    """
    assert run_code(code, cwd=tmp_path, reference=True).splitlines() == [
        "unresolved-import python_epilog[0][1] False",
        "undefined-name value True",
        "stale-hash python_prolog False",
    ]


# Set I6_ALL_CONFIGS=1 to migrate more. The serializer of "unsupervised" needs an edit before it takes our classes.
MIGRATED = sorted(set(GRAPHS) - {"unsupervised"}) if os.environ.get("I6_ALL_CONFIGS") else ["transformer_lm"]


def is_true_here(problem):
    """The real recipes need packages that may be missing, and upstream's text of numpy 2's numbers does not run.

    One recipe's own job reads unset attributes of a RasrConfig.
    """
    if missing := re.search(r"(?:the package|there is no module) '(\w+)'", problem["message"]):
        return importlib.util.find_spec(missing[1]) is None and not missing[1].startswith(("i6_", "returnn"))
    if problem["path"].startswith("GenericSeq2Seq"):
        return problem["message"].startswith("this section is empty")
    return problem["message"].startswith("numpy's numbers are written")


@pytest.mark.reference
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "classes"), [*((name, "upstreams") for name in GRAPHS), *((name, "ours") for name in MIGRATED)]
)
def test_real_recipes_give_no_false_alarm(tmp_path, name, classes):
    set_up(name, tmp_path)
    if classes == "ours":
        run_command("migrate", "--write", "recipe", "config", cwd=tmp_path)
    result = run_command("check", "config:main", "--json", cwd=tmp_path, reference=True)
    assert result.returncode in (0, 1), result.stderr
    assert [problem for problem in json.loads(result.stdout) if not is_true_here(problem)] == []
