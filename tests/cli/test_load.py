"""check --load, with RETURNN's own loader and pickler."""

import importlib.util
import json
import sys

import pytest

from i6_serialization import Assign, CodeWrapper, ReturnnConfig, check
from tests.support import run_command, write_files

needs_returnn = pytest.mark.skipif(not importlib.util.find_spec("returnn"), reason="needs RETURNN")

CONFIGS = """
    import numpy
    from i6_serialization import *

    def code(text, **options):
        return ReturnnConfig(options, python_epilog=text)

    LOCK = "import threading\\nlock = threading.Lock()"
    size = Variable("/absent/size")
    configs = {
        "sound": code([Import("json.dumps")], backend="torch"),
        "raises": code("x = 1\\ny = x / 0"),
        "leak": code("import beside"),
        "on_path": code([TorchCollection([Import("beside.f")])]),
        "copied": code([TorchCollection([Import("nets.f")], packages={"nets"}, make_local_package_copy=True),
                        "assert '/output/' in f.__code__.co_filename"]),
        "unpicklable": code(LOCK),
        "array": code([Assign("rates", numpy.ones(2))]),
        "pasted_array": code("import numpy\\nrates = numpy.ones(2)"),
        "no_workers": code(LOCK, torch_dataloader_opts={"num_workers": 0}),
        "tensorflow": code(LOCK, use_tensorflow=True),
        "only_here": code([TorchCollection([]), "import beside",
                           "beside.Late = type('Late', (), {'__module__': 'beside'})", "late = beside.Late()"]),
        "hangs": code("import time\\ntime.sleep(1000)"),
        "crashes": code("import os\\nos.abort()"),
        "exits": code("raise SystemExit(0)"),
        "noisy": code("print('{')\\nopen('log', 'w').close()"),
        "staged": ReturnnConfig({}, staged_network_dict={1: "network = {}['a']"}),
        "placeholder": code("half = int(size) // 2\\nquarter = half // 2", size=size),
        "after_placeholder": code("half = int(size) // 2\\nint('x')", size=size),
        "beside_placeholder": code("import functools\\nf = functools.partial(getattr(functools, 'x'))", size=size),
    }
"""


@needs_returnn
def test_each_kind_of_failure_is_told_with_its_line(tmp_path):
    write_files(tmp_path, {"exp.py": CONFIGS, "beside.py": "def f(): ...", "nets/__init__.py": "def f(): ..."})
    result = run_command("check", "exp.py:configs", "--load", "--json", "--timeout", "5", cwd=tmp_path)
    problems = [p for p in json.loads(result.stdout) if p["code"] in ("load-fails", "worker-fails", "unwritable")]
    found = {p["path"].split('"')[1]: f"{p['code']} {p['message']}" for p in problems}
    expected = {
        "raises": ["load-fails", "ZeroDivisionError", "line 4, `y = x / 0`"],
        "leak": ["No module named 'beside'", "does not put its folder on sys.path"],
        "unpicklable": ["worker-fails", "because of 'lock'", "`lock = threading.Lock()`"],
        "only_here": ["worker-fails", "cannot unpickle", "Late"],
        "hangs": ["within 5 seconds", "`time.sleep(1000)`"],
        "crashes": ["SIGABRT", "`os.abort()`"],
        "exits": ["SystemExit"],
        "staged": ["KeyError", "network_1.py:1"],
        "after_placeholder": ["`int('x')`"],
        "beside_placeholder": ["AttributeError"],
    }
    if "pasted_array" in found:  # with an older NumPy, or once RETURNN is mended, it is sound
        expected["pasted_array"] = ["worker-fails", "use Assign"]
    assert sorted(found) == sorted(expected), found
    for name, parts in expected.items():
        assert all(part in found[name] for part in parts), found[name]
    assert result.returncode == 1 and 'configs["placeholder"]' in result.stderr and "only in part" in result.stderr
    assert not (tmp_path / "log").exists()


