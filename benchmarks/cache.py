"""A cache hit against joblib.Memory, a miss, and the memory to key a large array: python -m benchmarks.cache"""

from __future__ import annotations

import functools
import os
import resource
import statistics
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import joblib

from benchmarks.timing import median_ratio, rounds_of
from benchmarks.workloads import dataclass_tree, network_dict
from i6_serialization import ExpensiveOverheadWarning, PickleFileCache, checkpoint, serialize_funct

ARRAY_BYTES = 2**30


def label(name, beam):
    return f"{name}/beam{beam}"


def score(name, beam, scale=0.5):
    return {"name": label(name, beam), "score": beam * scale}


def summarise(config):
    return len(repr(config))


def ignore(config):
    return None


def hit_ratio(function, *args):
    """Return how many times longer a hit takes in joblib, and the time of one here."""
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        cached = checkpoint(ours, on_error="raise")(function), joblib.Memory(theirs, verbose=0).cache(function)
        if not all(call(*args) == function(*args) for call in cached * 2):
            raise SystemExit(f"the results of {function.__name__} disagree")
        if not (cached[0].why(*args) and cached[1].check_call_in_cache(*args)):
            raise SystemExit(f"{function.__name__} does not hit")
        times = rounds_of(*(functools.partial(call, *args) for call in cached))
    return median_ratio(times, 1, 0), statistics.median(ours for ours, _ in times)


def miss_costs(argument):
    """Return the time of a miss, how many times that of making its key it is, and the size of its entry."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", ExpensiveOverheadWarning)
        cached = checkpoint(folder, on_error="raise")(ignore)
        times = rounds_of(lambda: cached.rerun(argument), lambda: serialize_funct(ignore, [argument]), seconds=2)
        size = os.path.getsize(PickleFileCache(folder).path(cached.why(argument).key))
    return statistics.median(miss for miss, _ in times), median_ratio(times, 0, 1), size


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def extra_memory(transposed):
    """Return how far keying an array raises the peak of this process, as a share of the array."""
    import numpy as np

    array = np.ones((2**14, ARRAY_BYTES // 2**16), dtype=np.float32)
    before = peak_bytes()
    serialize_funct(summarise, [array.T if transposed else array])
    return (peak_bytes() - before) / array.nbytes


def main():
    for name, *call in [
        ("small arguments", label, "dev-other", 12),
        ("small arguments, with a helper", score, "dev-other", 12),
        ("dataclass_tree as argument", summarise, dataclass_tree()),
        ("network_dict(100) as argument", summarise, network_dict(100)),
    ]:
        ratio, ours = hit_ratio(*call)
        print(f"cache hit, {name}: {ratio:.1f}x joblib.Memory (target 3x; {ours * 1e6:.0f} us)")
    for name, argument in [
        ("dataclass_tree", dataclass_tree()),
        ("network_dict(10000)", network_dict(10_000)),
        ("a million numbers in a dict", {"lr": 0.1, "data": list(range(10**6))}),
        ("a million numbers in short lists", [[[float(n)] * 32 for _ in range(32)] for n in range(1000)]),
        ("100 MB in a dict", {"lr": 0.1, "data": bytes(10**8)}),
    ]:
        seconds, keys, size = miss_costs(argument)
        print(f"cache miss, {name}: {seconds * 1000:.1f} ms, {keys:.1f}x making the key; entry of {size:,} bytes")
    for name, transposed in ("contiguous", False), ("transposed", True):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # a peak never falls
            print(f"keying a 1 GB array, {name}: {fresh.submit(extra_memory, transposed).result():.1%} more memory")


if __name__ == "__main__":
    main()
