"""Targets that may be Sisyphus configs, whose graph of jobs is then their value."""

from __future__ import annotations

import argparse
import inspect
import os
import sys
from collections.abc import Mapping
from typing import Any

from i6_serialization.analysis.parts.job_graph import graph_jobs, is_graph
from i6_serialization.cli.collector import collect_all_garbage, collect_only_new_garbage
from i6_serialization.cli.modules import prepare_path
from i6_serialization.cli.spelling import Spelling, spelling_of
from i6_serialization.cli.targets import Target, is_config, load_target, running_recipe
from i6_serialization.cli.terminal import note
from i6_serialization.errors import TargetError
from i6_serialization.sweep.generator import Generator
from i6_serialization.values.contents import is_job, is_path

_ENTRY_POINTS = ("main", "py")


def is_partial(options: argparse.Namespace) -> bool:
    """Tell whether the options select just some of the target's configs."""
    return bool(options.limit or options.sample)


def is_of_sisyphus(value: Any) -> bool:
    """Tell whether ``value`` is one job, or the output of one."""
    return is_job(value) or is_path(value)


def load_targets(texts: list[str], options: argparse.Namespace, *, prefers_value: bool = False) -> Target:
    """Load one target of any kind, or several Sisyphus configs into one graph.

    :param prefers_value: for ``FILE.py:main``, take the config or job that it returns rather than its graph.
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
        target = _load(spelling)
        if is_graph(target.value):
            graph = target.value
            continue
        graph = _sisyphus_graph()
        if not _has_jobs(graph):
            if len(texts) > 1 and target.value is not None:
                raise TargetError(f"{text} registers no job's output, and only graphs can be joined; give it alone.")
            if target.value is not None:
                return target
        elif len(texts) == 1 and _means_value(target, spelling, graph, prefers_value):
            whole = f"{spelling.place.removesuffix('.py')}.{target.name}"
            note(f"{text} stands for what it gives, without the outputs that were registered; {whole} has those")
            return target
    if not _has_jobs(graph):
        raise TargetError(
            f"{' '.join(texts)} gives no config and registers no job's output; "
            "name a config as FILE.py:NAME, or a Sisyphus config's function, as in config/x.py:main."
        )
    if is_partial(options):
        raise TargetError(f"--limit and --sample select configs, and {texts[0]} is a graph of jobs; drop them.")
    return Target(target.name, graph)


def _load(spelling: Spelling) -> Target:
    if loader := sys.modules.get("sisyphus.loader"):
        loader.config_manager.current_config = os.path.abspath(spelling.place)
    target = load_target(spelling)
    if inspect.iscoroutine(target.value):
        return _run_until_it_waits(target)
    return target


def _means_value(target: Target, spelling: Spelling, graph: Any, prefers_value: bool) -> bool:
    """Tell whether the user is after the target's value, although outputs were registered too."""
    value = target.value
    if spelling.is_of_sisyphus or not (is_of_sisyphus(value) or _holds_configs(value)):
        return False
    if prefers_value or target.name not in _ENTRY_POINTS or isinstance(value, Generator):
        return True
    job = getattr(value, "creator", value) if is_of_sisyphus(value) else None
    return job is not None and all(job is not needed for needed, _ in graph_jobs(graph))


def _holds_configs(value: Any) -> bool:
    if isinstance(value, Mapping):
        return bool(value) and all(map(is_config, value.values()))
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


def _sisyphus_graph() -> Any:
    return getattr(sys.modules.get("sisyphus.toolkit"), "sis_graph", None)
