"""Keeps cached bytecode from hiding an edit of a recipe, and from being written into Sisyphus's work folder."""

from __future__ import annotations

import importlib.machinery as machinery
import importlib.util
import os
import sys
from types import CodeType
from typing import Any

from i6_serialization.source.homes import is_installed_path


def work_folder() -> str | None:
    """Return the real path of the folder that holds the jobs, with a final slash; ``None`` without Sisyphus."""
    settings = sys.modules.get("sisyphus.global_settings")
    if not hasattr(settings, "BASE_DIR"):
        return None
    return os.path.join(os.path.realpath(os.path.join(settings.BASE_DIR, settings.WORK_DIR)), "")  # type: ignore[union-attr]


def is_in_work_folder(path: str) -> bool:
    """Tell whether ``path`` is in the folder that holds the jobs."""
    work = work_folder()
    return work is not None and os.path.join(os.path.realpath(path), "").startswith(work)


class _RecipeLoader(machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        # Python compares only the size and the whole second of the last edit.
        try:
            is_stale = os.stat(importlib.util.cache_from_source(self.path)).st_mtime <= os.stat(self.path).st_ctime
        except OSError:
            is_stale = False
        if is_stale:
            return self.source_to_code(self.get_data(self.path), self.path)
        return super().get_code(fullname)

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        if not is_in_work_folder(path):
            super().set_data(path, data, _mode=_mode)


def _finder_of(folder: str) -> machinery.FileFinder:
    if is_installed_path(folder) or not os.path.isdir(folder):
        raise ImportError("left to the next hook", path=folder)
    return machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_RecipeLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


def distrust_old_bytecode() -> None:
    """From now on, compile anew each file of the user's that was changed after its bytecode was made."""
    if _finder_of not in sys.path_hooks:
        sys.path_hooks.insert(0, _finder_of)
        for folder in [folder for folder in sys.path_importer_cache if not is_installed_path(folder)]:
            del sys.path_importer_cache[folder]
