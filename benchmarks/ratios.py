"""The command line of a benchmark that fills a setup's work folder, and reports ratios."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import REFERENCE
from benchmarks.graph_setup import TRAININGS


def report_ratios(description, measure):
    """Print the rows of ``measure(folder, trainings)``: a name, a ratio and its limit. Return the exit status."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trainings", type=int, default=TRAININGS, metavar="N", help="each brings 26 jobs")
    parser.add_argument("--keep", metavar="FOLDER", help="work in this new folder, and leave it there for profiling")
    options = parser.parse_args()
    if not REFERENCE:
        print("left out: this needs I6_REFERENCE")
        return 0
    if options.keep and os.path.exists(options.keep):
        parser.error("--keep needs a folder that does not exist yet")
    has_missed = False
    with tempfile.TemporaryDirectory(prefix="benchmark_") as scratch:
        for name, ratio, most in measure(Path(options.keep or scratch).resolve(), options.trainings):
            is_missed = most is not None and ratio > most
            has_missed |= is_missed
            print(f"{'MISS' if is_missed else 'ok  '} {name:31}{ratio:6.2f}" + f"  (at most {most})" * bool(most))
    return int(has_missed)
