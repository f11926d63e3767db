import re

import pytest

from tests.reference.real_graphs import set_up
from tests.support import run_code, run_command, write_files

pytestmark = pytest.mark.reference

JOBS = """
    from sisyphus import Job

    class Step(Job):
        def __init__(self, source, size=1, threads=1):
            self.out = self.output_path("out")

        @classmethod
        def hash(cls, parsed_args):
            del parsed_args["threads"]
            return super().hash(parsed_args)

    class Score(Job):
        __sis_version__ = 2

        def __init__(self, source):
            self.out = self.output_path("score")

    class Mutating(Job):
        def __init__(self, options):
            options["added"] = True
            self.out = self.output_path("out")
"""
CONFIG = """
    from sisyphus import tk
    from jobs import Mutating, Score, Step

    def py():
        corpus = Step(tk.Path("corpus"), size=10, threads=4).add_alias("corpus")
        features = Step(corpus.out)
        for size in (1, 2):
            tk.register_output(f"score_{size}", Score(Step(features.out, size).out).out)
        tk.register_output("other", Mutating({"seed": 1}).out)
        tk.register_output("named_7", Step("text", size=7).out)
"""


@pytest.fixture
def run(tmp_path):
    """Lock the graph; then run a command with some texts replaced, and return status and lines without hashes."""

    def command(line, *edits):
        config = CONFIG
        for old, new in edits:
            assert old in config
            config = config.replace(old, new)
        files = {"recipe/jobs.py": JOBS, "config/__init__.py": "", "config/x.py": config, "config/old.py": CONFIG}
        write_files(tmp_path, files)
        result = run_command(*line.split(), cwd=tmp_path, reference=True, PYTHONDONTWRITEBYTECODE="1")
        assert result.returncode < 2, result.stderr
        return result.returncode, re.sub(r"\b[0-9A-Za-z]{12}\b", "#", result.stdout).splitlines()

    assert command("lock config/x.py") == (0, ["hashes.lock: locked 8 jobs"])
    return command


def test_an_early_change_is_named_once(run):
    assert run("verify config/x.py:py", ("threads=4", "threads=8")) == (0, ["8 jobs unchanged"])
    expected = [
        "changed: Step.# -> # (alias 'corpus')",
        "  size: 10 -> 20",
        "  5 jobs follow from this",
        "2 jobs unchanged, 6 changed",
    ]
    assert run("verify config/x.py", ("size=10", "size=20")) == (1, expected)
    assert run("diff config/old.py config/x.py", ("size=10", "size=20")) == (1, expected)


def test_jobs_are_matched_without_their_names(run):
    status, lines = run("verify config/x.py", ("7", "8"), ("Step(corpus.out)", "Step(corpus.out, 3)"))
    assert status == 1 and lines[-1] == "2 jobs unchanged, 6 changed"
    assert {"  size: 7 -> 8", "  size: 1 -> 3", "  4 jobs follow from this"} < set(lines)


def test_many_renamed_jobs_of_one_class_find_their_own_successors(run):
    def many(size):
        line = f'for n in range(50): tk.register_output(f"{size}_{{n}}", Step(f"text {{n}}", {size}).out)'
        return "def py():", f"def py():\n        {line}"

    run("lock config/x.py", many(1))
    assert run("verify config/x.py", many(2))[1][-2:] == ["  size: 1 -> 2", "8 jobs unchanged, 50 changed"]


def test_new_vanished_and_rewired_jobs(run):
    assert run("verify config/x.py", ("(1, 2)", "(1, 2, 3)"), ('"other"', '"renamed"'))[0] == 0
    status, lines = run("verify config/x.py", ("(1, 2)", "(1,)"))
    assert status == 1 and "vanished: Score.# (output 'score_2')" in lines
    status, lines = run("verify config/x.py", ("features.out, size", "features.out, 3 - size"))
    assert status == 1 and "  source.creator: Step.# -> Step.#" in lines  # the same jobs, under swapped names


