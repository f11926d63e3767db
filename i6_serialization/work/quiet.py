"""Which differences under the same id are shown only on request, because they do not change a result."""

from __future__ import annotations

import fnmatch
import functools
import re
import sys
from collections.abc import Iterable

from i6_serialization.errors import ArgumentError

SETTING = "STATUS_QUIET"
"""The list in ``settings.py`` by which users add to the quiet list."""

ACCEPTED = "accepted"

QUIET_NAMES = {
    "a resource": (
        "rqmt *_rqmt rqmt_* *_rqmts mem memory cpu cpus gpu gpus gpu_mem use_gpu device mini_task sbatch_args "
        "qsub_args rtf threads num_threads n_threads num_workers n_workers n_jobs distributed_launch_cmd "
        "use_cache_manager cache_size tf_session_opts dry_run_* stop_for_resubmission_when_low_time_left "
        "packages make_local_package_copy"
    ),
    "logging": (
        "log log_file log_level log_verbosity verbose verbosity log_batch_size log_grad_norm log_memory_usage "
        "*_log_memory_usage watch_memory use_tensorboard tensorboard_opts use_lovely_tensors use_train_proc_manager "
        "debug_print_* torch_profile log_config log_post_config"
    ),
    "which checkpoints to keep": "keep_epochs cleanup_old_models save_interval",
    "where a program is": (
        "*_exe *_exe_path *_executable executable *_binary *_binary_path binary_path *_binary_folder "
        "returnn_root python_home python_program_name"
    ),
}


@functools.cache
def is_quiet_name(step: str) -> str:
    """Return why a difference below this argument, attribute or key does not matter, or nothing."""
    name = name_in(step)
    reasons = (why for why, names in QUIET_NAMES.items() if any(fnmatch.fnmatchcase(name, n) for n in names.split()))
    return next(reasons, "")


def name_in(step: str) -> str:
    """Return the name of the attribute or key that a step leads to."""
    return step.strip(".[]\"'")


class QuietList:
    """The built-in names, and the user's own patterns.

    Args:
        patterns: Each is a name, or a whole path as the report shows it, with ``*`` for any text.
    """

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        # Brackets are a part of paths, so these are no patterns of fnmatch.
        texts = [re.escape(pattern.replace("'", '"')).replace(r"\*", ".*") for pattern in patterns]
        self._own = re.compile("|".join(f"(?:{text})" for text in texts)) if texts else None

    @classmethod
    def of_settings(cls, more: Iterable[str] = ()) -> QuietList:
        """Return the list with what ``settings.py`` adds, and ``more``."""
        patterns = getattr(sys.modules.get("sisyphus.global_settings"), SETTING, ())
        if not isinstance(patterns, list | tuple | set) or not all(isinstance(each, str) for each in patterns):
            raise ArgumentError(f'{SETTING} in settings.py is {patterns!r:.100}; make it a list like ["num_readers"].')
        return cls([*patterns, *more])

    def reason(self, steps: tuple[str, ...]) -> str:
        """Return why the difference at the end of these steps is quiet, or nothing."""
        return next(filter(None, map(is_quiet_name, steps)), "") or self.own_reason(steps)

    def own_reason(self, steps: tuple[str, ...]) -> str:
        """Like `reason`, for the user's patterns alone. One matches any run of the steps."""
        if self._own is None:
            return ""
        runs = ("".join(steps[start:end]) for end in range(len(steps) + 1) for start in range(end))
        texts = [*map(name_in, steps), *(run.removeprefix(".") for run in runs)]
        return "on your quiet list" if any(map(self._own.fullmatch, texts)) else ""
