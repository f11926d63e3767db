"""The guard and `accept`, through a real manager."""

import re
import shlex
import shutil
import textwrap

import pytest

from tests.support import REFERENCE, write_files
from tests.work.setups import Setup

pytestmark = [pytest.mark.reference, pytest.mark.slow]

GUARD = "\nfrom i6_serialization import guard\nguard(globals(), hours=0)\n"
NETS = "recipe/lab/nets/ff.py"
ONE_EXPERIMENT = ('    experiment("big", 16, copies=True)\n', "")
EPSILON = ("1e-08", "1e-16")


class Guarded(Setup):
    def add_guard(self):
        with (self.folder / "settings.py").open("a") as file:
            file.write(GUARD)
        return self

    def add_new_job(self, name):
        """Give the manager something to do."""
        self.edit("def main():", f"def main():\n    tk.register_output({name!r}, DataJob({name!r}).out)")

    def manager(self, *targets):
        result = self.python("-m", "sisyphus", "m", "-r", *targets, check=False, timeout=240)
        return result.stdout + result.stderr

    def accept(self, *options, expected=0):
        before = self.work_files()
        result = self.command("accept", "config", *options)
        assert result.returncode == expected, result.stdout + result.stderr
        assert self.work_files() == before
        return result.stdout + result.stderr

    def run_logged(self, log, flag):
        """Run the command that the manager's log gives."""
        command = shlex.split(re.search(rf"i6-serialization (accept .*{flag}.*)", log)[1], comments=True)
        result = self.command(*command)
        assert result.returncode == 0, result.stdout + result.stderr

    def work_files(self):
        return {path: path.lstat().st_mtime_ns for path in (self.folder / "work").rglob("*")}

    def finished(self, name="*"):
        return {
            path.parent.name for path in self.folder.glob(f"work/**/{name}Job.*/finished") if "input" not in path.parts
        }

    def ids(self):
        result = self.command("hash", "config")
        assert result.returncode == 0, result.stderr
        return set(re.findall(r"\w+Job\.\w+", result.stdout))

    @property
    def decisions(self):
        file = self.folder / "hashes.accepted"
        return [line.split()[1] for line in file.read_text().splitlines()[1:]] if file.exists() else []


def ran_once(folder, classes, reference=True):
    setup = Guarded(folder, reference).create(classes)
    setup.edit(*ONE_EXPERIMENT)
    setup.add_guard().run_manager()  # a new experiment is not held
    return setup


@pytest.fixture(scope="module")
def first_checkout(tmp_path_factory):
    if not REFERENCE:
        pytest.skip("I6_REFERENCE is not set")
    return ran_once(tmp_path_factory.mktemp("first"), "ours")


@pytest.fixture
def setup(first_checkout, tmp_path):
    return Guarded(first_checkout.copy_to(tmp_path / "setup").folder)


def second_checkout(setup):
    """What git would bring to another path, with a link to the same work folder."""
    names = ["settings.py", "hashes.accepted", *setup.folder.glob("config/*.py"), *setup.folder.glob("recipe/**/*.py")]
    files = [setup.folder / name for name in names]
    other = Guarded(setup.folder.parent / "another checkout")
    write_files(other.folder, {file.relative_to(setup.folder): file.read_text() for file in files})
    (other.folder / "work").symlink_to(setup.folder / "work")
    return other


def test_keeping_a_job_that_would_run_again(setup):
    ran = setup.finished()
    assert setup.command("lock", "config").returncode == 0
    setup.edit(*EPSILON)
    log = setup.manager()
    assert "on hold: ctc/base/training would run again, in all 3 jobs" in log
    assert "1e-08 -> 1e-16" in log
    assert setup.finished() == ran

    setup.run_logged(log, "--keep")
    assert (setup.decisions, setup.ids()) == (["keep-id"], ran)
    assert setup.command("verify", "config", "--strict").returncode == 0
    assert "hashes.accepted:2" in setup.command("explain", "config", "--only", "training").stdout
    assert "other values than those shown: ctc/base/training" in setup.command("table", "config").stderr
    setup.status(expected=0)
    other = second_checkout(setup)
    other.add_new_job("new")
    log = other.manager()
    assert ("i6_serialization" in log, "All output calculated" in log) == (False, True)
    assert setup.finished("Training") < ran

    setup.edit("1e-16", "1e-12")
    assert "1e-08 -> 1e-12" in setup.status(expected=1)
    setup.edit("1e-12", "1e-16")
    write_files(setup.folder, {"hashes.accepted": (setup.folder / "hashes.accepted").read_text().splitlines()[0]})
    assert "1e-08 -> 1e-16" in setup.status(expected=1)


