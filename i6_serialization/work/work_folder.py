"""A setup's work folder and its links, and how a user names one job's folder in it."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from collections.abc import Iterator

from i6_serialization.errors import TargetError
from i6_serialization.work.folder import ARCHIVE, JobFolder
from i6_serialization.work.levels import JOB_IN_PATH

_MARKS = ("info", "job.save", "finished", ARCHIVE)
_BARE_HASH = re.compile(r"(?:\w+\.)?[0-9A-Za-z]{12}")


class WorkFolder:
    """Where a setup keeps its jobs. It remembers what it has read, so make a new one to see later changes.

    Args:
        setup: The folder with ``settings.py``.
        work: The folder of the jobs, below ``setup`` or absolute.
        aliases: The folder of the alias links, likewise.
        outputs: The folder of the output links, likewise.
    """

    def __init__(self, setup: str, work: str = "work", aliases: str = "alias", outputs: str = "output") -> None:
        self.setup = os.path.abspath(setup)
        self.path, self.aliases, self.outputs = (os.path.join(self.setup, name) for name in (work, aliases, outputs))
        self.unreadable: list[str] = []  # messages on what `folders` could not list
        self._folders: dict[str, JobFolder] = {}

    @classmethod
    def of_settings(cls) -> WorkFolder:
        """Return the work folder that Sisyphus's settings name if Sisyphus is loaded, and else ``./work``."""
        settings = vars(sys.modules.get("sisyphus.global_settings", os))
        if "BASE_DIR" not in settings:
            return cls(os.getcwd())
        return cls(*(os.fspath(settings[name]) for name in ("BASE_DIR", "WORK_DIR", "ALIAS_DIR", "OUTPUT_DIR")))

    def folder(self, place: str) -> JobFolder:
        """Return the folder at this path below the work folder, whether it exists or not."""
        if place not in self._folders:
            self._folders[place] = JobFolder(os.path.join(self.path, place), place)
        return self._folders[place]

    def folders(self, *, besides: frozenset[str] = frozenset()) -> list[JobFolder]:
        """Return all job folders, apart from those at the places ``besides``."""
        found, pending, seen = [], [""], set()
        while pending:
            place = pending.pop()
            path = os.path.join(self.path, place)
            if os.path.realpath(path) in seen:
                continue
            seen.add(os.path.realpath(path))
            for entry in self._entries(path):
                inner = place + entry.name
                if inner in besides or entry.name.startswith(".") or not os.path.isdir(entry):
                    continue
                is_part_of_a_hash = any(other.startswith(f"{inner}/") for other in _with_slash_in_hash(besides))
                if "." not in entry.name or is_part_of_a_hash:
                    pending.append(f"{inner}/")
                else:
                    found.append(self.folder(inner))
        return sorted(found, key=lambda folder: folder.place)

    def _entries(self, path: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(path) as entries:
                return list(entries)
        except FileNotFoundError:
            return []
        except OSError as error:
            self.unreadable.append(f"{path} cannot be read: {error.strerror}")
            return []

    @functools.cached_property
    def alias_links(self) -> dict[str, str]:
        """By alias, the class and hash of the job that it leads to."""
        return {name: os.path.basename(target.rstrip("/")) for name, target in _links_below(self.aliases)}

    @functools.cached_property
    def output_links(self) -> dict[str, str]:
        """By output name, the class and hash of the job that it leads to."""
        jobs = ((name, JOB_IN_PATH.findall(target)) for name, target in _links_below(self.outputs))
        return {name: found[-1] for name, found in jobs if found}

    def shown(self, path: str) -> str:
        """Return ``path``, relative if it is in the setup."""
        return path.replace(os.path.join(self.setup, ""), "")


@functools.lru_cache(maxsize=1)
def _with_slash_in_hash(places: frozenset[str]) -> list[str]:
    return [place for place in places if "." in place.rpartition("/")[0]]


def _links_below(root: str) -> Iterator[tuple[str, str]]:
    pending = [""]
    while pending:
        place = pending.pop()
        with contextlib.suppress(OSError), os.scandir(os.path.join(root, place)) as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield place + entry.name, os.readlink(entry)
                elif entry.is_dir():
                    pending.append(f"{place}{entry.name}/")


def find_folder(text: str) -> JobFolder | None:
    """Return the job folder that a target names, or ``None`` if it names something else, such as a recipe.

    Args:
        text: A path to the folder, also through ``alias/``; a job's id; or its hash, with or without the class.
    """
    if _is_job_folder(text):
        real = os.path.realpath(text)
        return JobFolder(os.path.abspath(text), real.rpartition("/work/")[2])
    if os.path.islink(text.rstrip("/")) and not os.path.exists(text):
        raise TargetError(f"{text} leads to {os.readlink(text.rstrip('/'))}, which does not exist (yet).")
    if os.path.exists(text) or not _BARE_HASH.fullmatch(text.rpartition("/")[2]):
        return None
    work = _work_of_this_setup()
    found = [each for each in work.folders() if not each.is_cleared and _has_name(each, text)]
    if len(found) > 1:
        raise TargetError(f"{text} is the hash of {' and '.join(each.place for each in found)}; name one of them.")
    return found[0] if found else None


def _has_name(folder: JobFolder, text: str) -> bool:
    return re.search(rf"(?:^|[./]){re.escape(text)}(?:\.[^/]*)?$", folder.place) is not None


def _is_job_folder(path: str) -> bool:
    has_hash = "." in os.path.basename(os.path.realpath(path))
    return has_hash and any(os.path.isfile(os.path.join(path, mark)) for mark in _MARKS)


def _work_of_this_setup() -> WorkFolder:
    if os.path.isfile("settings.py") and not os.path.isdir("work"):  # only then is it worth running the settings
        with contextlib.suppress(ImportError):
            import sisyphus  # noqa: F401
    return WorkFolder.of_settings()
