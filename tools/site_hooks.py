"""MkDocs hooks: the README is the site's first page, the example recipes are part of it, and the API lists itself."""

import inspect
import os
import pathlib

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


def _api_blocks():
    section_of = {package: title for title, packages in SECTIONS.items() for package in packages}
    names = {title: [] for title in SECTIONS}
    for name, module in i6_serialization._MODULE_OF.items():
        if not name.startswith("_"):
            names[section_of[module.partition(".")[0]]].append(_home(name, module))
    for title in SECTIONS:
        yield f"## {title}"
        yield from (f"::: {home}" for home in dict.fromkeys(names[title]))


def _home(name, module):
    """Return the path at which a public name is defined, since mkdocstrings reads the source and imports nothing."""
    value = getattr(i6_serialization, name)
    if inspect.isclass(value) or inspect.isfunction(value):
        return f"{value.__module__}.{value.__name__}"
    return f"i6_serialization.{module}.{name}"
