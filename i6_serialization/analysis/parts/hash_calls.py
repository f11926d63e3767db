"""Finds what foreign code hashes, by watching it call ``sis_hash_helper``."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from i6_serialization.hashing.encode import Encoder, before_encoding


class Hashed(NamedTuple):
    """A value that was hashed, and the bytes that it gave."""

    value: Any
    encoding: bytes


class _Caught(BaseException):
    """Ends a call early. Its argument is the value that was about to be hashed."""


def first_hashed(function: Callable[[], Any]) -> list[Any]:
    """Run ``function`` only up to its first call of Sisyphus's ``sis_hash``; return that value in a list, if any."""
    code = _code_of_sis_hash()

    def on_call(frame: FrameType, event: str, _: Any) -> None:
        if frame.f_code is code:
            raise _Caught(frame.f_locals.get("obj"))

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        function()
    except _Caught as caught:
        return [caught.args[0]]
    finally:
        sys.settrace(before)
    return []


def first_hashed_with_ours(function: Callable[[], Any]) -> list[Any]:
    """Like `first_hashed`, for the first value that holds one of our objects. This needs no tracing, which is slow."""
    code = _code_of_sis_hash()

    def look_up_the_stack() -> None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code is not first_hashed_with_ours.__code__:
            if frame.f_code is code:
                raise _Caught(frame.f_locals.get("obj"))
            frame = frame.f_back

    token = before_encoding.set(look_up_the_stack)
    try:
        function()
    except _Caught as caught:
        return [caught.args[0]]
    finally:
        before_encoding.reset(token)
    return []


def _code_of_sis_hash() -> Any:
    return getattr(getattr(sys.modules.get("sisyphus.tools"), "sis_hash", None), "__code__", None)


def hashed_during(function: Callable[[], Any]) -> tuple[Any, list[Hashed]]:
    """Call ``function``; return its result, and its outermost calls of Sisyphus's hasher or ours. Per thread."""
    theirs = getattr(sys.modules.get("sisyphus.hash"), "sis_hash_helper", None)
    ours_code, theirs_code = Encoder.encode.__code__, getattr(theirs, "__code__", None)
    calls: list[Hashed] = []
    running: list[Any] = []

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        if running or not (frame.f_code is theirs_code or frame.f_code is ours_code):
            return None
        running.append(frame.f_locals.get("obj"))
        frame.f_trace_lines = False
        return on_return

    def on_return(frame: FrameType, event: str, result: Any) -> Any:
        if event == "return":
            value = running.pop()
            if isinstance(result, bytes):
                calls.append(Hashed(value, result))
        return on_return

    # Unlike a profile function, this is not called for built-ins, and that of a running tool can be put back.
    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        result = function()
    finally:
        sys.settrace(before)
    return result, calls
