import random

import pytest

from i6_serialization.watch.edits import compare
from i6_serialization.watch.record import reached_from
from i6_serialization.watch.watcher import Imported, Watcher
from tests.support import write_files
from tests.watch.lab import write_lab

IMPORTS = [Imported("lab", "Model"), Imported("lab.nets", "train_step")]


def recorded(folder, imports=IMPORTS):
    watcher = Watcher()
    return watcher.record(imports, [str(folder)]), watcher


def edits_between(old, new):
    findings = compare(old[0], old[1].definitions, new[0], new[1].definitions)
    return [f"{edit.name} {edit.verb}" for edit in findings.edits]


@pytest.fixture
def edited(tmp_path):
    def run(*edits):
        write_lab(tmp_path / "old")
        write_lab(tmp_path / "new", *edits)
        return edits_between(recorded(tmp_path / "old"), recorded(tmp_path / "new"))

    return run


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("ReLU", "Tanh", "nets.Model.__init__ has changed: not_installed.nn.ReLU -> not_installed.nn.Tanh"),
        ("LayerNorm", "RMSNorm", "nets.Norm has changed: not_installed.nn.LayerNorm -> not_installed.nn.RMSNorm"),
        ("infinity=True", "infinity=False", "nets.train_step has changed"),
        ("WIDTH = 256", "WIDTH = 256.0", "nets.WIDTH has changed"),
        ("width=WIDTH", "width=512", "nets.Model.__init__ has changed"),
        ('"ctc"', '"rnnt"', "nets.Model has changed"),
        ("@traced\n", "", "nets.Model has changed"),
        ("is_traced = True", "is_traced = False", "base.traced has changed"),
        ("41", "42", "base.Base.reset has changed"),
        ("    def reset", "    def train(self): return 0\n    def reset", "base.Base.train was added"),
        ("    def reset(self):\n        return 41", "    pass", "base.Base.reset was removed"),
        ("x * SCALE", "x ** SCALE", "ops.double has changed"),
        ("functions.shift", "functions.spare", "nets.Model.forward has changed: lab.ops.shift -> lab.ops.spare"),
        ("Model(Base)", "Model(Unrelated)", "nets.Model has changed: lab.base.Base -> lab.unrelated.Unrelated"),
        ("51", "0", "ops.shift has changed"),
        ("52", "0", "ops.clip has changed"),
        ("53", "0", "layers.Dense has changed"),
        ("54", "0", "late.polish has changed"),
        ("55", "0", "plugins.convolution has changed"),
        ("0.125", "0.25", "fast.attend has changed"),
        ("x / 8", "x / 4", "nets.attend has changed"),
        ("DEPTH = 6", "DEPTH = 7", "nets.DEPTH has changed"),
        ("WIDTH > 100", "WIDTH > 300", "nets.DEPTH has changed"),
        ('["heads"] = 4', '["heads"] = 8', "nets.<changes to OPTIONS> has changed"),
        ("in (1, 2)", "in (1, 3)", "nets.<changes to OPTIONS> has changed"),
        ("SCALE = 3", "SCALE = 4", "nets.<changes to lab.ops.SCALE> has changed"),
        ("lab.ops.SCALE = 3", "", "nets.<changes to lab.ops.SCALE> was removed"),
        ("IDLE = 80", "IDLE = 80\nsetattr(Base, 'size', 1)", "nets.<changes to lab.base.Base> was added"),
        ('"high"', '"medium"', "nets.<changes to not_installed> has changed"),
        ('@register("conv")', '@register("other")', "plugins.convolution has changed"),
        ('@register("conv")', "", "plugins.<changes to lab.registry.BLOCKS> was removed"),
        ("31", "32", "nets.patched has changed"),
        ("n != 0", "n > 0", "nets.odd has changed"),
        ("x!r", "x!s", "nets.Model.forward has changed"),
        ("def polish(x):", "def polish(y):\n    x = y", "late.polish has changed"),
    ],
)
def test_an_edit_is_named_once(edited, old, new, expected):
    assert edited((old, new)) == [f"lab.{expected}"]


