import pytest

from tests.support import REFERENCE
from tests.work.setups import Setup


@pytest.fixture(scope="session")
def finished_setups(tmp_path_factory):
    """Gives the setup that a real manager has run with "ours" or "upstream" classes. The trainings are packed."""
    setups = {}

    def finished(classes):
        if not REFERENCE:
            pytest.skip("I6_REFERENCE is not set")
        if classes not in setups:
            setups[classes] = Setup(tmp_path_factory.mktemp(classes)).create(classes).run_manager().pack("Training")
        return setups[classes]

    return finished


@pytest.fixture
def ours(finished_setups, tmp_path):
    return finished_setups("ours").copy_to(tmp_path)


@pytest.fixture
def upstream(finished_setups, tmp_path):
    return finished_setups("upstream").copy_to(tmp_path)


@pytest.fixture(params=["ours", "upstream"])
def either(request, finished_setups, tmp_path):
    return finished_setups(request.param).copy_to(tmp_path)
