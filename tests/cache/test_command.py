import os
import shutil
import time

import pytest

from i6_serialization import PickleFileCache, checkpoint
from i6_serialization.files import temporary_name
from tests.support import run_command

DAY = 86400


@checkpoint
def zeros(size):
    return bytes(size)


@checkpoint
def ones(size):
    return b"\1" * size


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


@pytest.fixture
def cache(folder):
    """Run the command on entries of 100 kB, last used 40, 20 and 10 days ago."""
    for function, size, days in (zeros, 100_000, 40), (ones, 100_000, 20), (zeros, 100_001, 10):
        function(size)
        age(PickleFileCache().path(function.why(size).key), days)
    return lambda *arguments: run_command("cache", *arguments, "--directory", folder)


def remaining():
    return [bool(why) for why in (zeros.why(100_000), ones.why(100_000), zeros.why(100_001))]


def test_list(cache):
    *rows, total = cache("list").stdout.splitlines()
    assert [row.split()[1] for row in rows] == [f"{__name__}.{name}" for name in ("zeros", "ones", "zeros")]
    assert total.startswith("3 entries, 30")
    assert cache("list", "--function", "ones").stdout.splitlines()[-1].startswith("1 entry")


def test_show(cache, folder):
    lines = [" ".join(line.split()) for line in cache("show", "ones").stdout.splitlines()]
    assert {f"function {__name__}.ones", "argument size = 100000"} <= set(lines)
    assert "2 keys begin with 'zeros'" in cache("show", "zeros").stderr
    os.truncate(next(folder.glob("ones*")), 5000)
    assert "checksum" in cache("show", "ones").stderr


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("--older-than 30d", [False, True, True]),
        ("--max-size 150k", [False, False, True]),
        ("--function zeros", [False, True, False]),
        ("--function zer* --older-than 2w", [False, True, True]),
        ("--function eros", [True, True, True]),
        ("--all", [False, False, False]),
        ("--all --dry-run", [True, True, True]),
    ],
)
def test_prune(cache, options, kept):
    assert cache("prune", *options.split()).returncode == 0
    assert remaining() == kept


@pytest.mark.parametrize("options", ["", "--older-than 30", "--max-size=-1", "--all --function ones"])
def test_an_unclear_prune_removes_nothing(cache, options):
    assert cache("prune", *options.split()).returncode == 2
    assert all(remaining())


def test_a_hit_counts_as_use(cache):
    zeros(100_000)
    cache("prune", "--older-than", "1d")
    assert remaining() == [True, False, False]


def test_prune_removes_only_what_the_cache_wrote(cache, folder, tmp_path):
    entry = next(folder.glob("ones*"))
    (folder / "sub.entry").mkdir()
    (folder / "link.entry").symlink_to(shutil.copy(entry, tmp_path))
    for copy in "backup.entry", "sub.entry", temporary_name("being-written.entry"):
        shutil.copy(entry, folder / copy)
    for name in "notes.txt", "notes.entry", temporary_name("returnn.config"):
        (folder / name).write_text("mine")
        age(folder / name, 9)
    others = {
        path for path in folder.rglob("*") if path.parent != folder or not path.name.startswith(("ones", "zeros"))
    }
    age(shutil.copy(entry, folder / temporary_name("abandoned.entry")), 2)
    (folder / "cut.entry").write_bytes(entry.read_bytes()[:40])
    assert cache("prune", "--all").stdout.startswith("removed 5 entries")
    assert set(folder.rglob("*")) == others


def test_text_from_entries_does_not_steer_the_terminal(cache):
    PickleFileCache().save("odd\x1b[2J", 1)
    assert r"odd\x1b[2J" in cache("show", "odd").stdout


def test_a_missing_folder_is_named(tmp_path):
    result = run_command("cache", "list", cwd=tmp_path)
    assert result.returncode == 2 and ".checkpointing" in result.stderr
