"""What a worker runs a call on, and what a script's function can use there."""

from concurrent.futures import Future

import pytest

from i6_serialization import Executor, SerializationError, Unhashed
from tests.support import run_python, write_files

SEARCH = """
    import os
    DEFAULTS = {"beam": 4}
    LOG = []

    def decode(**changes):
        options = DEFAULTS
        options.update(changes)
        return options["beam"]

    def fail():
        DEFAULTS["beam"] = 0
        raise ValueError

    def note(word):
        LOG.append(word)
        return os.getpid()

    def count(_):
        return len(LOG)
"""
DRIVER = """
    import random, warnings
    import search
    from i6_serialization import Executor

    class Box:
        pass

    def mark(name):
        setattr(Box, name, True)
        return [name for name in "ab" if hasattr(Box, name)]

    def call(fn, *args, **kwargs):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = executor.submit(fn, *args, **kwargs).result()
        print(result, *(str(warning.message).partition(", which")[0] for warning in caught))

    with Executor(max_workers=1) as executor:
        call(search.decode, beam=64)
        call(search.decode, scale=0.5)
        executor.submit(search.fail).exception()
        call(search.decode)
        call(search.count, 1)
        print(len(set(executor.map(search.note, "abc"))))
        call(search.count, 2)
        call(mark, "a")
        call(mark, "b")
        call(lambda rng: rng.randrange(10), random.Random(0))
"""


def test_no_call_sees_what_an_earlier_call_changed_and_each_run_is_told(tmp_path):
    write_files(tmp_path, {"search.py": SEARCH, "driver.py": DRIVER})
    for _ in range(2):
        assert run_python("driver.py", cwd=tmp_path).stdout.splitlines() == [
            "64 search.decode changes DEFAULTS",
            "4 search.decode changes DEFAULTS",
            "4",
            "0",
            "1",  # adding to a list that the call does not read costs no new worker
            "0",
            "['a'] __main__.mark changes Box",
            "['b'] __main__.mark changes Box",
            "6 __main__.<lambda> changes argument rng",
        ]


SCRIPT = """
    import concurrent.futures, contextlib, dataclasses, functools, multiprocessing, warnings
    from i6_serialization import Executor, checkpoint

    @functools.lru_cache(maxsize=7)
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    @functools.singledispatch
    def size(value):
        return 1

    @size.register(list)
    def _(values):
        return sum(map(size, values))

    @contextlib.contextmanager
    def opened():
        yield 5

    @dataclasses.dataclass(frozen=True)
    class Score:
        value: int

        @functools.cached_property
        def double(self):
            return 2 * self.value

        @functools.cache
        def triple(self):
            return 3 * self.value

        @functools.singledispatchmethod
        def plus(self, other):
            return self.value + other

    def score(n):
        return Score(n)

    cached_score = checkpoint(score)

    def helpers():
        with opened() as five:
            one = cached_score(1)
        members = one.double, one.triple(), one.plus(3)
        return fibonacci(10), fibonacci.cache_info().maxsize, size([1, [2]]), five, *members

    def pooled(method):
        with multiprocessing.get_context(method).Pool(1) as pool:
            return pool.map(score, [1]), pool.map(fibonacci, [10])

    def futures():
        with concurrent.futures.ProcessPoolExecutor(1) as pool:
            return pool.submit(cached_score, 2).result()

    if __name__ == "__main__":
        warnings.simplefilter("error")
        with Executor(max_workers=1) as executor:
            assert executor.submit(helpers).result() == (55, 7, 2, 5, 2, 3, 4)
            assert executor.submit(fibonacci, 11).result() == 89
            assert list(executor.map(pooled, [None, "spawn"])) == [([Score(1)], [55])] * 2
            assert executor.submit(futures).result() == Score(2)
            assert executor.submit(cached_score, 3).result() == Score(3)
            print("done")
"""


def test_a_script_may_use_the_decorators_of_functools_and_process_pools(tmp_path):
    write_files(tmp_path, {"script.py": SCRIPT})
    assert run_python("script.py", cwd=tmp_path, timeout=120).stdout == "done\n"


@pytest.mark.parametrize("wrap", [lambda future: future, lambda future: {"a": [future]}, Unhashed])
def test_a_future_as_an_argument_is_refused_by_name(tmp_path, wrap):
    with Executor(tmp_path) as executor, pytest.raises(SerializationError, match=r"holds a future.*result\(\)"):
        executor.submit(lambda value: value, wrap(Future()))


SETTINGS = """
    import math
    BEAM, ROUND = 1, math.floor

    class Model:
        def __init__(self, size): self.size = size
        def __call__(self): return self.size

    def small(): return 1
    def large(): return 2

    MODEL, SIZE = Model(1), small
"""
OVERRIDING = """
    import math, warnings, settings
    from i6_serialization import CodeChangedWarning, Executor, checkpoint

    def imported_in_the_body():
        from settings import SIZE
        return SIZE()

    def added():
        try:
            return settings.ADDED
        except AttributeError:
            return 1

    calls = [lambda: settings.BEAM, lambda: getattr(settings, "BEAM"), lambda: settings.ROUND(1.5), added]
    calls += [lambda: settings.MODEL(), lambda: settings.SIZE(), lambda: settings.small(), imported_in_the_body]
    settings.BEAM, settings.ADDED, settings.ROUND, settings.MODEL = 2, 2, math.ceil, settings.Model(2)
    settings.SIZE, settings.small = settings.large, lambda: 2
    with Executor(max_workers=1) as executor:
        for call in [*calls, lambda: settings.large()]:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", CodeChangedWarning)
                in_worker = executor.submit(call).result()
            print(in_worker, len(caught), checkpoint(call)())
"""


def test_what_a_script_sets_in_a_module_is_missed_in_the_worker_and_no_wrong_result_is_stored(tmp_path):
    write_files(tmp_path, {"settings.py": SETTINGS, "driver.py": OVERRIDING})
    assert run_python("driver.py", cwd=tmp_path).stdout.splitlines() == ["1 1 2"] * 8 + ["2 0 2"]
