"""How the config that a job has written differs from the one that the recipe would make it write."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import os
import re
import types
from collections.abc import Iterator
from typing import Any

from i6_serialization.analysis.checks.placeholders import UNKNOWN
from i6_serialization.analysis.parts.steps import attribute_step
from i6_serialization.analysis.snapshot import Node, summary
from i6_serialization.errors import SerializationError
from i6_serialization.returnn.code import leaves
from i6_serialization.source.indentation import dedent
from i6_serialization.source.search_path import roots_of
from i6_serialization.watch.syntax import is_same_code, summary_of_text
from i6_serialization.work.differences import RAN_WITH, Differ, Difference, Found, digest_of
from i6_serialization.work.folder import FolderError
from i6_serialization.work.levels import JOB_IN_PATH, Part, Use
from i6_serialization.work.live import LiveJob
from i6_serialization.work.options import OTHER_CODE, UPSTREAMS_LINE, options_of, statements_of
from i6_serialization.work.quiet import ACCEPTED, QuietList, name_in
from i6_serialization.work.same_id import kept_changes
from i6_serialization.work.snippets import DEFINED_NAMES, has_snippet

_SETUP_IN_TEXT = re.compile(rf"""["'](/[^"'\n]*?)(?:/work/(?:(?!work/)\w+/)+{JOB_IN_PATH.pattern}|/recipe["'])""")
_WORD = re.compile(r"-?\d+(?:\.\d+)?(?:e[+-]\d+)?(?!\w)|\w+")
_FILE_HAS = "the file has {old}, the recipe says {new}"
_OTHER_WRITER = "the file was written by other serializers"


def config_differences(
    job: LiveJob, name: str, new_text: str, setup: str, quiet: QuietList
) -> tuple[list[Difference], set[str]]:
    """Compare a written config with the recipe's text, option by option. Return the differences, and all options.

    Args:
        job: Has written the config.
        name: The config's path below the job's folder.
        new_text: What the job would write today.
        setup: The folder of the setup.
        quiet: The options that do not matter.
    """
    old_text = job.folder.read_text(name)
    before, after = statements_of(old_text), statements_of(new_text)
    if before is None or after is None:
        raise FolderError(f"{os.path.join(job.folder.path, name)} cannot be compared, as it is no valid Python")
    old, new = options_of(before), options_of(after)
    old_setups = set(_SETUP_IN_TEXT.findall(old_text)) - set(_SETUP_IN_TEXT.findall(new_text)) - {setup}
    differ = Differ(Use.WRITTEN, (setup, *old_setups))
    is_same_writer = _writer_of(old_text) == _writer_of(new_text)
    wording = RAN_WITH if job.folder.has_result else _FILE_HAS
    kept = [_words(each.path) | _words_in(each.before) | _words_in(each.after) for each in kept_changes(job)]
    differences, told = [], set()
    for found in differ.between(_parts(old), _parts(new)):
        if not (found.after and UNKNOWN in summary(found.after, 10_000)):
            reason = quiet.reason(found.steps) or _of_the_writer(found, is_same_writer)
            if any(_words_of_change(found) <= words for words in kept):
                reason = reason or ACCEPTED
            if reason != _OTHER_WRITER or found.steps[0] not in told:  # it may differ in each element
                differences.append(found.difference("config", wording=wording, quiet=reason))
            told.add(found.steps[0])
    if not job.folder.has_result:
        differences += map(_old_place, sorted(old_setups))
    return differences, old.keys() & new.keys()


def _words_of_change(found: Found) -> set[str]:
    """Return what a kept change must mention to be this one, which may have another place and form in the file."""
    words = _words_in(found.before) ^ _words_in(found.after)
    if words and _is_text(found.before) and _is_text(found.after):
        return words
    # A value such as 1 or True is too common to tell by itself.
    names = [step for step in found.steps if not name_in(step).isdigit()]
    return words | _words(name_in(names[-1]))


def _is_text(node: Node | None) -> bool:
    return node is not None and (node.kind == "name" or (node.kind == "literal" and type(node.value) is str))


def _words_in(node: Node | None) -> set[str]:
    return _words(summary(node, 100_000)) if node else set()


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))


def _writer_of(text: str) -> tuple[bool, bool]:
    return UPSTREAMS_LINE in text, has_snippet(text)


def _parts(options: dict[str, Any]) -> list[Part]:
    steps = {name: f".{name}" if name == OTHER_CODE else attribute_step(name) for name in options}
    return [Part(steps[name], Use.BOTH, value) for name, value in options.items()]


def _old_place(folder: str) -> Difference:
    text = f"the file has paths in {folder}, where the setup was before"
    quiet = "that folder is still there" if os.path.isdir(folder) else ""
    return Difference(kind="config", path="", text=text, digest=digest_of(folder), old=folder, quiet=quiet)


def _of_the_writer(found: Found, is_same_writer: bool) -> str:
    """Return why a difference may only be another way to write the same."""
    nodes = [node for node in (found.before, found.after) if node]
    if len(found.steps) == len(nodes) == 1 and nodes[0].kind == "name":
        is_library = not roots_of(nodes[0].label) and re.fullmatch(r"[\w.]+", nodes[0].label)
        return "an import" if is_library or not is_same_writer else ""
    if is_same_writer:
        return ""
    is_users_name = len(nodes) == 2 and all(node.kind == "name" and roots_of(node.label) for node in nodes)
    is_comparable = found.steps[0][1:] not in (OTHER_CODE, *DEFINED_NAMES) and (
        is_users_name or all(map(_is_data, nodes))
    )
    return "" if is_comparable else _OTHER_WRITER


def _is_data(node: Node) -> bool:
    return node.kind not in ("name", "object") and all(_is_data(edge.node) for edge in node.edges)


def pasted_differences(job: LiveJob, names: list[str]) -> Iterator[Difference]:
    """Yield the pasted functions and files whose text is in none of the configs with these ``names``."""
    pieces = [piece for config in _configs_of(job.job) for piece in _pasted_by(config)]
    texts = list(map(job.folder.read_text, names)) if pieces else []
    for title, source in dict.fromkeys(pieces):
        if not any(source.strip() in text or _is_in(source, text) for text in texts):
            summary_now = summary_of_text(source)
            digest = digest_of(title.rpartition("/")[2], summary_now.digest if summary_now else source)
            yield Difference(kind="code", path=title, text=f"{title} has changed since it ran", digest=digest)


def _configs_of(job: Any) -> list[Any]:
    return [value for value in vars(job).values() if hasattr(type(value), "check_consistency")]


def _pasted_by(config: Any) -> Iterator[tuple[str, str]]:
    pending = [part for _, part in leaves([config.python_prolog, config.python_epilog])]
    while pending:
        part = pending.pop()
        with contextlib.suppress(OSError, TypeError, ValueError, SerializationError):
            if isinstance(part, type | types.FunctionType):
                yield f"{part.__module__}.{part.__qualname__}", _source_of(part)
            elif type(part).__name__.endswith("CodeFromFile") and getattr(part.filename, "creator", None) is None:
                yield os.path.relpath(str(part.filename)), part.get()
            else:
                pending += getattr(part, "__dict__", {}).get("serializer_objects", ())


@functools.lru_cache(maxsize=256)
def _source_of(definition: Any) -> str:
    return dedent(inspect.getsource(definition))


def _with_body(statement: ast.stmt) -> list[ast.stmt]:
    """Our configs put some definitions into a function that makes them."""
    return [statement, *(statement.body if isinstance(statement, ast.FunctionDef) else ())]


def _is_in(source: str, text: str) -> bool:
    """Tell whether each statement of ``source`` is in ``text``, perhaps in another layout."""
    wanted, statements = statements_of(source), statements_of(text)
    if wanted is None or statements is None:
        return True
    dumps = {ast.dump(statement) for statement in statements}
    definitions = [(each.name, each) for outer in statements for each in _with_body(outer) if hasattr(each, "name")]

    def is_there(statement: ast.stmt) -> bool:
        namesakes = (each for name, each in definitions if name == getattr(statement, "name", None))
        is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if is_docstring or ast.dump(statement) in dumps:
            return True
        return any(is_same_code(ast.unparse(each), ast.unparse(statement)) for each in namesakes)

    return all(map(is_there, wanted))
