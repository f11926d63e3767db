"""The hash against Sisyphus's, and against the floor ``sha256(pickle.dumps(x))``."""

import copy
import hashlib
import pickle

import i6_serialization as ours
from benchmarks import REFERENCE, use_reference, workloads
from benchmarks.timing import compare, median_ratio, require, rounds_of


def main():
    use_reference()
    if REFERENCE:
        from i6_core import serialization as their_classes
        from sisyphus import hash as theirs

    def row(work, value, target, ours, theirs, floor=True):
        if REFERENCE:
            require(ours() == theirs(), work)
        pickled = (lambda: hashlib.sha256(pickle.dumps(value)).digest()) if floor else None
        compare(f"hash {work}", ours, theirs if REFERENCE else None, target, pickled)

    def whole(work, value, target):
        row(work, value, target, lambda: ours.sis_hash_helper(value), lambda: theirs.sis_hash_helper(value))

    collection = workloads.typical_collection(ours)
    their_collection = REFERENCE and workloads.typical_collection(their_classes)
    hashers = lambda: ours.sis_hash_helper(collection), lambda: theirs.sis_hash_helper(their_collection)
    row("typical_collection", collection, 1.5, *hashers, floor=False)
    whole("dataclass_tree", workloads.dataclass_tree(), 6)
    whole("network_dict", workloads.network_dict(), 3)
    whole("scalars", workloads.scalars(), 2)

    sweep = workloads.sweep()

    def their_hashes():
        return [theirs.short_hash(config) for config in sweep]

    row("sweep, config by config", sweep, 2.5, lambda: [ours.short_hash(c) for c in sweep], their_hashes, floor=False)
    whole("sweep, in one call", sweep, 50)
    row("sweep, by short_hashes", sweep, 50, lambda: ours.short_hashes(sweep), their_hashes)
    whole("shared_dag", workloads.shared_dag(), 10_000)

    small, large = workloads.shared_dag(18), workloads.shared_dag(180)
    growth = median_ratio(rounds_of(lambda: ours.short_hash(small), lambda: ours.short_hash(large)), 1, 0)
    print(f"hash shared_dag, 18 -> 180 levels: {growth:.1f}x time (target 15x{', MISSED' * (growth > 15)})")
    if REFERENCE:
        job_arguments(theirs, their_classes)


def job_arguments(theirs, their_classes):
    """What Sisyphus does to the arguments of every job, apart from hashing a config."""
    from i6_core.returnn.config import ReturnnConfig
    from i6_core.text.processing import HeadJob

    path = HeadJob(ours.Path("/corpus.txt"), num_lines=1).out
    require(ours.short_hash(path) == theirs.short_hash(path), "a Path")
    compare("short_hash of a job's Path", lambda: ours.short_hash(path), lambda: theirs.short_hash(path), 1)

    options = {"train": {"path": [path]}, "network": workloads.network_dict(10)}
    mine = ours.ReturnnConfig(options, python_epilog=[workloads.typical_collection(ours)])
    other = ReturnnConfig(options, python_epilog=[workloads.typical_collection(their_classes)])
    compare("deepcopy of a config", lambda: copy.deepcopy(mine), lambda: copy.deepcopy(other), 1)


if __name__ == "__main__":
    main()
