"""Tests that need the cluster of with_slurm.sh. `test_slurm.py` starts both."""

import os
import pathlib
import signal
import subprocess
import sys
import time

import pytest

from i6_serialization import ArgumentError, Executor, JobFailedError
from i6_serialization.run.slurm.commands import read_array_limit
from tests.run.support import marked, started, surroundings, wait_until
from tests.support import environment, run_python, write_files

CONFIG = pathlib.Path(os.environ.get("SLURM_CONF", "/nonexistent"))
pytestmark = [
    pytest.mark.skipif(
        not (CONFIG.parent.name.startswith("slurm.") and (CONFIG.parent / "munge.key").exists()),
        reason="these tests reconfigure the cluster, so they run only under with_slurm.sh",
    ),
    pytest.mark.filterwarnings("error::i6_serialization.CodeChangedWarning"),
]


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def queue(*options):
    return slurm("squeue", "--noheader", "--array", "-o%i", *options).split()


@pytest.fixture(scope="module", autouse=True)
def small_arrays():
    CONFIG.write_text(CONFIG.read_text() + "MaxArraySize=4\n")
    slurm("scontrol", "reconfigure")
    wait_until(lambda: read_array_limit() == 4)


@pytest.fixture
def executor(tmp_path):
    wait_until(lambda: not queue())
    with Executor(tmp_path / "a cache", engine="slurm") as executor:
        yield executor
        slurm("scancel", "--partition=debug")


DRIVER = """
    import logging, sys
    from i6_serialization import Executor, Select, generator
    from tests.run.support import marked

    @generator
    def names():
        return Select(list("abcde"))

    logging.basicConfig(filename="driver.log", level=logging.INFO, format="%(message)s")
    with Executor("cache", engine="slurm") as executor:
        sweep = list(names.generate())
        executor.map(marked, ["."] * len(sweep), sweep)
        for name in sweep:
            future = executor.submit(marked, ".", name)
            future.add_done_callback(lambda f, name=name: print(name, f.exception() or f.result(), flush=True))
"""


def test_a_sweep_survives_a_failure_a_cancellation_and_the_death_of_its_driver(tmp_path):
    write_files(tmp_path, {"driver.py": DRIVER, "fail-b": "", "hold-c": "", "hold-d": "", "hold-e": ""})
    output, log = tmp_path / "output", tmp_path / "driver.log"

    def start_driver():
        log.write_text("")
        with output.open("w") as file:
            return subprocess.Popen([sys.executable, "driver.py"], cwd=tmp_path, env=environment(), stdout=file)

    def job_ids(event):
        return [line.split()[-1] for line in log.read_text().splitlines() if line.startswith(event)]

    driver = start_driver()
    try:
        wait_until(lambda: started(tmp_path) == list("abcde"))
        ids = dict(zip("abcde", job_ids("submitted"), strict=True))
        assert [job_id.partition("_")[2] for job_id in ids.values()] == ["0", "1", "2", "3", ""]  # at most 4 an array
        slurm("scancel", ids["c"])
        wait_until(lambda: all(line in output.read_text() for line in ("a ['A']", "b b diverged", "as CANCELLED")))
    finally:
        driver.kill()
    driver.wait()
    (tmp_path / "hold-d").unlink()  # ends with no driver to see it
    wait_until(lambda: queue() == [ids["e"]])

    (tmp_path / "fail-b").unlink()
    (tmp_path / "hold-c").unlink()
    driver = start_driver()
    try:
        assert wait_until(lambda: job_ids("picked up")) == [ids["e"]]
        (tmp_path / "hold-e").unlink()
        assert driver.wait(120) == 0
    finally:
        driver.kill()
    assert sorted(output.read_text().splitlines()) == [f"{name} [{name.upper()!r}]" for name in "abcde"]
    assert "".join(started(tmp_path)) == "abbccde"

    run_python("driver.py", cwd=tmp_path)
    assert "".join(started(tmp_path)) == "abbccde"
    assert not list(tmp_path.rglob("*.job"))


