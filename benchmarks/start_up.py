"""Importing the main names, stand-alone, against importing upstream's serializer. The interpreter's start is left out."""

import os
import subprocess
import sys

from benchmarks import REFERENCE

OURS = (
    "from i6_serialization import Assign, Collection, Import, PartialImport, Path, ReturnnConfig, short_hash, to_python"
)
THEIRS = "import i6_core.serialization.serialization_v2"


def seconds(statement, **variables):
    code = f"import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return float(subprocess.check_output([sys.executable, "-c", code], env={**os.environ, **variables}))


def main():
    ours, theirs = [], []
    for _ in range(15):
        ours.append(seconds(OURS, I6_SERIALIZATION_STANDALONE="1"))
        if REFERENCE:
            theirs.append(seconds(THEIRS, PYTHONPATH=REFERENCE, SIS_GLOBAL_SETTINGS_FILE=""))
    ratio = f"{min(theirs) / min(ours):>12.1f}x upstream (target 6x)" if theirs else ""
    print(f"{'importing the main names':<44}{min(ours) * 1000:>10.3f} ms{ratio}")


if __name__ == "__main__":
    main()
