"""From the spelling of a target to named configs."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import functools
import glob
import inspect
import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from attrs import frozen

from i6_serialization.cli.modules import import_place
from i6_serialization.cli.plain_configs import assigned, assigned_text, is_assigned, is_config_object, is_plain_config
from i6_serialization.cli.spelling import SPELLINGS, Spelling
from i6_serialization.cli.terminal import note, with_progress
from i6_serialization.errors import SerializationError, TargetError
from i6_serialization.hashing.encode import short_hash
from i6_serialization.source.annotations import lenient_signature
from i6_serialization.source.homes import has_module
from i6_serialization.sweep.generator import Generator
from i6_serialization.sweep.naming import named_results
from i6_serialization.values.pytorch.modules import is_module

_WHAT_FITS = (
    "a config (RETURNN's, a collection, a dataclass, a dict, ...), a dict of name to config object, "
    "a sweep made by @generator, or a function that returns one of these"
)


@frozen(slots=False)
class Target:
    """What a target names; a function has been called."""

    name: str
    value: Any

    @functools.cached_property  # it looks at every entry of a dict, and is asked for each of them
    def is_single(self) -> bool:
        """Tell whether this is one config, rather than a dict or sweep that may happen to hold one."""
        return not isinstance(self.value, Generator) and not is_dict_of_experiments(self.value)


def add_target_arguments(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add an argument for each name, by default the list ``targets``, and the options that select from a sweep."""
    for name in names:
        parser.add_argument(name, metavar=name.upper(), help=SPELLINGS)
    if not names:
        parser.add_argument(
            "targets", nargs="*", metavar="TARGET", help=f"{SPELLINGS} (default: `targets` in pyproject.toml)"
        )
    parser.epilog = f"A target names {_WHAT_FITS}; or a Sisyphus config, of which several make one graph."
    parser.add_argument("--single", action="store_true", help="take the value as one config, even a dict of configs")
    parser.add_argument("--limit", type=_count, metavar="N", help="take only the first N configs")
    parser.add_argument("--sample", type=_count, metavar="N", help="take N random points of a sweep")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="the seed of --sample (default: 0)")


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number above 0")
    return int(text)


@contextlib.contextmanager
def running_recipe() -> Iterator[None]:
    """Keep what a recipe prints out of the command's result, and its ``sys.exit`` from passing for success."""
    try:
        with contextlib.redirect_stdout(sys.stderr), _without_marking():
            yield
    except SystemExit as stop:
        raise TargetError(
            f"the recipe exited ({stop.code}); put that code under `if __name__ == '__main__':`."
        ) from None


@contextlib.contextmanager
def _without_marking() -> Iterator[None]:
    """Let a recipe ask whether a result is there. Sisyphus's own answer may write the mark ``finished``."""
    jobs = sys.modules.get("sisyphus.job")
    if jobs is None:
        yield
        return
    original = jobs.Job._sis_finished
    jobs.Job._sis_finished = lambda job: jobs.job_finished(job._sis_path()) or _has_only_finished_tasks(job)
    try:
        yield
    finally:
        jobs.Job._sis_finished = original


def _has_only_finished_tasks(job: Any) -> bool:
    has_run = any(glob.iglob("finished.*", root_dir=job._sis_path()))
    return has_run and job._sis_runnable() and all(task.finished() for task in job._sis_tasks())


def load_target(spelling: Spelling, *, is_single: bool = False) -> Target:
    """Import the target's module, look up its name, and call that if it is a function.

    For a whole file or package, the name is the one that ``sis m`` calls, if the module has that. With
    ``is_single``, an object that can be called is taken as it is.
    """
    with running_recipe():
        module = import_place(spelling.place)
    name = spelling.name
    if not name:
        name = "main" if hasattr(module, "__path__") and not hasattr(module, "py") else "py"
        if not callable(getattr(module, name, None)):
            return Target(name, None)
    if not hasattr(module, name):
        if hasattr(module, "__path__") and has_module(inner := f"{module.__name__}.{name}"):
            return load_target(spelling._replace(place=inner, name=""), is_single=is_single)
        fitting = [n for n, v in vars(module).items() if _is_experiment(v) or isinstance(v, Generator)]
        near = difflib.get_close_matches(name, list(vars(module)), 1) or fitting[:5]
        raise TargetError(f"{spelling.place} has no {name!r}" + (f"; did you mean {', '.join(near)}?" if near else "."))
    value = getattr(module, name)
    if inspect.ismodule(value):
        return load_target(spelling._replace(place=value.__name__, name=""), is_single=is_single)
    arguments = spelling.arguments or ()
    if _is_to_be_called(value, arguments, is_single):
        _refuse_arguments(value, name, arguments)
        with running_recipe():
            value = value(*arguments)
    elif spelling.arguments:
        raise TargetError(f"{name} in {spelling.place} is no plain function; drop the arguments.")
    return Target(name, value)


def _is_to_be_called(value: Any, arguments: tuple[Any, ...], is_single: bool) -> bool:
    if not callable(value) or isinstance(value, Generator) or is_config(value):
        return False
    if arguments or not is_config_object(value):
        return True
    if is_single or is_module(value):
        return False
    try:  # a dataclass may make a config when it is called, or be a schedule that takes a step
        lenient_signature(value).bind()
    except (TypeError, ValueError):
        return False
    return True


