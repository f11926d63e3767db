"""Each edit is run, so that Python itself says whether the behaviour differs."""

import subprocess
import sys

import pytest

from i6_serialization.watch.syntax import imports_in_text
from i6_serialization.watch.watcher import Imported
from tests.support import write_files
from tests.watch.test_edits import edits_between, recorded

OTHERS = {
    "own/__init__.py": "__all__ = ['ops']",
    "own/ops.py": "TABLE = {}\ndef g(*_): return 11",
    "own/patches.py": "from .ops import TABLE\nTABLE['a'] = 22\ndef helper(): ...",
}
TABLE = "from .ops import TABLE\n"
GIVES_TABLE = "\ndef f(): return TABLE"
CALLS_ENTRY = "\ndef entry(): return 33\ndef f(): return TABLE['a']()"
TWINS = "A = {}\nB = {}\nA['x'] = 1\ndef f(): return A, B"
SUBCLASS = "\nclass K(B):\n n = 33\ndef f(): return "
ADD = f"{TABLE}def add(c):\n TABLE['a'] = c\n return c\n"
CASES = {
    "import in a with block": ("with open(__file__):\n from .ops import g\ndef f(): return g()", "11", "0"),
    "import in a class": ("class M:\n from .ops import g\ndef f(): return M().g()", "11", "0"),
    "only set as a global": ("def set_up():\n global S\n S = 71\nset_up()\ndef f(): return S", "71", "0"),
    "import into a global": ("def load():\n global g\n from .ops import g\ndef f(): return load() or g()", "11", "0"),
    "submodule from a star": ("from own import *\ndef f(): return ops.g()", "11", "0"),
    "import that a comment names": (f"{TABLE}from . import patches  # our patches{GIVES_TABLE}", "22", "0"),
    "import for another name": (f"{TABLE}from .patches import helper\nx = helper{GIVES_TABLE}", "22", "0"),
    "import in a function": (f"{TABLE}def f():\n import own.patches\n return TABLE", "22", "0"),
    "second name": (f"{TABLE}BIG = TABLE\nBIG['a'] = 33{GIVES_TABLE}", "33", "0"),
    "name for a part": (f"TABLE = {{'a': []}}\npart = TABLE['a']\npart.append(33){GIVES_TABLE}", "33", "0"),
    "local name": (f"{TABLE}def fill():\n t = TABLE\n t['a'] = 33\nfill(){GIVES_TABLE}", "33", "0"),
    "loop over tables": (f"{TABLE}for t in (TABLE, {{}}):\n t['a'] = 33{GIVES_TABLE}", "33", "0"),
    "loop over parts": (f"TABLE = {{'a': []}}\nfor t in TABLE.values():\n t.append(33){GIVES_TABLE}", "33", "0"),
    "decorator with a helper": (
        f"{TABLE}def add(n, c): TABLE[n] = c\ndef named(n): return lambda c: add(n, c)\n@named('a'){CALLS_ENTRY}",
        "33",
        "0",
    ),
    "decorator that is a class": (
        f"{TABLE}class Add:\n def __call__(self, c): TABLE['a'] = c\n@Add(){CALLS_ENTRY}",
        "33",
        "0",
    ),
    "base that fills a table": (
        f"{TABLE}class A:\n def __init_subclass__(c): TABLE['a'] = c\nclass B(A): ...{SUBCLASS}TABLE['a'].n",
        "33",
        "0",
    ),
    "base with a table": (f"class B:\n t = []\n def __init_subclass__(c): c.t.append(c){SUBCLASS}B.t[0].n", "33", "0"),
    "metaclass that fills a table": (
        f"{TABLE}class M(type):\n def __init__(c, *_): TABLE['a'] = c\nclass B(metaclass=M): ...{SUBCLASS}TABLE['a'].n",
        "33",
        "0",
    ),
    "metaclass that fills the base": (
        f"class M(type):\n def __init__(c, *_): c.t.append(c)\nclass B(metaclass=M):\n t = []{SUBCLASS}B.t[1].n",
        "33",
        "0",
    ),
    "base that lists subclasses": (
        f"class B:\n def own(s): return B.__subclasses__(){SUBCLASS}B().own()[0].n",
        "33",
        "0",
    ),
    "assignment that pops": (f"TABLE = {{33: 1, 0: 2}}\nx = TABLE.pop(33){GIVES_TABLE}", "pop(33)", "pop(0)"),
    "assignment that registers": (f"{ADD}x = 33\nx = add(x){GIVES_TABLE}", "33", "0"),
    "function that returns a default": (
        f"{TABLE}def g(c): return TABLE.setdefault(1, c)\ng(33){GIVES_TABLE}",
        "33",
        "0",
    ),
    "twins that are swapped": (TWINS, "A, B", "B, A"),
    "the other twin is filled": (TWINS, "A['x']", "B['x']"),
}
HARMLESS = {
    "comment": (f"{TABLE}from . import patches  # noqa{GIVES_TABLE}", "noqa", "patches"),
    "unreached use": (f"{TABLE}from .patches import helper\npass{GIVES_TABLE}", "pass", "x = helper"),
    "copy": (f"{TABLE}BIG = TABLE.copy()\nBIG['a'] = 33{GIVES_TABLE}", "33", "0"),
    "other subclass": (f"class B:\n n = 1{SUBCLASS}B.n", "33", "0"),
    "base that only checks": (f"class B:\n def __init_subclass__(c): assert c.n < 99{SUBCLASS}B.__name__", "33", "0"),
    "assignment that reads": (
        f"{TABLE}def copy(n): return dict(TABLE, n=n)\nx = copy(TABLE.get(33)){GIVES_TABLE}",
        "33",
        "0",
    ),
    "assignment from a copy": (f"{TABLE}x = TABLE.copy().pop(33, 1){GIVES_TABLE}", "33", "0"),
    "assignment that fills a memo": (
        "M = {}\ndef g(n): return M.setdefault(n, n)\nx = g(33)\ndef f(): return g(1)",
        "33",
        "0",
    ),
    "base that marks": (f"class B:\n def __init_subclass__(c): c.name = c.__name__{SUBCLASS}B.__name__", "33", "0"),
    "renamed with its changes": ("OPT = {}\nOPT['a'] = 1\ndef f(): return OPT", "OPT", "OPTIONS"),
}


