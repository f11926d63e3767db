"""Which imports stay, and why."""

import pytest

from tests.migrate.support import COMMON, CORE, TORCH, migrated

HEAD = f"""from {COMMON} import Call, Collection, CodeFromFunction, ExternalImport, Import, NonhashedCode
from {COMMON} import PythonModelineNonhashedCode as MODELINE
from i6_core.returnn import CodeWrapper, ReturnnConfig
"""


@pytest.mark.parametrize(
    ("code", "names", "reason"),
    [
        ("prolog = [MODELINE.code]", "PythonModelineNonhashedCode", "turned into text at a.py:4"),
        ("x = ExternalImport(p).get()", "ExternalImport", "turned into text"),
        ("c = Call('f')\nconfig = {'a': CodeWrapper(f'{c}')}", "Call", "turned into text at a.py:5"),
        ("x = '{c}'.format(c=Call('f'))", "Call", "turned into text"),
        ("x = '{c}'.format_map({'c': Call('f')})", "Call", "turned into text"),
        ("x = ''.join(map(str, [Call('f')]))", "Call", "turned into text"),
        ("x = '%s' % (Call('f'),)", "Call", "turned into text"),
        ("a = []\na.append(Call('f'))\nb = Collection(a + [Import('a.b')])\nstr(b)", "Call Collection", "into text"),
        ("def f():\n    return [Call('f')]\nx = ''.join(o.get() for o in f())", "Call", "turned into text"),
        ("ReturnnConfig({}, python_epilog=Call('f'))._serialize()", "Call ReturnnConfig", "turned into text"),
        ("Job(kind=Import)", "Import", "used as a value at a.py:4"),
        ("x = {'a': [functools.partial(Call, 'f')]}", "Call", "used as a value"),
        ("x = Import.__module__", "Import", "asked for its name"),
        ("ReturnnConfig.write = mine", "ReturnnConfig", "is modified"),
        ("class Mine(ReturnnConfig): ...\nconfig.__class__ = Mine", "ReturnnConfig", "turned into at a.py:5"),
        ("MODELINE.code = ''", "PythonModelineNonhashedCode", ""),
        ("isinstance(x, (int, Call))", "Call", "as in (Call, i6_serialization.Call)"),
        ("issubclass(x, int | Call)", "Call", "accept both"),
        ("match x:\n    case Call(): pass", "Call", "accept both"),
        ("type(x) is ReturnnConfig", "ReturnnConfig", "accept both"),
        ("isinstance(x, ReturnnConfig)", "ReturnnConfig", "ours pass too"),
        ("isinstance(x, CodeFromFunction)", "CodeFromFunction", "ours pass too"),
        ("CodeFromFunction('f', f)._code", "CodeFromFunction", "does without _code"),
        ("class Mine(ReturnnConfig):\n    PYTHON_CODE = ''", "ReturnnConfig", "relies on it at a.py:5"),
        (
            f"def f():\n    from {CORE} import CallImport\ncode = [f]\nReturnnConfig({{}}, python_prolog=code)",
            "CallImport",
            "source that goes into a config at a.py:7",
        ),
    ],
)
def test_a_risky_import_stays_and_the_others_move(tmp_path, code, names, reason):
    changed, left = migrated(tmp_path, {"a.py": HEAD + code})
    assert sorted(name for _, name in left) == names.split()
    assert all(reason in each for each in left.values())
    moved = " ".join(line for line in changed["a.py"].splitlines() if line.startswith("from i6_serialization"))
    assert "CodeWrapper" in moved
    assert not set(moved.replace(",", " ").split()) & set(names.split())


