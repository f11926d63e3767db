"""``write TARGET -o DIR``: one file in ``DIR/NAME.HASH/`` for each config, or for each job that writes one."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable
from typing import Any

from i6_serialization.cli.bytecode import is_in_work_folder
from i6_serialization.cli.graphs import load_targets
from i6_serialization.cli.plain_configs import FILE_NAME, is_assigned
from i6_serialization.cli.selection import add_job_arguments, has_jobs, plain_names, selected_configs
from i6_serialization.cli.targets import (
    Target,
    about,
    add_target_arguments,
    config_text,
    hashed_configs,
    is_rasr_config,
)
from i6_serialization.cli.terminal import printable
from i6_serialization.errors import TargetError
from i6_serialization.files import write_text
from i6_serialization.sweep.generator import Generator

_RETURNN_FILE = "returnn.config"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the target and the output folder."""
    add_target_arguments(parser)
    add_job_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder to write into")


def run(options: argparse.Namespace) -> int:
    """Write the files, and print name, hash and file for each. A sweep's points with one hash are written once."""
    start = os.getcwd()  # the recipe may change it
    target = load_targets(options.targets, options, prefers_value=True)
    if has_jobs(target):
        _write_jobs(target, options, start)
    else:
        _write_configs(target, options, start)
    return 0


def _write_configs(target: Target, options: argparse.Namespace, start: str) -> None:
    from i6_serialization.returnn.texts import write_config  # after the target, whose folder may bring i6_core

    is_sweep = isinstance(target.value, Generator)
    named = _staying_in(options.output, selected_configs(target, options))
    if not is_sweep:  # whose points are made one by one, and may be too many to hold
        named = list(named)  # so that a bad name is refused before any file is written
    for name, config, digest, is_first in hashed_configs(named):
        if is_sweep and not is_first:
            continue
        file_name = _file_name(config)
        file = os.path.join(options.output, f"{name}.{digest}", file_name)
        with about(name):
            if file_name == _RETURNN_FILE:
                write_config(config, os.path.join(start, file))
            else:
                text = config_text(config)
                os.makedirs(os.path.dirname(os.path.join(start, file)), exist_ok=True)
                write_text(os.path.join(start, file), text)
        print(name, digest, file)


def _staying_in(folder: str, named: Iterable[tuple[str, Any]]) -> Iterable[tuple[str, Any]]:
    for name, config in named:
        if os.path.isabs(name) or os.pardir in name.split(os.sep):
            raise TargetError(f"the name {name!r} would lead out of {folder}; change it.")
        yield name, config


def _file_name(config: Any) -> str:
    if is_rasr_config(config):
        return "rasr.config"
    return FILE_NAME if is_assigned(config) else _RETURNN_FILE


def _write_jobs(target: Target, options: argparse.Namespace, start: str) -> None:
    from i6_serialization.cli.drafts import written_drafts
    from i6_serialization.returnn.texts import copy_into

    if is_in_work_folder(os.path.join(start, options.output)):
        raise TargetError(f"{options.output} is in the work folder, which only Sisyphus may change; choose another.")
    for named, draft in written_drafts(target, options, with_copies=True):
        kind, _, digest = named.short_id.partition(".")
        folder = os.path.join(options.output, named.short_id)
        os.makedirs(os.path.join(start, folder), exist_ok=True)
        for file in draft.files:
            for beside in file.beside:
                copy_into(beside, os.path.join(start, folder))
            path = os.path.join(folder, os.path.basename(file.path))
            write_text(os.path.join(start, path), file.text)
            print(printable(next(iter(plain_names(named.names)), kind)), digest, path)
