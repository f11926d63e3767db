"""One job's folder, packed by Sisyphus's clean-up or not. Nothing here writes, or imports Sisyphus."""

from __future__ import annotations

import contextlib
import functools
import gzip
import io
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from i6_serialization.errors import SerializationError
from i6_serialization.work.arguments import Arguments
from i6_serialization.work.stand_ins import StandIn, attributes_of, read_pickle

MAX_PICKLE_BYTES = 64 << 20
"""The most that a ``job.save`` may hold, unpacked."""
MAX_ARCHIVE_BYTES = 1 << 30
"""How far a ``finished.tar.gz`` is read, unpacked."""
MAX_TEXT_BYTES = 64 << 20

ARCHIVE = "finished.tar.gz"
_SAVE = "job.save"
_FIRST_LINE = b"#!rnn.py"
_SIGNS_OF_A_START = ("log.", "usage.", "error.", "finished")
_CLEARED = re.compile(r"\.cleared\.\d+$")
_USED_TIME = re.compile(rb"'used_time': (\d[\d.]*(?:e-?\d+)?)")
_UNREADABLE = (OSError, EOFError, zlib.error, tarfile.TarError)


class FolderError(SerializationError):
    """A job's folder is damaged, cannot be read, or is past a limit."""


class Run(NamedTuple):
    """The last attempt at one task."""

    hours: float
    end: float  # in seconds since the epoch


class Info(NamedTuple):
    """What the file ``info`` says, as of the time when the job was set up."""

    aliases: list[str]  # without the prefix of ALIAS_AND_OUTPUT_SUBDIR
    inputs: list[str]  # paths


class JobFolder:
    """A job's folder. Each part is read when it is first asked for.

    Args:
        path: The folder.
        place: Its path below the work folder, which is the job's id unless it has tags or was cleared.
    """

    def __init__(self, path: str, place: str) -> None:
        self.path, self.place = path, place
        self._listed: dict[str, list[str]] = {}

    def __repr__(self) -> str:
        return f"<JobFolder {self.place}>"

    @property
    def name(self) -> str:
        """The class and hash, as in ``ReturnnTrainingJob.Ab3dEf6hIj9k``."""
        return self.place.rpartition("/")[2]

    @property
    def class_name(self) -> str:
        """The name of the job's class."""
        return self.name.partition(".")[0]

    @property
    def is_cleared(self) -> bool:
        """Whether Sisyphus has put this folder aside to clear an error."""
        return bool(_CLEARED.search(self.place))

    @functools.cached_property
    def files(self) -> frozenset[str]:
        """The names directly in the folder; none if it is not there."""
        try:
            return frozenset(os.listdir(self.path))
        except (FileNotFoundError, NotADirectoryError):
            return frozenset()
        except OSError as error:
            raise FolderError(f"{self.path} cannot be read: {error.strerror}") from None

    @property
    def is_finished(self) -> bool:
        """Whether Sisyphus takes the job for finished."""
        return "finished" in self.files or ARCHIVE in self.files

    @property
    def is_started(self) -> bool:
        """Whether a task has run. A job that is on hold has a folder, but has not started."""
        return any(name.startswith(_SIGNS_OF_A_START) for name in self.files)

    @property
    def finished_tasks(self) -> set[str]:
        """The tasks of an unfinished job that will not run again."""
        return {name.split(".")[1] for name in self.files if re.fullmatch(r"finished\..+\.\d+", name)}

    @functools.cached_property
    def has_result(self) -> bool:
        """Whether it is finished, or a task has worked with its config to the end, as when only a plot is left."""
        if self.is_finished:
            return True
        written_at = self.config_written_at
        marks = [name for name in self.files if name.startswith("finished.")] if written_at else []
        tasks = {name.split(".")[1] for name in marks if modified_at(os.path.join(self.path, name)) >= written_at}
        return len(tasks) > 1  # the first has written the config

    @functools.cached_property
    def config_written_at(self) -> float:
        """When the job last wrote a config, or 0 if it has none."""
        return max((modified_at(os.path.join(self.path, name)) for name in self.config_files()), default=0.0)

    @functools.cached_property
    def info(self) -> Info:
        """The aliases and inputs; none if the file is missing."""
        text = self.read_text("info") if "info" in self.files else ""
        return Info(re.findall(r"^ALIAS: (.*)", text, re.M), re.findall(r"^INPUT: (.*)", text, re.M))

    @functools.cached_property
    def set_up_at(self) -> float:
        """When the manager last wrote ``job.save`` and ``info``."""
        return modified_at(os.path.join(self.path, "info")) or modified_at(self.path)

    @property
    def changed_at(self) -> float:
        """When something last happened directly in the folder."""
        return max((modified_at(os.path.join(self.path, name)) for name in self.files), default=self.set_up_at)

    @functools.cached_property
    def runs(self) -> list[Run]:
        """The tasks that have left a usage file."""
        runs = []
        with contextlib.suppress(FolderError):  # the arguments tell of the damage
            for _, data, time in self._stored("usage."):
                if found := _USED_TIME.search(data):
                    with contextlib.suppress(ValueError):
                        runs.append(Run(float(found[1]), time))
        return runs

    @property
    def hours(self) -> float:
        """The time of all tasks together. Sisyphus keeps only that of each task's last attempt."""
        return sum(run.hours for run in self.runs)

    def listed(self, inner: str) -> list[str]:
        """Return the names in ``output`` or ``work``."""
        if inner not in self._listed:
            self._listed[inner] = []
            with contextlib.suppress(OSError):
                self._listed[inner] = sorted(os.listdir(os.path.join(self.path, inner)) if inner in self.files else ())
        return self._listed[inner]

    def config_files(self) -> list[str]:
        """Return the RETURNN configs that the job has written, as paths below its folder."""
        names = (f"{inner}/{name}" for inner in ("output", "work") for name in self.listed(inner))
        return [name for name in names if name.endswith((".config", ".py")) and self._is_config(name)]

    def _is_config(self, name: str) -> bool:
        if name.endswith("/returnn.config"):
            return True
        with contextlib.suppress(OSError, FolderError), _opened(os.path.join(self.path, name)) as file:
            return file.read(len(_FIRST_LINE)) == _FIRST_LINE
        return False

    def read_text(self, name: str) -> str:
        """Return the text of a file below the folder."""
        path = os.path.join(self.path, name)
        with _reading(path), _opened(path) as file:
            return _at_most(file, MAX_TEXT_BYTES, path).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def saved_job(self) -> dict[str, Any]:
        """Return the attributes of the pickled job, as plain containers and stand-ins. They are read anew each time."""
        where = os.path.join(self.path, _SAVE)
        data = next((data for name, data, _ in self._stored(_SAVE) if name == _SAVE), None)
        if data is None:
            raise FolderError(f"{self.path} has no {_SAVE}")
        with _reading(where):
            data = _at_most(gzip.GzipFile(fileobj=io.BytesIO(data)), MAX_PICKLE_BYTES, where)
        try:
            job = read_pickle(data)
        except Exception as error:  # a damaged pickle can raise almost anything
            raise FolderError(f"{where} is damaged: {type(error).__name__}: {error!s:.100}") from None
        state = attributes_of(job) if isinstance(job, StandIn) else None
        if not state or type(state.get("_sis_kwargs")) is not dict or type(state.get("_sis_id_cache")) is not str:
            raise FolderError(f"{where} holds no Sisyphus job")
        return state

    def arguments(self) -> Arguments:
        """Return what the job was made with. This is read anew each time, as it can be large."""
        return Arguments.of_saved(self.saved_job())

    def _stored(self, prefix: str) -> Iterator[tuple[str, bytes, float]]:
        """Yield the name, content and time of the files that start with ``prefix``, from the archive if need be."""
        loose = sorted(name for name in self.files if name.startswith(prefix))
        for name in loose:
            path = os.path.join(self.path, name)
            with _reading(path), _opened(path) as file:
                yield name, _at_most(file, MAX_PICKLE_BYTES, path), modified_at(path)
        if ARCHIVE in self.files and (not loose or prefix != _SAVE):
            yield from (each for each in _archived(os.path.join(self.path, ARCHIVE), prefix) if each[0] not in loose)


