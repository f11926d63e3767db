"""What was hashed in one process holds in the others: in workers, in jobs and in RETURNN."""

import copy
import pickle

import pytest

from i6_serialization import Assign, Path, short_hash
from tests.support import execute, run_python, write_files

LEXICON = """
    import threading

    class Lexicon:
        def __init__(self, file):
            self.file, self.seen = file, []

    SHARED = Lexicon("shared")
    SHARED.lock = threading.Lock()

    def look_up(lexicon):
        lexicon.seen.append(1), SHARED.seen.append(1)
        with open("calls", "a") as calls:
            calls.write("x")
        return lexicon.file
"""

DRIVER = """
    import threading, warnings
    from i6_serialization import Executor, content_hash, register_state
    import lexicon

    class Own:
        def __init__(self):
            self.file, self.seen = "own", []

    class Unrelated: ...

    warnings.simplefilter("error", UserWarning)
    register_state(lexicon.Lexicon, lambda each: each.file)
    register_state(Own, lambda each: each.file)
    register_state(Unrelated, lambda each, lock=threading.Lock(): 1)  # which cannot be sent
    content_hash(Unrelated())
    for _ in range(2):
        lexicon.SHARED.seen.append(2)
        with Executor("cache", max_workers=1) as executor:
            print(*executor.map(lexicon.look_up, [lexicon.Lexicon("a"), Own()]))
"""


def test_the_workers_of_an_executor_follow_registered_states(tmp_path):
    write_files(tmp_path, {"lexicon.py": LEXICON, "driver.py": DRIVER})
    result = run_python("driver.py", cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("a own\na own\n", "")
    assert (tmp_path / "calls").read_text() == "xx"


def test_a_call_that_hashes_or_writes_follows_the_scripts_registrations(tmp_path):
    driver = """
        import ipaddress
        from i6_serialization import Constructor, Executor, content_hash, register, register_state, to_python
        import lexicon

        register_state(lexicon.Lexicon, lambda each: each.file)
        register(ipaddress.IPv4Address, lambda address: Constructor(ipaddress.ip_address, str(address)))

        def call():
            return content_hash(lexicon.Lexicon("a")), to_python({"x": ipaddress.ip_address("1.2.3.4")})

        with Executor("cache", max_workers=1) as executor:
            in_worker = executor.submit(call).result()
        assert in_worker == call(), in_worker
    """
    write_files(tmp_path, {"lexicon.py": LEXICON, "driver.py": driver})
    assert run_python("driver.py", cwd=tmp_path).stderr == ""


@pytest.mark.parametrize("other", [1, Path("/data/a")])
def test_a_job_writes_the_interpolations_that_were_hashed(monkeypatch, other):
    conf = pytest.importorskip("omegaconf").OmegaConf
    data = {"rate": "${oc.env:TEST_RATE,0.1}", "opt": {"lr": "${rate}", "text": r"\${rate}", "other": other}}
    tree = conf.create(data, flags={"allow_objects": True})
    monkeypatch.setenv("TEST_RATE", "0.5")
    assign = Assign("x", [tree.opt, tree])
    expected, job = short_hash(assign), pickle.dumps(copy.deepcopy(assign))
    monkeypatch.delenv("TEST_RATE")
    in_worker = pickle.loads(job)
    branch, whole = execute(in_worker.get())["x"]
    assert (branch.lr, branch.text, whole.rate) == ("0.5", "${rate}", "0.5")
    assert short_hash(in_worker) == expected != short_hash(assign)


GENERIC = {
    "boxes.py": """
        import typing, pydantic

        class Box(pydantic.BaseModel, typing.Generic[typing.AnyStr]):
            held: typing.AnyStr
    """,
    "first.py": "from boxes import Box\nTEXT = Box[str]\n",
    "second.py": "from boxes import Box\nTEXT = Box[str]\n",
    "manager.py": """
        import importlib, pickle, sys
        from i6_serialization import Assign, ReturnnConfig, content_hash, short_hash

        importlib.import_module(sys.argv[1])
        from boxes import Box

        def values():
            return [Box[str](held="a"), Box[str]]

        assign = Assign("x", values())
        ReturnnConfig({}, python_epilog=[assign]).write("returnn.config")
        pickle.dump(assign, open(f"{sys.argv[1]}.job", "wb"))
        print(short_hash(assign), content_hash(values()), short_hash(pickle.load(open("first.job", "rb"))))
        print(open("returnn.config").read())
    """,
    "training.py": """
        import pickle, sys
        from returnn.config import Config

        if sys.argv[1] == "main":
            config = Config()
            config.load_file("returnn.config")
            pickle.dump(config, open("for_worker", "wb"))
        else:
            model, cls = pickle.load(open("for_worker", "rb")).typed_value("x")
            print(model.held, type(model) is cls)
    """,
}


def test_a_generic_model_is_the_same_whichever_module_subscripts_it_first(tmp_path):
    pytest.importorskip("pydantic")
    write_files(tmp_path, GENERIC)
    assert len({run_python("manager.py", name, cwd=tmp_path).stdout for name in ("first", "second", "boxes")}) == 1


def test_a_generic_model_reaches_returnn_and_its_workers(tmp_path):
    pytest.importorskip("pydantic"), pytest.importorskip("returnn")
    write_files(tmp_path, GENERIC)
    run_python("manager.py", "first", cwd=tmp_path)
    run_python("training.py", "main", cwd=tmp_path)
    assert run_python("training.py", "worker", cwd=tmp_path).stdout == "a True\n"
