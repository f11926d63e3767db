"""Importing text as a module, and rebuilding an object from its definition as the emitter does."""

import importlib.util
import itertools
import sys
import textwrap

import pytest

from i6_serialization.source.definition import definition_of, indent
from tests.support import execute

_numbers = itertools.count()


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import indented text, or bytes, from a file of its own."""

    def load(text, name=None):
        number = next(_numbers)
        path = tmp_path / f"recipe_{number}.py"
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        spec = importlib.util.spec_from_file_location(name or path.stem, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, spec.name, module)
        spec.loader.exec_module(module)
        return module

    return load


def rebuild(obj, **config_globals):
    """Run the definition of `obj` in a module that is not in sys.modules, like RETURNN's config."""
    definition = definition_of(obj)
    body = f"{definition.text}return {definition.name}" if definition.name else f"return {definition.text}"
    text = f"def _make({', '.join(definition.needs)}):\n{indent(body)}\n"
    rebuilt = execute(text, __name__="__config__", **config_globals)["_make"](*definition.needs.values())
    for name, value in definition.attributes.items():
        setattr(rebuilt, name, value)
    return rebuilt
