"""`status` on folders that a real manager has made. Each test edits a copy of the setup at another path."""

import gzip
import os
import re
import shutil
import subprocess

import pytest

from tests.support import ROOT, write_files
from tests.work.setups import IMPORTS, Setup

pytestmark = [pytest.mark.reference, pytest.mark.slow]

CLEAN = "7 finished, 0 new, 0 orphans\n"
NETS, OPS = "recipe/lab/nets/ff.py", "recipe/lab/nets/ops.py"


def state_of(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in folder.rglob("*")}


def causes(report):
    return [
        (each["matched_by"], d["path"], d["old"], d["new"])
        for each in report["will_run_again"]
        for d in each["differences"]
    ]


def test_an_unchanged_setup_is_silent_also_when_it_is_migrated(upstream):
    assert upstream.status(expected=0) == CLEAN
    upstream.edit(IMPORTS["upstream"], IMPORTS["ours"])
    assert upstream.status(expected=0) == CLEAN
    assert "ctc/base/training\n  the code behind its imports cannot be compared" in upstream.status("--all", expected=0)


def test_a_cause_is_named_once_with_its_hours_and_nothing_is_written(either):
    for usage in either.folder.glob("work/lab/jobs/StepJob.*/usage.run.1"):
        usage.write_text(re.sub(r"'used_time': [^,]*", "'used_time': 6.0", usage.read_text()))
    either.edit("1e-08", "1e-16")
    either.edit("mem_rqmt=1", "mem_rqmt=2")
    before = state_of(either.folder / "work")
    lines = either.status(expected=1).splitlines()
    assert re.fullmatch(r"will run again: 2 jobs that took \d+ s, and 4 that follow \(12 h\)", lines[0])
    assert re.fullmatch(
        r'  returnn_config.config\["optimizer"\]\["epsilon"\]: 1e-08 -> 1e-16 +ctc/\w+/training and 1 more', lines[1]
    )
    assert lines[2] == "stale link: output/ctc/base/wer leads to a job that is no longer in the graph"
    assert re.fullmatch(r"1 finished, 0 new, 6 orphans \([\d.]+ kB\)", lines[4])
    assert state_of(either.folder / "work") == before


def test_a_new_experiment_is_just_new_even_if_an_old_one_is_retired(ours):
    ours.edit('experiment("base", 4)', 'experiment("wide", 8)\n    experiment("bare", 9, aliased=False)')
    report = ours.report()
    assert report["clean"] and report["counts"] == {"finished": 4, "started": 0, "again": 0, "new": 6}
    assert [link["path"] for link in report["stale_links"]] == ["alias/ctc/base/training", "output/ctc/base/wer"]


def test_the_same_alias_below_another_prefix_is_another_experiment(ours):
    ours.edit('    experiment("base", 4)', '    tk.gs.ALIAS_AND_OUTPUT_SUBDIR = "other"\n    experiment("base", 5)')
    assert ours.report()["will_run_again"] == []


def test_jobs_are_matched_by_their_place_without_any_link(ours):
    ours.edit('"base", 4', '"base", 5, aliased=False')
    width = 'returnn_config.python_epilog[0][1].hashed_arguments["width"]'
    assert causes(ours.report()) == [("place", width, "4", "5")]
    ours.edit('"base", 5, aliased=False', '"base", 4')
    ours.edit("beam=8", "beam=9")
    shutil.rmtree(ours.folder / "output")
    report = ours.report()
    assert causes(report) == [("place", "beam", "8", "9")] * 2 and report["counts"]["again"] == 4


def test_a_change_at_the_start_is_the_one_cause(either):
    either.edit('hash_overwrite="corpus"', 'hash_overwrite="corpus_v2"')
    report = either.report()
    assert causes(report) == [("place", "source", "Path('corpus')", "Path('corpus_v2')")]
    assert len(report["will_run_again"][0]["followers"]) == 6


def test_a_moved_job_class_is_the_cause(ours):
    (ours.folder / "recipe/lab/jobs.py").rename(ours.folder / "recipe/lab/steps.py")
    ours.edit("lab.jobs", "lab.steps")
    report = ours.report()
    assert report["counts"]["again"] == 7 and {path for _, path, _, _ in causes(report)} == {"__class__"}


def test_a_deleted_folder_that_no_unfinished_job_needs_does_not_run(ours):
    shutil.rmtree(next(ours.folder.glob("work/lab/jobs/DataJob.*")))
    assert ours.status(expected=0) == "6 finished, 0 new, 0 orphans\n"