@pytest.mark.parametrize(
    "code",
    [
        "exec(MODELINE.code)",
        "x = NonhashedCode(Call('f').get() + MODELINE.code)",
        "print(Collection([Call('f')]).get())",
        "x = Import('a.b').get() + NonhashedCode('').code",
        "c = Call('f')\nx = f'{c.callable_name}'",
        "c = ReturnnConfig({})\nx = c.get('key'), f'{c}'",
        "c = Call('f')\ndef f(c):\n    return c.get()",
        "class Mine(Import):\n    def get(self):\n        return Call('f').get() + Import.get(self)",
        "def f(a: Import | None, b: list[Call] = ()) -> Optional[ReturnnConfig]: ...",
        "Objects = Union[Import, Call]\nT = TypeVar('T', bound=Call)\nx = cast(Call, y)",
        "x = [MODELINE, CodeWrapper]\nisinstance(x, CodeWrapper)",
        f"def f(a):\n    from {COMMON} import Call\n    ReturnnConfig({{}}, python_prolog=a)\npartial(f, a='')",
        f"class A:\n    from {COMMON} import Call\nclass B(A):\n    def f(self): g(python_prolog=self.python_prolog)",
        "def f(Import):\n    return isinstance(x, Import)",
    ],
)
def test_harmless_uses_hold_nothing_back(tmp_path, code):
    changed, left = migrated(tmp_path, {"a.py": HEAD + code})
    assert left == {}
    expected = (HEAD + code).replace(COMMON, "i6_serialization").replace("\nfrom i6_core.returnn import", ",")
    assert changed["a.py"] == expected


def test_a_variable_that_may_be_another_module_is_not_rewritten(tmp_path):
    code = f"try:\n    import {COMMON} as s\nexcept ImportError:\n    import mine as s\ns.Import('a.b')\n"
    assert migrated(tmp_path, {"a.py": code}) == (
        {},
        {("a.py", "Import"): "is reached at a.py:5 through a variable that also has other values"},
    )


def test_a_patch_of_upstreams_module_stays(tmp_path):
    changed, left = migrated(tmp_path, {"a.py": f"import {COMMON} as s\ns.Import = Mine\n"})
    assert not changed and "is replaced" in left["a.py", "Import"]


TESTED = {
    "recipe/lab/writer.py": f"from {COMMON} import Import\ndef write(x):\n    return isinstance(x, Import)\n",
    "recipe/lab/model.py": f"from {COMMON} import PartialImport, NonhashedCode\nfrom {CORE} import CallImport\n",
    "recipe/lab/torch.py": f"from {TORCH} import build_config_constructor_serializers\n",
    "recipe/lab/unrelated.py": f"from {COMMON} import Import\n",
    "config/main.py": "from lab import model, torch\nimport lab.writer\n",
}


def test_a_class_test_holds_back_the_objects_that_can_reach_it(tmp_path):
    changed, left = migrated(tmp_path, TESTED)
    assert set(left) == {
        ("recipe/lab/writer.py", "Import"),
        ("recipe/lab/model.py", "PartialImport"),
        ("recipe/lab/torch.py", "build_config_constructor_serializers"),
    }
    assert (
        "instances of Import, which is tested for at recipe/lab/writer.py:3"
        in left["recipe/lab/model.py", "PartialImport"]
    )
    assert set(changed) == {"recipe/lab/model.py", "recipe/lab/unrelated.py"}


def test_a_class_test_outside_the_given_paths_is_found_and_not_edited(tmp_path):
    changed, left = migrated(tmp_path, TESTED, "config", "recipe/lab/model.py")
    assert (set(changed), set(left)) == ({"recipe/lab/model.py"}, {("recipe/lab/model.py", "PartialImport")})


def test_the_suggested_fix_frees_the_other_files(tmp_path):
    writer = TESTED["recipe/lab/writer.py"].replace("x, Import", "x, (Import, i6_serialization.Import)")
    _, left = migrated(tmp_path, {**TESTED, "recipe/lab/writer.py": "import i6_serialization\n" + writer})
    assert set(left) == {("recipe/lab/writer.py", "Import")}


