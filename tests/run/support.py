"""Calls that leave marks in a folder, so that tests can see what ran and decide when it ends."""

import os
import pathlib
import time


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def marked(folder, name):
    """Note the start, wait while `hold-NAME` exists, and fail if `fail-NAME` does."""
    folder = pathlib.Path(folder)
    with open(folder / "started", "a") as file:
        file.write(f"{name}\n")
    wait_until(lambda: not (folder / f"hold-{name}").exists())
    if (folder / f"fail-{name}").exists():
        raise ValueError(f"{name} diverged")
    return [name.upper()]


def started(folder):
    path = pathlib.Path(folder) / "started"
    return sorted(path.read_text().split()) if path.exists() else []


def surroundings(*names):
    return os.getcwd(), *map(os.environ.get, names)
