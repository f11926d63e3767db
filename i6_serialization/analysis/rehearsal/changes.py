"""Reads Python's audit events for the files that code is about to change.

`probe` runs this with the job's Python, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import os
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

# For each event, the positions of a path that it changes, and of the descriptor of the folder that the path is in.
_PATHS: dict[str, list[tuple[int, int | None]]] = {
    "os.chmod": [(0, 2)],
    "os.chown": [(0, 3)],
    "os.link": [(0, 2), (1, 3)],  # a hard link is a second way to change its source
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
    "os.rmdir": [(0, 1)],
    "os.symlink": [(1, 2)],
    "os.truncate": [(0, None)],
    "os.utime": [(0, 3)],
    "shutil.rmtree": [(0, 1)],
    "sqlite3.connect": [(0, None)],
}
_ON_THE_LINK_ITSELF = ("os.remove", "os.rename", "os.symlink")


def changed_paths(event: str, arguments: tuple[Any, ...]) -> list[str]:
    """Return the real paths of the files and folders that the event makes, changes or removes."""
    if event == "open":
        named = [arguments[0]] if arguments[2] & _WRITING else []
    elif event in _PATHS:
        named = [_within(arguments, *positions) for positions in _PATHS[event]]
    else:
        return []
    paths = [os.fsdecode(path) for path in named if not isinstance(path, int)]
    if event == "os.mkdir":
        paths = [path for path in paths if not os.path.isdir(path)]
    if event in _ON_THE_LINK_ITSELF:
        return [os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)) for path in paths]
    return [os.path.realpath(path) for path in paths]


def _within(arguments: tuple[Any, ...], path_at: int, folder_at: int | None) -> Any:
    path = arguments[path_at]
    folder = arguments[folder_at] if folder_at is not None and folder_at < len(arguments) else None
    if isinstance(path, int) or folder is None or folder < 0:
        return path
    return os.path.join(f"/dev/fd/{folder}", os.fsdecode(path))
