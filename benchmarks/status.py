"""Time ``status`` on a setup in which nothing has changed, and check the targets.

    I6_REFERENCE=FOLDER python -m benchmarks.status [--trainings N] [--keep FOLDER]

The graph is that of ``benchmarks.graph``. Sisyphus sets up each job's folder with upstream's classes and packs it
with its own clean-up, but no job is run: their marks, logs and configs are written here. ``status`` then runs on the
migrated setup, so that it has to compare upstream's objects with ours. The second case has folders of our classes,
with the records of the imported code. Times are CPU times of whole processes.
"""

import sys

from benchmarks import REFERENCE
from benchmarks.graph_setup import EDIT, Setups, WrongResult
from benchmarks.ratios import report_ratios

STATUS_AT_MOST = 2.5  # times upstream's build
TENFOLD_AT_MOST = 12

FILL = """\
import os, shutil, sys, tarfile
from sisyphus.job import created_jobs
from sisyphus.loader import config_manager

config_manager.load_configs()
jobs = [job for job in created_jobs.values() if not os.path.exists(job._sis_path())]
for job in jobs:
    job._sis_setup_directory()
for job in jobs:
    folder = job._sis_path()
    if hasattr(job, "returnn_config"):
        job.returnn_config.black_formatting = False
        job.returnn_config.write(os.path.join(folder, "output", "returnn.config"))
    for task in ("create_files", "run"):
        for name, text in (("finished", ""), ("log", "step done\\n" * 500), ("usage", "{'used_time': 1.5}\\n")):
            with open(os.path.join(folder, f"{name}.{task}.1"), "w") as file:
                file.write(text)
    open(os.path.join(folder, "finished"), "w").close()
    packed = sorted(set(os.listdir(folder)) - {"output", "input", "info", "work"})
    with tarfile.open(os.path.join(folder, "finished.tar.gz"), "w:gz", format=tarfile.GNU_FORMAT) as archive:
        for name in packed:  # as the clean-up does, without a process for each job
            archive.add(os.path.join(folder, name), name)
    for path in (os.path.join(folder, name) for name in packed):
        shutil.rmtree(path) if os.path.isdir(path) else os.unlink(path)
os._exit(0)
"""


def fill(setups, setup):
    """Let ``setup`` make the folders of its jobs, and give them to the product's setup."""
    work = setups.folder / "product" / "work"
    work.mkdir(exist_ok=True)
    link = setups.folder / "upstream" / "work"
    if not link.exists():
        link.symlink_to(work)
    if (step := setups.python(setup, "-c", FILL)).status:
        raise WrongResult(step.output[-900:])


def status_seconds(setups, jobs):
    says = rf"\A{jobs:,} finished, 0 new, 0 orphans\n"
    return min(setups.command("status", "config:main", says=says).seconds for _ in range(2))


def measure(folder, writer, trainings):
    """Return the rows for folders that ``writer`` made: a name, a ratio and its limit."""
    setups = Setups(folder, REFERENCE)
    setups.create()
    seconds = []
    for count in (max(trainings // 10, 1), trainings):
        setups.configure(count)
        fill(setups, writer)
        upstream, jobs, _ = min(setups.build("upstream", "i6_core") for _ in range(2))
        seconds.append(status_seconds(setups, jobs))
    name = "recipe/lab/experiments.py"
    recipe = (folder / "product" / name).read_text()
    setups.write("product", name, recipe.replace(*EDIT))
    edited = setups.command("status", "config:main", status=1, says=r"(?s)will run again.*dropout.*0\.1 -> 0\.15")
    setups.write("product", name, recipe)
    print(f"{jobs:,} folders by {writer}: upstream's build {upstream.seconds:.1f} s, status {seconds[1]:.1f} s")
    return [
        ("status, over upstream's build", seconds[1] / upstream.seconds, STATUS_AT_MOST),
        ("after an edit, likewise", edited.seconds / upstream.seconds, None),
        ("over a tenth of the folders", seconds[1] / seconds[0], TENFOLD_AT_MOST),
    ]


def measure_both(folder, trainings):
    for writer in ("upstream", "product"):
        yield from measure(folder / writer, writer, trainings)


if __name__ == "__main__":
    sys.exit(report_ratios(__doc__, measure_both))
