"""Options whose names are one slip away from one of RETURNN's, and that nothing reads."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from i6_serialization.analysis.checks.known_classes import is_a, is_returnn_config
from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.analysis.checks.returnn_source import options_read_by, returnn_options
from i6_serialization.analysis.checks.script import Script
from i6_serialization.analysis.checks.signatures import is_slip
from i6_serialization.analysis.checks.written import Written
from i6_serialization.emit.rules.serializers import import_form
from i6_serialization.source.homes import import_path
from i6_serialization.watch.record import reached_from
from i6_serialization.watch.watcher import Imported, Watcher

_SHORTEST_DISTINCTIVE = 7  # letters
_NESTED = re.compile(r"(\w+)[.\[]")  # as in "optimizer.betas"


class OptionChecker:
    """Checks the option names of configs, one after another."""

    def __init__(self) -> None:
        self._watcher = Watcher()
        self._read_by_file = functools.cache(options_read_by)

    def problems(
        self, config: Any, place: Place, written: Sequence[Written], script: Script, own_returnn: str
    ) -> Iterator[Problem]:
        """Yield the near misses among the options of ``config``, and among the names that its objects define."""
        names = _given_names(config, place, written)
        known = returnn_options(own_returnn)
        if not known:
            if is_returnn_config(config):
                yield place.unchecked("RETURNN is not installed here, so the names of the options were not checked.")
            return
        for name, where in names.items():
            if (nested := _NESTED.match(name)) and nested[1] in known:
                yield where.problem(
                    "unknown-option",
                    f"RETURNN has no option {name!r}, and this does not change {nested[1]!r}; set the entry in there.",
                )
            meant = _meant_option(name, known)
            if meant and not _is_used_in(name, script) and not self._is_read_by_imports(name, written, script):
                yield where.problem(
                    "unknown-option",
                    f"RETURNN has no option {name!r}, and the config's code does not read it; did you mean {meant!r}?",
                )

    def _is_read_by_imports(self, name: str, written: Sequence[Written], script: Script) -> bool:
        imports = [Imported(module, imported.strip("*")) for module, imported, _ in script.imports]
        for value, _, _ in written:
            if is_a(value, "Import"):
                target = import_form(value)
                imports.append(Imported(target.module, target.qualname.strip("*")))
            elif callable(value) and (path := import_path(value)):
                imports.append(Imported(*path, is_value=True))
        watcher = self._watcher
        key = watcher.record(imports, [folder for folder in script.folders if folder])
        files = {watcher.paths[each] for each in reached_from([key], watcher.definitions) if each in watcher.paths}
        return any(name in self._read_by_file(file) for file in files)


@functools.lru_cache(maxsize=4096)
def _meant_option(name: str, known: frozenset[str]) -> str | None:
    if name in known or name.startswith("_"):  # by custom, those are the user's own
        return None
    return min((option for option in known if _is_near(name, option)), default=None)


def _is_near(name: str, option: str) -> bool:
    if len(option) < _SHORTEST_DISTINCTIVE:  # `mode` and `epochs` are words of their own, but `modle` is none
        return sorted(name) == sorted(option) and is_slip(name, option)
    words, meant = name.split("_"), option.split("_")
    if len(words) == len(meant) > 2:
        different = [(word, full) for word, full in zip(words, meant, strict=True) if word != full]
        if len(different) == 1 and _is_abbreviation(*different[0]):
            return True
    return is_slip(name, option)


def _is_abbreviation(word: str, full: str) -> bool:
    """As in ``max_seq_len`` and ``grad_clip_norm``."""
    return len(word) > 2 and full.startswith(word) and full.isalpha()


def _given_names(config: Any, place: Place, written: Sequence[Written]) -> dict[str, Place]:
    """RETURNN takes every global of the file for an option, also ``get_model`` and ``train_step``."""
    names: dict[str, Place] = {}
    for attribute in ("config", "post_config") if is_returnn_config(config) else ():
        options = place.then(f".{attribute}")
        names |= {name: options.item(name) for name in getattr(config, attribute) if isinstance(name, str)}
    for value, where, is_code in written:
        if is_code and is_a(value, "Import") and value.import_as:
            names.setdefault(value.import_as, where)
        elif is_code and (is_a(value, "Assign") or is_a(value, "CodeFromFunction")):
            names.setdefault(value.name, where)
    return names


def _is_used_in(name: str, script: Script) -> bool:
    """Tell whether the file has the name, or a string of it, other than where it is defined."""
    use = re.compile(rf"""(?<!def )(?<! as )\b{re.escape(name)}\b(?!\s*=[^=]|["']\s*:)""")
    return any(use.search(line) for line in script.lines if not line.lstrip().startswith("#"))
