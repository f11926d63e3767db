from tests.source.support import load  # noqa: F401
