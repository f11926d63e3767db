import pytest

from i6_serialization.cache.settings import defaults


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The default cache folder, which does not exist yet."""
    monkeypatch.setitem(defaults, "cache.filesystem.directory", tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def runs(capsys):
    """Count the lines printed since the last look. A counter in a global or a closure would change the key."""
    return lambda: len(capsys.readouterr().out.splitlines())
