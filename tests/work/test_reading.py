"""Reading folders, pickles, records and written configs. None of this needs Sisyphus."""

import gzip
import io
import json
import os
import pathlib
import pickle
import sys
import tarfile
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import Import, ReturnnConfig, short_hash
from i6_serialization.errors import ArgumentError, SerializationError, TargetError
from i6_serialization.returnn.code_record import parsed_record
from i6_serialization.work import folder as folders
from i6_serialization.work.differences import Differ
from i6_serialization.work.folder import FolderError, JobFolder
from i6_serialization.work.levels import Part, Use
from i6_serialization.work.options import options_of, statements_of
from i6_serialization.work.quiet import QuietList
from i6_serialization.work.stand_ins import read_pickle
from i6_serialization.work.targets import explanation_of
from i6_serialization.work.work_folder import WorkFolder, find_folder
from tests.support import run_command, write_files

PLACE = "lab/Train.Ab3dEf6hIj9k"
SAMPLE = pathlib.Path(__file__).with_name("sample.code.json")

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=4) | st.tuples(inner, inner) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=12,
)


class Saved:
    def __init__(self, **arguments):
        self._sis_kwargs, self._sis_id_cache = arguments, PLACE


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def make_folder(root, files, *, packed=False, place=PLACE):
    path = root / "work" / place
    path.mkdir(parents=True)
    (path / "info").write_text("ALIAS: train\n")
    if packed:
        with tarfile.open(path / "finished.tar.gz", "w:gz") as archive:
            for name, data in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    else:
        for name, data in files.items():
            (path / name).write_bytes(data)
    return JobFolder(str(path), place)


def save_of(**arguments):
    return gzip.compress(pickle.dumps(Saved(**arguments)))


def between(old, new, use=Use.HASHED):
    return Differ(use).between([Part(".x", Use.BOTH, old)], [Part(".x", Use.BOTH, new)])


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_gives_its_arguments_and_hours(tmp_path, packed):
    files = {"usage.run.1": b"{'used_time': 1.5}", "usage.run.2": b"{'used_time': 2e-01}", "usage.plot.1": b""}
    folder = make_folder(tmp_path, {**files, "job.save": save_of(rate=0.1), "finished": b""}, packed=packed)
    assert (folder.arguments().values, folder.hours, folder.is_finished) == ({"rate": 0.1}, 1.7, True)


def test_a_job_on_hold_has_not_started(tmp_path):
    assert not make_folder(tmp_path, {"job.save": save_of(), "hold": b""}).is_started


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_nothing_in_a_pickle_is_run_or_imported(tmp_path, protocol):
    data = pickle.dumps(Saved(value=Toucher(str(tmp_path / "made"))), protocol)
    folder = make_folder(tmp_path, {"job.save": gzip.compress(data)})
    assert "mkdir" in explanation_of(folder).text() and not (tmp_path / "made").exists()
    assert read_pickle(b"cabsent_module\nopen\n.").module == "absent_module"


@pytest.mark.parametrize("packed", [False, True])
def test_a_pickle_past_the_limit_is_refused(tmp_path, packed):
    folder = make_folder(tmp_path, {"job.save": gzip.compress(bytes(folders.MAX_PICKLE_BYTES + 1), 1)}, packed=packed)
    with pytest.raises(FolderError, match=r"job.save holds more than the limit of 64 MiB"):
        folder.arguments()


def test_an_archive_past_the_limit_is_refused_by_its_header(tmp_path):
    member = tarfile.TarInfo("log.run.1")
    member.size = folders.MAX_ARCHIVE_BYTES
    folder = make_folder(tmp_path, {"finished.tar.gz": gzip.compress(member.tobuf())})
    with pytest.raises(FolderError, match=r"finished.tar.gz holds more than the limit of 1,024 MiB"):
        folder.arguments()


