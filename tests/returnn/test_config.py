import copy
import math
import os
import pickle
import signal

import pytest

from i6_serialization import (
    ArgumentError,
    Assign,
    CodeFromFunction,
    CodeWrapper,
    Collection,
    Delayed,
    DelayedFormat,
    ExternalImport,
    Import,
    NonhashedCode,
    Path,
    PyTorchModel,
    ReturnnConfig,
    ReturnnConfigV2,
    SerializationError,
    Variable,
    short_hash,
)
from tests.emit import models
from tests.support import execute, run_code, run_python, write_files


def whole_config():
    def nested():
        return batch_size  # noqa: F821 (an option)

    epilog = Collection(
        [Import(models.Config), PyTorchModel("Config", {"first": [Delayed(1)]}), Assign("f", math.sqrt)]
    )
    return ReturnnConfig(
        {
            "batch_size": Delayed(2) * 4,
            "train": {"files": [Path("/a")]},
            "code": CodeWrapper(DelayedFormat("base + {}", 1)),
        },
        {"log_verbosity": 5},
        python_prolog=["base = 1", [None, models.scale]],
        python_epilog={"a": nested, "b": epilog, "c": CodeFromFunction("g", models.scale)},
    )


def test_all_parts_arrive_and_writing_changes_nothing(tmp_path):
    config = whole_config()
    before = short_hash(config), repr(config), config.text()
    for twin in (config, config, copy.deepcopy(config), pickle.loads(pickle.dumps(config))):
        twin.write(tmp_path / "c")
        assert (short_hash(twin), (tmp_path / "c").read_text()) == (before[0], before[2])
    assert repr(config) == before[1] and "log_verbosity" not in config.config
    names = execute(before[2])
    assert [names[key] for key in ("train", "code", "log_verbosity")] == [{"files": ["/a"]}, 2, 5]
    assert (names["nested"](), names["scale"](1), names["g"](2), names["f"]) == (8, 2, 4, math.sqrt)


def test_the_file_is_formatted_without_black():
    black = pytest.importorskip("black")
    code = """
        import sys
        sys.modules["black"] = None
        from tests.returnn.test_config import whole_config
        config = whole_config()
        config.config["long"] = list(range(100, 130))
        print(config.text(), end="")
    """
    text = run_code(code, PATH="")
    assert "\n    100,\n" in text and black.format_str(text, mode=black.Mode()) == text


@pytest.mark.parametrize("cls", [ReturnnConfig, ReturnnConfigV2])
def test_any_string_is_a_key(cls):
    options = {"class": 1, "a b": [2], "x = 1; y": 3, "config": 4, "globals": 5, "sys": 6, "dict": models.Config()}
    names = execute(cls(options, python_epilog=Collection([ExternalImport("/opt/repo")])).text())
    assert {key: names[key] for key in options} == options


def test_helper_names_are_no_options_of_returnn(tmp_path, monkeypatch):
    write_files(tmp_path, {"network.py": "def load(): ..."})
    monkeypatch.syspath_prepend(tmp_path)
    shared = {"class": "adam"}
    names = execute(ReturnnConfig({"a": {"optimizer": shared}, "b": [shared, __import__("network").load]}).text())
    assert {name for name in names if not name.startswith("_")} == {"a", "b", "sys"}


def test_imports_rise_in_their_order_unless_their_name_has_another_meaning():
    members = [Assign("a", 1), Import("math.sqrt"), Import("cmath.log"), Import("math.exp", import_as="rate")]
    assert ReturnnConfig({"rate": 1}, python_epilog=Collection(members)).text().split("\n\n")[1:] == [
        "rate = 1",
        "from math import sqrt\nfrom cmath import log",
        "a = 1\nfrom math import exp as rate\n",
    ]


def test_sorting():
    options = {"b": {"y": 1, "x": models.Config({"n": 1, "m": 2}), 3: 0}, "a": 1}

    def order(config):
        names = execute(config.text())
        return [key for key in names if key in options], list(names["b"]), list(names["b"]["x"].first)

    assert order(ReturnnConfig(options)) == (["a", "b"], [3, "x", "y"], ["n", "m"])
    assert order(ReturnnConfig(options, pprint_kwargs={"sort_dicts": False})) == (["a", "b"], ["y", "x", 3], ["n", "m"])
    assert order(ReturnnConfig(options, sort_config=False)) == order(ReturnnConfigV2(options))


def test_shared_values_stay_shared_except_the_layers_of_a_network():
    layer = {"class": "copy"}
    names = execute(ReturnnConfig({"network": {"a": layer, "b": layer}, "train": layer, "dev": layer}).text())
    assert names["train"] is names["dev"] and names["network"]["a"] is not names["network"]["b"]


class Symbol:
    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return self.text


def test_a_repr_is_code_only_if_the_file_defines_its_names():
    names = execute(
        ReturnnConfig({"a": [Symbol("time_dim + 1")], "b": Symbol("adam")}, python_prolog="time_dim = 1").text()
    )
    assert names["a"] == [2] and isinstance(names["b"], Symbol)