def test_plain_check_runs_nothing_and_load_says_when_returnn_is_missing(tmp_path):
    mark = tmp_path / "ran"
    source = f'from i6_serialization import *\nconfig = ReturnnConfig({{}}, python_epilog=\'open("{mark}", "w")\')'
    write_files(tmp_path, {"exp.py": source, "python": f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n'})
    (tmp_path / "python").chmod(0o755)
    assert run_command("check", "exp.py:config", "--ignore=absolute-path", cwd=tmp_path).returncode == 0
    result = run_command("check", "exp.py:config", "--load", "--python", "./python", cwd=tmp_path)
    assert result.returncode == 2 and "pip install returnn" in result.stderr and not mark.exists()


GRAPH = """
    import os, returnn
    from i6_core.returnn import ReturnnTrainingJob
    from i6_core.tools import CloneGitRepositoryJob
    from i6_serialization import *
    from sisyphus import gs, tk

    def train(name, *epilog, root=None):
        config = ReturnnConfig({"backend": "torch", "name": name[:4]}, python_epilog=list(epilog))
        root = tk.Path(root or f"/{name}")
        job = ReturnnTrainingJob(config, returnn_python_exe=tk.Path("/absent"), returnn_root=root)
        tk.register_output(name, job.add_alias(name).out_learning_rates)

    def py():
        clone = ExternalImport(CloneGitRepositoryJob("https://example.org/lab_models.git").out_repository)
        train("waits", clone, "from lab_models import Net\\nnet = Net()")
        train("broken", clone, "from lab_models import Net\\nnet = Net()\\nrate = float('fast')")
        train("forgot", clone, "import own")
        train("own_folder", "import os\\nos.makedirs(model)")
        train("other_folder", f"import os\\nos.makedirs('{gs.BASE_DIR}/work/other')")
        train("fork_module", "from returnn.torch.context import get_run_ctx\\nget_run_ctx()")
        train("fork_name", "from returnn.config import of_fork")
        train("fork_attribute", TorchCollection([Import("for_fork.Net")]))
        train("fork_broken", "from returnn.tensor import Dim\\nDim(3, nam='x')")
        train("no_fork", "import returnn.torch.context", root=os.path.dirname(os.path.dirname(returnn.__file__)))
        train("same1", "1 / 0")
        train("same2", "1 / 0")
"""


@needs_returnn
@pytest.mark.reference
def test_a_graph_whose_repositories_are_not_cloned(tmp_path):
    for_fork = "import returnn.config\nclass Net(returnn.config.Base): ..."
    write_files(
        tmp_path, {"settings.py": "", "config/x.py": GRAPH, "recipe/own.py": "", "recipe/for_fork.py": for_fork}
    )
    result = run_command("check", "config/x.py", "--load", "--all", cwd=tmp_path, reference=True)
    found = {line.split("'")[1]: line for line in result.stdout.splitlines() if line.endswith("[load-fails]")}
    assert sorted(found) == ["broken", "forgot", "fork_broken", "no_fork", "same1", "same2"]
    assert "float('fast')" in found["broken"]
    for absent in ("lab_models", "returnn.torch.context", "returnn.config.of_fork", "returnn.config.Base"):
        assert f"not cloned yet, and may have {absent}" in result.stderr
    for said in ("/absent cannot start RETURNN", "11 distinct configs"):
        assert said in result.stderr
    assert "write into the work folder" in result.stderr and not (tmp_path / "work").exists()


class Shown:
    def __init__(self, text, plain=None):
        self.text, self.plain = text, plain

    def __repr__(self):
        return self.text

    def __str__(self):
        return self.plain or self.text


@pytest.mark.parametrize("text", ["1.10", "2024-1-15", "(1, 2)", "'v1'", "max(3)"])
def test_a_repr_that_happens_to_parse_is_reported(text):
    config = ReturnnConfig({"options": {"release": [Shown(text)]}})
    assert [(p.code, p.path) for p in check(config)] == [("pasted-repr", 'config["options"]["release"][0]')]


def test_a_repr_that_is_meant_or_not_pasted_is_not_reported():
    options = {"named": Shown("rate * 2"), "code": CodeWrapper("1.10"), "file": Shown("'model.pt'", "model.pt")}
    epilog = [Assign("release", Shown("1.10"))]
    assert check(ReturnnConfig(options, python_prolog="rate = 1", python_epilog=epilog)) == []
