"""Mistakes that would stop RETURNN when it reads a config."""

from __future__ import annotations

import inspect
import re
import types
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from i6_serialization.analysis.checks.carried import carried_problems, classes_twice
from i6_serialization.analysis.checks.imports import Importer, missing_package
from i6_serialization.analysis.checks.known_classes import is_a, is_returnn_config
from i6_serialization.analysis.checks.options import OptionChecker
from i6_serialization.analysis.checks.pasted import pasted_reprs
from i6_serialization.analysis.checks.placeholders import draft_of
from i6_serialization.analysis.checks.problems import Place, Problem, suggestion
from i6_serialization.analysis.checks.script import Script
from i6_serialization.analysis.checks.serializers import Serializers, name_collisions
from i6_serialization.analysis.checks.written import Written, written_values
from i6_serialization.emit.rules.constructor_check import without_constructor_calls
from i6_serialization.errors import SerializationError
from i6_serialization.returnn.networks import network_files
from i6_serialization.returnn.texts import text_of

_MOST_UNDEFINED_NAMES = 20  # for each file; placing one takes a search through all its code


class CodeChecker:
    """Checks configs one after another, and tries each import once."""

    def __init__(self) -> None:
        self._importers: dict[tuple[tuple[str | None, ...], bool], Importer] = {}
        self._options = OptionChecker()

    def of_value(self, value: Any, place: Place, *, is_in_job: bool) -> Iterator[Problem]:
        """Check the serializer objects in a value that is no file by itself. A job may import from anywhere."""
        written = written_values(value, place, is_code=False)
        return Serializers(written, self._importer([None] if is_in_job else _external_folders(written)), {}).problems()

    def of_file(self, config: Any, place: Place, own_returnn: str = "") -> list[Problem]:
        """Check a config, or what could be the epilog of one. ``own_returnn`` is as `own_returnn_of` gives it."""
        written = written_values(config, place, is_code=True)
        options = {**config.config, **config.post_config} if is_returnn_config(config) else {}
        script, stages, failures = None, {}, []
        try:
            draft = draft_of(config)
            with without_constructor_calls():
                text, stages = text_of(draft), _stage_texts(draft)
        except Exception as error:  # upstream's and users' classes raise all kinds
            failures.append(place.problem("unwritable", _reason(error)))
        else:
            script = _parsed(text, written, place, failures)

        importer = self._importer(script.folders if script else _external_folders(written), bool(own_returnn))
        problems = list(Serializers(written, importer, script.origins if script else {}).problems())
        if any(problem.code == "duplicate-argument" for problem in problems):
            failures = [failure for failure in failures if not re.search("twice|repeated", failure.message)]
        problems += [*failures, *name_collisions(written, options), *carried_problems(written)]
        if script:
            problems += pasted_reprs(written, "\n".join([text, *stages.values()]))
            problems += classes_twice(written, script)
            problems += self._options.problems(config, place, written, script, own_returnn)
            said = {problem.message for problem in problems}
            problems += [
                p for p in _script_problems(script, importer, options, written, place) if p.message not in said
            ]
        for epoch, text in stages.items():
            stage = place.then(".staged_network_dict").item(epoch)
            if script := _parsed(text, [], stage, problems):
                problems += _script_problems(script, importer, (), [], stage)
        return problems

    def _importer(self, folders: Sequence[str | None], has_own_returnn: bool = False) -> Importer:
        key = tuple(dict.fromkeys(folders)), has_own_returnn
        if key not in self._importers:
            self._importers[key] = Importer(key[0], has_own_returnn=has_own_returnn)
        return self._importers[key]


def _reason(error: Exception) -> str:
    if isinstance(error, SerializationError):
        return str(error)
    return f"writing this fails ({type(error).__name__}: {error}); correct or remove the value at fault."


def _stage_texts(config: Any) -> dict[int, str]:
    stages = (config.staged_network_dict if is_returnn_config(config) else None) or {}
    return dict(zip(stages, network_files(stages, sort_dicts=False).values(), strict=False))


def _external_folders(written: Sequence[Written]) -> list[str | None]:
    """Without a text, any sign that ``sys.path`` changes must count as an unknown folder."""
    changes_path = (is_a(v, "ExternalImport") or (isinstance(v, str) and "sys.path" in v) for v, _, _ in written)
    return [None] if any(changes_path) else []


