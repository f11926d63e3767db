import functools
import importlib
import itertools
import sys
import textwrap
import warnings

import pytest

from i6_serialization import ArgumentError, SideEffectWarning, checkpoint
from i6_serialization.cache.errors import AcceptWarning, DamagedEntryError
from tests.support import run_python, write_files

HEAD = "from i6_serialization import Unhashed, checkpoint\n"


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Save new text as a module, and import it anew."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names, sizes = set(), itertools.count()

    def save(text, name="lab_module"):
        (tmp_path / f"{name}.py").write_text("\n" * next(sizes) + HEAD + textwrap.dedent(text))
        names.add(name)
        sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    yield save
    for name in names:
        del sys.modules[name]


def function(parameters, result, options=""):
    return f"@checkpoint({options})\ndef f({parameters}):\n    return {result}\n"


def refused(cached, *args, match, **kwargs):
    with pytest.raises(ArgumentError, match=match):
        cached.accept(*args, **kwargs)
    assert not cached.why(*args, **kwargs)


def test_the_old_result_becomes_the_calls(edit):
    old = edit(function("x", "['old', x]")).f
    old(1), old(2)
    new = edit(function("x", "['new', x]")).f
    assert new.accept(x=1) == ["old", 1] == new.accept(1)
    assert (new(1), new(2)) == (["old", 1], ["new", 2])
    assert new.accept(2) == ["new", 2]
    first, _, accepted, _ = new.entries()
    assert accepted["duration"] == first["duration"] and accepted["version"] != first["version"]
    assert old.why(1)


def test_without_an_entry_nothing_is_accepted(edit, folder):
    refused(edit(function("x", "x")).f, 1, match="there is no entry")
    assert not folder.exists()


@pytest.mark.parametrize(
    ("old", "old_call", "new", "new_call"),
    [
        ("x", "1", "x, beam=4", "1"),
        ("x", "1", "x, *, beam=[4]", "1, beam=[4]"),
        ("x", "1", "x, *more, **options", "1"),
        ("x, y=2", "1", "y, x", "2, 1"),
        ("x, y=2", "1", "x, y=3", "1, 2"),
        ("x, y=2", "1", "x, y=Unhashed(3)", "1"),
    ],
)
def test_signatures_that_mean_the_same_call(edit, old, old_call, new, new_call):
    eval(f"f({old_call})", vars(edit(function(old, "'old'"))))
    assert eval(f"f.accept({new_call}), f({new_call})", vars(edit(function(new, "'new'")))) == ("old", "old")


@pytest.mark.parametrize(
    ("old", "old_call", "new", "new_call", "message"),
    [
        ("x", "1", "x", "2", "argument x differs: 1 -> 2"),
        ("x", "1", "x", "1.0", "1 -> 1.0"),
        ("x", "{'opt': {'lr': 1}}", "x", "{'opt': {'lr': 2}}", "x.opt.lr: 1 -> 2"),
        ("x", "[1]", "x", "(1,)", "argument x differs"),
        ("x", "[*range(9999), 1]", "x", "[*range(9999), 2]", "argument x differs"),
        ("x", "1", "x, beam=4", "1, 8", r"beam differs: \(absent\) -> 8"),
        ("x", "1", "x, beam", "1, 4", "beam differs"),
        ("x", "1", "x, *more", "1, 2", "more differs"),
        ("x, beam=4", "1", "x, beam=8", "1", "beam differs: 4 -> 8"),
        ("x, beam=4", "1, 8", "x, beam=4", "1", "beam differs: 8 -> 4"),
        ("x, beam=4", "1, 8", "x", "1", r"beam differs: 8 -> \(absent\)"),
        ("x, **o", "1", "x, **o", "1, beam=4", "differs"),
        ("x, **o", "1, beam=8", "x, beam=4, **o", "1", "differs"),
        ("x, beam=4", "1, Unhashed(8)", "x, beam=4", "1", "beam differs"),
        ("x, **o", "1, beam=Unhashed(8)", "x, beam=4", "1", "beam differs"),
    ],
)
def test_another_call_is_refused(edit, old, old_call, new, new_call, message):
    eval(f"f({old_call})", vars(edit(function(old, "'old'"))))
    names = vars(edit(function(new, "'new'")))
    with pytest.raises(ArgumentError, match=message):
        eval(f"f.accept({new_call})", names)
    assert eval(f"f({new_call})", names) == "new"


