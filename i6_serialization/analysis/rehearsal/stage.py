"""Runs a job's task until it has written its config. This changes classes for good, so only a child process may."""

from __future__ import annotations

import contextlib
import copy
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from typing import Any

from i6_serialization.analysis.checks.placeholders import draft_of, unknown
from i6_serialization.analysis.rehearsal.changes import changed_paths
from i6_serialization.analysis.rehearsal.drafts import ConfigFile, Draft
from i6_serialization.analysis.rehearsal.tasks import held_configs, may_write
from i6_serialization.analysis.rehearsal.worker import pickled_attributes, working_in
from i6_serialization.delayed import binding
from i6_serialization.errors import SerializationError
from i6_serialization.returnn.binding import ConfigBase
from i6_serialization.returnn.config import ReturnnConfig
from i6_serialization.returnn.texts import as_config, has_foreign_copier
from i6_serialization.values.contents import is_job, is_path, objects_within

_STARTS_PROGRAM = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
# Upstream's ReturnnConfigV2, and users' classes like it, ask a new Python which folders it finds by itself.
_ASKS_FOR_PATH = [sys.executable, "-c", "import sys; print(sys.path)"]
_REACHES_OUT = ("socket.connect", "socket.sendto", "os.kill", "os.killpg")
_READ_UNKNOWN = "its task reads a variable that is not set yet, and may decide otherwise with the real value"


class _Stop(BaseException):
    """Ends a task, past its ``except Exception``."""


