"""Edit a recipe between two processes, and see whether the second one hits."""

import shutil

import pytest

from tests.support import run_code, run_python, write_files

FILES = {
    "helpers.py": """
        OFFSET = 100

        def shift(value):
            return value + OFFSET

        def unused():
            return "unused"

        class Weight:
            def of(self, value):
                return value * 1
    """,
    "lazy.py": """
        def bonus():
            return 1000
    """,
    "script.py": """
        import dataclasses

        import helpers
        from helpers import Weight
        from i6_serialization import checkpoint

        SCALE = 3
        WORDS = {"a", "b", "c"}

        @dataclasses.dataclass
        class Result:
            total: int

        def make_adder(amount):
            return lambda value: value + amount

        add = make_adder(10)

        def square(value, power=2):
            return value**power

        @checkpoint("elsewhere")
        def cached_helper():
            return 20000

        @checkpoint("cache", on_error="raise")
        def work(values, start=0):
            "Sum up."
            from lazy import bonus

            print("ran")
            terms = [helpers.shift(add(square(value) * SCALE)) for value in values]  # the terms
            return Result(Weight().of(sum(terms, start)) + bonus() + len(WORDS) + cached_helper())

        print(work.why([1, 2]).differences)
        result = work([1, 2])
        print(result.total, result == Result(result.total))
    """,
}


def run_script(folder, seed):
    lines = run_python("-B", "script.py", cwd=folder, PYTHONHASHSEED=seed).stdout.splitlines()
    return lines[0], "ran" in lines, lines[-1]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    write_files(folder, FILES)
    assert run_script(folder, "1") == ("()", True, "21238 True")
    return folder


@pytest.fixture
def run_edited(first_run, tmp_path):
    def run(name, old, new):
        folder = shutil.copytree(first_run, tmp_path / "moved")
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new))
        return run_script(folder, "2")

    return run


@pytest.mark.parametrize(
    "edit",
    [
        ("script.py", "# the terms", "# another comment"),
        ("script.py", '"Sum up."', '"""Another docstring."""'),
        ("script.py", "work(values, start=0):", "work(values: list, start: int = 0) -> Result:"),
        ("script.py", "terms", "summands"),
        ("script.py", "import dataclasses", "\n\n\nimport dataclasses"),
        ("script.py", "sum(terms, start)", "sum(\n  terms,\n  start,\n)"),
        ("script.py", 'on_error="raise"', 'on_error="warn"'),
        ("script.py", '"elsewhere"', '"moved"'),
        ("helpers.py", '"unused"', '"still unused"'),
        ("helpers.py", "return value + OFFSET", '"Shift."\n    return (value + OFFSET)'),
    ],
    ids=lambda edit: edit[1],
)
def test_an_edit_without_effect_hits(run_edited, edit):
    assert run_edited(*edit) == ("()", False, "21238 True")


@pytest.mark.parametrize(
    ("edit", "total", "culprit"),
    [
        (("script.py", "+ bonus()", "- bonus()"), 19238, "work"),
        (("script.py", "value**power", "value**power + 1"), 21244, "square"),
        (("script.py", "power=2", "power=3"), 21250, "square"),
        (("script.py", "start=0", "start=1"), 21239, "argument start differs: 0 -> 1"),
        (("script.py", "SCALE = 3", "SCALE = 4"), 21243, "SCALE"),
        (("script.py", "make_adder(10)", "make_adder(11)"), 21240, "amount"),
        (("script.py", "20000", "30000"), 31238, "cached_helper"),
        (("helpers.py", "value + OFFSET", "value - OFFSET"), 20838, "shift"),
        (("helpers.py", "OFFSET = 100", "OFFSET = 101"), 21240, "OFFSET"),
        (("helpers.py", "value * 1", "value * 2"), 21473, "Weight"),
        (("lazy.py", "1000", "2000"), 22238, "lazy"),
    ],
    ids=lambda value: value[1] if isinstance(value, tuple) else "",
)
def test_an_edit_with_effect_recomputes_and_is_named(run_edited, edit, total, culprit):
    differences, ran, result = run_edited(*edit)
    assert (ran, result) == (True, f"{total} True")
    assert culprit in differences


def test_a_notebook_cell_hits_in_a_new_kernel(tmp_path):
    """Like IPython, keep the source in linecache under a name that differs from kernel to kernel."""
    code = """
        import linecache, os
        from i6_serialization import checkpoint
        cell = "@checkpoint\\ndef work(x):\\n    print('ran')\\n    return x + 1\\n"
        name = f"ipykernel_{os.getpid()}/1.py"
        linecache.cache[name] = (len(cell), None, cell.splitlines(True), name)
        exec(compile(cell, name, "exec"))
        print(work(1))
    """
    assert [run_code(code, cwd=tmp_path) for _ in range(2)] == ["ran\n2\n", "2\n"]
    assert run_code(code.replace("x + 1", "x + 2"), cwd=tmp_path) == "ran\n3\n"


def test_a_function_without_source_hits(tmp_path):
    code = "from i6_serialization import checkpoint; print(checkpoint(lambda: print('ran') or 1)())"
    assert [run_code(code, cwd=tmp_path) for _ in range(2)] == ["ran\n1\n", "1\n"]


def test_two_scripts_with_one_name_and_version_do_not_mix(tmp_path):
    text = "from i6_serialization import checkpoint\n@checkpoint(version='1')\ndef work(): return {}\nprint(work())"
    write_files(tmp_path, {"one.py": text.format(1), "two.py": text.format(2)})
    assert [run_python(name, cwd=tmp_path).stdout for name in ("one.py", "two.py")] == ["1\n", "2\n"]


def test_a_hit_loads_no_slow_package(tmp_path):
    code = """
        import sys
        from i6_serialization import checkpoint
        checkpoint(round)(2.5)
        print([name for name in ("cloudpickle", "loky", "rich", "i6_serialization.delayed") if name in sys.modules])
    """
    assert [run_code(code, cwd=tmp_path) for _ in range(2)] == ["['cloudpickle']\n", "[]\n"]
