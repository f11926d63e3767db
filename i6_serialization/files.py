"""Replace files so that a reader, or a writer that is killed, leaves the old content or the new one."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO


def temporary_name(path: str) -> str:
    """Return an unused name beside ``path``: a rename is atomic only within one file system."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:60]}.{os.urandom(8).hex()}.tmp")


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of ``path`` if the block succeeds.

    An existing file keeps its permissions, and a symbolic link keeps pointing to it.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # /dev/stdout or a pipe must stay what it is
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.realpath(path) if os.path.islink(path) else os.fspath(path)
    temporary = temporary_name(target)
    try:
        with open(temporary, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            yield file
        os.replace(temporary, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.errno and error.filename in (temporary, None):
            raise OSError(error.errno, error.strerror, target) from None  # the user never named the temporary file
        raise


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace ``path`` atomically with ``text`` in UTF-8."""
    with replacing(path) as file:
        file.write(text.encode())