def test_letting_a_job_and_its_followers_run_again(setup):
    ran = setup.finished()
    setup.edit(*EPSILON)
    assert "may run again: ctc/base/training" in setup.accept("--rerun", "--reason", 'a "real" change')
    assert r'reason="a \"real\" change"' in (setup.folder / "hashes.accepted").read_text()
    setup.status(expected=0)
    other = second_checkout(setup)
    write_files(other.folder, {"config/part.py": TRAINING_ALONE})
    assert "All output calculated" in other.manager("config/part.py")
    other.run_manager()  # the followers are released also after the training has finished
    assert len(setup.finished() - ran) == 3

    setup.edit("1e-16", "1e-12")
    assert "1e-16 -> 1e-12" in setup.manager()
    assert len(setup.finished() - ran) == 3


TRAINING_ALONE = """
    from unittest import mock

    from sisyphus import job, tk

    import config

    with mock.patch.object(tk, "register_output"):
        config.main()
    tk.register_output("model", next(j for name, j in job.created_jobs.items() if "Training" in name).out_model)
"""


def test_a_follower_with_a_change_of_its_own_stays_on_hold(setup):
    ran = setup.finished()
    setup.edit(*EPSILON)
    setup.edit("beam=8", "beam=16")
    setup.accept("--rerun", "--only", "training")
    assert "beam: 8 -> 16" in setup.manager()
    assert [name.partition(".")[0] for name in setup.finished() - ran] == ["TrainingJob"]


def test_keeping_a_result_that_is_different(setup):
    ran = setup.finished()
    setup.edit("* self.width", "* self.width * 1", NETS)
    setup.add_new_job("first")
    log = setup.manager()
    assert "WARNING" in log
    assert "reused, but different: ctc/base/training" in log
    assert "All output calculated" in log

    setup.run_logged(log, "--keep")
    assert setup.decisions == ["keep-result"]
    assert "kept by `accept`" in setup.command("table", "config").stderr
    other = second_checkout(setup)
    other.status(expected=0)
    other.add_new_job("second")
    assert "reused, but different" not in other.manager()
    assert setup.finished("Training") < ran

    setup.edit("readers=1", "readers=2")
    report = setup.status(expected=1)
    assert ("readers" in report, "Model.forward" in report) == (True, False)
    setup.edit("* 1", "* 3", NETS)
    assert "Model.forward" in setup.status(expected=1)


def test_running_a_result_that_is_different_under_a_new_id(setup):
    ran = setup.finished()
    for factor, edit in ((10, ("* self.width", "* self.width * 10")), (100, ("* 10", "* 100"))):
        setup.edit(*edit, NETS)
        assert "runs again: ctc/base/training gets the new hash" in setup.accept("--rerun")
        checkout = second_checkout(setup) if factor == 100 else setup
        checkout.status(expected=0)
        checkout.run_manager()
        assert (checkout.job("ctc/base/training") / "output/model").read_text().split() == ["1", str(8 * factor)]
        setup.status(expected=0)
    assert (setup.decisions, len(setup.finished() - ran)) == (["new-id", "new-id"], 6)
    assert setup.ids() == checkout.ids() <= setup.finished()
    folders = sorted(setup.folder.glob("work/lab/jobs/TrainingJob.*"))
    assert "comes from a decision in hashes.accepted: lab.nets.ff" in setup.command("diff", *folders[-2:]).stderr


