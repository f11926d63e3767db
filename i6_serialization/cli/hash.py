"""``hash TARGET``: for one config just its hash; for several, name and hash on each line."""

import argparse

from i6_serialization.cli.targets import add_target_arguments, hashed_configs, load_target

add_arguments = add_target_arguments


def run(options: argparse.Namespace) -> int:
    """Print the hashes."""
    target = load_target(options.target)
    for name, _, digest, _ in hashed_configs(target, options):
        print(digest if target.is_single else f"{name} {digest}")
    return 0
