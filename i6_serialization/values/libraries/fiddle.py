"""Fiddle's configs: by what they build, and not by the history of their edits."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

from i6_serialization.source.annotations import lenient_signature
from i6_serialization.values.general import attribute_steps
from i6_serialization.values.origin import is_library, module_globals
from i6_serialization.values.reduction import ShortCall

DRIFT = "the history of its edits, with their line numbers"


def config_state(config: Any) -> dict[Any, Any]:
    """Return the callable, its arguments, their tags, and which inner configs are one object and so are built once."""
    further = {"<tags>": _tags(config), "<shared>": _shared(config)}
    state = {"<callable>": sys.modules["fiddle"].get_callable(config), **_arguments(config)}
    return state | {name: value for name, value in further.items() if value}


def _arguments(config: Any) -> dict[Any, Any]:
    """An argument at its default counts as if it were not given. Your own defaults count, and a library's do not."""
    fiddle = sys.modules["fiddle"]
    built = fiddle.get_callable(config)
    given = fiddle.ordered_arguments(config)
    defaults = _defaults(built)
    if is_library(module_globals(getattr(built, "__module__", None))):  # a new option there must move no hash
        return {name: value for name, value in given.items() if not _is_default(value, defaults.get(name, given))}
    return {**defaults, **given}


def _defaults(built: Any) -> dict[Any, Any]:
    try:
        parameters = lenient_signature(built).parameters.values()
    except ValueError:  # written in C
        return {}
    defaults: dict[Any, Any] = {
        position if parameter.kind is parameter.POSITIONAL_ONLY else parameter.name: parameter.default
        for position, parameter in enumerate(parameters)
        if parameter.default is not parameter.empty
    }
    for field in dataclasses.fields(built) if dataclasses.is_dataclass(built) else ():
        if field.name in defaults and field.default_factory is not dataclasses.MISSING:
            defaults[field.name] = field.default_factory()  # a signature does not show it
    return defaults


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) in (int, float, str, tuple) and repr(value) == repr(default))


def _tags(config: Any) -> dict[Any, Any]:
    fiddle = sys.modules["fiddle"]
    names = fiddle.ordered_arguments(config, include_defaults=True, include_unset=True)
    return {name: tags for name in names if (tags := fiddle.get_tags(config, name))}


def _shared(root: Any) -> list[tuple[int, int]]:
    """Number the places of the inner configs; return those of repeated ones, each with its first."""
    fiddle = sys.modules["fiddle"]
    first_places: dict[int, int] = {}
    repeats, places, pending = [], 0, [root]
    while pending:
        value = pending.pop()
        is_config = isinstance(value, fiddle.Buildable)
        if not is_config and not isinstance(value, dict | list | tuple):
            continue
        if id(value) in first_places:
            if is_config or _holds_a_config(value):
                repeats.append((places, first_places[id(value)]))
                places += 1
            continue
        first_places[id(value)] = places
        places += is_config
        entries = fiddle.ordered_arguments(value) if is_config else value
        pending += [entries[key] for key in sorted(entries, key=repr)] if isinstance(entries, dict) else entries
    return repeats


def _holds_a_config(container: Any) -> bool:
    fiddle = sys.modules["fiddle"]
    return any(isinstance(value, fiddle.Buildable) for value, _ in fiddle.daglish.iterate(container))


def config_contents(config: Any) -> list[tuple[str, Any]]:
    """Return the callable and the arguments that were given."""
    fiddle = sys.modules["fiddle"]
    return [("", fiddle.get_callable(config)), *attribute_steps(fiddle.ordered_arguments(config))]


def config_calls(config: Any) -> Iterator[ShortCall]:
    """Yield a call such as ``Config(Adam, lr=0.1)``, unless the config has more than that can say."""
    fiddle = sys.modules["fiddle"]
    given = fiddle.ordered_arguments(config)
    is_plain = type(config) in (fiddle.Config, fiddle.Partial, fiddle.ArgFactory) and not _tags(config)
    if is_plain and all(isinstance(name, str) for name in given):
        yield ShortCall(type(config), None, (fiddle.get_callable(config),), given)
