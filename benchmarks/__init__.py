"""Speed and memory, as ratios against a peer in one run. See docs/performance.md."""

import os
import sys

#: A folder with upstream's packages. Without it, the comparisons with upstream are left out.
REFERENCE = os.environ.get("I6_REFERENCE")


def use_reference() -> None:
    if REFERENCE and REFERENCE not in sys.path:
        sys.path.append(REFERENCE)
        os.environ.setdefault("SIS_GLOBAL_SETTINGS_FILE", "")
