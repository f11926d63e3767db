"""The file for anything that can be a target: our configs, upstream's, and bare collections or serializer objects."""

from __future__ import annotations

import contextlib
import copy
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

from i6_serialization.delayed.resolve import as_in_worker
from i6_serialization.files import replacing, write_text
from i6_serialization.objects.pieces import Destination, has_pieces, writing_for
from i6_serialization.returnn.config import ReturnnConfig


def as_config(obj: Any) -> Any:
    """Return ``obj`` if it is a config, and else an empty config that has it as its epilog."""
    return obj if hasattr(obj, "python_epilog_hash") else ReturnnConfig({}, python_epilog=obj)


def copies_packages(obj: Any) -> bool:
    """Tell whether ``obj`` is a collection, of any class, that copies packages beside its config."""
    attributes = {} if isinstance(obj, type) else getattr(obj, "__dict__", {})
    return bool(attributes.get("make_local_package_copy"))


def has_foreign_copier(config: Any) -> bool:
    """Tell whether asking for the text copies packages to ``../output``, as upstream's collections do."""
    from i6_serialization.values.contents import objects_within  # slow to import

    return any(copies_packages(obj) and not has_pieces(obj) for obj in objects_within(config))


def text_of(obj: Any) -> str:
    """Return the text of the config file. ``obj`` is not changed, and no file is left behind."""
    config = as_config(obj)
    with _as_in_job(config):
        if isinstance(config, ReturnnConfig):
            return config.text()
        with writing_for(Destination(before_writing=lambda work: None), config.config):
            text: str = copy.deepcopy(config)._serialize()  # upstream's changes the object, and so its hash
        return text


def write_config(obj: Any, path: str) -> None:
    """Write the config file, and its folder if that is missing."""
    config = as_config(obj)
    path = os.path.abspath(path)
    folder = os.path.dirname(path)
    with _as_in_job(config, copies_to=folder):
        if isinstance(config, ReturnnConfig):
            config.write(path)
            return
        os.makedirs(folder, exist_ok=True)
        twin = copy.deepcopy(config)
        twin.black_formatting = False
        if twin.staged_network_dict:
            twin._write_network_stages(path)
        with writing_for(Destination(before_writing=lambda work: work(folder)), config.config):
            write_text(path, twin._serialize())


def copy_into(source: str, folder: str) -> None:
    """Copy a file or tree into ``folder``, replacing each file atomically."""
    target = os.path.join(folder, os.path.basename(source))
    if os.path.isdir(source):
        shutil.copytree(source, target, copy_function=_copy_file, dirs_exist_ok=True)
    else:
        _copy_file(source, target)


def _copy_file(source: str, target: str) -> None:
    with open(source, "rb") as old, replacing(target) as new:
        shutil.copyfileobj(old, new)


@contextlib.contextmanager
def _as_in_job(config: Any, copies_to: str | None = None) -> Iterator[None]:
    """Let paths give their values, and catch the copies of upstream's collections in a temporary job folder."""
    with as_in_worker(), contextlib.ExitStack() as stack:
        if not has_foreign_copier(config):
            yield
            return
        job = stack.enter_context(tempfile.TemporaryDirectory(prefix="i6-"))
        work, output = os.path.join(job, "work"), os.path.join(job, "output")
        os.mkdir(work)
        os.mkdir(output)
        stack.callback(os.chdir, os.getcwd())
        os.chdir(work)
        yield
        if copies_to:
            for name in os.listdir(output):
                copy_into(os.path.join(output, name), copies_to)
