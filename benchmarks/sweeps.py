"""The memory of enumerating a sweep, and the time to write and lock one: python -m benchmarks.sweeps"""

from __future__ import annotations

import itertools
import pathlib
import subprocess
import sys
import tempfile
import time
import tracemalloc

from i6_serialization import ReturnnConfig, Select, generator, serialize_cls

ROOT = pathlib.Path(__file__).resolve().parent.parent
TARGET = "benchmarks.sweeps:configs"


@serialize_cls
class Encoder:
    def __init__(self, dim, layers, dropout=0.1):
        self.dim, self.layers, self.dropout = dim, layers, dropout


@generator
def digits(count):
    return tuple(Select(range(10)) for _ in range(count))


@generator
def configs():
    """1,000 configs, each with a recorded model and a network dict of up to ten layers."""
    dim, layers = Select(range(64, 704, 64), uid="dim"), Select(range(1, 11), uid="layers")
    network = {f"lstm{n}": {"class": "rec", "unit": "nativelstm2", "n_out": dim} for n in range(layers)}
    rate = Select([n / 10_000 for n in range(1, 11)], uid="lr")
    return ReturnnConfig({"encoder": Encoder(dim, layers), "network": network, "learning_rate": rate})


def peak_bytes(count):
    tracemalloc.start()
    try:
        for _ in digits.generate(count):
            pass
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def enumeration_seconds(count):
    start = time.perf_counter()
    expected = itertools.product(range(10), repeat=count)
    if any(point != other for point, other in zip(digits.generate(count), expected, strict=True)):
        raise SystemExit("the sweep and itertools.product disagree")
    return time.perf_counter() - start


def command_seconds(*arguments):
    """Return the time of one command, the start of Python included."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "i6_serialization", *map(str, arguments)]
    subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main():
    for count in (3, 5):
        print(
            f"enumerate {10**count:>7,} points: {enumeration_seconds(count):5.2f} s, peak {peak_bytes(count):,} bytes"
        )
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        seconds = command_seconds("write", TARGET, "-o", folder)
        print(f"write {len(list(folder.glob('*/returnn.config'))):,} configs: {seconds:.2f} s")
        print(f"lock them: {command_seconds('lock', TARGET, '--file', folder / 'sweep.lock'):.2f} s")


if __name__ == "__main__":
    main()
