"""The imports of a written config neither get lost nor clash with its other code or with RETURNN's options."""

import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import Assign, Collection, Import, NonhashedCode, PartialImport, ReturnnConfig, to_python
from tests.support import execute, run_code, write_files

LONG = "lab_of_names." + ".".join(["a_rather_long_folder_name"] * 3) + ".decoder"


@pytest.fixture(scope="module")
def long_module(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    source = "".join(f"def {name}(x=0): return {name!r}, x\n" for name in ("step", "init", "finish", "Hook"))
    write_files(folder, {LONG.replace(".", "/") + ".py": source})
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield


@given(st.dictionaries(st.sampled_from(["step", "init", "finish", "Hook"]), st.sampled_from("ipt"), min_size=2))
def test_every_import_from_one_long_module_arrives(long_module, kinds):
    def importer(name, kind):
        if kind == "i":
            return Import(f"{LONG}.{name}")
        if kind == "t":
            return NonhashedCode(f"from {LONG} import (\n    {name},\n)\n")
        return PartialImport(
            code_object_path=f"{LONG}.{name}",
            unhashed_package_root=None,
            hashed_arguments={"x": 1},
            unhashed_arguments={},
        )

    config = ReturnnConfig({}, python_epilog=Collection([importer(*entry) for entry in kinds.items()]))
    names = execute(config.text())
    assert {name: names[name]() for name in kinds} == {name: (name, int(kind == "p")) for name, kind in kinds.items()}


def test_an_import_that_may_not_run_is_repeated():
    import fractions

    prolog = "if False:\n    from fractions import Fraction\n"
    assert execute(ReturnnConfig({"share": fractions.Fraction(1, 2)}, python_prolog=prolog).text())["share"] == 0.5


@pytest.mark.parametrize("star", ["from shadows import *", Import("shadows.*")])
def test_a_star_import_and_written_values_leave_each_other_alone(tmp_path, monkeypatch, star):
    import fractions

    write_files(tmp_path, {"shadows.py": "float = range = Fraction = 'theirs'"})
    monkeypatch.syspath_prepend(tmp_path)
    values = [float("inf"), range(3), fractions.Fraction(1, 2)]
    epilog = [star, Assign("later", list(values)), "seen = Fraction"]
    names = execute(ReturnnConfig({"values": values}, python_prolog=[star], python_epilog=epilog).text())
    assert (names["values"], names["later"], names["seen"]) == (values, values, "theirs")


def test_a_module_of_the_user_becomes_no_option(tmp_path):
    pytest.importorskip("returnn")
    write_files(tmp_path, {"max_seqs.py": "def rate(**unused): return 0.1", "num_epochs/__init__.py": "def f(): ..."})
    code = """
        import max_seqs, num_epochs
        from returnn.config import Config
        from i6_serialization import Assign, ReturnnConfig

        ReturnnConfig({"rate": max_seqs.rate}, python_epilog=Assign("tools", [num_epochs, num_epochs.f])).write("c")
        config = Config()
        config.load_file("c")
        print(config.has("max_seqs"), config.has("num_epochs"), config.typed_value("rate")())
    """
    assert run_code(code, cwd=tmp_path) == "False False 0.1\n"


def test_the_text_does_not_follow_what_is_imported(monkeypatch):
    config = ReturnnConfig({"parse": Import("xml.dom.minidom.parse")})
    monkeypatch.delitem(sys.modules, "xml.dom.minidom", raising=False)
    before = config.text()
    import xml.dom.minidom

    assert config.text() == before
    assert execute(before)["parse"] is xml.dom.minidom.parse


def test_functions_go_by_the_names_that_every_version_has():
    assert to_python({"f": os.path.normpath}) == "import os.path\n\nf = os.path.normpath\n"


@pytest.mark.parametrize("name", ["max_pool1d", "logsigmoid", "threshold", "gelu"])
def test_torch_functions_go_by_their_public_names(name):
    function = getattr(pytest.importorskip("torch").nn.functional, name)
    assert to_python({"f": function}).endswith(f"f = torch.nn.functional.{name}\n")
