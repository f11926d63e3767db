"""From the spelling of a target to named configs."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import inspect
import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from i6_serialization.cli.modules import import_place
from i6_serialization.cli.spelling import SPELLINGS, Spelling
from i6_serialization.cli.terminal import note, with_progress
from i6_serialization.errors import SerializationError, TargetError
from i6_serialization.hashing.encode import short_hash
from i6_serialization.source.annotations import lenient_signature
from i6_serialization.source.homes import has_module
from i6_serialization.sweep.generator import Generator
from i6_serialization.sweep.naming import named_results

_WHAT_FITS = "a config or collection, a dict of name to config, a generator of configs, or a function that returns one"


class Target(NamedTuple):
    """What a target names; a function has been called."""

    name: str
    value: Any

    @property
    def is_single(self) -> bool:
        """Tell whether this is one config, rather than a dict or sweep that may happen to hold one."""
        return not isinstance(self.value, Mapping | Generator)


def add_target_arguments(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add an argument for each name, by default the list ``targets``, and the options that select from a sweep."""
    for name in names:
        parser.add_argument(name, metavar=name.upper(), help=SPELLINGS)
    if not names:
        parser.add_argument(
            "targets", nargs="*", metavar="TARGET", help=f"{SPELLINGS} (default: `targets` in pyproject.toml)"
        )
    parser.epilog = f"A target names {_WHAT_FITS}; or a Sisyphus config, of which several make one graph."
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
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except SystemExit as stop:
        raise TargetError(
            f"the recipe exited ({stop.code}); put that code under `if __name__ == '__main__':`."
        ) from None


def load_target(spelling: Spelling) -> Target:
    """Import the target's module, look up its name, and call that if it is a function.

    For a whole file or package, the name is the one that ``sis m`` calls, if the module has that.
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
            return load_target(spelling._replace(place=inner, name=""))
        fitting = [n for n, v in vars(module).items() if is_config(v) or isinstance(v, Generator)]
        near = difflib.get_close_matches(name, list(vars(module)), 1) or fitting[:5]
        raise TargetError(f"{spelling.place} has no {name!r}" + (f"; did you mean {', '.join(near)}?" if near else "."))
    value = getattr(module, name)
    if inspect.ismodule(value):
        return load_target(spelling._replace(place=value.__name__, name=""))
    if callable(value) and not isinstance(value, Generator) and not is_config(value):
        arguments = spelling.arguments or ()
        _refuse_arguments(value, name, arguments)
        with running_recipe():
            value = value(*arguments)
    elif spelling.arguments:
        raise TargetError(f"{name} in {spelling.place} is no plain function; drop the arguments.")
    return Target(name, value)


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
    if isinstance(value, type | type(sys)):
        return False
    if is_rasr_config(value):  # asking it for an attribute would add one, and so change its hash
        return True
    return any(hasattr(value, mark) for mark in ("python_epilog_hash", "serializer_objects", "use_for_hash"))


def is_rasr_config(value: Any) -> bool:
    """Tell whether ``value`` is i6_core's ``RasrConfig``, whose ``repr`` is its file."""
    return any(cls.__name__ == "RasrConfig" for cls in type(value).__mro__)


def configs_of(target: Target, options: argparse.Namespace) -> Iterator[tuple[str, Any]]:
    """Yield the target's configs with their names, lazily, as ``--limit`` and ``--sample`` select them."""
    value = target.value
    named: Iterator[tuple[Any, Any]]
    if isinstance(value, Generator):
        _refuse_arguments(value, target.name)
        named = named_results(value, limit=options.limit, sample=options.sample, seed=options.seed)
    elif options.sample:
        raise TargetError(f"--sample is for sweeps, and {target.name} is none; use --limit.")
    else:
        named = itertools.islice(value.items() if isinstance(value, Mapping) else [target], options.limit)
    counts = [n for n in (options.limit, options.sample, len(value) if isinstance(value, Mapping) else None) if n]
    names = set()
    for key, config in with_progress(_quietly(named), min(counts, default=None)):
        name = str(key)
        if not is_config(config):
            where = target.name if target.is_single else f"{target.name}[{key!r}]"
            raise TargetError(f"{where} is of type {type(config).__qualname__}; a target is {_WHAT_FITS}.")
        if not name or not name.isprintable() or name in names:
            raise TargetError(
                f"{target.name} has the name {name!r}, which is empty, unprintable or there twice; change it."
            )
        names.add(name)
        yield name, config
    if not names:
        raise TargetError(f"{target.name} holds no config.")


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
