"""Times rivals in turns, so that they see the same load."""

import gc
import statistics
import time


def rounds_of(*functions, seconds=5.0, rounds=5):
    """Return, for each round, the mean time of each function.

    A quick function is repeated for as long as the slowest one takes (from 50 ms to 1 s), or it alone could slip
    between the machine's other work.
    """
    window = min(max(0.05, *(_mean_seconds(function, 0) for function in functions)), 1.0)
    deadline, times = time.perf_counter() + seconds, []
    while len(times) < rounds or time.perf_counter() < deadline:
        times.append([_mean_seconds(function, window) for function in functions])
    return times


def median_ratio(times, numerator, denominator):
    return statistics.median(row[numerator] / row[denominator] for row in times)


def _mean_seconds(function, window):
    gc.collect()
    start, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - start < window:
        function()
        calls += 1
    return (time.perf_counter() - start) / calls


def require(agree, what):
    if not agree:
        raise SystemExit(f"the results disagree: {what}")


def compare(work, ours, theirs, target, floor=None, **options):
    """Print one row: our time, the ratio to upstream if it is there, and the multiple of the floor."""
    times = rounds_of(*filter(None, [ours, theirs, floor]), **options)
    row = f"{work:<44}{statistics.median(row[0] for row in times) * 1000:>10.3f} ms"
    if theirs:
        ratio = median_ratio(times, 1, 0)
        row += f"{ratio:>12,.1f}x upstream (target {target:,}x{'' if ratio >= target else ', MISSED'})"
    if floor:
        row += f"   {median_ratio(times, 0, -1):.1f}x the floor"
    print(row, flush=True)
