"""python -m benchmarks [PART...]"""

import subprocess
import sys

PARTS = ("hashing", "text", "start_up", "scaling", "cache", "sweeps", "table", "graph", "status", "guard")

if __name__ == "__main__":
    statuses = []
    for part in sys.argv[1:] or PARTS:
        print(f"\n== {part}", flush=True)
        # Each in its own process, so that none inherits another's imports and garbage.
        statuses.append(subprocess.call([sys.executable, "-m", f"benchmarks.{part}"]))
    sys.exit(any(statuses))