def test_arguments_that_no_longer_give_the_id_are_not_trusted(run):
    lines = run("verify config/x.py", ('"seed": 1', '"seed": 2'))[1]
    assert lines[1] == '  options["seed"]: 1 -> 2 (perhaps not hashed)'


def test_a_new_alias_is_no_other_hash(run):
    status, lines = run("diff config/old.py config/x.py", ("Step(corpus.out)", 'Step(corpus.out).add_alias("more")'))
    assert (status, lines[0]) == (0, "new: alias 'more' of Step.#")


def test_a_callback_gives_no_name_to_its_job(run):
    callback = "    def py():", "    def py():\n        tk.register_callback(lambda path: 0, Step(0).out)"
    run("lock config/x.py", callback)
    assert run("verify config/x.py --strict", callback) == (0, ["9 jobs unchanged"])
    assert "callback" not in "".join(run("hash config/x.py", callback)[1])


def test_explain_and_an_async_config(run):
    lines = run("explain config/x.py --only named", ("def py", "async def py"))[1]
    assert lines[1:] == ["#  Step.#", "#    .size: 7", "#    .source: 'text'"]


def test_diff_sees_through_upstreams_classes_and_paths(tmp_path):
    write_files(tmp_path, {"recipe/jobs.py": JOBS})
    code = """
        import i6_core.returnn.config, i6_core.serialization as theirs
        import i6_serialization as ours
        from jobs import Score, Step

        theirs.ReturnnConfig = i6_core.returnn.config.ReturnnConfig

        def config(api, size, dropout):
            step = api.PartialImport(code_object_path=f"a.b{size}", unhashed_package_root=None, import_as="f",
                                     hashed_arguments={"dropout": dropout}, unhashed_arguments={})
            epilog = api.Collection([api.NonhashedCode("pass"), step])
            return api.ReturnnConfig({"data": Score(Step("x", size).out).out}, python_epilog=epilog)

        for old, new in ((theirs, theirs), (theirs, ours), (ours, ours)):
            print(*(c for c in ours.diff(config(old, 1, 0.1), config(new, 2, 0.2)).changes if c.hashed), sep="; ")
        job = Step("x")
        assert ours.explain(job).hash == ours.short_hash(job)
    """
    expected = (
        'config["data"].creator.source.creator.size: 1 -> 2; '
        "python_epilog[1].code_object: 'a.b1' -> 'a.b2'; "
        'python_epilog[1].hashed_arguments["dropout"]: 0.1 -> 0.2'
    )
    assert run_code(code, cwd=tmp_path, reference=True).splitlines() == [expected] * 3


@pytest.mark.slow
def test_one_value_early_in_a_real_graph(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    for folder in (here, there):
        folder.mkdir()
        set_up("hybrid", folder)
    locked = run_command("lock", "config/__init__.py:main", cwd=here, reference=True, check=True).stdout
    assert int(locked.split()[2]) > 500 and str(here) not in (here / "hashes.lock").read_text()
    recipe = there / "recipe/i6_experiments/users/rossenbach/experiments/librispeech/librispeech_100_hybrid"
    text = (recipe / "gmm_baseline.py").read_text()
    edit = "    mono_args.linear_alignment_args['iterations'] = 6\n    # no unknown question"
    (recipe / "gmm_baseline.py").write_text(text.replace("    # no unknown question", edit))
    result = run_command("verify", "config/", "--file", here / "hashes.lock", cwd=there, reference=True)
    changed, cause, *beside, followers, totals = result.stdout.splitlines()
    assert result.returncode == 1 and changed.startswith("changed: LinearAlignmentJob.")
    assert cause.endswith('["delimiter"]["number-of-iterations"]: 5 -> 6')
    assert beside == ["  other arguments:", "    iterations: 5 -> 6"]
    assert int(followers.split()[0]) > 500 and totals.endswith(f" unchanged, {int(followers.split()[0]) + 1} changed")