def describe_job():
    return slurm("scontrol", "show", "job", os.environ["SLURM_JOB_ID"]).split()


def mark_rank(folder, failing=None):
    rank = os.environ["SLURM_PROCID"]
    if rank == failing:
        raise KeyError(f"rank {rank}")
    return marked(folder, f"rank{rank}")


def test_resources_and_failures(executor, tmp_path):
    cwd, odd = tmp_path / "work $HOME", "a b'$(x)"
    resources = {"threads_per_core": 2, "memory": 1.5, "time": 1, "partition": "debug", "openmpi_oversubscribe": True}
    described = executor.submit(describe_job, resource_dict=resources)
    own = {"cwd": cwd, "threads_per_core": 2, "slurm_cmd_args": [f"--job-name={odd}"]}
    seen = executor.submit(surroundings, "OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", resource_dict=own)
    unlimited = executor.submit(lambda: describe_job())
    ranks = executor.submit(mark_rank, str(tmp_path), resource_dict={"cores": 2})
    bad_rank = executor.submit(mark_rank, str(cwd), "1", resource_dict={"cores": 2, "cwd": cwd})
    killed = executor.submit(
        lambda: os.kill(os.getpid(), signal.SIGKILL), resource_dict={"error_log_file": tmp_path / "errors"}
    )
    no_partition = executor.submit(abs, 1, resource_dict={"partition": "absent"})
    no_gpu = executor.submit(abs, 2, resource_dict={"gpus_per_core": 1})
    bad_option = executor.submit(abs, 3, resource_dict={"slurm_cmd_args": ["--no-such-option"]})

    assert {"CPUs/Task=2", "MinMemoryNode=1.50G", "TimeLimit=00:01:00"} <= set(described.result(120))
    assert seen.result(120) == (str(cwd), "2", "2")
    assert "TimeLimit=UNLIMITED" in unlimited.result(120)
    assert ranks.result(120) == ["RANK0"] and started(tmp_path) == ["rank0", "rank1"]
    with pytest.raises(KeyError, match="rank 1") as caught:
        bad_rank.result(120)
    assert "in mark_rank\n" in str(caught.value.__cause__)
    for future, message in [
        (killed, r"ended as FAILED\. Its log is"),
        (no_partition, "invalid partition"),
        (no_gpu, "(?i)gres"),
        (bad_option, "no-such-option"),
    ]:
        with pytest.raises(JobFailedError, match=message):
            future.result(120)
    assert "ended as FAILED" in (tmp_path / "errors").read_text()
    wait_until(lambda: not queue())
    assert len(list(tmp_path.glob("a cache/*.entry"))) == 4


def test_max_workers_and_cancelling_in_the_queue(executor, tmp_path):
    (tmp_path / "hold-a").touch()
    with Executor(tmp_path / "cache", engine="slurm", max_workers=1) as limited:
        results = limited.map(marked, [str(tmp_path)] * 3, "abc")
        wait_until(lambda: started(tmp_path))
        a, b, c, d = (limited.submit(marked, str(tmp_path), name) for name in "abcd")
        wait_until(a.running)
        waiting = sorted(queue("--states=PENDING"))
        assert len(waiting) == 2 and not a.cancel()
        slurm("scancel", waiting[0])
        with pytest.raises(JobFailedError, match=r"(?i)cancelled.*never started"):
            b.result(120)
        limited.shutdown(wait=False, cancel_futures=True)
        assert c.cancelled() and d.cancelled()
        wait_until(lambda: len(queue()) == 1)
        (tmp_path / "hold-a").unlink()
        assert next(results) == ["A"]
    assert started(tmp_path) == ["a"]


