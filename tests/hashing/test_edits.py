"""An edit moves the key of a call exactly if it changes the result."""

import json

import pytest

from tests.hashing import edits
from tests.support import run_python

# As in a call, where `f(a=1, b=2)` and `f(b=2, a=1)` share their result.
UNSEEN = {"order of a partial's keywords": pytest.mark.xfail(reason="keywords have no order in a key", strict=True)}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    runs = [run_python(edits.__file__, side, cwd=tmp_path_factory.mktemp("edits")) for side in (0, 1)]
    return [json.loads(run.stdout) for run in runs]


@pytest.mark.parametrize("name", [pytest.param(n, marks=UNSEEN.get(n, ())) for n in edits.CHANGING | edits.HARMLESS])
def test_the_key_moves_with_the_result(outcomes, name):
    if outcomes[0][name] is None:
        pytest.skip("needs an optional package")
    (key, result), (edited_key, edited_result) = (side[name] for side in outcomes)
    assert not key.startswith("refused")
    assert (result != edited_result) == (name in edits.CHANGING)
    assert (key != edited_key) == (name in edits.CHANGING)
