"""The choice points that generators call.

Each takes ``uid``, a name for replays and file names; ``tags``, by which a strategy can single it out; and
``context``, any value for strategies, models and hooks to read. These also get any further keyword.
An empty domain drops the current point.
"""

from __future__ import annotations

import difflib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

from i6_serialization.sweep.domains import as_sequence
from i6_serialization.sweep.errors import SweepError
from i6_serialization.sweep.run import required_runner
from i6_serialization.sweep.strategy import as_tags, find_method

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_Tags = str | Iterable[str] | None

_KEYWORDS = ("uid", "tags", "context", "lengths", "max_len", "include_empty")
_RESERVED = frozenset({"model", "op_info", "handler", "retval"})


def _choose(op_type: str, domain: Any, context: Any, uid: Any, tags: _Tags, kwargs: dict[str, Any]) -> Any:
    runner = required_runner(op_type)
    if uid is not None and not (isinstance(uid, str) and uid):
        raise SweepError(f"{op_type} got uid={uid!r}; a uid is a name, like uid='layers'.")
    if not _RESERVED.isdisjoint(kwargs):
        raise SweepError(f"{op_type} cannot pass on {min(_RESERVED & set(kwargs))}=; put that value in context=.")
    return runner.choose(op_type, domain, context, uid, None if tags is None else as_tags(tags), kwargs)


@functools.lru_cache(maxsize=256)
def _refuse_misspelling(op_type: str, keyword: str) -> None:
    if keyword in _KEYWORDS:
        raise SweepError(f"{op_type} has no option {keyword}=.")
    for near in difflib.get_close_matches(keyword, _KEYWORDS, n=1, cutoff=0.8):
        raise SweepError(f"{op_type} got {keyword}=, which it would ignore. Did you mean {near}=?")


def _keywords(op_type: str, extra: dict[str, Any], **options: Any) -> dict[str, Any]:
    """Return the keywords to pass on: the user's own, and the length options that were given."""
    for keyword in extra:
        _refuse_misspelling(op_type, keyword)
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    if "lengths" in given:
        given["lengths"] = as_sequence(given["lengths"])
    for length in (*given.get("lengths", ()), given.get("max_len", 0)):
        if not hasattr(length, "__index__") or length < 0:
            raise SweepError(f"{op_type} got the length {length!r}; lengths are whole numbers from 0 up.")
    return given | extra


def Select(
    domain: Iterable[_T], context: Any = None, *, uid: str | None = None, tags: _Tags = None, **kwargs: Any
) -> _T:
    """Choose one value inside a `generator`, which is run again for each of the other values.

    Args:
        domain: The values to choose from. A set is sorted first, and in depth-first order an iterator is read only as
            far as needed. If there are no values, the current point is dropped.
        context: Any value for strategies, models and hooks to read.
        uid: A name for this choice, which replays and the names of results use.
        tags: One or several labels, by which a strategy's `operator` can single this choice out.
        **kwargs: Passed on to the strategy, the model and the hooks.

    Examples:
        >>> from i6_serialization import generator
        >>> list(generator(lambda: Select([1, 2]) * Select([1, 10])).generate())
        [1, 10, 2, 20]
    """
    values = domain if isinstance(domain, Iterator) else as_sequence(domain)
    return cast(_T, _choose("Select", values, context, uid, tags, kwargs and _keywords("Select", kwargs)))


def Subset(
    domain: Iterable[_T],
    context: Any = None,
    *,
    lengths: Iterable[int] | None = None,
    include_empty: bool = False,
    uid: str | None = None,
    tags: _Tags = None,
    **kwargs: Any,
) -> tuple[_T, ...]:
    """Choose some of the values inside a `generator`, and return them as a tuple in their given order.

    Args:
        domain: The values to choose from.
        context: Any value for strategies, models and hooks to read.
        lengths: The numbers of values that may be chosen. By default, from one to all of them.
        include_empty: Also offer the empty tuple. It has no effect together with ``lengths``.
        uid: A name for this choice, which replays and the names of results use.
        tags: One or several labels, by which a strategy's `operator` can single this choice out.
        **kwargs: Passed on to the strategy, the model and the hooks.

    Examples:
        >>> from i6_serialization import generator
        >>> list(generator(lambda: Subset("ab", include_empty=True)).generate())
        [(), ('a',), ('b',), ('a', 'b')]
    """
    kwargs = _keywords("Subset", kwargs, lengths=lengths, include_empty=include_empty)
    return cast(tuple[_T, ...], _choose("Subset", as_sequence(domain), context, uid, tags, kwargs))


