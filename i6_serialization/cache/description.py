"""What an entry remembers of its call, so that calls can be listed and compared."""

from __future__ import annotations

import functools
import itertools
import re
import reprlib
from typing import Any, TypedDict


class Description(TypedDict, total=False):
    """The header of an entry. All but ``key`` and ``created`` may be missing, as in an entry of an earlier release."""

    key: str
    created: float
    seconds: float
    function: str  # the full name
    name: str  # the qualified name
    version: str
    logic: str  # one digest for everything in `parts`, or for `version`
    parts: dict[str, str]  # helper, global or closed-over value -> digest
    arguments: dict[str, str]  # argument -> digest
    previews: dict[str, str]  # argument -> short text
    values: dict[str, list[list[Any]]]  # argument -> its cells, see `remembered.py`
    result: list[list[Any]]  # its cells
    unhashed: list[str]  # the names of the arguments that were left out
    owner: dict[str, str]  # a method's first argument -> its digest without the code of its class
    closure: dict[str, str]  # closed-over value -> digest
    has_namesake: bool  # whether its file has another `def` of this name in the same place
    file: str  # of the function's module
    script: list[str]  # if that is a script: the names under which it can be imported
    accepted_from: str  # the key of the entry whose result this is
    side_effects: list[str]  # the arguments and globals that the call changed
    skipped_imports: list[str]  # the modules that the function imports, but whose code the key lacks
    late_imports: list[str]  # those of them that the call did import, so that no key may lead here
    module: str  # of the function; in a key made for a script's entry, the module that is here in the script's place
    as_script: bool  # whether it is such a key
    class_modules: list[str]  # the user's modules with classes in the key


class CallKey(str):
    """A key that brings its description along, through ``CacheBase.save``, to stores that keep one.

    On a hit, such a store puts the entry's ``side_effects`` into the description.
    """

    __slots__ = ("description",)
    description: Description


def described(key: str, description: Description) -> CallKey:
    """Attach ``description`` to ``key``."""
    result = CallKey(key)
    result.description = description
    return result


@functools.lru_cache(maxsize=1024)
def key_prefix(dotted_name: str) -> str:
    """Return how the keys of a function begin: its name, made fit for a file."""
    return re.sub(r"[^A-Za-z0-9_]", "", dotted_name.rpartition(".")[2])[:80] + "-"


def differing(old: dict[str, str], new: dict[str, str]) -> list[str]:
    """Return the names of the arguments or parts whose digests differ."""
    return [name for name in {**new, **old} if old.get(name) != new.get(name)]


class _Preview(reprlib.Repr):
    """Only built-in values are spelled out: another ``repr`` may be slow, or differ between processes."""

    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxdict, self.maxstring = 2, 6, 60

    def repr_instance(self, x: Any, level: int) -> str:
        return repr(x) if x is None or type(x) in (bool, float, complex) else f"<{type(x).__name__}>"

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        # reprlib would sort the keys, whose order counts.
        shown = itertools.islice(x.items(), self.maxdict if level > 0 else 0)
        pieces = [f"{self.repr1(key, level - 1)}: {self.repr1(value, level - 1)}" for key, value in shown]
        return "{" + ", ".join(pieces + ["..."] * (len(pieces) < len(x))) + "}"

    def repr_int(self, x: int, level: int) -> str:
        return repr(x) if x.bit_length() < 128 else "<int>"

    def repr1(self, x: Any, level: int) -> str:
        # reprlib picks its method by the name of the class alone.
        return super().repr1(x, level) if type(x).__module__ == "builtins" else self.repr_instance(x, level)


preview = _Preview().repr
