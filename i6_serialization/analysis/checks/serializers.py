"""Mistakes in serializer objects: what they import, which arguments they pass, and which names they define."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from i6_serialization.analysis.checks.imports import Found, Importer
from i6_serialization.analysis.checks.known_classes import has_standard_text, is_a
from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.analysis.checks.signatures import argument_problems
from i6_serialization.analysis.checks.written import Written
from i6_serialization.emit.rules.serializers import import_form
from i6_serialization.objects.base import readable
from i6_serialization.source.homes import look_up
from i6_serialization.values.fields import old_name
from i6_serialization.values.markers import unwrapped

# What RETURNN, or its small PyTorch-only fork, passes to the functions of these names.
_HOOK_ARGUMENTS = {
    "get_model": ("epoch", "step", "device"),
    "train_step": ("model", "extern_data", "data", "run_ctx"),
    "forward_step": ("model", "extern_data", "data", "run_ctx"),
}


class Serializers:
    """Checks the objects of one config. ``origins`` says where its text imports each name from."""

    def __init__(self, written: Sequence[Written], importer: Importer, origins: Mapping[str, set[tuple[str, str]]]):
        self._written = written
        self._importer = importer
        self._origins = origins
        self._functions = {value.name: value.func for value, _, _ in written if is_a(value, "CodeFromFunction")}

    def problems(self) -> Iterator[Problem]:
        """Yield the problems of each object in turn."""
        for value, place, is_code in self._written:
            if isinstance(value, str | dict | list | tuple):
                continue
            if is_a(value, "Import"):
                yield from self._import(value, place, is_code)
            elif is_a(value, "Call") and has_standard_text(value):
                yield from self._call(value, place)
            elif is_a(value, "PyTorchModel") and has_standard_text(value):
                keywords = {"epoch": place, "step": place, **_places(value, "model_kwargs", place)}
                callee = self._named(value.model_class_name)
                yield from argument_problems(callee, keywords, place, supplied=_HOOK_ARGUMENTS["get_model"])
            elif type(value) is functools.partial:
                yield from argument_problems(value.func, _places(value, "keywords", place), place, supplied=None)

    def _import(self, value: Any, place: Place, is_code: bool) -> Iterator[Problem]:
        target = import_form(value)
        found = self._importer.find(target.module, target.qualname.strip("*"))
        if found.code:
            yield place.problem(found.code, found.message)
        yield from _unseen_move(value, found, place)
        if not is_a(value, "PartialImport"):
            return
        hashed, unhashed = (_places(value, name, place) for name in ("hashed_arguments", "unhashed_arguments"))
        for keyword in filter(hashed.__contains__, unhashed):
            yield unhashed[keyword].problem(
                "duplicate-argument", f"{keyword!r} is in hashed_arguments too, whose value wins; keep one of them."
            )
        if has_standard_text(value):
            hook = _HOOK_ARGUMENTS.get(value.import_as or value.object_name) if is_code else None
            supplied = () if is_a(value, "CallImport") else hook
            yield from argument_problems(found.value, unhashed | hashed, place, supplied=supplied)
        else:
            yield place.unchecked(f"the arguments were not checked, as {type(value).__qualname__} makes its own text.")

    def _call(self, call: Any, place: Place) -> Iterator[Problem]:
        keywords: dict[str, Place] = {}
        for name in ("kwargs", "unhashed_kwargs"):
            for index, (keyword, argument) in enumerate(getattr(call, name)):
                where = place.then(f".{name}").item(index)
                if keyword in keywords:
                    yield where.problem("duplicate-argument", f"the keyword {keyword!r} is there twice; keep one.")
                if not hasattr(argument, "_is_omitted"):
                    keywords[keyword] = where
        yield from argument_problems(self._named(call.callable_name), keywords, place, supplied=())

    def _named(self, expression: str) -> Any:
        """Return what a dotted name means in the file, if that is beyond doubt."""
        name, *attributes = str(expression).split(".")
        origins = self._origins.get(name, ())
        if len(origins) != 1 or not all(map(str.isidentifier, attributes)):
            return None
        ((module, imported),) = origins
        if not module:
            return None if attributes else self._functions.get(name)
        return self._importer.find(module, ".".join(filter(None, [imported, *attributes]))).value


def _places(owner: Any, attribute: str, place: Place) -> dict[str, Place]:
    arguments = getattr(owner, attribute)
    return {key: place.then(f".{attribute}").item(key) for key in arguments} if isinstance(arguments, Mapping) else {}


def _unseen_move(imported: Any, found: Found, place: Place) -> Iterator[Problem]:
    moved = old_name(found.value)
    if moved and imported.use_for_hash and not (old := ".".join(moved)).endswith(imported.code_object):
        yield place.problem(
            "steering-ignored",
            f"{imported.object_name} has @moved_from({old!r}), but this import hashes its new path. "
            "Pass the object itself, not a string, to the Import of i6_serialization.",
        )


def name_collisions(written: Sequence[Written], options: Mapping[str, Any]) -> Iterator[Problem]:
    """Report an object that takes the name of another one which nothing has used, or of an option."""
    unused: dict[str, Written] = {}
    for entry in written:
        value, place, is_code = entry
        if not is_code or isinstance(value, dict | list | tuple):
            continue
        name = _defined_name(value)
        code = value if isinstance(value, str) else value.callable_name if is_a(value, "Call") else ""
        for word in re.findall(r"\w+", str(code)):
            unused.pop(word, None)
        if name is None:
            continue
        if name in unused and _meaning(unused[name].value) != _meaning(value):
            yield place.problem(
                "name-collision",
                f"this defines {name!r} again, so what {unused[name].place} defines is lost. "
                "Drop one of them, or give one another name (import_as=...).",
            )
        elif name in options and not _is_same_definition(options[name], name, value):
            yield place.problem(
                "name-collision",
                f"this defines {name!r}, which is an option of the config too, and only the later one counts. "
                "Drop one of them, or give this another name (import_as=...).",
            )
        unused[name] = entry


def _is_same_definition(option: Any, name: str, definer: Any) -> bool:
    """Tell whether an option only repeats what an object defines under its name, as in ``name = name``."""
    option = unwrapped(option)
    if is_a(option, "CodeWrapper"):
        return isinstance(option.code, str) and option.code.strip() == name
    if is_a(definer, "CodeFromFunction"):
        return option is definer.func
    if is_a(definer, "Import") and not is_a(definer, "PartialImport"):
        target = import_form(definer)
        return option is look_up(target.module, target.qualname)
    return option is definer


def _defined_name(value: Any) -> str | None:
    if is_a(value, "Import"):
        return None if value.object_name == "*" else str(value.import_as or value.object_name)
    if is_a(value, "PyTorchModel") and has_standard_text(value):
        return "get_model"
    return str(value.name) if is_a(value, "CodeFromFunction") or is_a(value, "Assign") else None


def _meaning(value: Any) -> Any:
    """Return something that is equal for objects that define the same thing."""
    if is_a(value, "Import") and not is_a(value, "PartialImport"):
        return value.module, value.object_name
    return value.func if is_a(value, "CodeFromFunction") else readable(value)
