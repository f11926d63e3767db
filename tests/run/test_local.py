import concurrent.futures
import os
import signal
import subprocess
import sys
import threading

import pytest

from i6_serialization import (
    ArgumentError,
    CheckpointFailedWarning,
    Executor,
    IgnoredResourceWarning,
    JobFailedError,
    SerializationError,
    checkpoint,
)
from tests.run.support import marked, started, surroundings, wait_until
from tests.support import environment, run_python, write_files

pytestmark = pytest.mark.filterwarnings("error::i6_serialization.CodeChangedWarning")


@pytest.fixture
def executor(tmp_path):
    with Executor(tmp_path / "cache", max_workers=1) as executor:
        yield executor
        for hold in tmp_path.glob("hold-*"):
            hold.unlink()


@pytest.fixture
def busy(executor, tmp_path):
    """The future of a call that occupies the worker until `hold-a` is removed."""
    (tmp_path / "hold-a").touch()
    future = executor.submit(marked, str(tmp_path), "a")
    wait_until(lambda: started(tmp_path))
    return future


def test_finished_calls_come_from_the_cache(executor, tmp_path):
    assert isinstance(executor, concurrent.futures.Executor)
    assert list(executor.map(marked, [str(tmp_path)] * 3, "aba")) == [["A"], ["B"], ["A"]]
    with Executor(tmp_path / "cache", resource_dict={"threads_per_core": 2}) as second:
        future = second.submit(marked, name="b", folder=str(tmp_path))
        assert future.done() and future.result() == ["B"]
    assert checkpoint(tmp_path / "cache")(marked)(str(tmp_path), "a") == ["A"]
    assert started(tmp_path) == ["a", "b"]
    assert list(executor.map(marked, [], [])) == []


def test_calls_run_side_by_side(tmp_path):
    holds = [tmp_path / f"hold-{name}" for name in "ab"]
    with Executor(tmp_path / "cache", max_workers=2) as executor:
        for hold in holds:
            hold.touch()
        executor.map(marked, [str(tmp_path)] * 2, "ab")
        wait_until(lambda: started(tmp_path) == ["a", "b"])
        for hold in holds:
            hold.unlink()


def test_equal_calls_in_flight_run_once_with_results_of_their_own(executor, busy, tmp_path):
    twin = executor.submit(marked, str(tmp_path), name="a")
    assert busy.running() and twin.running() and not twin.cancel()
    (tmp_path / "hold-a").unlink()
    assert busy.result(60) == twin.result(60) and busy.result() is not twin.result()
    assert started(tmp_path) == ["a"]


def test_cancelling(executor, busy, tmp_path):
    b, twin_of_b, c, d = (executor.submit(marked, str(tmp_path), name) for name in "bbcd")
    assert b.cancel() and c.cancel() and d.cancel()
    assert concurrent.futures.wait([b, c], timeout=0).done == {b, c}
    d_again = executor.submit(marked, str(tmp_path), "d")
    (tmp_path / "hold-a").unlink()
    assert (twin_of_b.result(60), d_again.result(60)) == (["B"], ["D"])
    assert started(tmp_path) == ["a", "b", "d"]


def test_shutdown(executor, busy, tmp_path):
    waiting = executor.submit(marked, str(tmp_path), "b")
    executor.shutdown(wait=False, cancel_futures=True)
    with pytest.raises(RuntimeError, match="after shutdown"):
        executor.submit(abs, 1)
    (tmp_path / "hold-a").unlink()
    assert waiting.cancelled() and busy.result(60) == ["A"]


def test_a_timeout_of_map_cancels_what_has_not_started(executor, busy, tmp_path):
    with pytest.raises(concurrent.futures.TimeoutError):
        list(executor.map(marked, [str(tmp_path)] * 2, "ab", timeout=0.01))
    (tmp_path / "hold-a").unlink()
    executor.shutdown()
    assert started(tmp_path) == ["a"]


def test_a_failure_has_its_traceback_is_not_cached_and_spares_the_rest(executor, tmp_path):
    (tmp_path / "fail-a").touch()
    log = tmp_path / "logs" / "errors"
    with pytest.raises(ValueError, match="a diverged") as caught:
        list(executor.map(marked, [str(tmp_path)] * 2, "ab", resource_dict={"error_log_file": log}))
    assert "in marked\n" in str(caught.value.__cause__)
    assert "name='a')\nTraceback" in log.read_text()
    (tmp_path / "fail-a").unlink()
    assert executor.submit(marked, str(tmp_path), "a").result(60) == ["A"]
    assert started(tmp_path) == ["a", "a", "b"]


