import argparse
import textwrap

from i6_serialization.cli import migrate
from i6_serialization.migrate.plan import make_plan
from tests.support import write_files

CORE = "i6_core.serialization"
COMMON = "i6_experiments.common.setups.serialization"
TORCH = "i6_experiments.common.setups.returnn_pytorch.serialization"
RC = "i6_experiments.common.setups.returnn_common.serialization"


def text(indented):
    return textwrap.dedent(indented).lstrip("\n")


def command(*arguments):
    """Run the command in this process, and return its status."""
    parser = argparse.ArgumentParser()
    migrate.add_arguments(parser)
    return migrate.run(parser.parse_args(list(map(str, arguments))))


def migrated(folder, files, *paths):
    """Migrate files. Return the new texts of those that changed, and the reason for each (file, name) left."""
    write_files(folder, files)
    paths = [str(folder / path) for path in paths] or [str(folder)]
    plan = make_plan(paths)
    assert not plan.failures
    for change in plan.changes:
        change.source.replace(change.text)
    again = make_plan(paths)
    assert not again.changes and not again.failures
    start = len(str(folder)) + 1
    left = {(each.path[start:], each.name): each.reason.replace(f"{folder}/", "") for each in plan.left}
    assert {(each.path[start:], each.name) for each in again.left} == set(left)
    return {change.source.path[start:]: change.text for change in plan.changes}, left
