"""Serializer objects for text that is given as it is, and for a hash without text."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Mapping
from typing import Any

from attrs import define

from i6_serialization.delayed.job_argument import JobArgument
from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.errors import SerializationError
from i6_serialization.hashing.hashed_as import HashedAs
from i6_serialization.objects.base import SerializerObject, _NonhashedSerializerObject, opaque


def _read(filename: Any, encoding: str) -> str:
    import gzip
    import zlib

    path = os.fspath(get_for_writing(filename))
    try:
        with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding=encoding) as file:
            text: str = file.read()
    except UnicodeDecodeError as error:
        raise SerializationError(f"{path} is not UTF-8 text ({error.reason}); save it as UTF-8.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SerializationError(f"{path} is no whole gzip file ({error}); pack it again, or drop the .gz.") from None
    if "\0" in text:
        raise SerializationError(f"{path} is not UTF-8 text (it holds null bytes); save it as UTF-8.")
    return text


@opaque
@define(slots=False, eq=False, repr=False)
class NonhashedCode(JobArgument, _NonhashedSerializerObject):
    """Write a piece of code into a config as it is, and leave it out of the hash.

    The object has no hash at all, so put it into a `Collection`, which skips it when hashing.

    Args:
        code: The text. A delayed value is resolved first, so a `Path` gives its file name.

    Examples:
        >>> NonhashedCode("import torch\\n").get()
        'import torch\\n'
    """

    code: Any

    def get(self) -> str:
        """Return the text."""
        return str(get_for_writing(self.code))


@opaque
@define(slots=False, eq=False, repr=False)
class NonhashedCodeFromFile(_NonhashedSerializerObject):
    """Copy the text of a file into a config, and hash neither the file's name nor its content.

    The object has no hash at all, so put it into a `Collection`, which skips it when hashing.

    Args:
        filename: A `Path` or the name of a file in UTF-8. If the name ends in ``.gz``, the file is unpacked.
    """

    filename: Any

    def get(self) -> str:
        """Return the file's text."""
        return _read(self.filename, "utf-8-sig")


@opaque
@define(slots=False, eq=False, repr=False)
class CodeFromFile(HashedAs, SerializerObject):
    """Copy the text of a file into a config. By default, ``filename`` enters the hash and the content does not.

    Args:
        filename: A `Path` or the name of a file in UTF-8. If the name ends in ``.gz``, the file is unpacked.
        hash_full_content: Hash the content in place of the name. A job then keeps the content that was hashed, and
            writes that even if the file is edited later.
    """

    filename: Any
    hash_full_content: bool = False

    def get(self) -> str:
        """Return the file's text."""
        return self._content().removeprefix("\ufeff")

    def _content(self) -> str:
        name, text = self._kept
        return text if name == os.fspath(get_for_writing(self.filename)) else _read(self.filename, "utf-8")

    @functools.cached_property  # and so no part of the content hash
    def _kept(self) -> tuple[str | None, str]:
        return None, ""

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if self.hash_full_content:
            with contextlib.suppress(OSError, SerializationError):  # hashing it will say so
                state["_kept"] = os.fspath(get_for_writing(self.filename)), self._content()
        return state

    def _hashed_value(self) -> Any:
        # A byte-order mark is in upstream's hash.
        return self._content() if self.hash_full_content else self.filename

    def _unhashed_parts(self) -> Mapping[str, Any]:
        return {"filename": self.filename} if self.hash_full_content else {}


@opaque
@define(slots=False, eq=False, repr=False)
class ExplicitHash(HashedAs, JobArgument, SerializerObject):
    """Add a value to a config's hash, and write nothing.

    Use it to tell apart experiments whose only difference lies in code that is not hashed.

    Args:
        hash: The value to hash, such as ``"fixed-dropout"`` or a version number.

    Examples:
        >>> from i6_serialization import short_hash
        >>> ExplicitHash("v2").get(), short_hash(ExplicitHash("v2")) == short_hash("v2")
        ('', True)
    """

    hash: Any

    def get(self) -> str:
        """Return the empty text."""
        return ""

    def _hashed_value(self) -> Any:
        return self.hash