class OddError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def raise_odd_error():
    raise OddError(1, 2)


def test_each_way_of_dying_fails_one_call_only(executor):
    deaths = [
        (executor.submit(lambda: os.kill(os.getpid(), signal.SIGKILL)), JobFailedError, "killed by signal 9"),
        (executor.submit(os._exit, 3), JobFailedError, "exited with status 3"),
        (executor.submit(sys.exit, "enough"), SystemExit, "enough"),
        (executor.submit(raise_odd_error), JobFailedError, "OddError: 1 and 2"),
        (executor.submit(lambda: threading.Lock()), SerializationError, "its result cannot be pickled"),
    ]
    assert executor.submit(abs, -1).result(120) == 1
    for future, kind, message in deaths:
        with pytest.raises(kind, match=message):
            future.result(0)


def test_arguments_are_taken_as_they_are_at_submit(executor, busy, tmp_path):
    values = [1]
    future = executor.submit(sum, values)
    values.append(2)
    (tmp_path / "hold-a").unlink()
    assert future.result(60) == 1


def test_a_bad_call_in_a_map_starts_nothing(executor, tmp_path):
    with pytest.raises(SerializationError, match="argument name"):
        executor.map(marked, [str(tmp_path)] * 2, ["a", threading.Lock()])
    executor.shutdown()
    assert not started(tmp_path)


def test_a_damaged_entry_is_computed_again(executor, tmp_path):
    executor.submit(abs, -1).result(60)
    os.truncate(next((tmp_path / "cache").glob("*.entry")), 50)
    with pytest.warns(CheckpointFailedWarning, match="checksum"):
        assert executor.submit(abs, -1).result(60) == 1
    assert executor.submit(abs, -1).done()


