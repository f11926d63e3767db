"""``write TARGET -o DIR``: one ``DIR/NAME.HASH/returnn.config`` for each config."""

import argparse
import os

from i6_serialization.cli.targets import about, add_target_arguments, hashed_configs, load_target
from i6_serialization.errors import TargetError
from i6_serialization.sweep.generator import Generator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the target and the output folder."""
    add_target_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder to write into")


def run(options: argparse.Namespace) -> int:
    """Write the files, and print name, hash and file for each. A sweep's points with one hash are written once."""
    target = load_target(options.target)
    from i6_serialization.returnn.texts import write_config  # after the target, whose folder may bring i6_core

    for name, config, digest, is_first in hashed_configs(target, options):
        if isinstance(target.value, Generator) and not is_first:
            continue
        if os.path.isabs(name) or os.pardir in name.split(os.sep):
            raise TargetError(f"the name {name!r} would lead out of {options.output}; change it.")
        file = os.path.join(options.output, f"{name}.{digest}", "returnn.config")
        with about(name):
            write_config(config, file)
        print(name, digest, file)
    return 0