def test_keeping_a_job_and_a_follower_that_both_changed(setup):
    ran = setup.finished()
    setup.edit(*EPSILON)
    setup.edit("beam=8", "beam=16")
    assert "its input ctc/base/training has changed and is not kept" in setup.accept(
        "--keep", "--only", "StepJob", expected=1
    )
    assert setup.decisions == []
    setup.accept("--keep")
    assert (setup.decisions, setup.ids()) == (["keep-id", "keep-id"], ran)


def test_a_new_id_and_a_changed_follower_are_settled_together(setup):
    setup.edit("num_epochs=1", "num_epochs=2")
    setup.edit("beam=8", "beam=16")
    setup.accept("--rerun")
    assert sorted(setup.decisions) == ["new-id", "run-again"]
    setup.run_manager()


def test_the_logged_commands_work_one_after_the_other(setup):
    ran = setup.finished()
    setup.edit(*EPSILON)
    setup.edit("beam=8", "beam=16")
    _, first, second = setup.manager().split("on hold: ")
    setup.run_logged(first, "--keep")
    setup.run_logged(second, "--keep")
    assert setup.ids() == ran


@pytest.mark.parametrize("flag", ["--keep", "--rerun"])
def test_a_follower_between_two_selected_jobs_need_not_be_selected(setup, flag):
    setup.edit(*EPSILON)
    assert "refused" not in setup.accept(flag, "--only", "training", "--only", "wer")
    setup.status(expected=0)


def test_the_predecessor_is_not_the_result_of_an_edit_that_was_undone(setup):
    ran = setup.finished()
    setup.edit(*EPSILON)
    setup.accept("--rerun")
    setup.run_manager()
    setup.edit("1e-16}", '1e-08}, "comment": "harmless"')
    assert "epsilon" not in setup.accept("--keep")
    assert setup.ids() == ran


def test_a_kept_id_does_not_cover_what_is_only_written(setup):
    setup.edit('"corpus"', '"corpus v2"')
    setup.accept("--keep")
    setup.status(expected=0)
    setup.edit("tk.Path(__file__", 'tk.Path("/another/corpus"')
    assert "the recipe says Path('/another/corpus')" in setup.status(expected=1)


def test_keeping_an_input_does_not_keep_a_job_that_read_another_one(setup):
    setup.edit('"base", 4)', '"base", 4); experiment("big", 16)')
    setup.run_manager()
    setup.edit('; experiment("big", 16)', "")
    setup.edit(*EPSILON)
    setup.edit('f"ctc/{name}/wer", ScoreJob(search.out)', '"ctc/big/wer", ScoreJob(search.out, beam=2)')
    assert "has changed and is not kept" in setup.accept("--keep", expected=1)
    assert setup.decisions == ["keep-id"]


SWITCHING = """
    from sisyphus import tk
    from lab.jobs import DataJob, ScoreJob, StepJob

    def main():
        data = DataJob("text", beam=1).add_alias("data").out
        old = StepJob(data, beam=5).add_alias("old").out
        new = StepJob(data, beam=6).add_alias("new").out
        tk.register_output("new", new)
        tk.register_output("score", ScoreJob(old).add_alias("score").out)
"""


@pytest.mark.parametrize("edit", [("beam=1", "beam=2"), ("beam=6", "beam=7")], ids=["before it", "about it"])
def test_an_old_decision_does_not_release_a_switch_to_another_result(setup, edit):
    file, target = "config/switch.py", "config/switch.main"
    write_files(setup.folder, {file: SWITCHING})
    setup.manager(target)
    setup.edit(*edit, file)
    assert setup.command("accept", target, "--rerun").returncode == 0
    assert "All output calculated" in setup.manager(target)
    setup.edit("ScoreJob(old)", "ScoreJob(new)", file)
    assert "on hold: score would run again" in setup.manager(target)