def OrderedSubset(
    domain: Iterable[_T],
    context: Any = None,
    *,
    lengths: Iterable[int] | None = None,
    include_empty: bool = False,
    uid: str | None = None,
    tags: _Tags = None,
    **kwargs: Any,
) -> tuple[_T, ...]:
    """Choose some of the values and their order inside a `generator`, and return them as a tuple.

    Args:
        domain: The values to choose from.
        context: Any value for strategies, models and hooks to read.
        lengths: The numbers of values that may be chosen. By default, from one to all of them.
        include_empty: Also offer the empty tuple. It has no effect together with ``lengths``.
        uid: A name for this choice, which replays and the names of results use.
        tags: One or several labels, by which a strategy's `operator` can single this choice out.
        **kwargs: Passed on to the strategy, the model and the hooks.

    Examples:
        >>> from i6_serialization import generator
        >>> list(generator(lambda: OrderedSubset("ab")).generate())
        [('a',), ('b',), ('a', 'b'), ('b', 'a')]
    """
    kwargs = _keywords("OrderedSubset", kwargs, lengths=lengths, include_empty=include_empty)
    return cast(tuple[_T, ...], _choose("OrderedSubset", as_sequence(domain), context, uid, tags, kwargs))


def Product(
    domain: Iterable[Iterable[Any]], context: Any = None, *, uid: str | None = None, tags: _Tags = None, **kwargs: Any
) -> tuple[Any, ...]:
    """Choose one value from each of several lists inside a `generator`, and return them as a tuple.

    Args:
        domain: The lists, or other iterables, to choose from.
        context: Any value for strategies, models and hooks to read.
        uid: A name for this choice, which replays and the names of results use.
        tags: One or several labels, by which a strategy's `operator` can single this choice out.
        **kwargs: Passed on to the strategy, the model and the hooks.

    Examples:
        >>> from i6_serialization import generator
        >>> list(generator(lambda: Product(["ab", [1, 2]])).generate())
        [('a', 1), ('a', 2), ('b', 1), ('b', 2)]
    """
    pools = [as_sequence(pool) for pool in as_sequence(domain)]
    return cast(tuple[Any, ...], _choose("Product", pools, context, uid, tags, _keywords("Product", kwargs)))


def Sequence(
    domain: Iterable[_T],
    context: Any = None,
    *,
    max_len: int | None = None,
    lengths: Iterable[int] | None = None,
    uid: str | None = None,
    tags: _Tags = None,
    **kwargs: Any,
) -> tuple[_T, ...]:
    """Choose a row of values that may repeat inside a `generator`, and return it as a tuple.

    Args:
        domain: The values to choose from.
        context: Any value for strategies, models and hooks to read.
        max_len: The row has from one to this many values. Give either this or ``lengths``.
        lengths: The numbers of values that the row may have.
        uid: A name for this choice, which replays and the names of results use.
        tags: One or several labels, by which a strategy's `operator` can single this choice out.
        **kwargs: Passed on to the strategy, the model and the hooks.

    Examples:
        >>> from i6_serialization import generator
        >>> list(generator(lambda: Sequence([0, 1], max_len=2)).generate())
        [(0,), (1,), (0, 0), (0, 1), (1, 0), (1, 1)]
    """
    kwargs = _keywords("Sequence", kwargs, max_len=max_len, lengths=lengths)
    return cast(tuple[_T, ...], _choose("Sequence", as_sequence(domain), context, uid, tags, kwargs))


def stub(func: _Function) -> _Function:
    """Declare a function through which generators reach an `operator` or a `method` of your own strategy.

    A call goes to the method of the same name in the strategy that is running. For an operator, pass the domain and the
    context by position, and everything else by keyword. `operator` has an example.

    Args:
        func: A function with that name. Its body is never run, so ``...`` is enough.
    """
    name = func.__name__

    def choose(domain: Any = None, context: Any = None, *, uid: Any = None, tags: _Tags = None, **kwargs: Any) -> Any:
        return _choose(name, domain, context, uid, tags, kwargs)

    target = _BUILT_IN.get(name, choose)  # code written for Atlas declares these too

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (find_method(required_runner(name).strategy, name) or target)(*args, **kwargs)

    return cast(_Function, call)


_BUILT_IN: dict[str, Callable[..., Any]] = {
    "Select": Select,
    "Subset": Subset,
    "OrderedSubset": OrderedSubset,
    "Product": Product,
    "Sequence": Sequence,
}