@pytest.mark.parametrize(
    "user",
    [
        "from .names import C\nC('f').get()\n",
        "from . import names\nnames.Call('f').get()\n",
        "from lab.middle import *\nCall('f').get()\n",
    ],
)
def test_a_reexport_stays_if_its_users_need_it_to(tmp_path, user):
    files = {
        "lab/__init__.py": "",
        "lab/names.py": f"from {CORE} import Call, Call as C, Import\n",
        "lab/middle.py": "from .names import *\nfrom .middle import *\n",
        "lab/user.py": user,
    }
    changed, left = migrated(tmp_path, files)
    assert changed == {"lab/names.py": f"from {CORE} import Call, Call as C\nfrom i6_serialization import Import\n"}
    assert "text at lab/user.py:2" in left["lab/names.py", "Call"]


@pytest.mark.parametrize(("file", "tail"), [("lab/__init__.py", ""), ("lab.py", "__all__ = ['Call', 'Import']\n")])
def test_a_reexport_stays_if_its_users_are_unknown(tmp_path, file, tail):
    files = {file: f"from {CORE} import Call, Import\n{tail}", "user.py": "from lab import Import\n"}
    changed, left = migrated(tmp_path, files)
    assert "from i6_serialization import Import\n" in changed[file]
    assert list(left) == [(file, "Call")] and "re-exported" in left[file, "Call"]


def test_names_that_others_take_from_a_star_import_move_too(tmp_path):
    changed, _ = migrated(tmp_path, {"names.py": f"from {CORE} import *\n", "user.py": "from names import Call\n"})
    assert changed == {"names.py": f"from {CORE} import *\nfrom i6_serialization import Call\n"}


@pytest.mark.parametrize("user", ["from a import s\ns.FunctionType\n", "from a import *\n"])
def test_a_module_that_others_import_from_here_stays_upstreams(tmp_path, user):
    changed, _ = migrated(tmp_path, {"a.py": f"import {COMMON} as s\ns.Call('f')\n", "user.py": user})
    assert changed == {"a.py": f"import {COMMON} as s\nimport i6_serialization\ni6_serialization.Call('f')\n"}


def test_code_from_function_stays_where_it_would_begin_to_pass_a_test(tmp_path):
    files = {
        "helper.py": f"from {COMMON} import CodeFromFunction\nisinstance(x, CodeFromFunction)\n",
        "same.py": f"import helper\nfrom {COMMON} import CodeFromFunction\n",
        "other.py": f"import helper\nfrom {CORE} import CodeFromFunction\n",
    }
    changed, left = migrated(tmp_path, files)
    assert list(changed) == ["same.py"]
    assert left["other.py", "CodeFromFunction"] == "fails the test at helper.py:2, and ours would pass it"


@pytest.mark.parametrize(
    "code",
    [
        "from recipe.i6_core.returnn import ReturnnConfig, ReturnnTrainingJob\n",
        "from recipe.i6_core import returnn\nreturnn.ReturnnConfig({})\n",
        "import recipe.i6_core.returnn as returnn\nreturnn.ReturnnConfig({})\n",
    ],
)
def test_a_config_of_a_second_copy_of_i6_core_stays(tmp_path, code):
    """Ours is a subclass of `i6_core`'s, which the jobs of `recipe.i6_core` refuse."""
    changed, left = migrated(tmp_path, {"a.py": code})
    assert not changed and "drop 'recipe.'" in left["a.py", "ReturnnConfig"]


def test_serialization_as_a_plain_module_of_an_old_i6_core(tmp_path):
    files = {
        "recipe/i6_core/__init__.py": "",
        "recipe/i6_core/serialization.py": "from i6_core.returnn import CodeWrapper\nclass Import: ...\n",
        "recipe/a.py": "from i6_core.serialization import Import\n",
        "recipe/b.py": "from i6_core import serialization\nserialization.Import('a.b')\n",
    }
    assert migrated(tmp_path, files) == (
        {
            "recipe/a.py": "from i6_serialization import Import\n",
            "recipe/b.py": "import i6_serialization as serialization\nserialization.Import('a.b')\n",
        },
        {},
    )
