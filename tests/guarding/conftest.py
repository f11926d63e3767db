import pytest


@pytest.fixture(autouse=True, scope="package")
def own_cache_folder(tmp_path_factory):
    """The guard's index must not fill a developer's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