def test_the_followers_stay_on_hold_if_the_job_finishes_elsewhere(setup):
    setup.edit(*EPSILON)
    held = setup.folder / "work" / setup.report()["will_run_again"][0]["job"]
    ran = setup.finished("Step")
    # This job stands for a task that was queued before, or for another manager.
    other = f"""
        class OtherJob(StepJob):
            def run(self):
                os.makedirs({str(held / "output")!r}, exist_ok=True)
                for name in ("output/model", "finished"):
                    open(os.path.join({str(held)!r}, name), "w").close()
                super().run()
    """
    setup.edit("class DataJob", f"{textwrap.dedent(other)}\nclass DataJob", "recipe/lab/jobs.py")
    setup.edit("import DataJob,", "import OtherJob, DataJob,")
    setup.edit("def main():", 'def main():\n    tk.register_output("other", OtherJob(1).out)')
    assert "on hold: ctc/base/training" in setup.manager()
    assert (held / "finished").exists()
    assert setup.finished("Step") == ran


def test_the_alias_of_a_held_job_still_leads_to_its_predecessor(setup):
    """After a renaming, nothing else may tell the next manager that the job has run before."""
    old, link = setup.job("ctc/base/training"), setup.folder / "alias/ctc/renamed/training"
    link.parent.mkdir()
    link.symlink_to(old)
    setup.edit('"base"', '"renamed"')
    setup.edit(*EPSILON)
    # Sisyphus makes the links in a thread that it does not wait for, so the test calls for them once more.
    setup.edit("def main():\n", f"{LINKS_AT_EXIT}\ndef main():\n")
    assert "on hold: ctc/renamed/training" in setup.manager()
    assert setup.job("ctc/renamed/training") == old
    assert "1e-08 -> 1e-16" in setup.status(expected=1)


LINKS_AT_EXIT = """
import atexit, sys
from sisyphus import job, manager
if "m" in sys.argv:
    atexit.register(lambda: manager.create_aliases(job.created_jobs.values()))
"""


def test_an_async_config_leaves_no_mark_in_the_work_folder(setup):
    setup.edit("def main():\n", "async def main():\n")
    setup.edit("    search = StepJob", "    return training.out_model\n    search = StepJob")
    setup.edit('    experiment("base", 4)', '    await tk.async_run(experiment("base", 4))')
    (setup.job("ctc/base/training") / "finished").unlink()
    setup.accept("--keep")
    result = setup.command("lock", "config")
    assert result.returncode == 0 and "waits for results" not in result.stderr
    assert not (setup.job("ctc/base/training") / "finished").exists()


def unfinish(setup):
    (setup.job("ctc/base/training") / "finished").unlink()
    shutil.rmtree(next(setup.folder.glob("work/lab/jobs/StepJob.*")))
    shutil.rmtree(next(setup.folder.glob("work/lab/jobs/ScoreJob.*")))


def test_a_training_that_is_done_but_not_marked_has_a_result_and_no_stale_files(setup):
    unfinish(setup)
    setup.status(expected=0)
    setup.edit("num_epochs=1", "num_epochs=2")
    assert "reused, but different: ctc/base/training\n  num_epochs: ran with 1," in setup.status(expected=1)
    assert setup.report()["stale_files"] == []
    setup.accept("--rerun")
    setup.run_manager()
    assert (setup.job("ctc/base/training") / "output/model").read_text() == "2 8\n"


def test_accept_leaves_stale_files_to_status(setup):
    unfinish(setup)
    (setup.job("ctc/base/training") / "finished.run.1").unlink()
    setup.edit("num_epochs=1", "num_epochs=2")
    assert "its files are stale" in setup.accept("--keep", "--only", "training", expected=1)