@pytest.mark.parametrize("name", CASES | HARMLESS)
def test_an_edit_is_reported_just_if_it_changes_the_result(tmp_path, name):
    source, old, new = (CASES | HARMLESS)[name]
    files = OTHERS | {"own/model.py": source}
    write_files(tmp_path / "old", files)
    write_files(tmp_path / "new", {file: text.replace(old, new) for file, text in files.items()})
    folders = tmp_path / "old", tmp_path / "new"
    command = [sys.executable, "-SBc", "import sys; sys.path[:0] = ['.']; from own.model import f; print(f())"]
    before, after = (subprocess.check_output(command, cwd=folder) for folder in folders)
    edits = edits_between(*(recorded(folder, [Imported("own.model", "f")]) for folder in folders))
    assert bool(edits) == (before != after) == (name in CASES)


def test_a_module_that_pasted_code_imports_for_other_pieces_counts_as_a_whole():
    assert imports_in_text("import own.ops") == [("own.ops", ())]


def test_subclasses_that_other_code_looks_up_are_noted(tmp_path):
    write_files(tmp_path, {"own.py": f"class B: ...{SUBCLASS}B.__subclasses__()"})
    (note,) = recorded(tmp_path, [Imported("own", "f")])[1].notes()
    assert note.endswith("what own.f finds with __subclasses__ is not watched")


def test_a_name_that_is_set_through_globals_is_noted(tmp_path):
    write_files(tmp_path, {"own.py": "for name in 'ST':\n globals()[name] = 1\ndef f(): return len(S)"})
    (note,) = recorded(tmp_path, [Imported("own", "f")])[1].notes()
    assert note.endswith("own.py may set S through globals()")


def test_a_syntax_error_is_noted_with_its_line(tmp_path):
    write_files(tmp_path, {"own.py": "x = 1\nf = = 2"})
    (note,) = recorded(tmp_path, [Imported("own", "f")])[1].notes()
    assert note.endswith("own.py cannot be read: invalid syntax, in line 2")
