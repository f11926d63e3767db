"""Targets that may be Sisyphus configs, whose graph of jobs is then their value."""

from __future__ import annotations

import argparse
import inspect
import os
import sys
from collections.abc import Mapping
from typing import Any

from i6_serialization.analysis.parts.job_graph import is_graph
from i6_serialization.cli.collector import collect_all_garbage, collect_only_new_garbage
from i6_serialization.cli.modules import prepare_path
from i6_serialization.cli.plain_configs import is_plain_config
from i6_serialization.cli.spelling import Spelling, spelling_of
from i6_serialization.cli.targets import (
    Target,
    as_one_config,
    is_config,
    is_dict_of_experiments,
    load_target,
    running_recipe,
)
from i6_serialization.cli.terminal import note
from i6_serialization.errors import TargetError
from i6_serialization.sweep.generator import Generator
from i6_serialization.values.contents import is_job, is_path

_ENTRY_POINTS = ("main", "py")


def is_partial(options: argparse.Namespace) -> bool:
    """Tell whether the options select just some of the target's configs."""
    return bool(options.limit or options.sample)


def _wants_single(options: argparse.Namespace) -> bool:
    return getattr(options, "single", False)  # a command that takes only graphs lacks the option


def is_of_sisyphus(value: Any) -> bool:
    """Tell whether ``value`` is one job, or the output of one."""
    return is_job(value) or is_path(value)


def load_targets(texts: list[str], options: argparse.Namespace, *, prefers_value: bool = False) -> Target:
    """Load one target of any kind, or several Sisyphus configs into one graph.

    Args:
        texts: The targets as the user wrote them.
        options: Those of `add_target_arguments`.
        prefers_value: For ``FILE.py:main``, take the config or job that it returns rather than its graph.
    """
    collect_only_new_garbage()
    target = _load_all(texts, options, prefers_value)
    if not is_graph(target.value):
        collect_all_garbage()
    return target


def _load_all(texts: list[str], options: argparse.Namespace, prefers_value: bool) -> Target:
    spellings = [spelling_of(text) for text in texts]
    with running_recipe():
        prepare_path()
    start = os.getcwd()
    for text, spelling in zip(texts, spellings, strict=True):
        os.chdir(start)  # an earlier recipe may have left it
        target = _load(spelling, options)
        if _wants_single(options):
            return _single(target, texts)
        if is_graph(target.value):
            graph = target.value
            continue
        graph = sisyphus_graph()
        if not _has_jobs(graph):
            if len(texts) > 1 and target.value is not None:
                raise TargetError(f"{text} registers no job's output, and only graphs can be joined; give it alone.")
            if target.value is not None:
                return target
        elif len(texts) == 1 and _means_value(target, spelling, prefers_value):
            whole = f"{spelling.place.removesuffix('.py')}.{target.name}"
            note(f"{text} stands for what it gives, without the outputs that were registered; {whole} has those")
            return target
        elif len(texts) == 1 and _may_mean_value(target, spelling):
            note(f"{text} stands for the jobs that were registered; add --single for its value as one config")
    return _graph_target(target.name, graph, texts, options)


def load_each(texts: list[str], options: argparse.Namespace) -> list[Target]:
    """Like `load_targets`, but several targets may also be configs, dicts or sweeps. The graph, if any, comes last."""
    if len(texts) <= 1:
        return [load_targets([text], options) for text in texts]
    with running_recipe():
        prepare_path()
    start = os.getcwd()
    values, of_graph = [], []
    for text in texts:
        os.chdir(start)
        spelling = spelling_of(text)
        registered = len(getattr(sisyphus_graph(), "targets", ()))
        target = _load(spelling, options)
        if sum(spelling_of(other).name == spelling.name for other in texts) > 1:
            target = Target(text, target.value)
        graph = sisyphus_graph()
        is_value = target.value is not None and not is_graph(target.value)
        has_registered = len(getattr(graph, "targets", ())) > registered
        if _wants_single(options):
            values.append(_single(target, [text]))
        elif is_value and (not has_registered or _means_value(target, spelling, prefers_value=False)):
            values.append(target)
        else:
            of_graph.append(text)
    if of_graph:
        values.append(_graph_target("graph", sisyphus_graph(), of_graph, options))
    return values


def _graph_target(name: str, graph: Any, texts: list[str], options: argparse.Namespace) -> Target:
    if not _has_jobs(graph):
        raise TargetError(
            f"{' '.join(texts)} gives no config and registers no job's output; "
            "name a config as FILE.py:NAME, or a Sisyphus config's function, as in config/x.py:main."
        )
    if is_partial(options):
        raise TargetError(f"--limit and --sample select configs, and {texts[0]} is a graph of jobs; drop them.")
    return Target(name, graph)


def _single(target: Target, texts: list[str]) -> Target:
    if len(texts) > 1 or target.value is None or is_graph(target.value) or is_of_sisyphus(target.value):
        raise TargetError(f"--single takes one value as a config, and {' '.join(texts)} is none; drop --single.")
    return as_one_config(target)


def _load(spelling: Spelling, options: argparse.Namespace) -> Target:
    if loader := sys.modules.get("sisyphus.loader"):
        loader.config_manager.current_config = os.path.abspath(spelling.place)
    target = load_target(spelling, is_single=_wants_single(options))
    if inspect.iscoroutine(target.value):
        return _run_until_it_waits(target)
    return target


def _means_value(target: Target, spelling: Spelling, prefers_value: bool) -> bool:
    """Tell whether the user is after the target's value, although outputs were registered too."""
    value = target.value
    if spelling.is_of_sisyphus or not (is_of_sisyphus(value) or _holds_configs(value)):
        return False
    return prefers_value or target.name not in _ENTRY_POINTS


def _may_mean_value(target: Target, spelling: Spelling) -> bool:
    """Recipes often return their outputs in a dataclass or dict. Such a target has always stood for the graph."""
    return not spelling.is_of_sisyphus and target.name not in _ENTRY_POINTS and is_plain_config(target.value)


def _holds_configs(value: Any) -> bool:
    if isinstance(value, Mapping):
        return bool(value) and is_dict_of_experiments(value) and all(map(is_config, value.values()))
    return isinstance(value, Generator) or is_config(value)


def _has_jobs(graph: Any) -> bool:
    return bool(graph) and any(path.creator for wanted in graph.targets for path in wanted.required_full_list)


def _run_until_it_waits(target: Target) -> Target:
    from sisyphus.loader import config_manager

    with running_recipe():
        config_manager.current_config = target.name
        task = config_manager.loop.create_task(target.value)
        config_manager._config_readers.append((target.name, task))
        config_manager.continue_readers()
    if not task.done():
        note(f"{target.name} waits for results; the jobs that it makes after them are left out")
        task.cancel()
        config_manager._config_readers.pop()
        config_manager.loop.stop()
        config_manager.loop.run_forever()
    return Target(target.name, None)


def sisyphus_graph() -> Any:
    """Return the graph in which recipes register their outputs, or ``None`` if Sisyphus is not loaded."""
    return getattr(sys.modules.get("sisyphus.toolkit"), "sis_graph", None)
