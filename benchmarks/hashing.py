"""The hash against Sisyphus's, and against the floor ``sha256(pickle.dumps(x))``."""

import hashlib
import pickle

import i6_serialization as ours
from benchmarks import REFERENCE, use_reference, workloads
from benchmarks.timing import compare, require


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


if __name__ == "__main__":
    main()