def test_a_parameter_that_was_unhashed_is_not_new(edit):
    edit(function("x, seed=0", "seed", "unhashed=['seed']")).f(1, seed=5)
    refused(edit(function("x, seed=0", "+seed")).f, 1, match="seed differs")


def test_a_raised_version(edit):
    edit(function("x", "'old'", "version=1")).f(1)
    assert edit(function("x", "'new'", "version=2")).f.accept(1) == "old"


def test_a_function_of_another_module_is_not_taken(edit):
    edit(function("x", "'other'"), name="lab_other").f(1)
    refused(edit(function("x", "'mine'")).f, 1, match="another f")


def test_a_function_that_is_defined_twice_is_refused(edit):
    fast, slow = (textwrap.indent(function("x", result), "    ") for result in ("'fast'", "'slow'"))
    edit(f"if True:\n{fast}else:\n{slow}").f(1)
    refused(edit(f"if False:\n{fast}else:\n{slow}").f, 1, match="more than once")
    refused(edit(function("x", "'slow'")).f, 1, match="more than once")


def test_overloads_and_other_scopes_are_no_second_definition(edit):
    others = "import typing\nclass C:\n    def f(self): ...\n@typing.overload\ndef f(x: int): ...\n"
    edit(others + function("x", "'old'")).f(1)
    assert edit(others + function("x", "'new'")).f.accept(1) == "old"


def test_the_setter_of_a_property_is_no_second_definition(edit):
    setter = "\nf = property(f)\n@f.setter\ndef f(x, value): ...\n"
    edit(function("x", "'old'") + setter).f.fget(1)
    assert edit(function("x", "'new'") + setter).f.fget.accept(1) == "old"


def test_a_lambda_is_refused():
    checkpoint(lambda x: x)(1)
    refused(checkpoint(lambda x: -x), 1, match="lambda")


FACTORIES = """
    import functools
    def closure(k):
        @checkpoint
        def f(x):
            return [{0}, k, x and f(x - 1)]
        return f
    def plain(x):
        return [{0}, x]
    def decorated(k):
        @functools.wraps(plain)
        def wrapper(*args, **kwargs):
            return [*plain(*args, **kwargs), k]
        return checkpoint(wrapper)
    class Scaler:
        def __init__(self, k):
            self.k = k
        def __call__(self, x):
            return [{0}, self.k]
    def instance(k):
        return checkpoint(Scaler(k))
    def versioned(k):
        return checkpoint(version={0})(Scaler(k))
"""


@pytest.mark.parametrize("factory", ["closure", "decorated", "instance", "versioned"])
@pytest.mark.parametrize("values", [(2, 3), (min, max)], ids=["numbers", "functions"])
def test_what_a_function_was_made_with_counts_as_an_argument(edit, factory, values):
    getattr(edit(FACTORIES.format(1)), factory)(values[0])(0)
    make = getattr(edit(FACTORIES.format(2)), factory)
    refused(make(values[1]), 0, match="made with other values")
    assert make(values[0]).accept(0)[0] == 1


def test_closed_over_values_that_change_places_are_other_values(edit):
    text = "def make({0}, {1}):\n    @checkpoint\n    def f():\n        return {2!r}, {0}, {1}\n    return f\n"
    make = edit(text.format("a", "b", "old")).make
    make(1, 2)()
    refused(make(2, 1), match=r"made with other values \(a, b\)")
    refused(edit(text.format("c", "d", "new")).make(2, 1), match="made with other values")
    assert edit(text.format("a", "renamed", "new")).make(1, 2).accept() == ("old", 1, 2)


SCORER = """
    class Scorer:
        def __init__(self, beam):
            self.beam = beam
        @checkpoint
        def score(self, x):
            return {!r}
    class Other(Scorer):
        pass
"""


