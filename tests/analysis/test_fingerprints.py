"""`verify` skips the jobs whose values are as locked. It must report just what it would without that short cut."""

import json
import re

import pytest

from tests.support import run_code, write_files

pytestmark = pytest.mark.reference

JOBS = """
    import copy
    from sisyphus import Job
    from i6_serialization import Import

    class Source(Job):
        def __init__(self, place):
            self.out = self.output_path("out")

        @classmethod
        def hash(cls, arguments):
            return super().hash({})

    class Train(Job):
        def __init__(self, config, data, hours):
            self.config = self.completed(config)
            self.out = self.output_path("out")

        @staticmethod
        def completed(config):
            config = copy.deepcopy(config)
            config.post_config["device"] = "gpu"
            config.config["loss"] = Import("old.net.loss", unhashed_package_root="old")
            return config

        @classmethod
        def hash(cls, arguments):
            return super().hash({"config": cls.completed(arguments["config"]), "data": arguments["data"]})
"""
CONFIG = """
    import os
    from sisyphus import tk
    from i6_serialization import CallImport, Collection, NonhashedCode, PartialImport, ReturnnConfig
    from jobs import Source, Train

    def main():
        for size in (1, 2):
            model = PartialImport(
                code_object_path="old.net.model", unhashed_package_root="old",
                hashed_arguments={"size": size}, unhashed_arguments={"threads": 1},
            )
            code = Collection([model, NonhashedCode("from old.net import helper")])
            options = dict.fromkeys({"alpha", "beta", "gamma"}, 0.0)
            config = ReturnnConfig(options, {"log": os.path.abspath("log"), "sizes": [0.0]}, python_epilog=code)
            data = tk.Path("/corpus", hash_overwrite=(Source("here"), "out"))
            job = Train(config, data, hours=4)
            tk.register_output(f"size_{size}", job.out)
"""
NET = "def model(size, threads): return 1\ndef loss(): return 2\ndef helper(): return 3\n"
FILES = {
    "settings.py": "",
    "recipe/jobs.py": JOBS,
    "recipe/old/net.py": NET,
    "recipe/new/net.py": NET.replace("return", "return -"),
    "config/__init__.py": CONFIG,
}
# Each keeps every job id. The last text is what the report must hold.
EDITS = {
    "model": ("return 1", "return 4", "old.net.model"),
    "code in a text": ("return 3", "return 4", "old.net.helper"),
    "call": ("= PartialImport", "= CallImport", "CallImport"),
    "root": ('"old.net.model", unhashed_package_root="old"', '"new.net.model", unhashed_package_root="new"', "new/net"),
    "the job's root": (
        '"old.net.loss", unhashed_package_root="old"',
        '"new.net.loss", unhashed_package_root="new"',
        "new/net",
    ),
    "the job's default": ('"gpu"', '"cpu"', "device"),
    "type": ('"threads": 1', '"threads": True', "threads"),
    "sign": ("[0.0]", "[-0.0]", "sizes"),
    "argument": ("hours=4", "hours=5", "hours"),
    "file": ("/corpus", "/moved", "/moved"),
    "input": ('"here"', '"there"', "there"),
    "held config": ("hours=4)", "hours=4); job.config.config['alpha'] = 1", "alpha"),
    "held argument": ("hours=4)", "hours=4); job._sis_kwargs['config'].config['alpha'] = 1", "alpha"),
}
REPORTS = """
    import json
    from sisyphus import tk
    from sisyphus.loader import config_manager
    from i6_serialization.analysis.comparison.report import Report
    from i6_serialization.analysis.lock.reader import read_lock
    from i6_serialization.analysis.parts.capture import Capture

    config_manager.load_configs()
    locked, results = read_lock("hashes.lock"), []
    for earlier in (locked, None):
        capture = Capture(portable=True, locked=earlier)
        capture.add_graph(tk.sis_graph)
        report = Report(locked, capture.snapshot)
        skipped = sum(node is locked.jobs[name] for name, node in capture.snapshot.jobs.items())
        results.append([report.text(with_unhashed=True), report.as_json(), skipped])
    print(json.dumps(results))
"""


def lock_in(folder, seed):
    write_files(folder, FILES)
    code = "from i6_serialization.cli.main import main; raise SystemExit(main(['lock', 'config:main']))"
    run_code(code, cwd=folder, reference=True, PYTHONHASHSEED=seed)
    return (folder / "hashes.lock").read_text()


@pytest.fixture(scope="module")
def lock(tmp_path_factory):
    return lock_in(tmp_path_factory.mktemp("locked"), "1")


def reports(folder, lock, old="", new=""):
    write_files(folder, {name: text.replace(old, new) for name, text in FILES.items()} | {"hashes.lock": lock})
    return json.loads(run_code(REPORTS, cwd=folder, reference=True))


def test_the_digests_are_the_same_in_another_checkout(tmp_path, lock):
    assert lock.count("\n  values @") == 3
    assert lock_in(tmp_path, "2") == lock


def test_unchanged_jobs_are_skipped(tmp_path, lock):
    quick, full = reports(tmp_path, lock)
    assert quick[0] == full[0] == "2 jobs unchanged"
    assert (quick[2], full[2]) == (3, 0)


def test_a_wrong_digest_only_costs_time(tmp_path, lock):
    (text, _, skipped), _ = reports(tmp_path, re.sub("values @.*", "values @" + "0" * 16, lock))
    assert (text, skipped) == ("2 jobs unchanged", 0)


@pytest.mark.parametrize(("old", "new", "expected"), EDITS.values(), ids=EDITS)
def test_an_edit_under_the_same_id_is_reported_as_in_a_full_comparison(tmp_path, lock, old, new, expected):
    quick, full = reports(tmp_path, lock, old, new)
    assert quick[:2] == full[:2]
    assert expected in quick[0] and quick[0].endswith("2 jobs unchanged")
