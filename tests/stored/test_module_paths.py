"""Module paths are in job ids and in pickles, so what the first release stored under them must still be there."""

import base64
import json
import pathlib
import pickle
import sys
import zlib

import pytest

import i6_serialization as i6
from tests.stored.samples import SAMPLES
from tests.support import execute

FOLDER = pathlib.Path(__file__).parent
HOMES = json.loads((FOLDER / "homes.json").read_text())
STORED = json.loads((FOLDER / "pickles.json").read_text())
WITH_BYTECODE = {"record_with_a_lambda", "closure", "layer", "decorated_local_classes"}

# Private names that pickles refer to. The samples with bytecode check them on one Python version only.
PICKLED_NAMES = {
    "analysis.snapshot": "Edge Node Role",
    "cache.description": "CallKey",
    "cache.pickling": "find_named",
    "delayed.by_value": "_cached _register",
    "delayed.carrier": "_new_parameter",
    "delayed.asdict": "UnhashedField",
    "delayed.parameters": "_new_parameter",
    "emit.bundles": "Bundle",
    "hashing.steering": "steered_sis_hash",
    "objects.model_config": "_HashedAsText _Omitted",
    "record.arguments": "constructor_signature first_init translated",
    "record.attaching": "_FromRecord _rebuild",
    "record.classes": "_Mode _recorded_call _register _stand_in _wrap_constructor",
    "record.record": "Record _Lost",
    "record.snapshot": "Box",
    "record.storage": "store",
    "record.weights": "Weights",
    "run.call_pickle": "_cached_function _lru_cached _register_all",
    "run.resources": "Resources",
    "run.script": "Script",
    "run.slurm_jobs": "Job _run_job",
    "run.task": "Task",
    "source.compiled": "code_from_bytes code_from_source",
    "values.hidden": "new_hiding",
}


def load(name):
    if name in WITH_BYTECODE and sys.version_info[:2] != (3, 11):
        pytest.skip("this sample holds bytecode of Python 3.11")
    if name == "layer":
        pytest.importorskip("torch")
    return pickle.loads(zlib.decompress(base64.b64decode(STORED[name]["pickle"])))


@pytest.mark.parametrize("module", HOMES)
def test_public_names_keep_their_module(module):
    """Sisyphus hashes a function or class by its module."""
    assert {getattr(i6, name).__module__ for name in HOMES[module].split()} == {f"i6_serialization.{module}"}


@pytest.mark.parametrize("module", PICKLED_NAMES)
def test_names_in_pickles_still_load(module):
    for name in PICKLED_NAMES[module].split():
        assert pickle.loads(f"ci6_serialization.{module}\n{name}\n.".encode()).__name__ == name


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.__name__)
def test_a_stored_pickle_loads_and_hashes_alike(sample):
    assert SAMPLES[sample](load(sample.__name__)) == STORED[sample.__name__]["expected"]


def test_a_stored_config_is_still_written():
    names = execute(load("serializer_objects").text())
    assert (names["clipped"](0), names["options"], names["e"], names["power"](3)) == (0.25, {"a": 1, "b": 2}, 2, 8)


def test_a_stored_closure_is_still_written():
    assert execute(load("closure").get())["scale"](2) == 6


def test_stored_weights_are_still_written():
    assert execute(load("layer").get())["layers"][0].weight.tolist() == [0.5, 2.0]


def test_a_queued_call_loads():
    run, task, job = load("queued_call")
    assert (run.__name__, task.key, task.key.description) == ("_run_job", "abs-1", {"name": "abs"})
    assert (task.resources.cores, job.position) == (2, 0)
