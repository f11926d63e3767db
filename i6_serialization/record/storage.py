"""Where an object keeps its record: in its ``__dict__`` or, if it has only slots, in a table by its ``id``."""

from __future__ import annotations

from typing import Any

from i6_serialization.values.markers import RECORD, standing_in

KEY = RECORD

_of_slotted: dict[int, Any] = {}


def stored(obj: Any) -> Any:
    """Return what `store` was given for ``obj``, or ``None``."""
    # Asking the type first spares a proxy's __getattr__.
    return vars(obj).get(KEY) if type(obj).__dictoffset__ else _of_slotted.get(id(obj))


def store(obj: Any, value: Any) -> None:
    """Keep ``value`` with ``obj``, even a frozen one. Its class must have been through `make_room`."""
    if type(obj).__dictoffset__:
        vars(obj)[KEY] = value
    else:
        _of_slotted[id(obj)] = value


def make_room(cls: Any) -> None:
    """Have instances without a ``__dict__`` clear their entry when they go; they may not allow weak references."""
    finalize = getattr(cls, "__del__", None)
    if cls.__dictoffset__ or hasattr(finalize, "_clears_record"):
        return
    forget = _forget  # module globals may be gone when the last instances go

    def __del__(self: Any) -> None:
        forget(id(self))
        if finalize is not None:
            finalize(self)

    vars(__del__)["_clears_record"] = True
    cls.__del__ = standing_in(__del__, finalize)


def _forget(key: int, table: dict[int, Any] = _of_slotted) -> None:
    table.pop(key, None)
