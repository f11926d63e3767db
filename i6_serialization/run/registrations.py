"""Carries the driver's `register_state` and `register` calls to a worker, which does not run the script."""

from __future__ import annotations

import contextlib
import functools
import io
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator

from i6_serialization.run.call_pickle import CallPickler
from i6_serialization.values.registered import register_state, state_functions


def pack_registrations() -> tuple[bytes, ...]:
    """Return a pickle for each registration. The call itself may hash or write any class.

    One that cannot travel is left out: it may have nothing to do with the call, or the worker may import it.
    """
    packed = []
    for registration in _registrations():
        buffer = io.BytesIO()
        with contextlib.suppress(Exception):
            CallPickler(buffer).dump(registration)
            packed.append(buffer.getvalue())
    return tuple(packed)


def _registrations() -> Iterator[Callable[[], None]]:
    for cls, function in state_functions():
        yield functools.partial(register_state, cls, function)
    if registry := sys.modules.get("i6_serialization.emit.registry"):  # slow to import, and without it there are none
        for cls, form, subclasses in registry.registered_forms():
            yield functools.partial(registry.register, cls, form, subclasses=subclasses)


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
    for register in registrations:
        register()
