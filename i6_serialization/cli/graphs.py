"""Targets that may be a whole Sisyphus config, whose graph of jobs is then their value."""

from __future__ import annotations

import argparse
import inspect
import sys
from typing import Any

from i6_serialization.analysis.parts.jobs import is_graph
from i6_serialization.cli.targets import (
    Target,
    add_target_arguments,
    is_config,
    load_module,
    load_target,
    running_recipe,
)
from i6_serialization.cli.terminal import note
from i6_serialization.errors import TargetError
from i6_serialization.sweep.generator import Generator
from i6_serialization.values.contents import is_job, is_path


def add_targets(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add the usual target arguments, and say that they may be graphs here."""
    add_target_arguments(parser, *names)
    parser.epilog = "A target may also be a Sisyphus config, as config/x.py:main, config/x.py or config/."


def is_partial(options: argparse.Namespace) -> bool:
    """Tell whether the options select just some of the target's configs."""
    return bool(options.limit or options.sample)


def is_of_sisyphus(value: Any) -> bool:
    """Tell whether ``value`` is one job, or the output of one."""
    return is_job(value) or is_path(value)


def load_target_or_graph(text: str, options: argparse.Namespace) -> Target:
    """Like `load_target`, but a function or file that registers outputs gives their graph."""
    _forget_graph()
    target = load_target(text) if ":" in text else _whole_file(text)
    if inspect.iscoroutine(target.value):
        target = _run_until_it_waits(target)
    if not (target.value is None or is_graph(target.value) or _only_builds_graph(target.value)):
        return target
    if is_partial(options):
        raise TargetError(f"--limit and --sample select configs, and {text} is a graph of jobs; drop them.")
    graph = target.value if is_graph(target.value) else _sisyphus_graph()
    if not graph or not any(path.creator for wanted in graph.targets for path in wanted.required_full_list):
        raise TargetError(
            f"{text} gives no config and registers no job's output; "
            "name a config as FILE.py:NAME, or a Sisyphus config's function, as in config/x.py:main."
        )
    return Target(target.name, graph)


def _whole_file(place: str) -> Target:
    """Read a config as ``sis m`` does: call the file's ``py``, or the ``main`` of a package, if there is one."""
    module = load_module(place.rstrip("/") + "/__init__.py" if place.endswith("/") else place)
    name = "main" if hasattr(module, "__path__") and not hasattr(module, "py") else "py"
    function = getattr(module, name, None)
    with running_recipe():
        result = function() if callable(function) else None
    return Target(name, result if inspect.iscoroutine(result) else None)


def _only_builds_graph(value: Any) -> bool:
    """Tell whether this is just what a function that registers outputs happened to return."""
    graph = _sisyphus_graph()
    if not graph or not graph.targets or isinstance(value, Generator) or is_config(value) or is_of_sisyphus(value):
        return False
    return not (isinstance(value, dict) and value and all(map(is_config, value.values())))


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


def _forget_graph() -> None:
    """Keep the outputs and jobs of an earlier target out of this one."""
    if graph := _sisyphus_graph():
        graph.targets.clear()
        sys.modules["sisyphus.job"].created_jobs.clear()
