"""The errors and warnings that several parts of the package share."""

from collections.abc import Iterable


class SerializationError(Exception):
    """The base class of this package's errors. It is raised itself for a value that cannot be written as Python."""


class ArgumentError(SerializationError, ValueError):
    """An argument of one of this package's functions or classes is wrong, or contradicts another one."""


class UnstableHashError(SerializationError):
    """A value cannot be hashed in a way that would give the same hash in the next process."""


class LimitError(SerializationError):
    """An input is larger or more deeply nested than the stated limit."""


class SourceError(SerializationError):
    """The source text of a function or class cannot be found."""


class TargetError(SerializationError):
    """What a command was told to work on, ``FILE.py:NAME`` or ``package.module:NAME``, does not lead to configs."""


class DecisionError(SerializationError):
    """The file ``hashes.accepted`` is damaged, or the changes accepted in it would give two different jobs one id."""


class WeightsWarning(UserWarning):
    """A PyTorch module is written or hashed without its weights, which may have been loaded or trained."""


def shortened_path(steps: list[str]) -> str:
    """Join the steps to a value, such as ``model``, ``.layers`` and ``[2]``, leaving out the middle of a long way."""
    return "".join(steps if len(steps) <= 24 else [*steps[:12], " ... ", *steps[-8:]])


def printable(text: str) -> str:
    """Return ``text`` on one line, with what a terminal would act on spelled out."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def suggestion(slip: str, names: Iterable[str]) -> str:
    """Return a sentence such as ``" Did you mean 'verify'?"`` for the nearest name, or nothing if none is near."""
    import difflib

    return "".join(f" Did you mean {name!r}?" for name in difflib.get_close_matches(slip, list(names), n=1))
