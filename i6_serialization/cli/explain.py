"""``explain TARGET``: the tree of what is hashed; coloured in a terminal."""

from __future__ import annotations

import argparse
import json
import sys

from i6_serialization.analysis.explain import Explanation
from i6_serialization.analysis.snapshot import Node, Snapshot, job_name
from i6_serialization.cli.folders import folders_of
from i6_serialization.cli.selection import ONLY_HELP, matches, plain_names
from i6_serialization.cli.snapshots import add_all_argument, snapshot_of
from i6_serialization.cli.targets import add_target_arguments
from i6_serialization.cli.terminal import note, printable
from i6_serialization.decisions.ids import in_force
from i6_serialization.errors import TargetError

_MOST_TREES = 5  # of a graph's jobs; more are only listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    add_all_argument(parser)
    parser.add_argument("--only", action="append", metavar="PATTERN", help=ONLY_HELP)
    parser.add_argument("--depth", type=int, metavar="N", help="fold what is deeper than N levels (default: 12)")
    parser.add_argument("--json", action="store_true", help="print JSON, with nothing folded")


def run(options: argparse.Namespace) -> int:
    """Print a tree for each config, or for each job whose output is registered."""
    if folders := folders_of(options.targets):
        from i6_serialization.work.targets import explanation_of

        snapshot, is_single = Snapshot(), len(folders) == 1
        trees = {printable(folder.name): explanation_of(folder) for folder in folders}
    else:
        snapshot, is_single = snapshot_of(options.targets, options, portable=False)
        trees = {name: Explanation(node, snapshot) for name, node in _roots(snapshot, options.only).items()}
    if not trees:
        patterns = " or ".join(map(repr, options.only))
        raise TargetError(f"nothing in {options.targets[0]} has {patterns} in its name; try a shorter text.")
    if options.json:
        data = {name: tree.as_json(depth=options.depth) for name, tree in trees.items()}
        for name, tree in trees.items():
            data[name] |= {"decisions": lines} if (lines := _decisions(tree)) else {}
        print(json.dumps(data.popitem()[1] if is_single else data, indent=2))
        return 0
    if snapshot.graph and options.most and len(trees) > _MOST_TREES and options.depth is None:
        print("\n".join(map(printable, trees)))
        note(f"these are {len(trees):,} jobs; pick some with --only PATTERN, or explain them all with --all")
        return 0
    limits = {"depth": options.most and 12 if options.depth is None else options.depth, "most": options.most}
    for position, (name, tree) in enumerate(trees.items()):
        if not is_single:
            print("\n" * bool(position) + name)
        if sys.stdout.isatty():
            from rich.console import Console

            Console().print(tree.coloured(**limits), soft_wrap=True)
        else:
            print(tree.text(**limits))
        for line in _decisions(tree):
            print(printable(line))
    return 0


def _decisions(tree: Explanation) -> list[str]:
    """Say which jobs in the tree have their ids from ``accept``."""
    decisions = in_force()
    if not (decisions and decisions.count):
        return []
    lines = []
    for job_id in tree.job_ids():
        for move in decisions.moves_to(job_id):
            why = ": ".join(filter(None, [f"{decisions.place(move)}, {move.action}", move.reason]))
            own = job_name(move.job_id)
            lines.append(f"the id of {job_name(job_id)} comes from a decision ({why}); without it, it is {own}")
    return lines


def _roots(snapshot: Snapshot, only: list[str] | None) -> dict[str, Node]:
    roots = {name: node for name, node in snapshot.configs.items() if matches(only, [name])}
    for job_id, names in snapshot.graph.items():
        title = " ".join([job_id, *(f"({name})" for name in names)])
        if (
            matches(only, [title, job_id, *plain_names(names)])
            if only
            else any(name.startswith("output ") for name in names)
        ):
            roots[title] = Node("job", job_id)
    return roots
