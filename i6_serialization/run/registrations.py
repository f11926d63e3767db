"""Carries the driver's `register_state` calls to a worker, which would otherwise key a call by other states."""

from __future__ import annotations

import contextlib
import io
import pickle
from collections.abc import Iterable, Iterator

from i6_serialization.run.call_pickle import CallPickler
from i6_serialization.values.registered import register_state, used_registrations


def pack_registrations() -> tuple[bytes, ...]:
    """Return a pickle for each registration that a key may rest on.

    One that cannot travel is left out: it may have nothing to do with the call, or the worker may import it.
    """
    packed = []
    for registration in used_registrations():
        buffer = io.BytesIO()
        with contextlib.suppress(Exception):
            CallPickler(buffer).dump(registration)
            packed.append(buffer.getvalue())
    return tuple(packed)


@contextlib.contextmanager
def registering(packed: Iterable[bytes]) -> Iterator[None]:
    """Make the registrations in this process. Load the call within this context.

    They are read first, so that the call's own copies of a script's classes have the last word, and made last, so that
    no module that the call imports replaces them.
    """
    registrations = []
    for each in packed:
        with contextlib.suppress(Exception):
            registrations.append(pickle.loads(each))
    yield
    for cls, function in registrations:
        register_state(cls, function)
