import pytest

from tests.support import ROOT, run_python


@pytest.mark.parametrize("reference", [False, pytest.param(True, marks=pytest.mark.reference)])
def test_all_golden_vectors_hold(reference):
    folder = ROOT / "tests" / "vectors"
    result = run_python(folder / "check_vectors.py", folder / "vectors.jsonl", reference=reference)
    assert result.stdout == "311/311 vectors hold\n"
