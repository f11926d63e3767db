"""Starts the script `probe` with a job's Python, and exchanges requests and answers with it."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
from typing import Any, NamedTuple

_PROBE = os.path.join(os.path.dirname(__file__), "probe.py")
_SECONDS_TO_IMPORT = 300  # for RETURNN and torch, from a slow file system


class Runtime(NamedTuple):
    """What RETURNN is started with. An empty ``returnn_root`` means the RETURNN that ``python`` has installed."""

    python: str
    returnn_root: str
    environment: tuple[tuple[str, str], ...]


class ProbeProcess:
    """One running `probe`, which is started again after it has ended. ``failure`` says why it could not start."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._process: subprocess.Popen[bytes] | None = None
        self.failure = self._start()

    def _start(self) -> str:
        try:
            self._process = subprocess.Popen(
                [self._runtime.python, _PROBE, self._runtime.returnn_root],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=dict(self._runtime.environment),
                bufsize=0,
                start_new_session=True,  # so that whatever a config starts can be ended with it
            )
        except OSError as error:
            return str(error.strerror)
        greeting = self._read(_SECONDS_TO_IMPORT)
        failure = "it does not run a Python script" if greeting is None else str(greeting.get("error", ""))
        if failure:
            self.close()
        return failure

    def ask(self, request: dict[str, Any]) -> dict[str, Any] | None:
        """Return the probe's answer, or ``None`` if it gives none."""
        if self._process is None and self._start():
            return None
        assert self._process and self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
        answer = self._read(2 * request["seconds"] + _SECONDS_TO_IMPORT)
        if answer is None:
            self.close()
        return answer

    def _read(self, seconds: float) -> dict[str, Any] | None:
        assert self._process and self._process.stdout
        while select.select([self._process.stdout], [], [], seconds)[0] and (line := self._process.stdout.readline()):
            if line.startswith(b"{"):  # a script that starts Python may print first
                answer: dict[str, Any] = json.loads(line)
                return answer
        return None

    def close(self) -> None:
        """End the process, and all that it has started."""
        if self._process:
            with self._process, contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process = None