class Stage:
    """Lets jobs write their configs into temporary folders, and stops a task that would do anything else.

    Args:
        with_copies: really copy the packages that a config keeps beside it.
        with_black: let upstream's config class format its file, which takes a process for each.
    """

    def __init__(self, *, with_copies: bool, with_black: bool) -> None:
        self._with_black = with_black
        self._draft = Draft("")
        self._is_guarded = False  # the job's code is running, and may change only the draft's folder
        self._is_writing = False  # a config's `write` is running
        self._stops_at_config = False  # the task is to end with the first config that it writes
        self._has_read_unknown = False  # the task has read an unset variable before it wrote a config
        self._black: str | None = None  # the formatter, if it may be started just now
        sys.dont_write_bytecode = True
        sys.addaudithook(self._guard)
        for cls in _with_subclasses(ReturnnConfig if ConfigBase is object else ConfigBase):
            if "write" in vars(cls):
                cls.write = self._watched(cls.write)
        if not with_copies:
            shutil.copytree = _make_folder_only  # type: ignore[assignment]
        binding.Variable.get = self._unknown_until_set(binding.Variable.get)  # type: ignore[method-assign, assignment]

    def perform(self, subject: Any, draft: Draft, *, runs_tasks: bool = True) -> Draft:
        """Write the configs of a job, or a bare config, into the draft's folder, and complete the draft."""
        self._draft, self._has_read_unknown = draft, False
        _note_awaited(subject, draft)
        try:
            if is_job(subject):
                self._perform_job(subject, runs_tasks)
            else:
                self._perform_config(subject)
        except (Exception, SystemExit, _Stop) as error:
            draft.error = draft.error or _reason(error)
        for file in draft.files:
            with contextlib.suppress(OSError), open(file.path, encoding="utf-8") as stream:
                file.text = stream.read()  # the task may have added to it
            file.text = file.text.replace(draft.folder, draft.real_folder or draft.folder)
        return draft

    def _perform_config(self, config: Any) -> None:
        self._stops_at_config = False
        with self._inside(None):
            if has_foreign_copier(config):
                os.chdir(os.path.join(self._draft.folder, "work"))
            as_config(config).write(os.path.join(self._draft.folder, "output", "returnn.config"))

    def _perform_job(self, job: Any, runs_tasks: bool) -> None:
        draft = self._draft
        draft.python = _path_text(vars(job).get("returnn_python_exe"))
        draft.returnn_root = _path_text(vars(job).get("returnn_root"))
        unpickled = pickled_attributes(job)
        if runs_tasks:
            vars(job).update(unpickled())
            with self._inside(job):
                draft.doubt = self._run_tasks(job)
        if draft.files or draft.error:
            draft.doubt = _READ_UNKNOWN if self._has_read_unknown else ""
            return
        vars(job).update(unpickled())  # the task may have changed the config halfway
        configs = held_configs(job)
        if configs:
            draft.doubt = f"{draft.doubt or 'no task writes a config'}, so this is the config that the job holds"
        self._stops_at_config = False
        with self._inside(job):
            for number, config in enumerate(configs, 1):
                config.write(os.path.join(draft.folder, "output", f"returnn{number if number > 1 else ''}.config"))

    def _run_tasks(self, job: Any) -> str:
        """Run the first task that writes a config. Return what stopped a task before that, if anything did."""
        doubt = ""
        try:
            tasks = [task for task in job.tasks() if may_write(type(job), task.name())]
        except (Exception, _Stop) as error:
            return f"its tasks cannot be listed yet ({_brief(error)})"
        for task in tasks:
            name = task.name()
            self._stops_at_config = not task.mini_task  # the rest of a long task is the work itself
            try:
                for arguments in task._args:
                    getattr(job, name)(*(arguments if isinstance(arguments, list | tuple) else [arguments]))
            except (Exception, SystemExit, _Stop) as error:
                doubt = doubt or f"its task {name!r} cannot be followed up to a config ({_brief(error)})"
            if self._draft.files or self._draft.error:
                break
        return doubt

    @contextlib.contextmanager
    def _inside(self, job: Any) -> Iterator[None]:
        with working_in(self._draft.folder, job):
            self._draft.environment = dict(os.environ)
            self._is_guarded = True
            try:
                yield
            finally:
                self._is_guarded = False

    def _guard(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_guarded:
            return
        if event in _STARTS_PROGRAM and not self._may_start(arguments):
            raise _Stop("it starts a program")
        if event in _REACHES_OUT:
            raise _Stop("it reaches another process or machine")
        for path in changed_paths(event, arguments):
            if path != os.devnull and not path.startswith(os.path.join(self._draft.folder, "")):
                raise _Stop(f"it would change {path}")

    def _may_start(self, arguments: tuple[Any, ...]) -> bool:
        """Tell whether an event's arguments, the program and then its command line, are those of a harmless one."""
        if self._black and arguments[:1] == (self._black,):
            return True
        return arguments[:2] == (sys.executable, _ASKS_FOR_PATH)

    def _unknown_until_set(self, get: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def get_or_unknown(variable: Any) -> Any:
            if variable.is_set():
                return get(variable)
            if not (self._is_writing or self._draft.files):
                self._has_read_unknown = True
            return unknown()

        return get_or_unknown

    def _watched(self, write: Callable[..., Any]) -> Callable[..., Any]:
        def watched_write(config: Any, path: Any, *more: Any, **options: Any) -> Any:
            if self._is_writing:  # a subclass calls its base
                return write(config, path, *more, **options)
            wanted = os.path.abspath(path)
            own = tuple(os.path.join(self._draft.folder, name, "") for name in ("work", "output"))
            target = wanted if wanted.startswith(own) else os.path.join(own[1], os.path.basename(wanted))
            self._write(config, target, lambda twin: write(twin, target, *more, **options))
            if self._stops_at_config or target != wanted:
                raise _Stop("it has written its config")
            return None

        return watched_write

    def _write(self, config: Any, path: str, write: Callable[[Any], Any]) -> None:
        draft = self._draft
        folder = os.path.dirname(path)
        self._is_writing = True
        try:
            before = set(os.listdir(folder))
            twin = copy.copy(draft_of(config, awaited_paths=draft.awaited))
            if not isinstance(twin, ReturnnConfig):
                twin.config = copy.copy(twin.config)  # upstream's adds the post config to it
                self._black = getattr(twin, "_black_path", None) if self._with_black else None
                twin.black_formatting = bool(twin.black_formatting and self._black)
            write(twin)
            with open(path, encoding="utf-8") as stream:
                text = stream.read()
        except (Exception, _Stop) as error:
            draft.error = _reason(error)
            raise _Stop("its config cannot be written") from None
        finally:
            self._is_writing, self._black = False, None
        beside = sorted(set(os.listdir(folder)) - before - {os.path.basename(path)})
        draft.files[:] = [file for file in draft.files if file.path != path]
        draft.files.append(ConfigFile(path, text, [os.path.join(folder, name) for name in beside]))


def _note_awaited(subject: Any, draft: Draft) -> None:
    """Note the inputs of a job or config that other jobs have yet to make."""
    paths = subject._sis_inputs if is_job(subject) else filter(is_path, objects_within(subject))
    for path in paths:
        is_variable = isinstance(path, binding.Variable)
        if (path.creator is not None or is_variable) and not os.path.exists(path.get_path()):
            draft.awaited[path.get_path()] = str(getattr(path.creator, "__dict__", {}).get("url", ""))
            if is_variable:
                draft.unset_variables.append(path.rel_path())
    draft.unset_variables = sorted(set(draft.unset_variables))


def _make_folder_only(source: Any, target: Any, *more: Any, **options: Any) -> Any:
    os.listdir(source)  # fails as the copy would
    os.makedirs(target, exist_ok=True)
    return target


def _with_subclasses(cls: Any) -> set[Any]:
    return {cls}.union(*map(_with_subclasses, cls.__subclasses__()))


def _path_text(path: Any) -> str:
    if is_path(path):
        return str(path.get_path())
    return path if isinstance(path, str) else ""


def _brief(error: BaseException) -> str:
    return str(error) if isinstance(error, _Stop) else f"{type(error).__name__}: {error}".partition("\n")[0]


def _reason(error: BaseException) -> str:
    if isinstance(error, SerializationError):
        return str(error)
    if isinstance(error, _Stop):
        return f"writing this was stopped, as {error}; only the job itself may do that."
    return f"writing this fails ({type(error).__name__}: {error}); correct or remove the value at fault."
