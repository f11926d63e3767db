"""A generator's results under names that say what was chosen, for files and lock entries."""

from __future__ import annotations

import copy
import enum
import functools
import hashlib
import itertools
import numbers
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from i6_serialization.errors import ArgumentError
from i6_serialization.sweep.depth_first import DfsStrategy
from i6_serialization.sweep.domains import parts_and_pools, position_of, size
from i6_serialization.sweep.generator import Generator
from i6_serialization.sweep.hooks import Hook
from i6_serialization.sweep.randomized import RandStrategy
from i6_serialization.sweep.strategy import Strategy

MAX_NAME_LENGTH = 120
_MAX_LABEL_LENGTH = 40
_MAX_COMPARED = 100
_MAX_REPEATS = 10_000
_UNSAFE = re.compile(r"[^A-Za-z0-9._+-]+")


def named_results(
    generator: Generator, *, limit: int | None = None, sample: int | None = None, seed: int = 0
) -> Iterator[tuple[str, Any]]:
    """Yield each result of a sweep together with a name that is made of its choices.

    The names are safe as file names, and differ from each other even if case is ignored.

    Args:
        generator: The sweep. Its function is called without arguments.
        limit: Stop after this many results.
        sample: Give this many different points at random, or all points if there are fewer. With the same ``seed``, a
            larger sample starts with the smaller one.
        seed: The seed for ``sample``, and for a `RandStrategy` that has no seed of its own.

    Examples:
        >>> from i6_serialization import Select, generator
        >>> space = generator(lambda: Select(["adam", "sgd"], uid="opt") + str(Select([1, 2])))
        >>> dict(named_results(space, limit=3))
        {'opt-adam_1': 'adam1', 'opt-adam_2': 'adam2', 'opt-sgd_1': 'sgd1'}
    """
    counts = [count for count in (limit, sample) if count is not None]
    if any(count < 0 for count in counts):
        raise ArgumentError(f"limit and sample are numbers of results, so they cannot be {min(counts)}.")
    strategy = generator.settings.strategy
    if sample is not None:
        strategy = _sampling(strategy, seed)
    elif isinstance(strategy, RandStrategy) and strategy.seed is None:
        strategy = _seeded(strategy, seed)  # or a lock file could never be verified
    return itertools.islice(_named(generator, strategy), min(counts, default=None))


def _sampling(strategy: Strategy, seed: int) -> Strategy:
    if isinstance(strategy, DfsStrategy):
        shuffled = copy.copy(strategy)
        shuffled.shuffle_seed = seed
        return shuffled
    if type(strategy) is RandStrategy:
        return DfsStrategy(shuffle_seed=seed)
    if isinstance(strategy, RandStrategy):
        return _seeded(strategy, seed)
    raise ArgumentError(f"cannot sample with {type(strategy).__name__}, which has an order of its own; use a limit.")


def _seeded(strategy: RandStrategy, seed: int) -> RandStrategy:
    seeded = copy.copy(strategy)
    seeded.seed = seed
    return seeded


def _named(generator: Generator, strategy: Strategy) -> Iterator[tuple[str, Any]]:
    labels = _Labels()
    results = generator.with_env(strategy=strategy, tracing=False, hooks=[*generator.settings.hooks, labels]).generate()
    taken: Counter[str] = Counter()
    repeats = 0
    for result in results:
        name = _shortened("_".join(labels.of_run).strip("._") or _safe(generator.name) or "result", MAX_NAME_LENGTH)
        if name.startswith(("-", "+")):  # commands would take it for an option
            name = "_" + name
        if name.lower() in taken and isinstance(strategy, RandStrategy):
            repeats += 1
            if repeats == _MAX_REPEATS:  # the draws have most likely covered the space
                return
            continue
        repeats = 0
        taken[name.lower()] += 1
        count = taken[name.lower()]
        yield (name if count == 1 else f"{name}@{count}"), result  # no label holds an @


class _Labels(Hook):
    """Labels each choice as it is made, before the generator can edit what it chose."""

    def init_run(self, f_args: tuple[Any, ...], f_kwargs: dict[str, Any]) -> None:
        self.of_run: list[str] = []

    def after_op(
        self, domain: Any = None, context: Any = None, op_info: Any = None, retval: Any = None, **kwargs: Any
    ) -> None:
        pairs = parts_and_pools(op_info.op_type, retval, domain)
        label = _label(retval) if pairs is None else "+".join(itertools.starmap(_label_among, pairs)) or "none"
        self.of_run.append(label if op_info.uid is None else f"{_safe(op_info.uid)}-{label}")


def _label_among(value: Any, pool: Sequence[Any]) -> str:
    """Return the value's label, with its position if the label alone may not tell it from the others."""
    label = _label(value)
    if size(pool) <= _MAX_COMPARED:
        is_clear = sum(_label(other).lower() == label.lower() for other in pool) <= 1
    else:
        is_clear = isinstance(value, (str, numbers.Number))
    position = None if is_clear else position_of(value, pool)
    return label if position is None else f"{label}.{position}"


def _label(value: Any) -> str:
    if type(value) in (int, bool) or value is None:
        return _shortened(str(value), _MAX_LABEL_LENGTH)
    return _shortened(_safe(_words(value, depth=3)) or type(value).__name__.strip("_"), _MAX_LABEL_LENGTH)


def _words(value: Any, depth: int) -> str:
    if isinstance(value, enum.Enum):
        return value.name or str(value.value)
    if isinstance(value, (str, numbers.Number)) or value is None or type(value).__name__ == "dtype":
        return str(value)
    if isinstance(value, (list, tuple)) and depth:
        return "+".join(_words(part, depth - 1) for part in value[:_MAX_LABEL_LENGTH]) or "none"
    if isinstance(value, dict) and depth:
        items = itertools.islice(value.items(), _MAX_LABEL_LENGTH)
        return "+".join(f"{_words(key, 0)}-{_words(part, depth - 1)}" for key, part in items) or "none"
    if isinstance(value, functools.partial):
        return _words(value.func, depth)
    if isinstance(value, os.PathLike):
        # The folder may differ between machines. Asking a Sisyphus path for it would also need its job's hash.
        path = getattr(value, "path", None)
        return os.path.basename(path if isinstance(path, str) else os.fsdecode(value))
    name = getattr(value, "__name__", None)
    return name if isinstance(name, str) else type(value).__name__


def _safe(text: str) -> str:
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text.replace("ß", "ss"))
        text = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return "-".join(part for part in _UNSAFE.split(text) if part.strip("."))


def _shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length - 9]}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
