"""Importing the main names, stand-alone, against importing upstream's serializer, both from cached bytecode."""

import os
import subprocess
import sys
import tempfile
from operator import truediv
from statistics import median

from benchmarks import REFERENCE

NAMES = "Assign, Collection, Import, PartialImport, Path, ReturnnConfig, checkpoint, short_hash, to_python"
OURS = f"from i6_serialization import {NAMES}"
THEIRS = "import i6_core.serialization.serialization_v2"


def seconds(statement, **variables):
    code = f"import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return float(subprocess.check_output([sys.executable, "-c", code], env={**os.environ, **variables}))


def main():
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        cached = {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        for _ in range(15):
            ours.append(seconds(OURS, I6_SERIALIZATION_STANDALONE="1", **cached))
            if REFERENCE:
                theirs.append(seconds(THEIRS, PYTHONPATH=REFERENCE, SIS_GLOBAL_SETTINGS_FILE="", **cached))
    ratio = f"{median(map(truediv, theirs, ours)):>12.1f}x upstream (target 6x)" if theirs else ""
    print(f"{'importing the main names':<44}{median(ours) * 1000:>10.3f} ms{ratio}")


if __name__ == "__main__":
    main()
