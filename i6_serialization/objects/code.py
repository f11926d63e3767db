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
    """Text that stays out of the hash. A delayed ``code`` is resolved, so a `Path` gives its name."""

    code: Any

    def get(self) -> str:
        """Return the text."""
        return str(get_for_writing(self.code))


@opaque
@define(slots=False, eq=False, repr=False)
class NonhashedCodeFromFile(_NonhashedSerializerObject):
    """The text of a UTF-8 file, gzipped or not. Neither its name nor its content is hashed."""

    filename: Any

    def get(self) -> str:
        """Return the file's text."""
        return _read(self.filename, "utf-8-sig")


@opaque
@define(slots=False, eq=False, repr=False)
class CodeFromFile(HashedAs, SerializerObject):
    """The text of a UTF-8 file, gzipped or not. It hashes as ``filename`` or, on request, as its content.

    Content that is hashed goes along with each copy, so a job writes what its id was made from.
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
    """No text; it hashes as ``hash``. Use it to tell apart experiments whose difference lies in unhashed code."""

    hash: Any

    def get(self) -> str:
        """Return the empty text."""
        return ""

    def _hashed_value(self) -> Any:
        return self.hash