def test_an_edited_method(edit):
    edit(SCORER.format("old")).Scorer(4).score(1)
    module = edit(SCORER.format("new"))
    assert module.Scorer(4).score.why(1).differences == ("the class of self has changed", "Scorer.score has changed")
    refused(module.Scorer(8).score, 1, match="self.beam: 4 -> 8")
    refused(module.Other(4).score, 1, match="Scorer -> lab_module.Other")
    assert module.Scorer(4).score.accept(1) == "old" == module.Scorer(4).score(1)
    assert [row["self.beam"] for row in module.Scorer(8).score.entries()] == [4, 4]


def test_the_newest_of_several_versions_is_taken(edit):
    for result in "'bug'", "'mended'":
        edit(function("x", result)).f(1)
    with pytest.warns(AcceptWarning, match="has another result"):
        assert edit(function("x", "'new'")).f.accept(1) == "mended"


@pytest.mark.filterwarnings("error")
def test_a_row_of_harmless_edits(edit):
    first = edit(function("x", "x")).f
    first(1), first(2)
    assert edit(function("x", "+x")).f.accept(1) == 1
    third = edit(function("x", "x + 0")).f
    assert (third.accept(1), third.accept(2)) == (1, 2)


def test_a_result_from_before_a_bug_fix_does_not_come_back(edit):
    with_bug = edit(function("x", "x + 1")).f
    with_bug(1), with_bug(2)
    edit(function("x", "x")).f(1)
    refused(edit(function("x", "+x")).f, 2, match="has changed results")


def test_an_entry_from_before_other_edits_warns_unless_they_were_harmless(edit):
    first = edit(function("x", "x")).f
    first(1), first(2), first(3)
    edit(function("x", "+x")).f(4)
    third = edit(function("x", "x + 0")).f
    with pytest.warns(AcceptWarning, match="more than the last edit") as caught:
        assert third.accept(1) == 1
    assert caught[0].filename == __file__
    edit(function("x", "+x")).f(2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert edit(function("x", "x * 1")).f.accept(3) == 3


@pytest.mark.filterwarnings("ignore::i6_serialization.cache.errors.AcceptWarning")
def test_a_damaged_entry_is_not_replaced_by_an_older_one(edit, folder):
    edit(function("x", "'bug'")).f(1)
    mended = edit(function("x", "'mended'")).f
    mended(1)
    path = folder / f"{mended.why(1).key}.entry"
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(DamagedEntryError):
        edit(function("x", "'new'")).f.accept(1)


def test_side_effects_are_still_reported(edit):
    with pytest.warns(SideEffectWarning):
        edit(function("x", "x.pop()")).f([1])
    new = edit(function("x", "x.pop(-1)")).f
    for call in new.accept, new:
        with pytest.warns(SideEffectWarning, match="argument x"):
            call([1])


def test_a_partial_is_not_a_default(edit):
    edit("def f(x): return 'old'\ncached = checkpoint(f)").cached(1)
    module = edit("def f(x, beam=4): return 'new'")
    refused(checkpoint(functools.partial(module.f, beam=8)), 1, match="beam differs")


SCRIPT = """
    import dataclasses, sys
    from i6_serialization import checkpoint
    @dataclasses.dataclass
    class Config:
        lr: float
    @checkpoint
    def run(cfg):
        return Config({!r})
    def accept():
        result = run.accept(Config(0.1))
        print(result.lr, type(result) is Config, len(run.entries()))
    if __name__ == "__main__":
        accept() if sys.argv[1:] else run(Config(0.1))
"""


@pytest.mark.parametrize("command", [("train.py", "accept"), ("-c", "import train; train.accept()")])
def test_a_script_accepts_its_own_entries_alone(tmp_path, command):
    write_files(tmp_path, {name: SCRIPT.format(name) for name in ("train.py", "tune.py", "copy/train.py")})
    for name in "train.py", "tune.py", "copy/train.py":
        run_python(name, cwd=tmp_path)
    write_files(tmp_path, {"train.py": SCRIPT.format("edited")})
    assert run_python(*command, cwd=tmp_path).stdout == "train.py True 2\n"
