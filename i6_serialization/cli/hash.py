"""``hash TARGET``: for one config just its hash; for several, name and hash on each line; for a graph, the job ids."""

import argparse

from i6_serialization.cli.graphs import load_targets
from i6_serialization.cli.selection import add_only_argument, has_jobs, selected_configs, selected_jobs
from i6_serialization.cli.targets import add_target_arguments, hashed_configs
from i6_serialization.cli.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    add_only_argument(parser)


def run(options: argparse.Namespace) -> int:
    """Print the hashes."""
    target = load_targets(options.targets, options, prefers_value=True)
    if has_jobs(target):
        for job, names in selected_jobs(target, options.only):
            print(printable(" ".join([job._sis_id(), *(f"({name})" for name in names)])))
        return 0
    for name, _, digest, _ in hashed_configs(selected_configs(target, options)):
        print(digest if target.is_single else f"{name} {digest}")
    return 0