def test_get_and_update():
    config = ReturnnConfig({"a": 1}, {"b": 2}, python_prolog="x = 1", python_epilog=[Assign("y", 2)])
    config.update(ReturnnConfig({"a": 3}, python_prolog="x += 1", python_epilog="y += a"))
    assert [config.get("a"), config.get("b"), config.get("c", 4)] == [3, 2, 4]
    assert [execute(config.text())[name] for name in "xy"] == [2, 5]
    before = short_hash(config)
    with pytest.raises(ArgumentError, match="'b'"):
        config.update(ReturnnConfig({"b": 1}))
    assert short_hash(config) == before


def test_thousands_of_updates():
    config = ReturnnConfig({}, python_epilog=["n = 0"])
    for _ in range(3000):
        config.update(ReturnnConfig({}, python_epilog=["n += 1"]))
    assert execute(config.text())["n"] == 3000 and short_hash(config)


@pytest.mark.parametrize(
    ("act", "named"),
    [
        (lambda: ReturnnConfig({"a": 1}, {"a": 2}).text(), "'a' is in both"),
        (lambda: ReturnnConfig({"a": 1}, {"a": 2}).get("a"), "'a' is in both"),
        (lambda: ReturnnConfig({"log_verbosity": 5}).text(), "post_config"),
        (lambda: ReturnnConfig({"network": {}}, None, {1: {}}).text(), "staged_network_dict"),
        (lambda: ReturnnConfig({1: 2}).text(), "no string"),
        (lambda: ReturnnConfig([1]), "dict"),
        (lambda: ReturnnConfig({}, python_epilog=[3]).text(), "python_epilog holds a int"),
        (lambda: ReturnnConfig({}, python_prolog=[Import("a.b")], hash_full_python_code=True), "python_prolog_hash"),
    ],
)
def test_mistakes_are_named(act, named):
    with pytest.raises(ArgumentError, match=named):
        act()


@pytest.mark.parametrize(
    "place",
    [
        lambda v: ReturnnConfig({"a": [v]}),
        lambda v: ReturnnConfig({"a": DelayedFormat("{n}", n=v + 1)}),
        lambda v: ReturnnConfig({"a": CodeWrapper(v.rformat("{}"))}),
        lambda v: ReturnnConfig({}, None, {1: {"out": v}}),
        lambda v: ReturnnConfig({}, python_epilog=PyTorchModel("M", {"n": models.Config(v)})),
        lambda v: ReturnnConfig({}, python_epilog=Collection([NonhashedCode(v.rformat("n = {}"))])),
    ],
)
def test_an_unset_variable_is_an_error_and_the_old_file_stays(tmp_path, place):
    (tmp_path / "c").write_text("old")
    with pytest.raises(SerializationError, match="/job/vocab_size is not set"):
        place(Variable("/job/vocab_size", backup=None)).write(tmp_path / "c")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("c", "old")]


def test_a_backup_or_fallback_stands_in():
    names = execute(
        ReturnnConfig({"a": Variable("/v", backup=0), "b": Variable("/v", backup=None).fallback(None)}).text()
    )
    assert (names["a"], names["b"]) == (0, None)


@pytest.mark.parametrize("action", ["SIG_DFL", "SIG_IGN"])
def test_a_writer_that_is_killed_or_runs_out_of_space_leaves_the_old_file(tmp_path, action):
    (tmp_path / "c").write_text("old")
    code = f"""if True:
        import resource, signal
        from i6_serialization import ReturnnConfig
        signal.signal(signal.SIGXFSZ, signal.{action})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        ReturnnConfig({{"a": list(range(9000))}}).write("c")
    """
    result = run_python("-B", "-c", code, cwd=tmp_path, check=False)
    assert result.returncode == (-signal.SIGXFSZ if action == "SIG_DFL" else 1)
    assert (tmp_path / "c").read_text() == "old" and (action == "SIG_DFL" or os.listdir(tmp_path) == ["c"])


def test_a_link_and_permissions_survive_writing(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    ReturnnConfig({"a": 1}).write(tmp_path / "link")
    assert "a = 1" in (tmp_path / "real").read_text() and (tmp_path / "real").stat().st_mode & 0o777 == 0o640


def test_staged_networks(tmp_path):
    stages = {5: "network = {'late': {}}", 1: {"out": {"n_out": Delayed(2), "limit": math.inf}}}
    ReturnnConfig({"a": 1}, staged_network_dict=stages).write(tmp_path / "c")
    code = f"import runpy; f = runpy.run_path({str(tmp_path / 'c')!r})['get_network']; print(f(4), f(epoch=5, step=0))"
    assert run_code(code) == "{'out': {'limit': inf, 'n_out': 2}} {'late': {}}\n"


def test_a_subclass_makes_its_own_text(tmp_path):
    class Signed(ReturnnConfig):
        def _serialize(self):
            return super()._serialize() + "signed = True\n"

    Signed({"a": 1}).write(tmp_path / "c")
    assert execute((tmp_path / "c").read_text())["signed"]


def test_v2_imports_values_from_an_external_folder_of_the_epilog(tmp_path):
    write_files(tmp_path, {"cloned.py": "SIZE = 3"})
    config = ReturnnConfigV2({"a": Import("cloned.SIZE")}, python_epilog=[ExternalImport(Path(str(tmp_path)))])
    assert run_code(config.text() + "print(a)") == "3\n"
    assert short_hash(config) == short_hash(ReturnnConfig(config.config, python_epilog=config.python_epilog))