def test_unhashed_arguments_are_reported_unless_they_are_quiet(either):
    either.edit("mem_rqmt=1, readers=1", "mem_rqmt=2, readers=1.0")
    either.edit('"log_verbosity": 3', '"log_verbosity": 5')
    either.edit("seed = 1", "seed = 1  # as in the paper")
    either.edit("readers=1):", "readers=1, added_later=(1, 2)):", "recipe/lab/jobs.py")
    assert either.status(expected=0) == CLEAN
    assert "mem_rqmt: ran with 1, the recipe says 2 (a resource)" in either.status("--all", expected=0)
    either.edit("num_epochs=1", "num_epochs=2")
    either.edit("readers=1.0", "readers=4")
    either.edit('"dropout": 0.1', '"dropout": 0.2')
    either.edit("seed = 1", "seed = 2")
    either.edit("tk.Path(__file__,", 'tk.Path("/data/other",')
    lines = either.status(expected=1).splitlines()
    assert "  num_epochs: ran with 1, the recipe says 2" in lines
    assert sorted(line.partition(":")[0].strip() for line in lines if line[0] == " ") == [
        "num_epochs",
        "readers",
        "returnn_config.python_epilog[0][0].code",
        'returnn_config.python_epilog[0][1].unhashed_arguments["dropout"]',
        "source",
    ]
    either.edit(
        "MAIL_ADDRESS", 'STATUS_QUIET = ["num_*", "unhashed_arguments[\'dropout\']"]\nMAIL_ADDRESS', "settings.py"
    )
    assert either.status("--quiet=readers", "--quiet=source", "--quiet=code", expected=0) == CLEAN


def test_edited_code_is_told_by_the_record_or_else_by_the_package_copy(ours, finished_setups, tmp_path_factory):
    upstream = finished_setups("upstream").copy_to(tmp_path_factory.mktemp("copy"))
    for setup, names in ((ours, r"ctc/\w+/training and 1 more"), (upstream, "ctc/big/training")):
        setup.edit("return 1", "return 2", NETS)
        setup.edit("class Model:", 'class Model:\n    """Documented."""\n', NETS)
        assert setup.status(expected=0) == CLEAN
        setup.edit("2 * x", "3 * x", OPS)
        expected = f"reused, but different: {names}\n  lab.nets.ops.scaled has changed since (it|they) ran\n{CLEAN}"
        assert re.fullmatch(expected, setup.status(expected=1))


def test_a_package_that_only_moved_is_the_same_code(ours):
    (ours.folder / "recipe/lab/nets").rename(ours.folder / "recipe/lab/models")
    ours.edit("lab.nets", "lab.models")
    ours.edit("lab.nets", "lab.models", "recipe/lab/models/ff.py")
    assert ours.status(expected=0) == CLEAN
    ours.edit("self.width = width", "self.width = width + 1", "recipe/lab/models/ff.py")
    assert "lab.models.ff.Model.__init__ differs from lab.nets.ff.Model.__init__" in ours.status(expected=1)


def test_a_digest_covers_one_change_in_any_checkout(ours, tmp_path_factory):
    def digests(setup):
        return {each["digest"] for reuse in setup.report()["reused_but_different"] for each in reuse["differences"]}

    ours.edit("2 * x", "3 * x", OPS)
    ours.edit("num_epochs=1", "num_epochs=2")
    first = digests(ours)
    assert len(first) == 2 and digests(ours.copy_to(tmp_path_factory.mktemp("other"))) == first
    ours.edit("3 * x", "4 * x", OPS)
    ours.edit("num_epochs=2", "num_epochs=3")
    assert digests(ours).isdisjoint(first)


@pytest.mark.parametrize("classes", ["ours", "upstream"])
def test_stale_files_are_named_and_can_be_renewed(tmp_path, classes):
    setup = Setup(tmp_path).create(classes)
    setup.edit(
        "    search = StepJob", '    return tk.register_output(f"{name}", training.out_model)\n    search = StepJob'
    )
    setup.run_until_it_crashes()
    setup.edit(IMPORTS[classes], IMPORTS["ours"])
    assert setup.status(expected=0) == "1 finished, 2 started, 0 new, 0 orphans\n"

    setup.edit("num_epochs=1", "num_epochs=2")
    setup.edit("2 * x", "3 * x", OPS)
    text = setup.status(expected=1)
    assert "stale files: ctc/base/training will resume with an older returnn.config\n" in text
    assert "stale files: ctc/big/training will resume with an older returnn.config and package copy\n" in text
    assert "  num_epochs: the file has 1, the recipe says 2\n" in text and "reused" not in text
    assert text.count("lab.nets.ops.scaled has changed since it was copied") == 1

    # Only one is renewed. The other's job.save is written anew, and then says what did not run.
    subprocess.run(re.search(r"then: (rm -r .*)", text)[1], shell=True, cwd=tmp_path, check=True)
    setup.resume()
    assert [(tmp_path / "output" / name).read_text() for name in ("base", "big")] == ["1 12\n", "2 48\n"]
    assert setup.status(expected=1).splitlines()[:-1] == [
        "reused, but different: ctc/base/training",
        "  num_epochs: ran with 1, the recipe says 2",
    ]