Skipping = Callable[[JobFolder], contextlib.AbstractContextManager[None]]
"""Gives a block in which what goes wrong with a folder is noted, and passed over."""


def _archived(path: str, prefix: str) -> Iterator[tuple[str, bytes, float]]:
    with _reading(path), _opened(path) as file, tarfile.open(fileobj=file, mode="r:gz") as archive:
        for member in archive:
            # The header tells the size, so nothing is unpacked to find out.
            if member.offset_data + member.size > MAX_ARCHIVE_BYTES:
                raise _too_large(path, MAX_ARCHIVE_BYTES)
            name = member.name.removeprefix("./")
            if name.startswith(prefix) and member.isfile() and (content := archive.extractfile(member)):
                if member.size > MAX_PICKLE_BYTES:
                    raise _too_large(f"{name} in {path}", MAX_PICKLE_BYTES)
                yield name, content.read(), member.mtime


def _opened(path: str) -> IO[bytes]:
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        raise FolderError(f"{path} is no file")
    return open(path, "rb")


def _at_most(file: IO[bytes] | gzip.GzipFile, limit: int, path: str) -> bytes:
    pieces: list[bytes] = []
    size = 0
    while piece := file.read(1 << 16):
        pieces.append(piece)
        size += len(piece)
        if size > limit:
            raise _too_large(path, limit)
    return b"".join(pieces)


def _too_large(path: str, limit: int) -> FolderError:
    return FolderError(f"{path} holds more than the limit of {limit >> 20:,} MiB")


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        if reason := getattr(error, "strerror", None):
            raise FolderError(f"{path} cannot be read: {reason}") from None
        raise FolderError(f"{path} is damaged: {error}") from None


def modified_at(path: str) -> float:
    """Return when a file was last written, or 0 if it is missing."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0


def size_of(folder: str) -> int:
    """Return the bytes that deleting ``folder`` would free; what it only links to does not count."""
    seen, size = set(), 0
    for parent, _, names in () if os.path.islink(folder) else os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                size += status.st_size * (status.st_ino not in seen)
                seen.add(status.st_ino)
    return size
