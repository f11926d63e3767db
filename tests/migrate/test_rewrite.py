"""What the edited text looks like. `migrated` also checks that a second run changes nothing."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

import i6_serialization
from i6_serialization.migrate import upstream
from tests.migrate.support import COMMON, CORE, RC, TORCH, migrated, text
from tests.support import run_code

CASES = {
    "whole statement": (
        f"from {CORE} import Import as Imp,  Call  # why\n",
        "from i6_serialization import Import as Imp,  Call  # why\n",
    ),
    "neighbours": (
        "from i6_core.returnn import ReturnnConfig, Checkpoint\n"
        f"from {CORE} import Import, Call\nfrom i6_serialization import Assign, Call\nx = 1\n",
        "from i6_core.returnn import Checkpoint\n"
        "from i6_serialization import ReturnnConfig, Import, Assign, Call\nx = 1\n",
    ),
    "neighbours that stay apart": (
        f"if x:\n    from {CORE} import Import\nfrom {CORE} import Call\nfrom {CORE} import Collection  # why\n"
        "'''\nfrom i6_serialization import A\nfrom i6_serialization import B\n'''\n",
        "if x:\n    from i6_serialization import Import\nfrom i6_serialization import Call\n"
        "from i6_serialization import Collection  # why\n"
        "'''\nfrom i6_serialization import A\nfrom i6_serialization import B\n'''\n",
    ),
    "list with comments": (
        f"from {CORE}.base import (  # head\n    # own line\n    Import,  # tail\n    Call\n)\n",
        "from i6_serialization import (  # head\n    # own line\n    Import,  # tail\n    Call\n)\n",
    ),
    "mixed": (
        "from i6_core.returnn import ReturnnConfig, ReturnnTrainingJob, CodeWrapper as CW  # jobs\n",
        "from i6_core.returnn import ReturnnTrainingJob  # jobs\n"
        "from i6_serialization import ReturnnConfig, CodeWrapper as CW\n",
    ),
    "mixed list": (
        f"""
        from {RC} import (
          # the model
          Import,  # by name
          Collection,  # stays
          NonhashedCode, ExplicitHash,  # two
          Network, SerializerObject  # shared
        )
        """,
        f"""
        from {RC} import (
          # the model
          Collection,  # stays
          Network  # shared
        )
        from i6_serialization import (
          Import,  # by name
          NonhashedCode,  # two
          ExplicitHash,
          SerializerObject,
        )
        """,
    ),
    "backslashes": (
        "from i6_core.returnn import Checkpoint, \\\n    ReturnnConfig, \\\n    PtCheckpoint, \\\n    CodeWrapper\n",
        "from i6_core.returnn import Checkpoint, \\\n    PtCheckpoint\n"
        "from i6_serialization import ReturnnConfig, CodeWrapper\n",
    ),
    "torch collection": (
        f"from {TORCH} import Collection, Collection as TorchCollection, Collection as C, PyTorchModel\n",
        "from i6_serialization import TorchCollection as Collection, TorchCollection, TorchCollection as C, "
        "PyTorchModel\n",
    ),
    "in a function": (
        "def f():\n\tfrom i6_core.returnn import ReturnnConfig, Checkpoint\n\treturn 1",
        "def f():\n\tfrom i6_core.returnn import Checkpoint\n\tfrom i6_serialization import ReturnnConfig\n\treturn 1",
    ),
    "sharing a line": (
        "if 'ü': from i6_core.returnn import ReturnnConfig, Checkpoint; x = 1\n",
        "if 'ü': from i6_core.returnn import Checkpoint; from i6_serialization import ReturnnConfig; x = 1\n",
    ),
    "no final newline": (
        "from i6_core.returnn import ReturnnConfig, Checkpoint",
        "from i6_core.returnn import Checkpoint\nfrom i6_serialization import ReturnnConfig",
    ),
    "star": (
        f"from {TORCH} import *\n\ndef f(Call):\n    return Collection([Import('a.b'), Call])\n",
        f"from {TORCH} import *\nfrom i6_serialization import TorchCollection as Collection, Import\n\n"
        "def f(Call):\n    return Collection([Import('a.b'), Call])\n",
    ),
    "module": (
        "from i6_experiments.common.setups import serialization  # all\nserialization.Import('a.b')\n",
        "import i6_serialization as serialization  # all\nserialization.Import('a.b')\n",
    ),
    "module with a renamed class": (
        f"import {TORCH} as s\ns.Collection([s.Import('a.b')])\n",
        "import i6_serialization as s\ns.TorchCollection([s.Import('a.b')])\n",
    ),
    "module with names that stay": (
        f"import {RC} as s\n\ns.Collection([s.Import('ä.b'), s.NonhashedCode('')])\ndef f(s): s.Import()\n",
        f"import {RC} as s\nimport i6_serialization\n\n"
        "s.Collection([i6_serialization.Import('ä.b'), i6_serialization.NonhashedCode('')])\ndef f(s): s.Import()\n",
    ),
    "module passed around": (
        f"import {COMMON} as s\nf(s, s.Import('a.b'))\n",
        f"import {COMMON} as s\nimport i6_serialization\nf(s, i6_serialization.Import('a.b'))\n",
    ),
    "dotted": (
        "import i6_core.returnn\nfrom i6_core import returnn\n"
        "i6_core.returnn.config.ReturnnConfig({}).write(f'{returnn.CodeWrapper(1)}')\n",
        "import i6_core.returnn\nimport i6_serialization\nfrom i6_core import returnn\n"
        "i6_serialization.ReturnnConfig({}).write(f'{i6_serialization.CodeWrapper(1)}')\n",
    ),
    "module in a function": (
        '"""Doc."""\n@deco\ndef f():\n    from i6_core import returnn\n    return returnn.ReturnnConfig({})\n',
        '"""Doc."""\nimport i6_serialization\n@deco\ndef f():\n    from i6_core import returnn\n'
        "    return i6_serialization.ReturnnConfig({})\n",
    ),
    "module in the first statement": (
        "#!python\n@deco\ndef f():\n    from i6_core import returnn\n    return returnn.ReturnnConfig({})\n",
        "#!python\nimport i6_serialization\n@deco\ndef f():\n    from i6_core import returnn\n"
        "    return i6_serialization.ReturnnConfig({})\n",
    ),
    "form feed": (
        f"x = '\x0c\u2028'\n\x0c\nfrom {CORE} import Import\n",
        "x = '\x0c\u2028'\n\x0c\nfrom i6_serialization import Import\n",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_only_the_imports_change(tmp_path, case):
    before, after = CASES[case]
    assert migrated(tmp_path, {"a.py": before}) == ({"a.py": text(after)}, {})


@pytest.mark.parametrize(
    "source",
    [
        f"# from {CORE} import Import\nprolog = 'from {CORE} import Import'\n",
        f"from {RC} import Collection, ExternData\n",
        f"from {COMMON} import FunctionType\n",
        "from i6_core.returnn.training import ReturnnTrainingJob\n",
        "from my.serialization import Import\nfrom .serialization import Call\nfrom ............... import x\n",
        "from i6_core.returnn import *\nReturnnTrainingJob()\n",
        "",
    ],
)
def test_other_text_is_left_alone(tmp_path, source):
    assert migrated(tmp_path, {"a.py": source}) == ({}, {})


def test_relative_imports_are_resolved_and_upstream_itself_is_not_edited(tmp_path):
    files = {
        "i6_experiments/users/me/a.py": "from ...common.setups.serialization import Import\n",
        "i6_experiments/common/setups/b.py": "from . import serialization as s\ns.Call('f')\n",
        "i6_experiments/common/setups/returnn_pytorch/serialization.py": "from ..serialization import Call\n",
        "i6_core/returnn/training.py": "from .config import ReturnnConfig\n",
    }
    assert migrated(tmp_path, files)[0] == {
        "i6_experiments/users/me/a.py": "from i6_serialization import Import\n",
        "i6_experiments/common/setups/b.py": "import i6_serialization as s\ns.Call('f')\n",
    }


NAMES = ["Import", "Collection", "NonhashedCode as N", "Network", "ExplicitHash", "ExternData as E"]


@st.composite
def statements(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, unique=True))
    parenthesized = draw(st.booleans())
    gaps = ["", " ", " \\\n  ", *(["\n    ", "  # a, (b)\n    ", "\n# c\n"] if parenthesized else [])]
    gap = st.sampled_from(gaps)
    body = ",".join(draw(gap) + name + draw(gap if parenthesized else st.just("")) for name in names)
    if parenthesized:
        body = f"({body}{draw(st.sampled_from(['', ',']))}{draw(gap)})"
    before, after = (
        draw(st.sampled_from(["", "if 1: ", "if 1:\n  ", "0; "])),
        draw(st.sampled_from(["", "; 0", " # z"])),
    )
    return f"{before}from {RC} import {body}{after}\n".replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def imported(source):
    nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    return sorted((ast.unparse(alias), node.module) for node in nodes for alias in node.names)


@given(statements())
def test_any_layout_keeps_its_names_comments_and_line_ends(tmp_path_factory, source):
    folder = tmp_path_factory.mktemp("layout")
    (folder / "a.py").write_bytes(source.encode())
    new = migrated(folder, {})[0].get("a.py", source)
    ours = ("Import", "NonhashedCode as N", "ExplicitHash")
    assert imported(new) == [(name, "i6_serialization" if name in ours else RC) for name, _ in imported(source)]
    assert [new.count(comment) for comment in ("# a, (b)", "# c", "# z")] == [
        source.count(comment) for comment in ("# a, (b)", "# c", "# z")
    ]
    assert new.count("\r\n") == (new.count("\n") if "\r" in source else 0)


def test_every_name_exists_here():
    for name in upstream.names_in(["i6_serialization"]):
        assert hasattr(i6_serialization, name)


@pytest.mark.reference
def test_the_table_agrees_with_upstream():
    """Each name exists where the table says, and the classes that pass or fail isinstance tests are the stated ones."""
    pytest.importorskip("torch")
    run_code(
        """
        import importlib
        import i6_serialization
        from i6_serialization.migrate import upstream

        classes = {}
        for module, names in upstream._MODULES.items():
            for attribute, name in names.items() if module != upstream.PACKAGE else ():
                theirs, ours = getattr(importlib.import_module(module), attribute), getattr(i6_serialization, name.ours)
                assert (ours is theirs) == name.is_shared, name
                if isinstance(theirs, type) and not name.is_shared:
                    assert classes.setdefault(name, theirs) is theirs, name
                    assert issubclass(ours, theirs) == name.is_extended, name
        for name, cls in classes.items():
            for other, base in classes.items():
                assert issubclass(cls, base) == name.gives_instances_of(other), (name, other)
        """,
        reference=True,
    )
