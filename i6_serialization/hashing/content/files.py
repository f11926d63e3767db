"""The content of the file or folder behind a path object. Stored hashes rest on every line."""

from __future__ import annotations

import functools
import os
import stat
import time
from hashlib import sha256
from typing import Any

from i6_serialization.errors import UnstableHashError

_CHUNK_BYTES = 1 << 20
_SETTLED_NS = 2 * 10**9  # A second write within one tick of the file system's clock leaves the times as they are.
_TOOL_FOLDERS = frozenset({".checkpointing", ".git", "__pycache__"})  # they change by merely using what is beside them


def may_name_a_file(cls: type) -> bool:
    """Tell whether instances of ``cls`` are path objects."""
    return issubclass(cls, os.PathLike) or getattr(cls, "_sis_path", None) is True


def digest_behind(path: Any) -> str | None:
    """Return the digest of what ``path`` leads to, or ``None`` if a job makes that, whose id stands for it."""
    is_of_sisyphus = getattr(type(path), "_sis_path", None) is True
    if is_of_sisyphus and path.creator is not None:
        return None
    name = path.get_path() if is_of_sisyphus else os.fsdecode(path)
    try:
        status = os.stat(name)
        if stat.S_ISDIR(status.st_mode):
            return _folder_digest(name)
        if stat.S_ISREG(status.st_mode):
            return _file_digest(name, status)
        reason = f"{name!r} is neither a file nor a folder"
    except (OSError, ValueError) as error:
        reason = str(error)
    raise UnstableHashError(
        f"ByContent(..., files=True) cannot read {name!r} ({reason}). Correct the path or, if it is no input, "
        "keep it outside of this ByContent."
    )


def _folder_digest(root: str) -> str:
    """Hash the names and contents below ``root``. Links are followed, and no folder is entered twice."""
    digest = sha256(b"folder")
    numbers: dict[tuple[int, int], int] = {}
    pending = [("", root)]
    while pending:
        name, path = pending.pop()
        if os.path.islink(path) and not os.path.exists(path):
            digest.update(b"%b\0link to %b\0" % (os.fsencode(name), os.fsencode(os.readlink(path))))
            continue
        status = os.stat(path)
        identity = status.st_dev, status.st_ino
        if stat.S_ISREG(status.st_mode):
            content = _file_digest(path, status)
        elif not stat.S_ISDIR(status.st_mode):
            content = "special"  # reading a pipe or device may never end
        elif identity in numbers:
            content = f"folder {numbers[identity]} again"
        else:
            content, numbers[identity] = "folder", len(numbers)
            entries = sorted(set(os.listdir(path)) - _TOOL_FOLDERS, key=os.fsencode, reverse=True)
            real = os.path.realpath(path)  # the system follows only so many links in one path
            pending += [(f"{name}/{entry}", os.path.join(real, entry)) for entry in entries]
        digest.update(b"%b\0%b\0" % (os.fsencode(name), content.encode()))
    return digest.hexdigest()


def _file_digest(path: str, status: os.stat_result) -> str:
    """A recipe hashes a config many times, so a large file is read again only if it may have changed."""
    is_settled = time.time_ns() - max(status.st_ctime_ns, status.st_mtime_ns) > _SETTLED_NS
    if status.st_size < _CHUNK_BYTES or not is_settled:
        return _read(path)
    return _read_once(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache(maxsize=4096)
def _read_once(path: str, version: tuple[int, ...]) -> str:
    return _read(path)


def _read(path: str) -> str:
    digest = sha256()
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
