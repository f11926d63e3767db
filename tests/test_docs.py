"""The examples of the README and of every page under docs/ run, each page in an empty folder.

A block that starts with `# name.py` or `# name.toml` is saved as that file. Other ```python blocks run in one
namespace, as a doctest if they hold `>>>`. In a ```console block, each `$ command` runs and must print what follows it;
`...` matches anything. `<!-- needs: torch reference -->` skips a page where those are missing.
"""

import doctest
import os
import re
import subprocess
import sys
import types

import pytest

from tests.support import REFERENCE, ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|toml|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    needs = " ".join(re.findall(r"<!-- needs: (.*?) -->", page.read_text("utf-8"))).split()
    for need in needs:
        if need != "reference":
            pytest.importorskip(need)
        elif not REFERENCE:
            pytest.skip("I6_REFERENCE is not set")
    commands = tmp_path / "bin"
    commands.mkdir()
    for name, arguments in (("python", ""), ("i6-serialization", "-m i6_serialization")):
        (commands / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {arguments} "$@"\n')
    (commands / "sis").write_text(f"#!{sys.executable}\nfrom sisyphus.__main__ import main\nmain()\n")
    for command in commands.iterdir():
        command.chmod(0o755)
    (tmp_path / "work").mkdir()
    path = f"{commands}{os.pathsep}{os.environ['PATH']}"
    # Without bytecode: a page may save a file again, at the same size, within a second.
    variables = {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
    variables["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    run_python("-m", __name__, page, cwd=tmp_path / "work", reference="reference" in needs, **variables)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def run_page(page):
    with open(page, encoding="utf-8") as file:
        blocks = BLOCK.findall(file.read())
    module = sys.modules["page"] = types.ModuleType("page")
    for number, (language, block) in enumerate(blocks):
        if language == "console":
            run_commands(block)
        elif saved := re.match(r"# ([\w/]+\.(?:py|toml))\n", block):
            os.makedirs(os.path.dirname(saved[1]) or ".", exist_ok=True)
            with open(saved[1], "w", encoding="utf-8") as file:
                file.write(block)
        elif language == "toml":
            continue
        elif ">>>" in block:
            test = doctest.DocTestParser().get_doctest(block, {}, f"block {number}", page, 0)
            test.globs = vars(module)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
        else:
            source = os.path.abspath(f"../block_{number}.py")  # a real file, so that functions have their source
            with open(source, "w", encoding="utf-8") as file:
                file.write(block)
            exec(compile(block, source, "exec"), vars(module))


def run_commands(block):
    for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, expected = part.partition("\n")
        result = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert doctest.OutputChecker().check_output(expected, result.stdout, FLAGS), f"$ {command}\n{result.stdout}"


if __name__ == "__main__":
    run_page(sys.argv[1])