def _parsed(text: str, written: Sequence[Written], place: Place, problems: list[Problem]) -> Script | None:
    try:
        return Script(text)
    except (SyntaxError, ValueError) as error:  # ValueError: a null byte, before Python 3.12
        number = getattr(error, "lineno", None)
        line = "".join(text.split("\n")[number - 1 : number]).strip() if number else ""
        quoted = f", in `{_brief(line)}`" if line else ""
        message = f"{getattr(error, 'msg', error)}{quoted}; correct that code."
        message = re.sub(r" \(detected at line \d+\)| on line \d+", "", message)
        problems.append(_source_of(line, "", written, place).problem("syntax-error", message))
    except (RecursionError, MemoryError):
        problems.append(place.problem("syntax-error", "the text is nested too deeply for Python; flatten it."))
    return None


def _script_problems(
    script: Script, importer: Importer, options: Collection[str], written: Sequence[Written], place: Place
) -> Iterator[Problem]:
    # Our text assigns each option where it belongs; upstream's may hold some as JSON.
    given = {name for name in options if name not in script.origins}
    is_open = script.is_open
    by_objects = {value.module for value, _, _ in written if is_a(value, "Import")}
    for module, name, number in script.imports:
        found = importer.find(module, name.strip("*"))
        if name == "*":
            is_open |= found.value is None
            given.update(getattr(found.value, "__all__", None) or dir(found.value))
        package = module.partition(".")[0]
        if found.is_unchecked and module in by_objects:  # the object says so
            continue
        is_absent = found.code == "unresolved-import" and "no module" in found.message
        if is_absent and module not in by_objects and importer.find(package) == found:
            found = missing_package(package)
        if found.code:
            where = _source_of(script.lines[number - 1].strip(), module, written, place)
            yield where.problem(found.code, found.message)
    if is_open:
        yield place.unchecked(
            "undefined names were not looked for, as the code may define any: it has an `exec`, a change of "
            "`globals()` or an `import *` that cannot be followed, or a job has yet to make a piece of it."
        )
    for name, number, is_defined_later in () if is_open else script.undefined_names(given)[:_MOST_UNDEFINED_NAMES]:
        line = script.lines[number - 1].strip()
        if is_defined_later:
            fault = "before the config defines it; move the definition up, for example into python_prolog."
        else:
            advice = suggestion(name, script.defined, "define or import it, for example with Import(...).")
            fault = f"but the config never defines it; {advice}"
        message = f"`{_brief(line, name)}` uses {name!r} {fault}"
        if name == "np" and re.search(r"\bnp\.(float|u?int|bool|str)\w*\([^()]*\)[,\]}]", line):
            message = (
                "numpy's numbers are written like np.float64(...), but the config never defines 'np'. Use the "
                "classes of i6_serialization, or add NonhashedCode('import numpy as np') to the prolog's collection."
            )
        yield _source_of(line, name, written, place).problem("undefined-name", message)


def _brief(line: str, around: str = "") -> str:
    start = max(0, line.find(around) - 40) if len(line) > 80 else 0
    return f"{'...' * (start > 0)}{line[start : start + 80]}{'...' * (len(line) > start + 80)}"


def _source_of(line: str, word: str, written: Sequence[Written], otherwise: Place) -> Place:
    """Return the place of the code that gave a line of the text."""
    codes = [(code, place) for value, place, is_code in written if (code := _code_of(value, is_code))]
    has_word = re.compile(rf"(?<![\w.]){re.escape(word)}\b" if word else "").search
    whole_lines = (place for code, place in codes if line and line in map(str.strip, code.splitlines()))
    fragments = (place for code, place in codes if code.strip() in line and has_word(code))
    mentions = (place for code, place in codes if word and has_word(code))
    return next(whole_lines, None) or next(fragments, None) or next(mentions, otherwise)


def _code_of(value: Any, is_code: bool) -> str:
    try:
        if is_code and isinstance(value, types.FunctionType | type):
            return inspect.getsource(value)
        if is_a(value, "CodeFromFile") or is_a(value, "NonhashedCodeFromFile"):
            return str(value.get())
    except (OSError, TypeError, SerializationError):
        return ""
    if isinstance(value, str):
        return value if is_code and value.strip() else ""
    attributes = getattr(value, "__dict__", {})
    return str(
        next((attributes[n] for n in ("callable_name", "model_class_name", "_func_code") if n in attributes), "")
    )
