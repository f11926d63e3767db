"""Find a future in a value that was refused, since the refusal itself only speaks of a lock inside it."""

from __future__ import annotations

import contextlib
import os
import pickle
from typing import Any

ADVICE_ON_FUTURES = "it is or holds a future, which has no value yet. Pass the future's result() instead."


def holds_future(value: Any) -> bool:
    """Tell whether ``value`` is a ``concurrent.futures.Future`` or has one inside."""
    from concurrent.futures import Future

    futures = []

    class Search(pickle.Pickler):
        def persistent_id(self, obj: Any) -> str | None:
            if isinstance(obj, Future):
                futures.append(obj)
            return "skipped" if isinstance(obj, Future) or callable(obj) else None

    with contextlib.suppress(Exception), open(os.devnull, "wb") as nowhere:  # it may fail for another reason
        Search(nowhere, pickle.HIGHEST_PROTOCOL).dump(value)
    return bool(futures)
