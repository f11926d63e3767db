"""Where results are kept: one file per key, with no index and no locks, so that a folder on NFS can be shared."""

from __future__ import annotations

import abc
import contextlib
import functools
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from i6_serialization.cache.description import CallKey, Description
from i6_serialization.cache.errors import CheckpointNotExist, DamagedEntryError
from i6_serialization.cache.settings import absolute, default_directory, defaults
from i6_serialization.files import replacing, write_text
from i6_serialization.hashing.digest import sha256

SUFFIX = ".entry"
_PLAIN_KEY = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]{0,199}")
_TEMPORARY_FILE = re.compile(r"\..+\.[0-9a-f]{16}\.tmp")  # as files.temporary_name makes them
_LAST_USE_RESOLUTION = 3600  # seconds; most hits should write nothing


class CacheBase(abc.ABC):
    """Base class for your own store of cached results, such as a database.

    Define `retrieve` and `save`, and pass an instance to `DecoratorCheckpoint`.
    """

    @abc.abstractmethod
    def retrieve(self, context_id: Any) -> Any:
        """Return the result that was saved under a key.

        Args:
            context_id: The key of the call.

        Raises:
            CheckpointNotExist: Nothing was saved under this key.
        """

    @abc.abstractmethod
    def save(self, context_id: Any, result: Any) -> None:
        """Keep a result under a key, in place of any earlier one.

        Args:
            context_id: The key of the call.
            result: What the function has returned.
        """

    def descriptions(self, prefix: str) -> Iterable[Description]:
        """Return a dict of details for each stored call of one function. By default, there are none.

        ``f.why``, ``f.accept`` and ``f.entries`` learn of earlier calls through this method.

        Args:
            prefix: The text with which the keys of these calls begin.
        """
        return ()


class PickleFileCache(CacheBase):
    """The store of `checkpoint`, which keeps each result in a file of its own, as a pickle with a checksum.

    Many processes can share the folder. Loading a pickle can run any code, so use only a folder that nobody you
    distrust can write to.

    Args:
        directory: The folder, which the first save creates. `defaults` says which folder is used without it.
        pickle_protocol: The protocol of new entries. ``None`` stands for the entry in `defaults`.
    """

    def __init__(self, directory: str | os.PathLike[str] | None = None, pickle_protocol: int | None = None) -> None:
        if pickle_protocol is not None:
            from i6_serialization.cache.entry import check_protocol  # slow to import, so only where it is needed

            check_protocol(pickle_protocol)
        self._directory = None if directory is None else absolute(directory)
        self._protocol = pickle_protocol

    @property
    def directory(self) -> str:
        """The absolute path of the folder."""
        return self._directory or default_directory()

    def path(self, context_id: Any) -> str:
        """Return the name of the file for a key. Whatever the key, the file lies directly in the folder.

        Args:
            context_id: The key of the call.
        """
        return f"{self.directory}/{file_stem(_as_text(context_id))}{SUFFIX}"

    def retrieve(self, context_id: Any) -> Any:
        key = _as_text(context_id)
        path = self.path(key)
        result, last_used = read_entry(path, key)
        if time.time() - last_used > _LAST_USE_RESOLUTION:
            with contextlib.suppress(OSError):  # the folder may be somebody else's
                os.utime(path)
        return result

    def save(self, context_id: Any, result: Any) -> None:
        from i6_serialization.cache.entry import write_entry
        from i6_serialization.cache.remembered import remember_result  # a hit does not need it

        key = _as_text(context_id)
        known: Description = key.description if isinstance(key, CallKey) else {}
        protocol = defaults["cache.pickle_protocol"] if self._protocol is None else self._protocol
        header: Description = {**known, "result": remember_result(result), "key": key, "created": time.time()}
        make_folder(self.directory)
        with replacing(self.path(key)) as file:
            write_entry(file, header, result, protocol)

    def descriptions(self, prefix: str) -> Iterator[Description]:
        from i6_serialization.cache.entry import read_description

        directory = self.directory
        for name in os.listdir(directory) if os.path.isdir(directory) else ():
            if name.startswith(prefix) and name.endswith(SUFFIX):
                with contextlib.suppress(OSError, DamagedEntryError), open(os.path.join(directory, name), "rb") as file:
                    description = read_description(file)
                    if name == file_stem(description["key"]) + SUFFIX:  # and is no copy that the user has made
                        yield description


@functools.cache  # an import statement would slow each hit down
def _result_reader() -> Callable[[str, int, int, str], Any]:
    from i6_serialization.cache.entry import read_result

    return read_result


def read_entry(path: str, key: str) -> tuple[Any, float]:
    """Return the result in the file of ``key``, and the time of its last use, which this leaves as it is."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        raise CheckpointNotExist(f"{os.path.dirname(path)} has no entry {key!r}.") from None
    try:
        status = os.fstat(descriptor)
        return _result_reader()(path, descriptor, status.st_size, key), status.st_mtime
    finally:
        os.close(descriptor)


def make_folder(directory: str) -> None:
    """Create a cache folder, with a ``.gitignore`` that hides nothing of the user's. An existing one is left alone."""
    gitignore = os.path.join(directory, ".gitignore")
    if os.path.lexists(gitignore):
        return
    os.makedirs(directory, exist_ok=True)
    others = [name for name in os.listdir(directory) if not has_our_name(name) and name != "jobs"]  # of Slurm
    if ".gitignore" not in others:  # another process may have been faster
        patterns = f"/*{SUFFIX}\n/.*.tmp\n" if others else "*\n"
        write_text(gitignore, f"# Results cached by i6_serialization.\n{patterns}")


def has_our_name(name: str) -> bool:
    """Tell whether a file is named like an entry, finished or not."""
    return name.endswith(SUFFIX) or _TEMPORARY_FILE.fullmatch(name) is not None


def file_stem(key: str) -> str:
    """Return the key itself if it is a plain file name, and otherwise one that stands for it alone.

    >>> file_stem("train-3fa9"), file_stem("../up")[:6]
    ('train-3fa9', '___up+')
    """
    if _PLAIN_KEY.fullmatch(key):
        return key
    digest = sha256(key.encode(errors="surrogatepass")).hex()
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', key[:100])}+{digest}"


def _as_text(context_id: Any) -> str:
    if isinstance(context_id, str):
        return context_id
    from i6_serialization.hashing.content import key_hash  # slow to import

    return key_hash(context_id)