def damage(setup):
    (setup.job("ctc/base/training") / "job.save").write_text("cut short")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda setup: (unfinish(setup), setup.edit(*EPSILON)), "is unfinished"),
        (lambda setup: (damage(setup), setup.edit(*EPSILON)), "cannot be read, so it may have had other inputs"),
        (lambda setup: setup.edit("(config, data,", "(config, DataJob(5).out,"), "has changed and is not kept"),
        (lambda setup: setup.edit('{"path": data}', '{"path": data, "lm": DataJob(5).out}'), "is not kept"),
        (
            lambda setup: setup.edit('"base", 4)', '"base", 5); tk.register_output = slice; experiment("x", 4)'),
            "the recipes still make its predecessor",
        ),
        (lambda setup: setup.edit('"base", 4)', '"base", 5); experiment("old", 4)'), "still in the graph"),
        (
            lambda setup: (
                setup.edit(*EPSILON),
                setup.edit(
                    "self.out_model =", 'self.more = self.output_path("more"); self.out_model =', "recipe/lab/jobs.py"
                ),
            ),
            "has no output/more",
        ),
    ],
    ids=["unfinished", "unreadable", "other input", "further input", "still made", "still needed", "further output"],
)
def test_keep_refuses_a_wrong_reuse(setup, change, reason):
    change(setup)
    assert reason in setup.accept("--keep", "--only", "ctc/base/training", expected=1)
    assert setup.decisions == []


def test_a_kept_job_and_its_predecessor_never_become_one(setup):
    setup.edit('"base", 4)', '"base", 5)')
    setup.accept("--keep")
    setup.edit('"base", 5)', '"base", 5); experiment("old", 4)')
    ran = setup.finished()
    result = setup.python("-m", "sisyphus", "m", "-r", check=False)
    assert (result.returncode, "Traceback" in result.stdout + result.stderr) == (1, False)
    assert "hashes.accepted:2: by this line, two different jobs" in result.stderr
    assert setup.command("status", "config").returncode == 2
    assert setup.finished() == ran


def test_cheap_jobs_run_again_unasked(setup):
    setup.edit("hours=0", "hours=1", "settings.py")
    setup.edit(*EPSILON)
    for usage in setup.folder.glob("work/lab/jobs/S*/usage.run.1"):  # two followers, which are dear only together
        usage.write_text("{'used_time': 0.6}")
    assert "3 jobs that took 1.2 h" in setup.manager()
    setup.edit("hours=1", "hours=1.5", "settings.py")
    setup.run_manager()


LATER = {
    "async": """
        from sisyphus import tk
        from lab.jobs import DataJob, StepJob

        async def main():
            first = DataJob(FIRST).out
            await tk.async_run(first)
            tk.register_output("late", StepJob("x", beam=3).add_alias("late").out)
    """,
    "update": """
        from sisyphus import tk
        from lab.jobs import DataJob, StepJob

        class GrowingJob(StepJob):
            def update(self):
                self.add_input(StepJob("x", beam=3).add_alias("late").out)

        def main():
            tk.register_output(f"grown{FIRST}", GrowingJob(DataJob(FIRST).out).out)
    """,
}


@pytest.mark.parametrize("way", LATER)
def test_jobs_that_are_added_later_are_held(setup, way):
    write_files(setup.folder, {"config/late.py": LATER[way].replace("FIRST", "1")})
    setup.manager("config/late.main")
    ran = setup.finished("Step")
    write_files(setup.folder, {"config/late.py": LATER[way].replace("FIRST", "2").replace("beam=3", "beam=4")})
    setup.edit("DataJob(2)", 'DataJob(2).add_alias("second")', "config/late.py")
    log = setup.manager("config/late.main")
    assert "on hold: late would run again" in log
    assert setup.finished("Step") == ran
    setup.run_logged(log, "--rerun")
    setup.manager("config/late.main")
    assert len(setup.finished("Step") - ran) == 1


def test_a_damaged_file_stops_the_manager_but_no_worker(setup):
    setup.edit(*EPSILON)
    setup.accept("--keep")
    setup.edit("keep-id", "keep", "hashes.accepted")
    result = setup.python("-m", "sisyphus", "m", "-r", check=False)
    assert (result.returncode, "hashes.accepted:2:" in result.stderr) == (1, True)
    assert len(list(setup.folder.glob("work/lab/jobs/Training*"))) == 1
    assert "hashes.accepted:2:" in setup.command("status", "config").stderr

    setup.edit("class ScoreJob", "MADE_ON_IMPORT = DataJob(9)\n\n\nclass ScoreJob", "recipe/lab/jobs.py")
    (score,) = setup.folder.glob("work/lab/jobs/Score*")
    for name in ("finished", "finished.run.1", "output/text"):
        (score / name).unlink()
    setup.python("-m", "sisyphus", "worker", score.relative_to(setup.folder), "run", "1")
    assert (score / "finished.run.1").exists()


