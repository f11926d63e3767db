"""Wrappers that steer the hash of one value. The written text has the value itself."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any, NoReturn

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.job_argument import JobArgument
from i6_serialization.delayed.resolve import try_get
from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.hashed_as import HashedAs
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.values.markers import unwrapped
from i6_serialization.values.plain import ATOMS


class Wrapper(JobArgument, DelayedBase):
    """A delayed value, so that jobs and upstream's serializers unwrap it as they do a `Variable`."""

    _wraps_a_value = _steers_the_hash = True
    __iter__ = None

    def __init__(self, value: Any) -> None:
        self.value = value

    def get(self) -> Any:
        """Return the wrapped value or, if that is delayed, its result."""
        return try_get(self.value)

    def is_set(self) -> bool:
        return self.value.is_set() if isinstance(self.value, DelayedBase) else True

    def __bool__(self) -> bool:
        return bool(self.value)

    def __eq__(self, other: object) -> bool:
        """Let code that reads an option, as in ``options["backend"] == "torch"``, see the value."""
        return self is other or (type(other) in ATOMS and type(unwrapped(self)) in ATOMS and unwrapped(self) == other)

    __hash__ = object.__hash__  # a set or dict must not take a wrapper for its value

    def __contains__(self, entry: Any) -> bool:
        return entry in self.value

    def copy(self) -> NoReturn:
        """Refuse the call by which i6_core's jobs start to merge a dataset's options with their own."""
        raise ArgumentError(
            f"a job cannot copy a dict out of {type(self).__name__}(...) to add its own entries; "
            "wrap the entries of the dict instead of the whole."
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class Unhashed(Wrapper, NotHashed):
    """Write a value into the config, but leave it out of the hash.

    The dict, list or object around it hashes as if the entry were not there. Use it for settings that cannot change the
    result, such as the number of workers.

    Args:
        value: What is written into the config, or passed to the cached function.

    Examples:
        >>> from i6_serialization import short_hash
        >>> short_hash({"dim": 512, "workers": Unhashed(4)}) == short_hash({"dim": 512})
        True
    """


class HashAs(HashedAs, Wrapper):
    """Write one value into the config, and hash another in its place.

    Use it to keep an experiment's hash through a change that cannot affect the result, such as a moved corpus.

    Args:
        value: What is written into the config, or passed to the cached function. It does not enter the hash.
        key: What is hashed, exactly as if it stood in this place. As a rule, this is the earlier value.

    Examples:
        >>> from i6_serialization import short_hash
        >>> short_hash({"corpus": HashAs("/new/place", "/old/place")}) == short_hash({"corpus": "/old/place"})
        True
    """

    _key_is_no_input = True  # a job must not wait for the file that has moved away

    def __init__(self, value: Any, key: Any) -> None:
        super().__init__(value)
        self.key = key

    def _hashed_value(self) -> Any:
        return self.key

    def _unhashed_parts(self) -> Mapping[str, Any]:
        return {"value": self.value}


class ByContent(HashedAs, Wrapper):
    """Hash a value by `content_hash`: tensors by their data, and functions by their logic and what they close over.

    The weights of a PyTorch module inside the value are all hashed, and all written.

    Args:
        value: What is written into the config, or passed to the cached function.
        files: Also hash what is in the files and folders behind the path objects in ``value`` (``pathlib.Path``,
            `Path`, `Variable`), unless a job makes them. They must exist. A string is never taken for a file's name.

    Examples:
        >>> from i6_serialization import short_hash
        >>> short_hash(ByContent(lambda x: x + 1)) == short_hash(ByContent(lambda x: x + 2))
        False
    """

    files = False  # an instance has the attribute only if it is set, as the first release's pickles lack it

    def __init__(self, value: Any, *, files: bool = False) -> None:
        super().__init__(value)
        if not isinstance(files, bool):
            raise ArgumentError(f"files is {files!r:.100}; pass True or False, and put the paths into the value.")
        if files:
            self.files = True
        if files and isinstance(value, str):
            warnings.warn(f"ByContent reads no file for the string {value!r:.200}; pass a pathlib.Path.", stacklevel=2)
        elif files and _holds_only_strings(value):
            message = f"ByContent reads no file for the strings in {value!r:.200}; make each name a pathlib.Path."
            warnings.warn(message, stacklevel=2)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r}{', files=True' if self.files else ''})"

    def _hashed_value(self) -> Any:
        from i6_serialization.hashing.content import content_hash, hash_with_files

        return {"content_hash": hash_with_files(self.value) if self.files else content_hash(self.value)}


def _holds_only_strings(value: Any) -> bool:
    """Tell whether ``value`` is a container of what may be file names, as ``glob.glob`` returns one."""
    if not isinstance(value, list | tuple | set | frozenset | dict) or not value:
        return False
    members = [*value, *value.values()] if isinstance(value, dict) else value
    return all(isinstance(member, str) for member in members)
