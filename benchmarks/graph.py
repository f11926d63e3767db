"""Time what a user waits for on a whole Sisyphus graph, and check the targets.

    I6_REFERENCE=FOLDER python -m benchmarks.graph [--trainings N] [--rounds N] [--settings CODE] [--keep FOLDER]

FOLDER holds the packages sisyphus and i6_core. The product is installed, or on PYTHONPATH.

One made-up setup of real i6_core jobs is built twice: as it is, and after `migrate`. Then `lock`, `verify`
(unchanged, and after an edit) and `check` run on the migrated one. Each step is a fresh process, and its time
is the CPU time from start to exit, imports included, with bytecode cached. Each ratio has the same base, the
time that upstream needs to load the graph, which is what a user pays at every start of the manager today.

Both builds must give the same job ids and the same inputs for each job, and each command the right answer.
No job is run, and the recipe can neither open a connection nor start a program.

Exit status: 0 if every target holds, 1 if one misses or a result is wrong, 2 on bad setup.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks import REFERENCE
from benchmarks.graph_setup import EDIT, TRAININGS, Setups, Step, WrongResult

# CPU time of the step, over that of upstream's build: at most.
BUILD_AT_MOST = 0.75  # after `migrate` alone
BUILD_WITH_SETTINGS_AT_MOST = 0.85  # with --settings, as are all the commands
LOCK_AT_MOST = 1.5
VERIFY_AT_MOST = 1.0
VERIFY_EDITED_AT_MOST = 1.1
CHECK_AT_MOST = 1.5
# Peak memory of any step, over that of upstream's build: at most.
MEMORY_AT_MOST = 1.6
LOCK_BYTES_PER_JOB_AT_MOST = 1100

WARM_UP = 2  # trainings


def measure(setups: Setups, trainings: int, settings: str) -> tuple[dict[str, Step], int]:
    setups.configure(trainings)
    (setups.folder / "product" / "hashes.lock").unlink(missing_ok=True)
    steps = {}
    steps["upstream"], jobs, theirs = setups.build("upstream", "i6_core")
    steps["build"], _, ours = setups.build("product", "i6_serialization")
    steps["upstream"] = min(steps["upstream"], setups.build("upstream", "i6_core")[0])  # every ratio rests on it
    steps["build"] = min(steps["build"], setups.build("product", "i6_serialization")[0])
    steps["build, settings"], tuned = steps["build"], ours
    if settings:
        setups.configure(trainings, settings)
        steps["build, settings"], _, tuned = setups.build("product", "i6_serialization")
    if not theirs == ours == tuned:
        raise WrongResult("job ids, or the inputs of a job, differ from upstream's")
    steps["lock"] = setups.command("lock", "config:main", says=f"locked {jobs:,} jobs")
    steps["verify"] = setups.command("verify", "config:main", says=f"{jobs:,} jobs unchanged\n")

    name = "recipe/lab/experiments.py"
    recipe = (setups.folder / "product" / name).read_text()
    setups.write("product", name, recipe.replace(*EDIT))
    cause = rf"(?s)dropout.*0\.1 -> 0\.15.*{jobs - 26:,} jobs unchanged, 26 changed"
    steps["verify, edited"] = setups.command("verify", "config:main", status=1, says=cause)

    if trainings == WARM_UP:  # equal ids are not enough: a quick verify must still see other behaviour
        setups.write("product", name, f"{recipe}\nfrom i6_serialization import CallImport as PartialImport\n")
        setups.command("verify", "config:main", says="warning: same hash")

    # One mistake, in the last training only, so that a check which skips too much does not pass.
    slip = f'{{"loss_scales" if number < {trainings - 1} else "loss_scalse": {{"ctc"'
    setups.write("product", name, recipe.replace('{"loss_scales": {"ctc"', slip))
    steps["check"] = setups.command("check", "config:main", status=1, says=rf"(?s)loss_scalse.* in {jobs:,} jobs")
    setups.write("product", name, recipe)
    return steps, jobs


def report(steps: dict[str, Step], jobs: int, lock_bytes: int) -> bool:
    base = steps["upstream"]
    limits = {
        "build": BUILD_AT_MOST,
        "build, settings": BUILD_WITH_SETTINGS_AT_MOST,
        "lock": LOCK_AT_MOST,
        "verify": VERIFY_AT_MOST,
        "verify, edited": VERIFY_EDITED_AT_MOST,
        "check": CHECK_AT_MOST,
    }
    rows = [
        (
            name,
            f"{steps[name].seconds:6.1f} s {steps[name].megabytes:5.0f} MB",
            steps[name].seconds / base.seconds,
            most,
        )
        for name, most in limits.items()
    ]
    peak = max(steps[name].megabytes for name in limits)
    rows.append(("peak memory", f"{peak:.0f} MB", peak / base.megabytes, MEMORY_AT_MOST))
    rows.append(("lock bytes per job", f"{lock_bytes / 1e6:.2f} MB", lock_bytes / jobs, LOCK_BYTES_PER_JOB_AT_MOST))
    print(f"{jobs:,} jobs, with equal ids and inputs; ratios are over upstream's build")
    print(f"     {'upstream build':19}{base.seconds:6.1f} s {base.megabytes:5.0f} MB")
    for name, amount, value, most in rows:
        print(f"{'ok  ' if value <= most else 'MISS'} {name:19}{amount:>17} {value:8.2f}  (at most {most})")
    missed = [f"{name} {value:.2f}" for name, _, value, most in rows if value > most]
    print(f"missed: {', '.join(missed)}" if missed else "every target holds")
    return not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trainings", type=int, default=TRAININGS, metavar="N", help="the targets are for the default")
    parser.add_argument("--rounds", type=int, default=1, metavar="N", help="keep each step's best time of N")
    parser.add_argument("--settings", default="", metavar="CODE", help="for the product's settings.py")
    parser.add_argument("--keep", metavar="FOLDER", help="work in this new folder, and leave it there for profiling")
    options = parser.parse_args()
    if not REFERENCE:
        print("left out: this needs I6_REFERENCE")
        return 0
    if not all(Path(REFERENCE, package).is_dir() for package in ("sisyphus", "i6_core")):
        parser.error("set I6_REFERENCE to a folder that holds sisyphus and i6_core")
    if options.trainings < 2 or options.rounds < 1 or (options.keep and os.path.exists(options.keep)):
        parser.error("--trainings needs 2 or more, --rounds 1 or more, and --keep a folder that does not exist yet")

    with tempfile.TemporaryDirectory(prefix="graph_speed_") as scratch:
        setups = Setups(Path(options.keep or scratch).resolve(), REFERENCE)
        try:
            setups.create()
            measure(setups, WARM_UP, options.settings)  # fills the bytecode cache
            rounds = [measure(setups, options.trainings, options.settings) for _ in range(options.rounds)]
        except WrongResult as error:
            print(f"FAIL {error}")
            return 1
        best = {name: min(steps[name] for steps, _ in rounds) for name in rounds[0][0]}
        return 0 if report(best, rounds[0][1], (setups.folder / "product" / "hashes.lock").stat().st_size) else 1


if __name__ == "__main__":
    sys.exit(main())
