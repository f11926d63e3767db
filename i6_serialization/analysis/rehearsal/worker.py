"""A job as a Sisyphus worker gets it: from a pickle, in its folder, with its environment."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from i6_serialization.delayed.resolve import as_in_worker
from i6_serialization.errors import SerializationError
from i6_serialization.values.contents import is_job, is_path


def pickled_attributes(job: Any) -> Callable[[], dict[str, Any]]:
    """Pickle the job's attributes, and return a function that unpickles them. Paths and jobs stay as they are."""
    kept: list[Any] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: Any) -> int | None:
            if not (is_path(obj) or is_job(obj)):
                return None
            kept.append(obj)
            return len(kept) - 1

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return kept[index]

    buffer = io.BytesIO()
    try:
        Pickler(buffer).dump({name: value for name, value in vars(job).items() if not name.startswith("_sis_")})
    except Exception as error:
        raise SerializationError(
            f"Sisyphus cannot pickle this job ({type(error).__name__}: {error}); give it only values that pickle."
        ) from None
    return lambda: dict(Unpickler(io.BytesIO(buffer.getvalue())).load())


@contextlib.contextmanager
def working_in(folder: str, job: Any) -> Iterator[None]:
    """Let ``folder`` be the job's folder within the block. Without a job, the current folder stays."""
    start, search_path, environment = os.getcwd(), list(sys.path), dict(os.environ)
    for name in ("work", "output", "tmp"):
        os.makedirs(os.path.join(folder, name), exist_ok=True)
    tempfile.tempdir = os.path.join(folder, "tmp")
    try:
        if job is None:
            os.environ.pop("PYTHONPATH", None)
        else:
            _move_job(job, folder)
        with as_in_worker():
            yield
    finally:
        os.chdir(start)
        sys.path[:] = search_path
        os.environ.clear()
        os.environ.update(environment)
        if job is not None:
            vars(job).pop("_sis_path", None)


def _move_job(job: Any, folder: str) -> None:
    """Make the job's own paths lead into ``folder``. No guard sees what a library written in C, such as HDF5, does."""
    real = job._sis_path()
    job._sis_path = lambda *a, **k: folder + type(job)._sis_path(job, *a, **k).partition(real)[2]
    os.chdir(os.path.join(folder, "work"))
    for output in getattr(job, "_sis_output_dirs", ()):
        os.makedirs(output.get_path(), exist_ok=True)
    sys.modules["sisyphus"].gs.TMP_PREFIX = os.path.join(folder, "tmp", "sis_")
    if modifier := getattr(job, "_sis_environment", None):
        modifier.modify_environment()