def _refuse_arguments(function: Any, name: str, arguments: tuple[Any, ...] = ()) -> None:
    try:
        lenient_signature(function).bind(*arguments)
    except TypeError as error:
        if arguments:
            raise TargetError(f"{name} does not take the arguments {arguments} ({error}); correct them.") from None
        advice = "" if isinstance(function, Generator) else f", or give them as in '{name}(3)'"
        raise TargetError(
            f"{name} is called without arguments ({error}); name a function that needs none{advice}."
        ) from None
    except ValueError:  # a built-in without a signature
        return


def is_config(value: Any) -> bool:
    """Tell whether ``value`` is a config, collection or serializer object, ours or upstream's."""
    if isinstance(value, type | type(sys) | Mapping):
        return False
    if is_rasr_config(value):  # asking it for an attribute would add one, and so change its hash
        return True
    return any(hasattr(value, mark) for mark in ("python_epilog_hash", "serializer_objects", "use_for_hash"))


def is_rasr_config(value: Any) -> bool:
    """Tell whether ``value`` is i6_core's ``RasrConfig``, whose ``repr`` is its file."""
    return any(cls.__name__ == "RasrConfig" for cls in type(value).__mro__)


def _is_experiment(value: Any) -> bool:
    return is_config_object(value) or is_config(value)


def is_dict_of_experiments(value: Any) -> bool:
    """Tell whether ``value`` is a dict whose values are all configs or config objects. Any other is one config."""
    if not isinstance(value, Mapping):
        return False
    if not is_config_object(value):
        return all(map(_is_experiment, value.values()))
    try:  # the branches of an OmegaConf tree are trees too, and yet it is one config
        return bool(value) and all(map(is_config, value.values()))
    except Exception:  # it has a missing value
        return False


def as_one_config(target: Target) -> Target:
    """Return the target as ``--single`` takes it. A sweep stays as it is, since each of its points is one config."""
    if isinstance(target.value, Generator) or is_config(target.value):
        return target
    return Target(target.name, assigned(target.value))


def config_text(config: Any) -> str:
    """Return the text of the file for a config that `configs_of` has given."""
    from i6_serialization.returnn.texts import text_of  # after the target, whose folder may bring i6_core

    if is_rasr_config(config):
        return f"{config!r}\n"
    return assigned_text(config) if is_assigned(config) else text_of(config)


def configs_of(target: Target, options: argparse.Namespace) -> Iterator[tuple[str, Any]]:
    """Yield the target's configs with their names, lazily, as ``--limit`` and ``--sample`` select them.

    A dataclass, a dict or the like comes inside an `Assign`.
    """
    value = target.value
    count = None
    named: Iterator[tuple[Any, Any]]
    if isinstance(value, Generator):
        _refuse_arguments(value, target.name)
        named = named_results(value, limit=options.limit, sample=options.sample, seed=options.seed)
    elif options.sample:
        raise TargetError(f"--sample is for sweeps, and {target.name} is none; use --limit.")
    elif target.is_single:
        _tell_of_mixed_dict(target)
        named = iter([(target.name, value)])
    else:
        named, count = itertools.islice(value.items(), options.limit), len(value)
    counts = [n for n in (options.limit, options.sample, count) if n]
    names = set()
    for key, config in with_progress(_quietly(named), min(counts, default=None)):
        name = str(key)
        if not is_config(config):
            if not is_plain_config(config):
                raise _no_config(target, key, config)
            config = assigned(config)
        if not name or not name.isprintable() or name in names:
            raise TargetError(
                f"{target.name} has the name {name!r}, which is empty, unprintable or there twice; change it."
            )
        names.add(name)
        yield name, config
    if not names:
        raise TargetError(f"{target.name} holds no config.")


def _no_config(target: Target, key: Any, value: Any) -> TargetError:
    kind = type(value).__qualname__
    if target.is_single:
        return TargetError(f"{target.name} is of type {kind}; a target is {_WHAT_FITS}. --single takes any value.")
    return TargetError(f"{target.name}[{key!r}] is of type {kind}; return a config, such as a dataclass or a dict.")


def _tell_of_mixed_dict(target: Target) -> None:
    """A RETURNN config beside other values is more likely a slip than a part of a larger config."""
    if isinstance(target.value, dict) and any(map(is_config, target.value.values())):
        key, other = next(item for item in target.value.items() if not _is_experiment(item[1]))
        note(
            f"{target.name} is taken as one config, since {target.name}[{key!r}] is of type {type(other).__qualname__}"
        )


def _quietly(named: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
    while True:
        with running_recipe():
            pair = next(named, None)
        if pair is None:
            return
        yield pair


@contextlib.contextmanager
def about(name: str) -> Iterator[None]:
    """Say which config an error is about."""
    try:
        with running_recipe():
            yield
    except SerializationError as error:
        error.args = (f"{name}: {error}",)
        raise


def hashed_configs(configs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any, str, bool]]:
    """Yield each name, config and hash, and whether it is the first with that hash. Equal hashes are reported."""
    first_names: dict[str, str] = {}
    for name, config in configs:
        with about(name):
            digest = short_hash(config)
        first = first_names.setdefault(digest, name)
        if first != name:
            note(f"{name} has the same hash as {first} ({digest})")
        yield name, config, digest, first == name