@given(data=st.data())
def test_a_damaged_pickle_gives_a_message(tmp_path_factory, data):
    whole = pickle.dumps(Saved(rate=[0.1, {"a": Toucher("x")}]))
    end = data.draw(st.integers(0, len(whole) - 1))
    content = data.draw(st.sampled_from([gzip.compress(whole[:end]), gzip.compress(whole)[: end // 4], whole]))
    with pytest.raises(FolderError, match=r"job.save is damaged"):
        make_folder(tmp_path_factory.mktemp("job"), {"job.save": content}).arguments()


def test_commands_refuse_what_is_nested_too_deeply_and_spell_out_control_characters(tmp_path):
    nested = pickle.dumps(Saved(value="HERE"), 2).replace(b"X\x04\x00\x00\x00HERE", b"]" * 5000 + b"a" * 4999)
    folder = make_folder(tmp_path, {"job.save": gzip.compress(nested)})
    other = make_folder(tmp_path, {"job.save": save_of(value=1)}, place="lab/Flat.Ab3dEf6hIj9y")
    for arguments in (["explain", folder.path], ["diff", folder.path, other.path]):
        result = run_command(*arguments)
        assert result.returncode == 2 and "nested too deeply" in result.stderr and "Traceback" not in result.stderr
    folder = make_folder(tmp_path, {"job.save": save_of(**{"\x1b[2J": "\x1b[2J"})}, place="lab/Other.Ab3dEf6hIj9x")
    write_files(pathlib.Path(folder.path), {"output/returnn.config": "a = 1\r\n# \x1b[2J\r\n"})
    assert run_command("show", folder.path).stdout == "a = 1\n# \\x1b[2J\n"
    assert "\x1b" not in run_command("explain", folder.path, check=True).stdout


def test_a_folder_is_found_by_path_id_or_hash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for place in (PLACE, f"{PLACE}.cleared.0001", "lab/Tagged.Zz3dEf6hIj9k.tag"):
        make_folder(tmp_path, {}, place=place)
    (tmp_path / "work/lab/loop").symlink_to(tmp_path / "work")
    for text in (f"work/{PLACE}/", PLACE, "Train.Ab3dEf6hIj9k", "Ab3dEf6hIj9k"):
        assert find_folder(text).place == PLACE
    assert find_folder("Zz3dEf6hIj9k").class_name == "Tagged" and len(WorkFolder(".").folders()) == 3
    assert find_folder("config.experiments1") is None and find_folder("work") is None
    make_folder(tmp_path, {}, place="lab/Twin.Ab3dEf6hIj9k")
    with pytest.raises(TargetError, match=r"lab/Train.Ab3dEf6hIj9k and lab/Twin.Ab3dEf6hIj9k; name one"):
        find_folder("Ab3dEf6hIj9k")


@given(values, values)
def test_values_differ_exactly_if_their_hashes_do(old, new):
    assert (
        between(old, read_pickle(pickle.dumps(old))) == between(old, pickle.loads(pickle.dumps(old)), Use.WRITTEN) == []
    )
    assert bool(between(old, new)) == (short_hash(old) != short_hash(new))


def test_shared_and_cyclic_values_are_compared_once():
    def doubled(leaf):
        for _ in range(60):
            leaf = {"a": leaf, "b": leaf}
        return leaf

    old, new = {"n": 1}, {"n": 2}
    old["self"], new["self"] = old, new
    assert len(between(doubled([1]), doubled([2]))) == 1
    assert [found.path for found in between(old, new, Use.WRITTEN)] == ['x["n"]']


@given(st.dictionaries(st.sampled_from(["train", "rate", "epochs"]), values))
def test_the_options_of_a_written_config_are_read_back(options):
    read = options_of(statements_of(ReturnnConfig(options).text()))
    assert between(options, {name: read[name] for name in options}) == []


def test_the_quiet_list(monkeypatch):
    quiet = QuietList(["post_config['seed']", "debug_*"])
    assert quiet.reason((".returnn_config", ".post_config", '["seed"]')) == quiet.reason((".debug_x", "[0]")) != ""
    assert quiet.reason((".time_rqmt",)) == "a resource"
    assert [quiet.reason(steps) for steps in [(".num_epochs",), (".config", '["seed"]'), ('["log_probs"]',)]] == [
        ""
    ] * 3
    monkeypatch.setitem(sys.modules, "sisyphus.global_settings", type("Settings", (), {"STATUS_QUIET": "seed"}))
    with pytest.raises(ArgumentError, match="make it a list"):
        QuietList.of_settings()


def test_a_config_leaves_the_record_of_its_code_in_the_stored_format(tmp_path, monkeypatch):
    code = "def scaled(x):\n    return 2 * x\n\n\nclass Net:\n    def forward(self, x):\n        return scaled(x)\n"
    write_files(tmp_path, {"recipe/recorded_nets.py": code})
    monkeypatch.syspath_prepend(tmp_path / "recipe")
    monkeypatch.chdir(tmp_path)
    record = tmp_path / "out/.returnn.config.code.json"
    ReturnnConfig({}, python_epilog=Import("recorded_nets.Net")).write("out/returnn.config")
    assert parsed_record(record.read_text()) == parsed_record(SAMPLE.read_text())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ReturnnConfig({}, python_epilog=Import("math.sin")).write("out/returnn.config")
    assert os.listdir("out") == ["returnn.config"]


def test_the_record_sees_an_edit_that_keeps_the_size_and_time_of_a_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    file, keys = tmp_path / "edited_nets.py", []
    for factor in (2, 3, 2):
        file.write_text(f"def scaled(x):\n    return {factor} * x\n")
        os.utime(file, (1e9, 1e9))
        ReturnnConfig({}, python_epilog=Import("edited_nets.scaled")).write(tmp_path / "returnn.config")
        keys.append(parsed_record((tmp_path / ".returnn.config.code.json").read_text()).key)
    assert keys[0] == keys[2] != keys[1]


@pytest.mark.parametrize("change", [{"format": 2}, {"key": "absent"}, {"definitions": [1]}, {"imports": None}])
def test_another_record_is_refused(change):
    with pytest.raises(SerializationError, match=r"damaged|later i6_serialization"):
        parsed_record(json.dumps(json.loads(SAMPLE.read_text()) | change))


def test_the_helpers_for_workers_are_no_options():
    text = ReturnnConfig({"index": ...}).text()
    assert "_SendConstants" in text
    assert options_of(statements_of(text)) == options_of(statements_of("index = ..."))
