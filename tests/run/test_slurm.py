"""Run `on_slurm.py` on a throwaway cluster."""

import pathlib
import subprocess
import sys

import pytest

from tests.support import ROOT, environment

WITH_SLURM = ["bash", str(ROOT / "tests" / "with_slurm.sh")]


@pytest.mark.slow
def test_on_a_real_cluster(tmp_path):
    pytest.importorskip("submitit")
    inner = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}"]
    inner.append(str(pathlib.Path(__file__).with_name("on_slurm.py")))
    done = subprocess.run([*WITH_SLURM, *inner], cwd=ROOT, env=environment(), capture_output=True, text=True)
    if done.returncode == 2 and "with_slurm.sh: " in done.stderr:
        pytest.skip(done.stderr.rpartition("with_slurm.sh: ")[2].strip())
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout + done.stderr
