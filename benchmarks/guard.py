"""Time the guard on the graph of ``benchmarks.graph``, with all its jobs finished as in ``benchmarks.status``.

    I6_REFERENCE=FOLDER python -m benchmarks.guard [--trainings N] [--keep FOLDER]

The comparison is timed as the manager makes it at its start, with the imports that it needs. Times are CPU times.
"""

import re
import sys

from benchmarks import REFERENCE
from benchmarks.graph_setup import EDIT, Setups, WrongResult
from benchmarks.ratios import report_ratios
from benchmarks.status import fill

BUILD_AT_MOST = 0.85  # times upstream's build
COMPARISON_AT_MOST = 0.5

GUARD = "from i6_serialization import guard\nguard(globals(), hours=1)"

COMPARE = """\
import os, time
from sisyphus.loader import config_manager

config_manager.load_configs()
start = time.process_time()
from i6_serialization.guarding.holder import Holder

Holder(1, ["config"]).look()
print("seconds", time.process_time() - start, flush=True)
os._exit(0)
"""


def comparison_seconds(setups, says=r"\Aseconds"):
    output = setups.python("product", "-c", COMPARE).output
    if not re.search(says, output):
        raise WrongResult(f"the guard should say {says!r}:\n{output[-900:]}")
    return float(output.rpartition("seconds")[2])


def measure(folder, trainings):
    """Return the rows: a name, the seconds over upstream's build, and their limit."""
    setups = Setups(folder, REFERENCE)
    setups.env["XDG_CACHE_HOME"] = str(folder / "cache")
    setups.create()
    setups.configure(trainings, GUARD)
    fill(setups, "product")
    upstream, jobs, theirs = min(setups.build("upstream", "i6_core") for _ in range(3))
    build, _, ours = min(setups.build("product", "i6_serialization") for _ in range(3))
    if ours != theirs:
        raise WrongResult("job ids, or the inputs of a job, differ from upstream's")
    rows = [("loading, with the guard", build.seconds, BUILD_AT_MOST)]
    rows.append(("first comparison", comparison_seconds(setups), None))
    rows.append(("comparison, unchanged", min(comparison_seconds(setups) for _ in range(3)), COMPARISON_AT_MOST))
    name = "recipe/lab/experiments.py"
    setups.write("product", name, (folder / "product" / name).read_text().replace(*EDIT))
    rows.append(("comparison, after an edit", comparison_seconds(setups, r"on hold.*\n.*0\.1 -> 0\.15"), None))
    print(f"{jobs:,} finished jobs; upstream's build takes {upstream.seconds:.1f} s")
    return [(name, seconds / upstream.seconds, most) for name, seconds, most in rows]


if __name__ == "__main__":
    sys.exit(report_ratios(__doc__, measure))
