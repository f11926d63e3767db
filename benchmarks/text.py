"""Writing text against upstream's ``serialize_config`` and ``ReturnnConfig`` with black, and the floor ``repr``."""

import os
import pathlib
import sys
import tempfile

import i6_serialization as ours
from benchmarks import REFERENCE, use_reference, workloads
from benchmarks.timing import compare, require


def value_in(text, name):
    exec(text, names := {})
    return names[name]


def values(work, value, target, **options):
    texts = {}

    def our_text():
        texts["ours"] = ours.to_python({"x": value})

    def their_text():
        from i6_core.serialization.serialization_v2 import serialize_config

        texts["theirs"] = serialize_config({"x": value})

    compare(f"to_python {work}", our_text, REFERENCE and their_text, target, lambda: repr(value), **options)
    require(all(value_in(text, "x") == value for text in texts.values()), work)


def files(layers, target, folder):
    network = workloads.network_dict(layers)
    written = []

    def writer(cls):
        config = cls({"network": network, "batch_size": 5000})

        def write():  # a new file each time, as in a job
            written.append(pathlib.Path(folder, f"{layers}_{len(written)}.config"))
            config.write(str(written[-1]))

        return write

    if REFERENCE:
        from i6_core.returnn.config import ReturnnConfig

    theirs = REFERENCE and writer(ReturnnConfig)
    compare(f"ReturnnConfig.write, {layers} layers", writer(ours.ReturnnConfig), theirs, target, lambda: repr(network))
    require(all(value_in(file.read_text(), "network") == network for file in (written[0], written[-1])), layers)


def main():
    use_reference()
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]  # upstream looks for black
    values("network_dict(2000)", workloads.network_dict(2000), 300, rounds=3)
    values("dataclass_tree", workloads.dataclass_tree(), 8)
    with tempfile.TemporaryDirectory() as folder, open(os.devnull, "w") as nowhere:
        errors = os.dup(2)
        os.dup2(nowhere.fileno(), 2)  # black reports each file
        try:
            files(1, 300, folder)
            files(500, 100, folder)
        finally:
            os.dup2(errors, 2)


if __name__ == "__main__":
    main()
