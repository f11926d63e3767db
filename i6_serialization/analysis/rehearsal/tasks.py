"""Tells from a job's code, without running it, whether and where it may write a RETURNN config."""

from __future__ import annotations

import functools
import inspect
import re
import types
from collections.abc import Iterator
from typing import Any

from i6_serialization.analysis.checks.known_classes import is_returnn_config
from i6_serialization.source.homes import is_installed_path
from i6_serialization.values.contents import is_job

_CONFIG_NAME = re.compile("ReturnnConfig|returnn_config$")
_LEVELS_SEARCHED = 3  # of containers and attributes, for a config that a job holds


def held_configs(job: Any) -> list[Any]:
    """Return the configs that the job keeps, which have the options that it adds; or else those that it was given."""
    kept = [value for name, value in vars(job).items() if not name.startswith("_sis_")]
    return _configs_among(kept) or _configs_among(list(getattr(job, "_sis_kwargs", {}).values()))


def _configs_among(values: list[Any]) -> list[Any]:
    configs = {}
    for _ in range(_LEVELS_SEARCHED):
        configs.update({id(value): value for value in values if is_returnn_config(value)})
        values = [inner for value in values if id(value) not in configs for inner in _parts(value)]
    return list(configs.values())


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return list(value.values())
    if is_job(value) or isinstance(value, type | types.ModuleType):
        return []
    return list(getattr(value, "__dict__", {}).values())


def may_write_config(job: Any) -> bool:
    """Tell whether the job holds a config, or has a task that may make and write one."""
    cls: type = type(job)
    return _makes_config(cls) or bool(held_configs(job))


def may_write(cls: type, method: str) -> bool:
    """Tell whether a method of a job, or something that it calls, names a way to write."""
    return any("write" in name.lower() for name in _names_reached(cls, method))


@functools.cache
def _makes_config(cls: type) -> bool:
    tasks = [name for name in _names_reached(cls, "tasks") if name != "__init__" and may_write(cls, name)]
    return any(_CONFIG_NAME.search(name) for task in tasks for name in _names_reached(cls, task))


@functools.cache
def _names_reached(cls: type, method: str) -> frozenset[str]:
    """Return the names and short texts in a method, and in the methods and the user's functions that those name."""
    names: set[str] = set()
    seen = set()
    pending = list(_methods(cls, method))
    while pending:
        function = pending.pop()
        if function in seen or function.__module__.startswith("sisyphus."):
            continue
        seen.add(function)
        for name in _names_in(function.__code__, with_texts=method == "tasks"):
            names.add(name)
            if name != "__init__":
                pending += _methods(cls, name)
            named = function.__globals__.get(name)
            if isinstance(named, types.FunctionType) and not is_installed_path(named.__code__.co_filename):
                pending.append(named)
            elif isinstance(named, type):
                names.update(base.__name__ for base in named.__mro__)
    return frozenset(names)


def _methods(cls: type, name: str) -> Iterator[types.FunctionType]:
    for base in cls.__mro__:
        member = vars(base).get(name)
        if isinstance(member, classmethod | staticmethod):
            member = member.__func__
        if isinstance(member, types.FunctionType):
            yield from (each for each in {member, inspect.unwrap(member)} if isinstance(each, types.FunctionType))


def _names_in(code: types.CodeType, *, with_texts: bool) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant, with_texts=with_texts)
        elif with_texts and isinstance(constant, str) and constant.isidentifier():  # as in Task("run")
            yield constant
