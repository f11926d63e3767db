"""How time and peak memory grow at ten times the size. The target is at most 15 times."""

import pathlib
import tempfile
import tracemalloc

from benchmarks import workloads
from benchmarks.timing import median_ratio, rounds_of
from i6_serialization import ReturnnConfig, diff, explain, short_hash, to_python
from i6_serialization.analysis.lock.writer import write_lock
from i6_serialization.analysis.parts.capture import Capture


def network(size, changed=False):
    layers = workloads.network_dict(size)
    layers["layer_0"]["n_out"] += changed
    return layers


def chain(size, changed=False):
    """Each link is used twice by the next."""
    link = {"dim": 512 + changed}
    for _ in range(size):
        link = {"left": link, "right": link}
    return link


def peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def lock(config, file):
    capture = Capture(portable=True)
    capture.add("x", config)
    write_lock(capture.snapshot, file)


def works(make, size, lock_file):
    value, other = make(size), make(size, changed=True)
    return {
        "hash": lambda: short_hash(value),
        "text": lambda: to_python({"x": value}),
        "explain": lambda: str(explain(value)),
        "diff": lambda: str(diff(value, other)),
        "lock": lambda: lock(ReturnnConfig({"x": value}), lock_file),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        for make in (network, chain):
            small, large = (works(make, size, pathlib.Path(folder, f"{size}.lock")) for size in (500, 5000))
            for name in small:
                time = median_ratio(rounds_of(small[name], large[name], seconds=2), 1, 0)
                memory = peak_bytes(large[name]) / peak_bytes(small[name])
                missed = ", MISSED" if max(time, memory) > 15 else ""
                print(f"{name} of a {make.__name__}, 500 -> 5,000: {time:.1f}x time, {memory:.1f}x memory{missed}")


if __name__ == "__main__":
    main()
