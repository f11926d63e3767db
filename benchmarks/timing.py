"""Times rivals in turns, so that they see the same load."""

import gc
import time


def best_seconds(*functions, seconds=3.0, rounds=3):
    """Return the best time of each function. A quick one is repeated within a round, for about 20 ms."""
    best = [float("inf")] * len(functions)
    deadline, done = time.perf_counter() + seconds, 0
    while done < rounds or time.perf_counter() < deadline:
        for position, function in enumerate(functions):
            gc.collect()
            round_end = time.perf_counter() + 0.02
            while True:
                start = time.perf_counter()
                function()
                end = time.perf_counter()
                best[position] = min(best[position], end - start)
                if end > round_end:
                    break
        done += 1
    return best


def require(agree, what):
    if not agree:
        raise SystemExit(f"the results disagree: {what}")


def compare(work, ours, theirs, target, floor=None, **options):
    """Print one row: our time, the ratio to upstream if it is there, and the multiple of the floor."""
    rivals = {name: function for name, function in [("ours", ours), ("theirs", theirs), ("floor", floor)] if function}
    times = dict(zip(rivals, best_seconds(*rivals.values(), **options), strict=True))
    row = f"{work:<44}{times['ours'] * 1000:>10.3f} ms"
    if theirs:
        ratio = times["theirs"] / times["ours"]
        row += f"{ratio:>12,.1f}x upstream (target {target:,}x{'' if ratio >= target else ', MISSED'})"
    if floor:
        row += f"   {times['ours'] / times['floor']:.1f}x the floor"
    print(row, flush=True)
