"""``show TARGET``: the text that ``write``, or a job of the graph, would write."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable, Iterator

from i6_serialization.cli.graphs import load_targets
from i6_serialization.cli.selection import add_job_arguments, has_jobs, selected_configs
from i6_serialization.cli.targets import Target, about, add_target_arguments, is_rasr_config
from i6_serialization.cli.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    add_job_arguments(parser)


def run(options: argparse.Namespace) -> int:
    """Print each config's text; with several, after a comment that names it."""
    target = load_targets(options.targets, options, prefers_value=True)
    if not has_jobs(target):
        _print(_texts_of_configs(target, options), is_single=target.is_single)
        return 0
    texts: list[tuple[str, str]] = []
    try:
        texts.extend(_texts_of_jobs(target, options))
    finally:  # one job that cannot write its config does not hide the others
        _print(texts, is_single=len(texts) == 1)
    return 0


def _print(texts: Iterable[tuple[str, str]], *, is_single: bool) -> None:
    for position, (name, text) in enumerate(texts):
        if not is_single:
            print("\n" * bool(position) + f"# ---- {printable(name)} ----")
        sys.stdout.write(text)


def _texts_of_configs(target: Target, options: argparse.Namespace) -> Iterator[tuple[str, str]]:
    from i6_serialization.returnn.texts import text_of  # after the target, whose folder may bring i6_core

    for name, config in selected_configs(target, options):
        with about(name):
            text = f"{config!r}\n" if is_rasr_config(config) else text_of(config)
        yield name, text


def _texts_of_jobs(target: Target, options: argparse.Namespace) -> Iterator[tuple[str, str]]:
    from i6_serialization.cli.drafts import written_drafts

    for named, draft in written_drafts(target, options, with_copies=False):
        for file in draft.files:
            yield named.title + f" {os.path.basename(file.path)}" * (len(draft.files) > 1), file.text
