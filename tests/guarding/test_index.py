"""The guard's index spares it the reading of job folders, and must hide no difference."""

import os

import pytest

from tests.work.setups import Setup

pytestmark = [pytest.mark.reference, pytest.mark.slow]

LOOK = """
from sisyphus.loader import config_manager
config_manager.load_configs()
from i6_serialization.guarding.holder import Holder
from i6_serialization.work.folder import JobFolder

read, saved_job = set(), JobFolder.saved_job
JobFolder.saved_job = lambda folder: read.add(folder.name) or saved_job(folder)
Holder(1, ["config"]).look()
print(len(read))
"""


def look(setup, cache):
    """Return how many folders the guard unpacks, and its log."""
    result = setup.python("-c", LOOK, XDG_CACHE_HOME=str(cache), PYTHONHASHSEED="0")
    return int(result.stdout), result.stderr


@pytest.fixture
def indexed(tmp_path):
    setup, cache = Setup(tmp_path / "setup").create("ours").run_manager(), tmp_path / "cache"
    assert look(setup, cache) == (7, "")
    assert look(setup, cache) == (0, "")
    return setup, cache


def test_only_a_folder_that_was_set_up_anew_is_read_again(indexed):
    setup, cache = indexed
    os.utime(setup.job("ctc/base/training") / "info", (1, 1))
    assert look(setup, cache) == (1, "")


def test_edits_are_told_at_every_start(indexed):
    setup, cache = indexed
    setup.edit("2 * x", "3 * x", "recipe/lab/nets/ops.py")
    assert "lab.nets.ops.scaled has changed" in look(setup, cache)[1]
    setup.edit("3 * x", "2 * x", "recipe/lab/nets/ops.py")
    setup.edit("num_epochs=1", "num_epochs=2")
    for _ in range(2):
        assert "num_epochs: ran with 1, the recipe says 2" in look(setup, cache)[1]


def test_a_damaged_or_unwritable_index_only_costs_time(indexed):
    setup, cache = indexed
    (file,) = cache.glob("i6_serialization/guard/*")
    file.write_bytes(b"\xff\x00")
    assert look(setup, cache) == (7, "")
    assert look(setup, cache) == (0, "")
    assert look(setup, file) == (7, "")
