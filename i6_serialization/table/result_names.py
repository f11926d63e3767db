"""Which outputs ``--result wer`` means, and which of them share a column.

The outputs ``ctc/small/dev/wer`` and ``ctc/large/dev/wer`` belong in one column ``dev/wer``. So a heading is an
output's name without the parts that name the experiment.
"""

from __future__ import annotations

import fnmatch
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

_WORDS = re.compile(r"[^\W_]+(?:\.\d+)?")

Parts = tuple[str, ...]


class Outputs(NamedTuple):
    """The names of the outputs that follow from one row's job."""

    alias: str
    other_aliases: Sequence[str]  # of the same job
    names: Sequence[str]


def matching_results(pattern: str, names: Collection[str]) -> list[str]:
    """Return the names that end in ``pattern``, which may have wildcards, or else those that have it as a word.

    >>> matching_results("wer", ["a/wer", "a/power", "a/wer.txt"]), matching_results("wer", ["a/power", "a/dev_wer"])
    (['a/wer'], ['a/dev_wer'])
    """
    fits = re.compile(f"{fnmatch.translate(pattern)}|{fnmatch.translate('*/' + pattern)}").match
    if found := [name for name in names if f"/{name}".endswith(f"/{pattern}") or fits(name)]:
        return found
    if found := [name for name in names if _word_match(name.rpartition("/")[2], pattern)]:
        return found
    return [name for name in names if f"/{pattern}/" in f"/{name}"]


def _word_match(text: str, words: str) -> re.Match[str] | None:
    return re.search(rf"(?<![^\W_]){re.escape(words)}(?![^\W_]|\.\d)", text)


def headings_of(rows: Sequence[Outputs], pattern: str) -> list[dict[str, str]]:
    """Return for each row the heading of each of its outputs. Those that belong to another alias of its job get none.

    >>> rows = [Outputs(f"ctc/{size}/train", [], [f"ctc/{size}/dev/wer"]) for size in ("small", "large")]
    >>> headings_of(rows, "wer")
    [{'ctc/small/dev/wer': 'wer'}, {'ctc/large/dev/wer': 'wer'}]
    """
    shared = _common(_alias_words(row.alias) for row in rows) if len(rows) > 1 else set()
    parts = [{name: _parts(name, pattern) for name in _own_names(row, shared)} for row in rows]
    varying = {part for own in parts for part in _varying(own.values())}
    folders = [folder for folder in pattern.split("/")[:-1] if folder != "*"]  # as in dev*/wer
    seen = {part for own in parts for steps in own.values() for part in steps[:-1]}
    asked = {part for part in seen for folder in folders if fnmatch.fnmatchcase(part, folder)}
    kept = [_telling(own, row.alias, shared, varying | asked) for row, own in zip(rows, parts, strict=True)]
    everywhere = _common(steps[:-1] for own in kept for steps in own.values())
    return [_joined(own, everywhere - asked) for own in kept]


def _parts(name: str, pattern: str) -> Parts:
    """Split a name at its slashes and around the pattern, which comes last: ``a/wer_dev`` is a, dev, wer."""
    if f"/{name}".endswith(f"/{pattern}"):
        return (*name.removesuffix(pattern).split("/")[:-1], pattern)
    *folders, last = name.split("/")
    if word := _word_match(last, pattern):
        before, after = last[: word.start()], last[word.end() :]
        if after.startswith("."):  # wer.txt and wer.json are two results
            return (*folders, *_WORDS.findall(before), pattern + after)
        return (*folders, *_WORDS.findall(before), *_WORDS.findall(after), pattern)
    if pattern in folders:
        folders.remove(pattern)
        return (*folders, last, pattern)
    return (*folders, last)


def _alias_words(alias: str) -> set[str]:
    return set(_WORDS.findall(alias))


def _own_names(row: Outputs, shared: set[str]) -> list[str]:
    def likeness(alias: str, name: str) -> tuple[int, bool, int]:
        distinctive, words = _alias_words(alias) - shared, _alias_words(name)
        is_named = bool(distinctive) and distinctive <= words
        return len(set(alias.split("/")) & set(name.split("/"))), is_named, len(distinctive & words)

    return [n for n in row.names if all(likeness(row.alias, n) >= likeness(other, n) for other in row.other_aliases)]


def _common(groups: Iterable[Iterable[str]]) -> set[str]:
    sets = list(map(set, groups))
    return set.intersection(*sets) if sets else set()


def _varying(names: Collection[Parts]) -> set[str]:
    return {part for steps in names for part in steps} - _common(names)


def _telling(names: dict[str, Parts], alias: str, shared: set[str], varying: set[str]) -> dict[str, Parts]:
    """Return, for each output of a row, the parts that tell what the result is, rather than whose."""
    words = _alias_words(alias)
    distinctive = words - shared
    constant = _common(steps[:-1] for steps in names.values())
    of_alias = {*alias.split("/"), *(part for part in constant if _alias_words(part) <= words)}

    def mention(part: str) -> frozenset[str]:
        """Return the words by which a part names the experiment."""
        own = _alias_words(part)
        return frozenset(own & distinctive if part in of_alias or distinctive <= own else ())

    # An alias accounts only for the mentions that all names have: the second `ted` in ted/ted/wer is a test set.
    mentions = [Counter(map(mention, steps[:-1])) for steps in names.values()]
    least = {key: min(counts[key] for counts in mentions if key in counts) for key in set().union(*mentions)}
    telling = {}
    for name, (*folders, last) in names.items():
        kept, left = [], dict(least)
        for part in folders:
            key = mention(part)
            left[key] -= 1
            if key and left[key] < 0:
                kept.append(part)
            elif part not in of_alias:
                kept.append(_without(distinctive, part))
        if all(part in kept or _alias_words(part) <= shared for part in folders):
            # The name owes nothing to the alias, so only a row with several results shows which parts matter.
            kept = [part for part in kept if part in varying]
        telling[name] = (*filter(None, kept), last)
    return telling


def _without(distinctive: set[str], part: str) -> str:
    """Return ``recog-dev`` for ``recog_small_dev``, if ``small`` is what sets the row's alias apart."""
    words = _WORDS.findall(part)
    if distinctive and distinctive <= set(words):
        return "-".join(word for word in words if word not in distinctive)
    return part


def _joined(own: dict[str, Parts], everywhere: set[str]) -> dict[str, str]:
    headings = {
        name: "/".join([*(part for part in steps[:-1] if part not in everywhere), steps[-1]])
        for name, steps in own.items()
    }
    uses = Counter(headings.values())
    return {name: heading if uses[heading] == 1 else name for name, heading in headings.items()}
