"""Keeps Python's garbage collector from searching a growing graph again and again, which is a quarter of its time."""

from __future__ import annotations

import atexit
import gc

_USUAL_THRESHOLDS = gc.get_threshold()
_NEW_OBJECTS_BETWEEN_SEARCHES = 2_000_000
_NEVER = 1 << 30


def collect_only_new_garbage() -> None:
    """From now on, search each object once. What a recipe drops soon is still freed, and a graph stays to the end."""
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_SEARCHES, _NEVER)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)  # or Python would search everything on its way out


def collect_all_garbage() -> None:
    """Undo `collect_only_new_garbage`, as for a sweep that makes and drops one large config after the other."""
    gc.set_threshold(*_USUAL_THRESHOLDS)
    atexit.unregister(gc.freeze)
