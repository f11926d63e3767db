import datetime

import pytest

from i6_serialization import ArgumentError
from i6_serialization.run.resources import read_resources
from i6_serialization.run.slurm.commands import array_limit


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        ({"gpu_per_core": 1}, "unknown key 'gpu_per_core'. Did you mean 'gpus_per_core'"),
        ({"run_time_max": 60}, r"Did you mean 'time' \(a number of minutes"),
        ({3: 1}, "The keys are cores, "),
        ({"cores": 0}, "1 or more"),
        ({"cores": True}, "1 or more"),
        ({"memory": "lots"}, "gigabytes"),
        ({"memory": "16"}, "gigabytes"),
        ({"memory": float("nan")}, "gigabytes"),
        ({"time": datetime.timedelta(0)}, "minutes"),
        ({"partition": "gpu\necho"}, "name of a partition"),
        ({"slurm_cmd_args": "--mpi=pmix"}, "a list"),
        ({"cwd": __file__}, "folder"),
        (["cores"], "give a dict"),
    ],
)
def test_mistakes_are_named(resources, message):
    with pytest.raises(ArgumentError, match=message):
        read_resources(resources)


def test_a_call_overrides_single_entries():
    base = read_resources({"memory": "4G", "time": 0.5, "partition": "gpu"})
    merged = read_resources({"memory": 8, "partition": None}, base)
    assert (merged.memory, merged.time, merged.partition) == ("8192M", "1", None)


@pytest.mark.parametrize(("config", "limit"), [("MaxArraySize   = 40", 40), ("MaxArraySize = 0", 1), ("", 1001)])
def test_array_limit(config, limit):
    assert array_limit(config) == limit
