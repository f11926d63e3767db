"""Past a limit comes a clear refusal: each case runs in a process with capped memory and time."""

import concurrent.futures

import pytest

from benchmarks import workloads
from i6_serialization import Assign, Collection, NonhashedCode, ReturnnConfig, short_hash
from tests.support import run_code

CAPPED = """
        import functools, resource
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        from i6_serialization import *

        class Endless:
            def __getstate__(self):
                return {"next": Endless()}

        deep = functools.reduce(lambda inner, _: [inner], range(300_000), 1)
        try:
"""


@pytest.mark.parametrize(
    "call",
    [
        "short_hash(deep)",
        "short_hash(Endless())",
        "short_hash(Assign('x', deep))",
        "short_hash(10**10**5)",
        "content_hash(deep)",
        "to_python({'x': deep})",
        "PyTorchModel('M', {'x': deep}).get()",
        "ReturnnConfig({'network': deep}).text()",
        "ReturnnConfig({}, python_epilog=deep).text()",
        "instanciate_delayed(deep)",
        "explain(deep)",
        "diff(deep, 1)",
        "json_dumps(deep)",
        "json_loads('[' * 10**6)",
    ],
)
def test_refusal(call):
    code = f"{CAPPED}            {call}\n        except LimitError as error:\n            print(len(str(error)) < 1000)"
    assert run_code(code) == "True\n"


def test_threads_write_and_hash_alike():
    def work(n):
        members = [
            NonhashedCode(f"_sizes = {n}\n"),
            Assign("x", [workloads.dataclass_tree(2), workloads.shared_dag(n)]),
        ]
        config = ReturnnConfig({f"key_{n}": lambda: n} if n % 2 else {}, python_epilog=Collection(members))
        return config.text(), short_hash(members[1])

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(64))) == list(map(work, range(64)))