def test_a_result_that_cannot_be_saved_still_arrives(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(CheckpointFailedWarning) as caught, Executor(tmp_path / "file" / "cache") as executor:
        assert executor.submit(abs, -1).result(60) == 1
    assert "cannot save" in str(caught[-1].message)


def test_resources(tmp_path):
    with Executor(tmp_path / "cache", max_workers=1, resource_dict={"threads_per_core": 3}) as executor:
        own = {"threads_per_core": 5, "cwd": tmp_path / "new"}
        first = executor.submit(surroundings, "OMP_NUM_THREADS", resource_dict=own)
        second = executor.submit(surroundings, "MKL_NUM_THREADS")
        assert (first.result(60), second.result(60)) == ((str(tmp_path / "new"), "5"), (os.getcwd(), "3"))
        with pytest.warns(IgnoredResourceWarning, match="cannot honour 'memory', 'partition'") as caught:
            executor.submit(abs, 1, resource_dict={"memory": 4, "partition": "gpu"})
        assert caught[0].filename == __file__
        with pytest.raises(ArgumentError, match="engine='local' cannot"):
            executor.submit(abs, 1, resource_dict={"cores": 2})


@pytest.mark.parametrize("options", [{"engine": "sge"}, {"max_workers": 0}, {"resource_dict": {"ram": 1}}])
def test_bad_options(options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        Executor(**options)


def test_slurm_says_what_it_lacks(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ArgumentError, match=r"needs (submitit|sbatch)"):
        Executor(engine="slurm")


def test_progress(executor, capsys):
    assert list(executor.map(abs, [-1, -2, -1], progress=True)) == [1, 2, 1]
    output = capsys.readouterr()
    assert "abs" in output.err and "3/3" in output.err and not output.out


def test_a_script_gets_its_own_classes_back_in_every_run(tmp_path):
    script = """
        import dataclasses
        from i6_serialization import Executor, checkpoint

        @dataclasses.dataclass
        class Score:
            value: int

        class Errors:
            class Diverged(Exception):
                pass

        @checkpoint
        def make(value):
            print("made")
            return Score(value)

        @checkpoint(unhashed=["verbose"])
        def score(value, verbose=False):
            if value < 0:
                raise Errors.Diverged
            print("ran")
            return Score(make(value).value)

        with Executor() as executor:
            good, bad = executor.submit(score, 1, verbose=True), executor.submit(score, -1)
        print(good.result() == Score(1) == score(1) == make(1), type(bad.exception()) is Errors.Diverged, make(1).value)
        assert "raise Errors.Diverged" in str(bad.exception().__cause__)
    """
    write_files(tmp_path, {"script.py": script})
    results = [run_python("script.py", cwd=tmp_path) for _ in range(2)]
    assert [result.stdout for result in results] == ["ran\nmade\nTrue True 1\n", "True True 1\n"]
    assert len(list((tmp_path / ".checkpointing").glob("*.entry"))) == 2


def test_a_script_without_shutdown_finishes_its_calls_and_exits(tmp_path):
    code = "from i6_serialization import Executor; e = Executor('.', max_workers=1); e.map(abs, range(3))"
    assert run_python("-c", code, cwd=tmp_path, timeout=60).stderr == ""
    assert len(list(tmp_path.glob("*.entry"))) == 3


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_driver_redoes_nothing_that_finished(tmp_path, how):
    code = """if True:
        import signal
        from i6_serialization import Executor
        from tests.run.support import marked
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with Executor("cache", max_workers=1) as executor:
            print(*executor.map(marked, "...", "abc"))
    """
    (tmp_path / "hold-b").touch()
    driver = subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, env=environment(), stderr=subprocess.DEVNULL)
    wait_until(lambda: started(tmp_path) == ["a", "b"])
    driver.send_signal(how)
    driver.wait(60)
    (tmp_path / "hold-b").unlink()
    if how == signal.SIGKILL:  # the orphaned worker finishes its call; Ctrl-C ends it
        wait_until(lambda: len(list(tmp_path.glob("cache/*.entry"))) == 2)
    assert run_python("-c", code, cwd=tmp_path).stdout == "['A'] ['B'] ['C']\n"
    assert "".join(started(tmp_path)) == ("abc" if how == signal.SIGKILL else "abbc")


CHANGING = {
    "settings.py": """
        import functools, os
        RATE = 1

        class Model:
            def size(self):
                return 10

        @functools.cache
        def table():
            return os.urandom(8)

        def look_up(word):
            return table()
    """,
    "start.py": """
        import importlib, pathlib, warnings
        import settings
        from i6_serialization import Executor

        def train(model):
            print("ran")
            return model.size() * settings.RATE

        def submit():
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                print(executor.submit(train, settings.Model()).result(), *(w.message for w in caught), flush=True)

        def edit(old, new):
            path = pathlib.Path("settings.py")
            path.write_text(path.read_text().replace(old, new))

        executor = Executor(max_workers=1)
    """,
}


def run_changing(folder, ending):
    (folder / "script.py").write_text((folder / "start.py").read_text() + ending)
    return run_python("script.py", cwd=folder, PYTHONDONTWRITEBYTECODE="1").stdout


@pytest.mark.parametrize(("edit", "result", "part"), [("'= 1', '= 2'", 20, "RATE"), ("'10', '30'", 30, "Model.size")])
def test_a_result_of_edited_code_is_stored_under_its_own_key(tmp_path, edit, result, part):
    write_files(tmp_path, CHANGING)
    output = run_changing(tmp_path, f"edit({edit}); submit()")
    assert output.startswith(f"ran\n{result} the worker") and part in output
    assert run_changing(tmp_path, "submit()") == f"{result}\n"
    write_files(tmp_path, CHANGING)
    assert run_changing(tmp_path, "submit()") == "ran\n10\n"


def test_a_worker_follows_a_reload(tmp_path):
    write_files(tmp_path, CHANGING)
    ending = "submit(); edit('= 1', '= 2'); importlib.reload(settings); submit()"
    assert run_changing(tmp_path, ending) == "ran\n10\nran\n20\n"


def test_a_worker_keeps_what_functools_cache_holds(tmp_path):
    write_files(tmp_path, CHANGING)
    assert run_changing(tmp_path, "print(len(set(executor.map(settings.look_up, 'abc'))))") == "1\n"


class ExitsWhenLoaded:
    def __reduce__(self):
        return sys.exit, (3,)


class NoProblems(Exception):
    def __len__(self):
        return 0


def raise_no_problems():
    raise NoProblems


def test_odd_calls_end_their_futures(tmp_path):
    with Executor(tmp_path, max_workers=1) as executor:
        assert isinstance(executor.submit(ExitsWhenLoaded).exception(60), SystemExit)
        with pytest.raises(JobFailedError, match="NoProblems"):
            executor.submit(raise_no_problems).result(60)
        assert executor.submit(lambda: sys.stdout.close() or 1).result(60) == 1
