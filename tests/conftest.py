import os
import pathlib

import pytest
from hypothesis import HealthCheck, settings

from tests.support import PINNED, PINNED_YEARS, REFERENCE

# This process tests the stand-alone classes; Sisyphus's are tested in subprocesses (see support.run_python).
os.environ["I6_SERIALIZATION_STANDALONE"] = "1"
os.environ.pop("I6_SERIALIZATION_CACHE_DIR", None)  # the tests must not touch a developer's own cache

collect_ignore = ["vectors"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", params=[pytest.param(year, marks=pytest.mark.reference) for year in PINNED_YEARS])
def pinned(request):
    """The folder with one year's Sisyphus and i6_core, for `reference=` of a subprocess."""
    folder = pathlib.Path(PINNED, request.param)
    if not (folder / "sisyphus").is_dir():
        pytest.skip(f"there is no {request.param}/sisyphus in I6_PINNED, or beside I6_REFERENCE")
    return folder


def pytest_runtest_setup(item):
    if item.get_closest_marker("reference") and not REFERENCE:
        pytest.skip("I6_REFERENCE does not name a folder with sisyphus, i6_core and i6_experiments")