def test_ctrl_c_leaves_the_jobs_to_the_next_run(executor, tmp_path):
    (tmp_path / "hold-a").touch()
    with pytest.raises(KeyboardInterrupt), Executor(executor.directory, engine="slurm") as first:
        first.submit(marked, str(tmp_path), "a")
        wait_until(lambda: started(tmp_path))
        raise KeyboardInterrupt
    future = executor.submit(marked, str(tmp_path), "a")
    wait_until(future.running)
    (tmp_path / "hold-a").unlink()
    assert future.result(120) == ["A"] and started(tmp_path) == ["a"]


def test_results_arrive_while_squeue_fails(executor, tmp_path, monkeypatch, caplog):
    (tmp_path / "hold-a").touch()
    future = executor.submit(marked, str(tmp_path), "a")
    wait_until(future.running)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        wait_until(lambda: "squeue failed" in caplog.text)
        (tmp_path / "hold-a").unlink()
        assert future.result(120) == ["A"]


def submit_from_a_job(directory, value):
    with Executor(directory, engine="slurm") as inner:
        return inner.submit(abs, value).result(120)


def test_a_job_can_be_a_driver(executor):
    results = executor.map(submit_from_a_job, [executor.directory] * 2, [-1, -2], resource_dict={"memory": 1})
    assert list(results) == [1, 2]


def test_a_folder_that_slurm_would_misread_is_refused(tmp_path):
    with pytest.raises(ArgumentError, match="without %"):
        Executor(tmp_path / "100%j", engine="slurm")


def test_resources_beat_the_variables_of_sbatch(executor, monkeypatch):
    variables = {"PARTITION": "absent", "TIMELIMIT": "9", "MEM_PER_CPU": "7", "JOB_NAME": "mine", "OUTPUT": "/absent/x"}
    for name, value in variables.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    resources = {"partition": "debug", "time": 2, "memory": 1}
    array = executor.map(lambda _: describe_job(), "ab", resource_dict=resources)
    default_time = executor.submit(describe_job, resource_dict={"partition": "debug"})
    inherited = executor.submit(surroundings, "SBATCH_PARTITION", resource_dict=resources)
    for words in array:
        assert {"Partition=debug", "TimeLimit=00:02:00", "MinMemoryNode=1G"} <= set(words)
    assert "TimeLimit=00:09:00" in default_time.result(120)
    assert inherited.result(120)[1] == "absent"


class Stopped(Exception):
    pass


def requeued(reaction):
    """Have this job requeued in its first attempt, and react to that."""
    if os.environ.get("SLURM_RESTART_COUNT"):
        return "trained"

    def stop(*_):
        raise Stopped

    if reaction == "fails first":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    else:
        signal.signal(signal.SIGTERM, stop)
    try:
        slurm("scontrol", "requeue", "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format_map(os.environ))
        if reaction == "fails first":
            raise ValueError("before any SIGTERM is handled")
        time.sleep(60)
    except Stopped:
        if reaction == "exits":
            sys.exit(143)
    return "half trained"


def test_a_requeued_call_delivers(executor):
    reactions = ["exits", "returns", "fails first"]
    executor.map(requeued, reactions)
    futures = [executor.submit(requeued, reaction) for reaction in reactions]

    wait_until(lambda: slurm("squeue", "--noheader", "--array", "-o%r").split() == ["BeginTime"] * 3)
    # Slurm delays a requeued job by minutes, and a node refuses one that is back within the same second.
    time.sleep(2)
    for job in queue():
        slurm("scontrol", "update", f"JobId={job}", "StartTime=now")
    assert [future.result(120) for future in futures] == ["trained"] * 3


def test_a_job_that_stays_pending_logs_the_reason(executor, caplog):
    slurm("scontrol", "update", "PartitionName=debug", "State=DOWN")
    try:
        results = executor.map(abs, [-1, -2])
        wait_until(lambda: "PartitionDown" in caplog.text)
    finally:
        slurm("scontrol", "update", "PartitionName=debug", "State=UP")
    assert list(results) == [1, 2] and caplog.text.count("PartitionDown") == 1