@pytest.mark.parametrize(
    "edits",
    [
        *([(str(number), "0")] for number in range(77, 88)),  # each is in code that nothing reaches
        [("# a comment", "# another"), ("A model.", "The model."), ("The models.", "")],
        [('{"dropout": 0.1}', "{\n    'dropout': (1e-1),\n}")],
        [("hidden", "states")],
        [("model: Unrelated", "model: int"), ("DEPTH = 6", "DEPTH: int = 6")],
        [('"loading"', '"ready"')],
        [("Activation", "Nonlinearity")],
        [("import not_installed.nn as nn", "from not_installed import nn")],
        [("        from .late import polish\n", ""), ("import typing", "import typing\nfrom lab.late import polish")],
        [("def shift", "def moved"), ("functions.shift", "functions.moved")],
        [
            ("def polish(x):", "from .ops import polish\ndef old(x):"),
            ("def spare", "def polish(x): return x - 54\ndef a"),
        ],
        [("class Base:", "class Root:"), ("def traced", "Base = Root\ndef traced")],
    ],
)
def test_what_leaves_the_behaviour_alone_is_no_edit(edited, edits):
    assert edited(*edits) == []


def test_a_root_that_leads_to_a_copy_counts_only_where_the_copy_differs(tmp_path):
    write_lab(tmp_path)
    write_lab(tmp_path, package="same")
    write_lab(tmp_path, ("51", "0"), package="other")
    old, same, other = (recorded(tmp_path, [Imported(name, "Model")]) for name in ("lab", "same", "other"))
    assert edits_between(old, same) == []
    assert edits_between(old, other) == ["other.ops.shift differs from lab.ops.shift, whose place it takes"]


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("def f(:", "own/a.py cannot be read: "),
        ("def g(): ...", "own/a.py does not define f"),
        ("from .gone import f", "there is no source file for own.gone"),
        ("from own.a import f", "own/a.py does not define f"),
        ("def __getattr__(name): ...", "own.a makes f in its __getattr__"),
        ("import importlib\ndef f(n): return importlib.import_module(n)", "own.a.f finds with importlib.import_module"),
        ("def f(n): return globals()[n]", "all of own/a.py is watched"),
        ("from elsewhere import f", "not found here: elsewhere"),
    ],
)
def test_code_that_cannot_be_followed_is_noted(tmp_path, source, named):
    write_files(tmp_path, {"own/a.py": source})
    (note,) = recorded(tmp_path, [Imported("own.a", "f")])[1].notes()
    assert "could not be followed" in note and named in note


def test_a_package_that_one_machine_lacks_is_no_edit(tmp_path):
    write_files(tmp_path, {"a/own.py": "import more\ndef f(): return more.g(1)", "b/more.py": "def g(x): ..."})
    here, there = Watcher(), Watcher()
    old = here.record([Imported("own", "f")], [str(tmp_path / "a"), str(tmp_path / "b")])
    new = there.record([Imported("own", "f")], [str(tmp_path / "a")])
    assert compare(old, here.definitions, new, there.definitions) == ([], ["more.g"])
    assert compare(new, there.definitions, old, here.definitions) == ([], ["more.g"])


def test_a_local_function_is_watched_without_the_function_around_it(tmp_path):
    def record(name, inner, outer):
        write_files(tmp_path, {f"{name}/own.py": f"def make():\n    def f(): return {inner}\n    return f, {outer}"})
        return recorded(tmp_path / name, [Imported("own", "make.<locals>.f")])

    assert edits_between(record("a", 1, 1), record("b", 1, 2)) == []
    assert edits_between(record("a", 1, 1), record("c", 2, 1)) == ["own.make.<locals>.f has changed"]


@pytest.mark.parametrize("seed", range(20))
def test_in_any_call_graph_just_the_reachable_functions_count(tmp_path, seed):
    generator = random.Random(seed)
    calls = {n: generator.sample(range(12), generator.randrange(3)) for n in range(12)}
    reachable = {0}
    for _ in calls:
        reachable |= {callee for n in reachable for callee in calls[n]}

    def record(edited=None):
        lines = [f"def f{n}(): return {n == edited}, {', '.join(f'f{c}()' for c in calls[n])}" for n in calls]
        write_files(tmp_path, {"own.py": "\n".join(lines)})
        return recorded(tmp_path, [Imported("own", "f0")])

    old = record()
    assert len(reached_from([old[0]], old[1].definitions)) == len(reachable) + 2
    for n in calls:
        assert edits_between(old, record(n)) == [f"own.f{n} has changed"] * (n in reachable)


def test_a_long_chain_needs_no_recursion(tmp_path):
    def record(last):
        chain = "".join(f"def f{n}(): return f{n + 1}()\n" for n in range(2000))
        write_files(tmp_path, {"own.py": f"{chain}f2000 = {last}"})
        return recorded(tmp_path, [Imported("own", "f0")])

    assert edits_between(record(1), record(2)) == ["own.f2000 has changed"]
