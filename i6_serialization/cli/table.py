"""``table TARGET...``: a row for each experiment, with the values that differ and the results."""

from __future__ import annotations

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator

from i6_serialization.analysis.lock import guards_suspended
from i6_serialization.analysis.parts.job_graph import is_graph
from i6_serialization.cli.graphs import load_each, sisyphus_graph
from i6_serialization.cli.plain_configs import is_assigned
from i6_serialization.cli.selection import add_only_argument, has_jobs, matches, nothing_matches
from i6_serialization.cli.table_jobs import Experiment, experiments_in, experiments_of
from i6_serialization.cli.table_options import add_table_arguments, names_in, print_table
from i6_serialization.cli.table_results import Results
from i6_serialization.cli.targets import Target, about, add_target_arguments, configs_of
from i6_serialization.cli.terminal import note
from i6_serialization.errors import TargetError
from i6_serialization.hashing.encode import short_hash
from i6_serialization.table import Cell, Row, flatten
from i6_serialization.work.folder import FolderError, JobFolder
from i6_serialization.work.work_folder import find_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    add_only_argument(parser)
    parser.add_argument(
        "--result",
        action="extend",
        type=names_in,
        default=[],
        metavar="NAME",
        help="add the registered outputs, or RETURNN's final scores, of this name; may be repeated",
    )
    add_table_arguments(parser)


@guards_suspended()
def run(options: argparse.Namespace) -> int:
    """Print the table."""
    folders = {text: find_folder(text) for text in options.targets}
    recipes = [text for text, folder in folders.items() if folder is None]
    rows: list[Row] = []
    experiments: list[Experiment] = []
    graph = None
    for target in load_each(recipes, options):
        if has_jobs(target):
            experiments += experiments_of(target, options.only)
            graph = target.value if is_graph(target.value) else sisyphus_graph()
        else:
            rows += _rows_of_configs(target, options, with_target_name=len(recipes) > 1)
    experiments += _experiments_in(folders, options.only, known=experiments)
    if not rows and not experiments:
        if options.only:
            raise nothing_matches(options.only, "experiment's name, alias or job id")
        raise TargetError("none of the job folders can be read.")

    results = Results(graph if options.result else None, experiments)
    for pattern in dict.fromkeys(options.result):
        results.add(pattern)
    for each, cells in zip(experiments, results.cells, strict=True):
        job = each.job_id.rpartition("/")[2]
        rows.append(Row({"name": each.name, "job": job}, each.values, cells, kind=job.partition(".")[0]))
    print_table(_with_twins_marked(rows), options, results=results.headings)
    if options.format == "text" and not options.columns:
        _advise(rows)
    return 0


def _advise(rows: list[Row]) -> None:
    sys.stdout.flush()
    kinds = Counter(row.kind for row in rows if row.kind)
    if len(rows) == 1:
        note("with one row, no value differs; --columns '*' shows all its values")
    elif len(kinds) > 1:
        common = ", ".join(f"{kind} ({count})" for kind, count in kinds.most_common(5))
        note(f"the rows are jobs of {len(kinds)} classes, such as {common}; --only CLASS keeps one")
    firsts: dict[tuple[str, str], Row] = {}
    for row in rows:
        first = firsts.setdefault((row.kind, repr(row.values)), row)
        if _identity(first) != _identity(row):
            names = " and ".join(str(each.labels.get("job", each.labels["name"])) for each in (first, row))
            note(f"{names} differ in something that no column shows, such as a type or their code; try diff")
            break


def _identity(row: Row) -> tuple[Cell, Cell]:
    return row.labels.get("job"), row.labels.get("hash")


def _experiments_in(
    folders: dict[str, JobFolder | None], patterns: list[str] | None, known: list[Experiment]
) -> list[Experiment]:
    """Return the folders' jobs, but for the ``known``. One damaged folder among many does not hide the others."""
    found = {(each.name, each.job_id): each for each in known}
    count = len(found)
    for text, folder in folders.items():
        try:
            for each in experiments_in(folder, text, patterns) if folder else ():
                found.setdefault((each.name, each.job_id), each)
        except FolderError as error:
            if len(folders) == 1:
                raise
            note(f"{text} gets no row: {error}")
    return list(found.values())[count:]


def _rows_of_configs(target: Target, options: argparse.Namespace, *, with_target_name: bool) -> Iterator[Row]:
    for name, config in configs_of(target, options):
        if with_target_name and not target.is_single:
            name = f"{target.name}/{name}"
        if matches(options.only, [name]):
            with about(name):  # at once: a sweep may change a shared value for the next config
                value = config.value if is_assigned(config) else config
                row = Row({"name": name, "hash": short_hash(config)}, flatten(value))
            if target.is_single and not options.single and _is_dict_of_dicts(value):
                note(f"{name} is one config; for a row per entry, wrap each entry in types.SimpleNamespace(**entry)")
            yield row


def _is_dict_of_dicts(value: object) -> bool:
    return type(value) is dict and all(type(entry) is dict for entry in value.values())


def _with_twins_marked(rows: list[Row]) -> list[Row]:
    """Let each row that shares its job or hash name another: the first names the second, and the rest the first."""
    twins = defaultdict(list)
    for position, row in enumerate(rows):
        twins[_identity(row)].append(position)
    marked = list(rows)
    for first, *others in twins.values():
        for position, twin in [(first, other) for other in others[:1]] + [(other, first) for other in others]:
            labels = {**rows[position].labels, "same_as": rows[twin].labels["name"]}
            marked[position] = rows[position]._replace(labels=labels)
    return marked
