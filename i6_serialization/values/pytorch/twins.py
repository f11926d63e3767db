"""Builds fresh layers to compare with, and leaves the random numbers of every thread alone."""

from __future__ import annotations

import functools
import importlib
import sys
import threading
from collections.abc import Callable
from typing import Any

_mode_lock = threading.Lock()  # a mode holds for one thread, but torch notes in globals whether any is active


def fresh_twins(build: Callable[[], Any]) -> tuple[Any, Any]:
    """Return the results of two calls of ``build``, or one result twice if the call draws no random numbers."""
    with _mode_lock, sys.modules["torch"].inference_mode(False), _own_generator_mode()() as mode:
        twin = build()
        return twin, build() if mode.has_drawn else twin


@functools.cache
def _own_generator_mode() -> Any:
    torch = sys.modules["torch"]
    modes: Any = importlib.import_module("torch.utils._python_dispatch")

    class OwnGenerator(modes.TorchDispatchMode):  # type: ignore[misc]
        """Hands each random operation a generator of its own. One that takes no generator raises."""

        def __init__(self) -> None:
            super().__init__()
            self.generator = torch.Generator().manual_seed(0)
            self.has_drawn = False

        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # or torch imports its compiler, which takes seconds

        def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            kwargs = kwargs or {}
            if torch.Tag.nondeterministic_seeded not in func.tags or kwargs.get("generator") is not None:
                return func(*args, **kwargs)
            self.has_drawn = True
            return func.overloadpacket(*args, **{**kwargs, "generator": self.generator})

    return OwnGenerator
