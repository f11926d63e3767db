"""From a target, which may be a whole Sisyphus config, to its snapshot."""

from __future__ import annotations

import argparse
import inspect
import sys
from typing import Any

from i6_serialization.analysis.capture import Capture
from i6_serialization.analysis.jobs import is_graph, is_job
from i6_serialization.analysis.snapshot import Snapshot
from i6_serialization.cli.targets import (
    Target,
    about,
    add_target_arguments,
    configs_of,
    is_config,
    load_module,
    load_target,
    running_recipe,
)
from i6_serialization.cli.terminal import note
from i6_serialization.errors import TargetError
from i6_serialization.sweep.generator import Generator


def add_targets(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add the usual target arguments, and say that they may be graphs here."""
    add_target_arguments(parser, *names)
    parser.epilog = "A target may also be a Sisyphus config, as config/x.py:main, config/x.py or config/."


def add_lock_file_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--file``."""
    parser.add_argument("--file", default="hashes.lock", metavar="F", help="the lock file (default: hashes.lock)")


def add_all_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--all``, which sets ``most``."""
    parser.add_argument("--all", action="store_const", const=None, default=20, dest="most", help="shorten no list")


def is_partial(options: argparse.Namespace) -> bool:
    """Tell whether the options select just some of the target's configs."""
    return bool(options.limit or options.sample)


def snapshot_of(text: str, options: argparse.Namespace, *, portable: bool = True) -> tuple[Snapshot, bool]:
    """Load a target; return its snapshot, and whether it is one value."""
    _forget_graph()
    target = load_target(text) if ":" in text else _whole_file(text)
    capture = Capture(portable=portable)
    if inspect.iscoroutine(target.value):
        target = _run_until_it_waits(target)
    if target.value is None or is_graph(target.value) or _only_builds_graph(target.value):
        if is_partial(options):
            raise TargetError(f"--limit and --sample select configs, and {text} is a graph of jobs; drop them.")
        if graph := (target.value if is_graph(target.value) else _sisyphus_graph()):
            with about(text):
                capture.add_graph(graph)
        if not capture.snapshot.graph:
            raise TargetError(
                f"{text} gives no config and registers no job's output; "
                "name a config as FILE.py:NAME, or a Sisyphus config's function, as in config/x.py:main."
            )
        return capture.snapshot, False
    is_of_sisyphus = is_job(target.value) or hasattr(type(target.value), "_sis_path")
    for name, config in [target] if is_of_sisyphus else configs_of(target, options):
        with about(name):
            capture.add(name, config)
        if isinstance(target.value, Generator):  # it may change a shared value for the next config
            capture.forget_values()
    return capture.snapshot, target.is_single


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
    if not graph or not graph.targets or isinstance(value, Generator) or is_config(value) or is_job(value):
        return False
    if hasattr(type(value), "_sis_path"):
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
