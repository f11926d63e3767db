"""``show TARGET``: the text that ``write`` would write."""

import argparse
import sys

from i6_serialization.cli.targets import about, add_target_arguments, configs_of, load_target

add_arguments = add_target_arguments


def run(options: argparse.Namespace) -> int:
    """Print each config's text; with several, after a comment that names it."""
    target = load_target(options.target)
    from i6_serialization.returnn.texts import text_of  # after the target, whose folder may bring i6_core

    for position, (name, config) in enumerate(configs_of(target, options)):
        with about(name):
            text = text_of(config)
        if not target.is_single:
            print("\n" * bool(position) + f"# ---- {name} ----")
        sys.stdout.write(text)
    return 0
