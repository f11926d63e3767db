"""Remembers which finished jobs ran with the recipe's arguments, so that the next manager need not unpack them."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Sequence

from i6_serialization import __version__
from i6_serialization.files import write_text
from i6_serialization.work.arguments import pickled_arguments
from i6_serialization.work.live import LiveJob
from i6_serialization.work.same_id import has_same_arguments


class ArgumentIndex:
    """A file of digests in the user's cache folder. It only saves time: a lost or damaged digest matches no job.

    Args:
        setup: The folder of the setup.
        targets: The configs of the manager. Two managers in one setup should not replace each other's file.
    """

    def __init__(self, setup: str, targets: Sequence[str]) -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self._file = os.path.join(cache, "i6_serialization", "guard", _digest(repr([setup, *targets]).encode()))
        self._stored: set[str] = set()
        self._confirmed: set[str] = set()
        with contextlib.suppress(OSError), open(self._file, encoding="ascii", errors="replace") as file:
            self._stored.update(file.read().split())

    def has_same_arguments(self, job: LiveJob) -> bool:
        """Tell whether a finished job surely ran with the arguments that the recipe gives it."""
        folder_state = f"{__version__} {job.id} {job.folder.set_up_at!r} "
        digest = _digest(folder_state.encode() + pickled_arguments(job.job))
        if digest not in self._stored and not has_same_arguments(job):
            return False
        self._confirmed.add(digest)
        return True

    def save(self) -> None:
        """Store what this process has confirmed, if any of it is new and the folder can be written."""
        if self._confirmed <= self._stored:
            return
        self._stored = set(self._confirmed)
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(self._file), exist_ok=True)
            write_text(self._file, "\n".join(sorted(self._stored)))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
