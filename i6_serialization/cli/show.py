"""``show TARGET``: the text that ``write``, or a job of the graph, would write, or that a job's folder has."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterable, Iterator

from i6_serialization.cli.folders import folders_of
from i6_serialization.cli.graphs import load_targets
from i6_serialization.cli.selection import add_job_arguments, has_jobs, selected_configs
from i6_serialization.cli.targets import Target, about, add_target_arguments, config_text
from i6_serialization.cli.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    add_job_arguments(parser)


def run(options: argparse.Namespace) -> int:
    """Print each config's text; with several, after a comment that names it."""
    if folders := folders_of(options.targets):
        from i6_serialization.work.targets import written_configs

        written = [(f"{each.name} {name}", text) for each in folders for name, text in written_configs(each).items()]
        _print(((name, _harmless(text)) for name, text in written), is_single=len(written) == 1)
        return 0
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


def _harmless(text: str) -> str:
    """Spell out what a terminal would act on: anybody may have written the file."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: printable(match[0]), text)


def _print(texts: Iterable[tuple[str, str]], *, is_single: bool) -> None:
    for position, (name, text) in enumerate(texts):
        if not is_single:
            print("\n" * bool(position) + f"# ---- {printable(name)} ----")
        sys.stdout.write(text)


def _texts_of_configs(target: Target, options: argparse.Namespace) -> Iterator[tuple[str, str]]:
    for name, config in selected_configs(target, options):
        with about(name):
            text = config_text(config)
        yield name, text


def _texts_of_jobs(target: Target, options: argparse.Namespace) -> Iterator[tuple[str, str]]:
    from i6_serialization.cli.drafts import written_drafts

    for named, draft in written_drafts(target, options, with_copies=False):
        for file in draft.files:
            yield named.title + f" {os.path.basename(file.path)}" * (len(draft.files) > 1), file.text