def test_without_the_guard_nothing_is_decided(setup):
    setup.edit(*EPSILON)
    setup.accept("--keep")
    setup.edit(GUARD, "", "settings.py")
    assert "guard(globals(), hours=1)" in setup.accept("--rerun", expected=2)
    result = setup.command("status", "config")
    assert (result.returncode, "not in force" in result.stdout + result.stderr) == (1, True)


def test_the_manager_goes_on_if_the_comparison_fails(setup):
    setup.edit(GUARD, f"{GUARD}STATUS_QUIET = 5\n", "settings.py")
    setup.edit("beam=8", "beam=16")
    log = setup.manager()
    assert "could not compare" in log
    assert "All output calculated" in log


def test_the_users_own_hash_and_jobs_that_bypass_it(tmp_path):
    setup = Guarded(tmp_path).create("upstream")
    setup.edit(*ONE_EXPERIMENT)
    setup.edit("MAIL_ADDRESS", "SIS_HASH = lambda x: sisyphus.hash.short_hash(x, 20)\nMAIL_ADDRESS", "settings.py")
    own_hash = "(StepJob):\n    hash = classmethod(lambda cls, kwargs: f\"beam{kwargs['beam']}\")"
    setup.edit("DataJob(StepJob):\n    pass", f"DataJob{own_hash}", "recipe/lab/jobs.py")
    ids = setup.ids()
    setup.add_guard().run_manager()
    assert setup.finished() == ids
    assert {len(name.partition(".")[2]) for name in ids} == {5, 20}
    setup.edit("beam=0", "beam=1")
    setup.accept("--keep")
    assert setup.ids() == ids


def test_with_an_older_sisyphus(tmp_path, pinned):
    setup = ran_once(tmp_path, "ours", pinned)
    ran = setup.finished()
    setup.edit(*EPSILON)
    setup.run_logged(setup.manager(), "--keep")
    assert setup.ids() == setup.finished() == ran


def test_keeping_a_job_does_not_hide_that_it_resumed_with_an_older_config(tmp_path):
    setup = Guarded(tmp_path).create("ours").add_guard()
    setup.edit(*ONE_EXPERIMENT)
    setup.edit('"log_verbosity": 3', '"log_verbosity": 3, "jit": True')
    setup.run_until_it_crashes()
    setup.edit("num_epochs=1", "num_epochs=2")
    setup.edit('"dropout": 0.1', '"dropout": 0.2')
    setup.edit(', "jit": True', "")
    setup.resume()
    (setup.folder / "recipe/lab/nets").rename(setup.folder / "recipe/lab/models")
    setup.edit("lab.nets", "lab.models")
    setup.edit("lab.nets", "lab.models", "recipe/lab/models/ff.py")
    stale = setup.status(expected=1)
    assert sorted(re.findall(r"^  (\S+):", stale, re.M)) == ["get_model.dropout", "jit", "num_epochs"]

    setup.edit(*EPSILON)
    setup.edit('{"width": width}', '{"width": width, "sizes": [1, 2], "lexicon": tk.Path("/data/words")}')
    setup.accept("--keep")
    assert setup.status(expected=1) == stale
    setup.edit('"dropout": 0.2', '"dropout": 0.1')
    setup.edit('"log_verbosity": 3', '"log_verbosity": 3, "jit": True')
    setup.edit("num_epochs=2", "num_epochs=3")
    assert setup.status(expected=1).splitlines()[1:-1] == ["  num_epochs: ran with 1, the recipe says 3"]
    setup.edit("num_epochs=3", "num_epochs=1")
    setup.status(expected=0)
    setup.edit('"log_verbosity": 3', '"log_verbosity": 3, "torch_amp": "x"')
    assert setup.status(expected=1).splitlines()[1:-1] == ["  torch_amp: ran with nothing, the recipe says 'x'"]
