"""The API reference is made from the docstrings, so each public name needs one that lists its parameters."""

import ast
import importlib
import inspect
import re

import pytest

import i6_serialization
from tests.support import ROOT

PUBLIC = {name: getattr(i6_serialization, name) for name in i6_serialization._MODULE_OF}
CONSTANTS = [name for name, value in PUBLIC.items() if not (inspect.isclass(value) or inspect.isfunction(value))]


def is_ours(definition):
    return definition.__module__.startswith("i6_serialization.")


def public_members(cls):
    """Yield the methods and properties that this package gives a class, also through its bases."""
    for name, member in inspect.getmembers(cls):
        function = member.fget if isinstance(member, property) else member
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function):
            yield name, member


def public_definitions():
    for name, value in PUBLIC.items():
        if name not in CONSTANTS:
            yield name, value
        if inspect.isclass(value):
            yield from ((f"{name}.{member_name}", member) for member_name, member in public_members(value))


def docstring_of(definition):
    """A method may leave its docstring to the one that it overrides. A class needs its own."""
    if inspect.isclass(definition):
        return inspect.cleandoc(vars(definition).get("__doc__") or "")
    return inspect.getdoc(definition) or ""


def parameters_of(definition):
    if isinstance(definition, property) or (inspect.isclass(definition) and issubclass(definition, BaseException)):
        return set()
    return set(inspect.signature(definition).parameters) - {"self"}


def listed_under(heading, docstring):
    section = re.search(rf"^{heading}:\n((?:    .*\n?)+)", docstring, re.MULTILINE)
    return set(re.findall(r"^    \*{0,2}(\w+): \S", section[1], re.MULTILINE)) if section else set()


def faults_of(definition):
    docstring = docstring_of(definition)
    if not docstring:
        return ["it has no docstring"]
    parameters, arguments = parameters_of(definition), listed_under("Args", docstring)
    unlisted = parameters - arguments - listed_under("Attributes", docstring)  # the fields of a result
    if inspect.isclass(definition) and f"The parameters are those of `{definition.__base__.__name__}`" in docstring:
        unlisted -= parameters_of(definition.__base__)
    faults = [f"Args lacks {name}" for name in sorted(unlisted)]
    faults += [f"Args has {name}, which is no parameter" for name in sorted(arguments - parameters)]
    if ">>>" in docstring.partition("\nExamples:\n")[0] or "\n>>>" in docstring:
        faults.append("an example is not indented under Examples")
    return faults


def test_public_functions_classes_and_methods_list_their_parameters():
    definitions = dict(public_definitions())
    assert {"checkpoint", "Import", "Import.get", "Path.get_path", "Diff.same_hash"} <= definitions.keys()
    assert [f"{name}: {fault}" for name, value in definitions.items() for fault in faults_of(value)] == []


@pytest.mark.parametrize("name", CONSTANTS)
def test_a_public_constant_is_followed_by_its_docstring(name):
    module = importlib.import_module(f"i6_serialization.{i6_serialization._MODULE_OF[name]}")
    statements = [ast.unparse(statement) for statement in ast.parse(inspect.getsource(module)).body]
    (position,) = [i for i, statement in enumerate(statements) if re.match(rf"{name}(:| =)", statement)]
    assert "".join(statements[position + 1 : position + 2]).startswith(("'", '"'))


def test_no_docstring_has_sphinx_fields():
    field = re.compile(r"^ *:(param|returns?|raises)\b", re.MULTILINE)
    files = (ROOT / "i6_serialization").rglob("*.py")
    assert [str(file.relative_to(ROOT)) for file in files if field.search(file.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    ("docstring", "faults"),
    [
        ("Scale.\n\nArgs:\n    x: A number.\n    **options: More.\n\nExamples:\n    >>> 1", []),
        (None, ["it has no docstring"]),
        ("Scale ``x``.\n\nArgs:\n    **options: More.", ["Args lacks x"]),
        ("Scale.\n\nArgs:\n    x: A.\n    y: B.\n    **options: C.", ["Args has y, which is no parameter"]),
        ("Scale.\n\nArgs:\n    x: A.\n    **options: C.\n\n>>> 1", ["an example is not indented under Examples"]),
    ],
)
def test_faults_are_found(docstring, faults):
    def scale(x, **options): ...

    scale.__doc__ = docstring
    assert faults_of(scale) == faults
