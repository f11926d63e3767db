"""`guard`, for ``settings.py``. That file runs in every worker too, so this module imports almost nothing."""

from __future__ import annotations

import functools
import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

from i6_serialization.decisions import ids
from i6_serialization.decisions.file import FILE_NAME
from i6_serialization.errors import ArgumentError, SerializationError

if TYPE_CHECKING:
    from i6_serialization.guarding.holder import Holder

_hours: float | None = None


def guard(settings: dict[str, Any], hours: float = 1) -> None:
    """Let no expensive job run again until you have said so. Call this at the end of Sisyphus's ``settings.py``.

    The manager then holds each job that would repeat earlier work, and logs the cause. ``i6-serialization accept``
    records your decision in the setup's ``hashes.accepted``, and this call puts that file in force. Only a decision
    changes a job's id; the guard itself enters no hash. Your own ``engine`` and ``SIS_HASH`` stay in use.

    Args:
        settings: The result of ``globals()`` in ``settings.py``.
        hours: A job is held if its predecessor, and the followers that would run again with it, took at least this
            long together. With 0 every such job is held, and with ``float("inf")`` none.
    """
    global _hours
    if not isinstance(settings, dict) or settings.get("__name__") != "sisyphus.global_settings":
        raise ArgumentError("guard takes the globals of Sisyphus's settings.py; write guard(globals(), hours=1) there.")
    if isinstance(hours, bool) or not isinstance(hours, int | float) or not hours >= 0:
        raise ArgumentError(f"hours is {hours!r:.100}; pass a number that is 0 or more, such as hours=0.5.")
    if _hours is None:
        _once_jobs_are_defined(functools.partial(_install, settings))
    _hours = hours
    ids.put_in_force(os.path.abspath(os.path.join(settings.get("BASE_DIR", ""), FILE_NAME)))
    if _is_manager():
        try:
            ids.in_force()
        except (SerializationError, OSError) as error:
            _stop_manager(f"since going on could retrain. {error}")


def _is_manager() -> bool:
    is_ours = "i6_serialization.cli" in sys.modules
    return not is_ours and not {"m", "manager"}.isdisjoint(sys.argv[1:]) and "worker" not in sys.argv


def _stop_manager(why: str) -> NoReturn:
    """End the process from any thread. Sisyphus would catch even `SystemExit`, and then report success."""
    sys.stdout.flush()
    print(f"i6_serialization: the manager stops, {why}", file=sys.stderr, flush=True)
    os._exit(1)


def _once_jobs_are_defined(action: Callable[[], None]) -> None:
    """Run ``action`` as soon as the class `Job` exists. The module that defines it is what loads ``settings.py``."""

    class Watcher:
        @staticmethod
        def find_spec(*_: Any) -> None:
            if hasattr(sys.modules.get("sisyphus.job"), "Job"):
                # A new list, since Python is going through the old one.
                sys.meta_path = [finder for finder in sys.meta_path if finder is not Watcher]
                action()

    sys.meta_path.insert(0, Watcher)
    Watcher.find_spec()


def _install(settings: dict[str, Any]) -> None:
    job_class = sys.modules["sisyphus.job"].Job
    hash_of, make_engine = job_class._sis_hash_static.__func__, settings["engine"]

    @functools.wraps(hash_of)
    def decided_hash(cls: type, parsed_args: dict[str, Any]) -> str:
        own_hash: str = hash_of(cls, parsed_args)
        try:
            decisions = ids.in_force()
            return decisions.decided_hash(cls, own_hash) if decisions else own_hash
        except (SerializationError, OSError) as error:
            if _is_manager():
                _stop_manager(f"since going on could reuse a wrong result. {error}")
            if not _callers_in("sisyphus.worker"):
                raise
            logging.warning("i6_serialization: %s", error)  # a worker's own job has its id already
            return own_hash

    @functools.wraps(make_engine)
    def guarded_engine(*args: Any, **kwargs: Any) -> Any:
        engine = make_engine(*args, **kwargs)
        _watch(engine, settings)
        return engine

    job_class._sis_hash_static = classmethod(decided_hash)
    settings["engine"] = guarded_engine


def _watch(engine: Any, settings: dict[str, Any]) -> None:
    """Look at the graph whenever the manager starts a round, and once more before a job that came later would start."""
    start_round, submit, targets = engine.reset_cache, engine.submit, _targets_of_manager(settings)

    @functools.cache
    def holder() -> Holder:
        from i6_serialization.guarding.holder import Holder

        return Holder(_hours or 0, targets)

    def guarded_reset_cache() -> None:
        start_round()
        if _callers_in("sisyphus.manager"):
            holder().look()

    def guarded_submit(task: Any) -> Any:
        if _callers_in("sisyphus.manager") and holder().holds(task._job):
            return None
        return submit(task)

    def guarded_create_aliases(jobs: Iterable[Any]) -> None:
        # If an alias is younger than its job, its link is all by which the next manager can find the predecessor.
        create_aliases(holder().not_held(jobs))

    engine.reset_cache, engine.submit = guarded_reset_cache, guarded_submit
    if _callers_in("sisyphus.manager"):
        manager = vars(sys.modules["sisyphus.manager"])
        create_aliases, manager["create_aliases"] = manager["create_aliases"], guarded_create_aliases


def _targets_of_manager(settings: dict[str, Any]) -> list[str]:
    """Return the configs that ``sis m`` was given, or those that it takes by default."""
    for frame in _callers_in("sisyphus.manager"):
        if given := getattr(frame.f_locals.get("args"), "config_files", None):
            return list(given)
    is_file = os.path.isfile(settings["CONFIG_FILE_DEFAULT"])
    return [settings["CONFIG_FILE_DEFAULT" if is_file else "CONFIG_FUNCTION_DEFAULT"]]


def _callers_in(module: str) -> list[FrameType]:
    """Return the running calls of a module's functions. Sisyphus has no other sign of what its process is for."""
    return [frame for frame, _ in traceback.walk_stack(sys._getframe()) if frame.f_globals.get("__name__") == module]