def test_orphans_are_listed_unless_a_job_names_them_by_path(ours):
    ours.edit('    experiment("base", 4)\n', "")
    text = ours.status("--orphans", expected=0)
    assert re.search(
        r"orphan: work/lab/jobs/TrainingJob.\w+ \([\d.]+ kB, \d+ \w+ old, last alias ctc/base/training\)\n"
        r'  nearest: ctc/big/training\n    .*\["width"\]: 4 -> 16\n',
        text,
    )
    model = ours.job("ctc/base/training") / "output/model"
    ours.edit("def main():\n", f'def main():\n    tk.register_output("x", DataJob(tk.Path("{model}")).out)\n')
    report = ours.report()
    assert report["in_use_by_path"] == [str(model.parent.parent)] and len(report["orphans"]) == 2


def test_damaged_folders_are_named_and_the_others_compared(ours):
    archive = ours.job("ctc/base/training") / "finished.tar.gz"
    archive.write_bytes(archive.read_bytes()[:20])
    first, second = ours.folder.glob("work/lab/jobs/StepJob.*/job.save")
    first.write_bytes(gzip.compress(b"no pickle"))
    second.unlink()
    os.mkfifo(second)
    (ours.job("ctc/big/training") / "output/.returnn.config.code.json").write_text('{"format": 99}')
    ours.edit("num_epochs=1", "num_epochs=2")
    text = ours.status(expected=1)
    assert "reused, but different: ctc/big/training\n  num_epochs" in text
    skipped = [line for line in text.splitlines() if line.startswith("skipped: work/lab/jobs/")]
    assert len(skipped) == 4 and any("format 99, which needs a later" in line for line in skipped)
    ours.edit('"base", 4', '"base", 5')
    assert "the cause is unknown, as the old arguments cannot be read    ctc/base/training" in ours.status(expected=1)


def test_folders_are_targets_when_the_recipes_are_gone(either):
    base, big = (either.job(f"ctc/{name}/training") for name in ("base", "big"))
    either.edit('"base", 4', '"base", 5')
    result = either.command("diff", "alias/ctc/base/training", "config")
    assert result.returncode == 1 and result.stdout.endswith('hashed_arguments["width"]: 4 -> 5\n')
    for name in ("recipe", "config"):
        shutil.rmtree(either.folder / name)
    for target in (base, "alias/ctc/base/training", base.suffix[1:]):
        assert either.command("show", target).stdout == (base / "output/returnn.config").read_text()
    explained = either.command("explain", base.name).stdout
    assert explained.startswith(f"{base.suffix[1:]}  {base.name}\n") and re.search(
        r'not hashed +\["dropout"\]: 0.1', explained
    )
    result = either.command("diff", base, big.suffix[1:])
    assert result.returncode == 1 and '["width"]: 4 -> 16' in result.stdout
    assert either.command("diff", base, base).returncode == 0
    result = either.command("show", next(either.folder.glob("work/lab/jobs/DataJob.*")))
    assert result.returncode == 2 and "has written no RETURNN config" in result.stderr


def test_older_checkouts(pinned, tmp_path):
    setup = Setup(tmp_path, pinned).create("ours")
    setup.edit('    experiment("big", 16, copies=True)\n', "")
    setup.run_manager().pack("Training")
    for reference in (pinned, True):  # today's Sisyphus pickles a path without its job
        assert Setup(tmp_path, reference).status(expected=0) == "4 finished, 0 new, 0 orphans\n"
    setup.edit("num_epochs=1", "num_epochs=2")
    assert "  num_epochs: ran with 1, the recipe says 2\n" in setup.status(expected=1)
    setup.edit("1e-08", "1e-16")
    for reference in (pinned, True):
        report = Setup(tmp_path, reference).report()
        assert [cause[2:] for cause in causes(report)] == [("1e-08", "1e-16")] and report["counts"]["again"] == 3


def test_a_real_training(tmp_path):
    pytest.importorskip("torch"), pytest.importorskip("returnn")
    setup = Setup(tmp_path).create("ours")
    shutil.copytree(ROOT / "recipes", tmp_path / "recipe/lab/examples")
    for path in (tmp_path / "recipe/lab/examples").glob("*.py"):
        path.write_text(re.sub(r"\brecipes\.", "lab.examples.", path.read_text()))
    write_files(tmp_path, {"config/__init__.py": "from lab.examples.sisyphus_jobs import py as main\n"})
    setup.run_manager().pack("Training")
    assert setup.status("--all", expected=0) == "3 finished, 0 new, 0 orphans\n"
    training = next(tmp_path.glob("work/i6_core/returnn/training/*"))
    assert re.search(r"not hashed +\.num_epochs: 2", setup.command("explain", training).stdout)

    setup.edit(
        "num_epochs=2,", "num_epochs=3, keep_epochs=[2, 3], time_rqmt=9,", "recipe/lab/examples/sisyphus_jobs.py"
    )
    assert setup.status(expected=1).splitlines()[1:-1] == ["  num_epochs: ran with 2, the recipe says 3"]
    setup.edit("tagger_config(32", "tagger_config(48", "recipe/lab/examples/sisyphus_jobs.py")
    found = causes(setup.report())
    assert len(found) == 2 and {(how, old, new) for how, _, old, new in found} == {("output", "32", "48")}
