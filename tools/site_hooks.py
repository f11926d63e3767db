"""MkDocs hooks: the README is the site's first page, the example recipes are part of it, and the API lists itself."""

import itertools
import json
import os
import pathlib

from mkdocs.plugins import event_priority
from mkdocs.structure.files import File

import i6_serialization

os.environ["I6_SERIALIZATION_STANDALONE"] = "1"  # or some names would stand for the classes of Sisyphus

ROOT = pathlib.Path(__file__).resolve().parent.parent

# The sections of the API reference, and the subpackages whose public names each one holds.
SECTIONS = {
    "Configs and serializer objects": ("returnn", "objects"),
    "Writing values": ("emit",),
    "Hashes": ("hashing", "values"),
    "Paths, delayed values and wrappers": ("delayed",),
    "Checking and comparing": ("analysis", "guarding"),
    "Sweeps": ("sweep",),
    "Records": ("record",),
    "The call cache": ("cache",),
    "Running calls": ("run",),
    "Errors": ("errors",),
}


@event_priority(100)  # before mkdocstrings reads its options
def on_config(config):
    homes = {name: _home(name) for name in _public_names()}
    options = config.plugins["mkdocstrings"].config.handlers["python"]["options"]
    options.update(extensions=[{"tools/site_api.py": {"homes": homes}}], separate_signature=True, line_length=88)


def on_files(files, config):
    readme = (ROOT / "README.md").read_text("utf-8")
    files.append(File.generated(config, "index.md", content=readme.replace("](docs/", "](")))
    for recipe in sorted(ROOT.glob("recipes/[a-z]*.py")):
        page = f"# recipes/{recipe.name}\n\n````python\n{recipe.read_text('utf-8')}````\n"
        files.append(File.generated(config, f"recipes/{recipe.name}.md", content=page))


def on_page_markdown(markdown, page, **_):
    for recipe in ROOT.glob("recipes/*.py"):
        markdown = markdown.replace(f"](../recipes/{recipe.name})", f"](recipes/{recipe.name}.md)")
    if page.file.src_uri == "api.md":
        markdown += "\n\n".join(["", *_api_blocks()])
    return markdown


def _public_names():
    """Return the names for the reference. Those with an underscore are exported for old recipes only."""
    return [name for name in i6_serialization._MODULE_OF if not name.startswith("_")]


def _api_blocks():
    section_of = {package: title for title, packages in SECTIONS.items() for package in packages}
    names = {title: [] for title in SECTIONS}
    for name in _public_names():
        names[section_of[i6_serialization._MODULE_OF[name].partition(".")[0]]].append(name)
    for title in SECTIONS:
        yield f"## {title}"
        for name in names[title]:
            options = {"inherited_members": _inherited_members(name), "show_attribute_values": False}
            yield f"::: {_home(name)}\n    options: {json.dumps(options)}"


def _inherited_members(name):
    """Return what a class inherits from bases that have no entry of their own, such as ``get_path`` for `Path`."""
    bases = getattr(getattr(i6_serialization, name), "__mro__", ())[1:]
    hidden = itertools.takewhile(lambda base: base.__name__ not in _public_names(), bases)
    ours = [base for base in hidden if base.__module__.startswith("i6_serialization.")]
    members = [(member, value) for base in ours for member, value in vars(base).items() if not member.startswith("_")]
    return sorted({member for member, value in members if value.__doc__})


def _home(name):
    """Return the path at which a public name is defined, since mkdocstrings reads the source and imports nothing."""
    value = getattr(i6_serialization, name)
    if getattr(value, "__name__", None) == name:
        return f"{value.__module__}.{name}"
    return f"i6_serialization.{i6_serialization._MODULE_OF[name]}.{name}"
