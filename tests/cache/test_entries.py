import collections
import dataclasses
import datetime
import json
import os
import pathlib
import shutil
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    ArgumentError,
    AutoFuncCallIdentifier,
    ByContent,
    CacheBase,
    CheckpointFailedWarning,
    DecoratorCheckpoint,
    Executor,
    FuncCallIdentifierBase,
    PickleFileCache,
    Unhashed,
    checkpoint,
    unhashed_fields,
)
from i6_serialization.cache.remembered import MAX_ARGUMENT_BYTES, MAX_RESULT_BYTES
from tests.support import run_code, run_command, run_python, write_files

SAMPLES = pathlib.Path(__file__).parent / "samples"
SCALE = 10


@dataclasses.dataclass
class Adam:
    lr: float


class Sgd(Adam):
    pass


@unhashed_fields("token")
@dataclasses.dataclass
class Config:
    opt: Adam
    token: str = ""


@checkpoint(unhashed=["password"])
def train(cfg, epochs=1, password="", **options):
    return {"wer": SCALE * cfg.opt.lr, "weights": [0.0] * 2000}


@checkpoint
def echo(value):
    return value


@checkpoint
def named(key, date, result, function="__main__.named"):
    return Adam(1)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


@checkpoint
def trapped(path):
    return {"wer": 4.5, "model": Trap(path)}


def arguments(row):
    return {name: cell for name, cell in row.items() if name not in ("key", "date", "duration", "version", "result")}


def table(folder, *options):
    return json.loads(run_command("cache", "table", *options, "--format=json", "-d", folder, check=True).stdout)


def test_a_row_for_each_call_of_each_version(monkeypatch):
    assert train.entries() == []
    started = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(seconds=1)
    train(Config(Adam(0.1))), echo(1)
    monkeypatch.setitem(globals(), "SCALE", 20)
    train(Config(Adam(0.2)), 3, seed=7)
    first, second = train.entries()
    assert arguments(first) == {"cfg.opt.lr": 0.1, "epochs": 1}
    assert arguments(second) == {"cfg.opt.lr": 0.2, "epochs": 3, "options.seed": 7}
    assert (first["result"]["wer"], second["result"]["wer"]) == (1.0, 4.0)
    assert second["key"] == train.why(Config(Adam(0.2)), 3, seed=7).key and first["version"] != second["version"]
    assert started < first["date"] <= second["date"] and 0 <= first["duration"] < 60


def test_a_class_is_a_column_where_it_differs():
    train(Config(Adam(0.1))), train(Config(Sgd(0.1)))
    assert [row["cfg.opt"] for row in train.entries()] == [f"{__name__}.Adam", f"{__name__}.Sgd"]
    assert "cfg" not in train.entries()[0]


def test_rows_are_ready_for_pandas():
    pandas = pytest.importorskip("pandas")
    train(Config(Adam(0.1))), train(Config(Adam(0.2)))
    frame = pandas.DataFrame(train.entries())
    assert frame["cfg.opt.lr"].tolist() == [0.1, 0.2] and frame["date"].dt.year.min() > 2000


def test_what_is_unhashed_is_not_written(folder):
    train(Config(Adam(0.1), "secret"), password="secret", a=Unhashed("secret"), b={"c": [1, Unhashed("secret")]})
    (entry,) = folder.glob("*.entry")
    assert b"secret" not in entry.read_bytes()


def test_arguments_are_remembered_as_they_were_before_the_call():
    with pytest.warns(UserWarning):
        checkpoint(list.pop)([1, 2])
    assert checkpoint(list.pop).entries()[0]["self"] == [1, 2]


def test_an_argument_may_have_the_name_of_a_column():
    named(1, 2, 3)
    (row,) = named.entries()
    assert [row[f"{name} (argument)"] for name in ("key", "date", "result")] == [1, 2, 3]
    assert row["result"] == named(1, 2, 3) and row["key"].startswith("named-")


def test_listing_is_no_use_and_skips_copies(folder):
    echo(1)
    (entry,) = folder.glob("*.entry")
    shutil.copy(entry, folder / "echo-backup.entry")
    os.utime(entry, (1000, 1000))
    assert len(echo.entries()) == 1 and entry.stat().st_mtime == 1000


def test_a_result_that_cannot_be_loaded_costs_no_row(folder):
    echo(1), echo(2)
    path = folder / f"{echo.why(1).key}.entry"
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.warns(CheckpointFailedWarning, match="checksum") as caught:
        assert [(row["value"], row.get("result")) for row in echo.entries()] == [(1, None), (2, 2)]
    assert caught[0].filename == __file__


def test_nothing_is_unpickled_without_results(folder, tmp_path):
    mark = tmp_path / "unpickled"
    trapped(str(mark))
    assert "result" not in trapped.entries(results=False)[0]
    assert table(folder, "trapped")[0]["result.wer"] == 4.5
    for command in ["list", "--json"], ["show", "trapped"]:
        run_command("cache", *command, "-d", folder, check=True)
    assert not mark.exists()
    trapped.entries()
    assert mark.exists()


def test_calls_through_an_executor_are_remembered_alike(folder):
    train(Config(Adam(0.1)))
    with Executor(max_workers=1) as executor:
        executor.submit(train, Config(Adam(0.2))).result()
    rows = train.entries()
    assert [arguments(row) for row in rows] == [{"cfg.opt.lr": lr, "epochs": 1} for lr in (0.1, 0.2)]
    assert rows[1]["duration"] >= 0 and rows[0]["version"] == rows[1]["version"]
    assert [row["result.wer"] for row in table(folder, "train")] == [1.0, 2.0]


def test_own_identifiers_and_stores():
    class Fixed(FuncCallIdentifierBase):
        def identify(self, context):
            return "fixed"

    class Forgetful(CacheBase):
        retrieve = save = None

    cached = DecoratorCheckpoint(Fixed(), PickleFileCache())(abs)
    cached(-1)
    assert [(row["key"], row["result"]) for row in cached.entries()] == [("fixed", 1)]
    with pytest.raises(ArgumentError, match="Forgetful cannot list"):
        DecoratorCheckpoint(AutoFuncCallIdentifier(), Forgetful())(abs).entries()


@pytest.mark.filterwarnings("ignore::i6_serialization.ExpensiveOverheadWarning")
@pytest.mark.parametrize(
    "large",
    [
        lambda: list(range(200_000)),
        lambda: "x" * 1_000_000,
        lambda: {f"{n}" * 500: "é" * 1000 for n in range(900)},
        lambda: [[[0.5] * 32] * 32] * 100,
        lambda: [{"a": {"b": [n] * 900}} for n in range(900)],
    ],
)
def test_a_header_stays_small_and_keeps_the_small_values(folder, large):
    echo({"data": large(), "lr": 0.1})
    (entry,) = folder.glob("*.entry")
    assert len(entry.read_bytes().split(b"\n")[1]) < MAX_ARGUMENT_BYTES + MAX_RESULT_BYTES + 5000
    assert echo.why({"data": large(), "lr": 0.2}).differences[0] == "value.lr: 0.1 -> 0.2"


class Counted:
    """Says when it is hashed."""

    def __reduce__(self):
        print("looked at")
        return Counted, ()


@pytest.mark.filterwarnings("ignore::i6_serialization.ExpensiveOverheadWarning")
def test_a_part_of_many_large_values_is_hashed_once_for_all(runs):
    shared = Counted()
    checkpoint(len)([[shared] * 1001 for _ in range(50)])
    assert runs() < 10


def test_a_difference_in_no_listed_value_gets_a_column(tmp_path):
    path = tmp_path / "corpus.txt"
    for text in "old", "newer":
        path.write_text(text)
        why = echo.why(ByContent(path, files=True))
        echo(ByContent(path, files=True))
    assert "a file's content" in why.differences[0]
    first, second = echo.entries()
    assert first["value"] == second["value"] and first["value (hash)"] != second["value (hash)"]


def test_the_small_values_of_a_result_are_listed(folder):
    Scores = collections.namedtuple("Scores", "dev test")
    loop = []
    loop.append(loop)
    PickleFileCache().save("key", {"wer": Scores(4.5, [1, 2]), "opt": Adam(0.1), "long": [0] * 999, "loop": loop})
    (entry,) = PickleFileCache().descriptions("key")
    assert entry["result"][:4] == [
        ["result.wer.dev", 4.5], ["result.wer.test", [1, 2]], ["result.opt.lr", 0.1], ["result.long", "<list of 999>"],
    ]  # fmt: skip


def test_arrays_are_told_apart():
    numpy = pytest.importorskip("numpy")
    for fill in 0, 1:
        echo({"same": numpy.zeros((9, 9)), "other": numpy.full((9, 9), fill)})
    first, second = echo.entries()
    assert first["value.same"] == second["value.same"] and first["value.other"] != second["value.other"]
    assert first["value.other"].startswith("<ndarray 9x9 #")


def test_any_plain_value_comes_back(folder):
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=20)

    @given(st.dictionaries(st.from_regex("[a-z]{1,5}", fullmatch=True), scalars, min_size=1, max_size=5))
    def check(value):
        shutil.rmtree(folder, ignore_errors=True)
        echo(value)
        assert repr(arguments(echo.entries()[0])) == repr({f"value.{name}": cell for name, cell in value.items()})

    check()


def test_table_show_and_json(folder):
    for lr in 0.2, 0.1:
        train(Config(Adam(lr)), name="=cmd\x1b")
    rows = table(folder, "train", "--sort", "wer")
    assert list(rows[0]) == ["key", "date", "duration", "lr", "result.wer", "result.weights"]
    assert [(row["lr"], row["result.wer"]) for row in rows] == [(0.1, 1.0), (0.2, 2.0)]
    csv = run_command("cache", "table", "train", "--format=csv", "--columns=name", "-d", folder).stdout
    assert r",'=cmd\x1b," in csv
    assert "Did you mean 'train'?" in run_command("cache", "table", "trian", "-d", folder).stderr

    shown = run_command("cache", "show", rows[0]["key"], "-d", folder).stdout
    assert {"argument cfg.opt.lr = 0.1", "returns result.wer = 1.0"} <= {" ".join(s.split()) for s in shown.split("\n")}

    echo(float("nan"))
    (folder / "cut.entry").write_bytes(b"i6-serialization cache entry 1\n{")
    listed = json.loads(run_command("cache", "list", "--json", "-d", folder).stdout, parse_constant=pytest.fail)
    by_key = {entry["key"]: entry for entry in listed}
    assert len(by_key) == 4 and by_key["cut"]["function"] is None
    entry = by_key[rows[0]["key"]]
    assert entry["arguments"]["cfg.opt.lr"] == 0.1 and entry["size"] == os.path.getsize(entry["path"])
    assert abs(datetime.datetime.fromisoformat(entry["date"]).timestamp() - time.time()) < 600


def restore_sample(name, tmp_path):
    """Unpack the module that wrote a sample, and the entry that it wrote."""
    sample = json.loads((SAMPLES / name).read_text())
    write_files(tmp_path, {"scoring.py": sample["module"]})
    (tmp_path / ".checkpointing").mkdir()
    (tmp_path / ".checkpointing" / sample["name"]).write_bytes(bytes.fromhex(sample["entry"]))
    return sample["module"]


@pytest.mark.parametrize("name", ["first_release.json", "with_values.json"])
def test_stored_entries_hit_are_listed_and_can_be_accepted(tmp_path, name):
    module = restore_sample(name, tmp_path)
    code = """
        from scoring import *
        (row,) = score.entries()
        print(row["beam"], row["search.lm.scale"], row["result"], row["cfg" if "cfg" in row else "cfg.dim"])
        print(score(Config(8), 12, {"lm": {"scale": 0.5}}))
        print(*score.why(Config(8), 12, {"lm": {"scale": 0.7}}).differences)
    """
    listed, *rest = run_code(code, cwd=tmp_path).splitlines()
    assert listed.startswith("12 0.5 {'wer': 4.5} " + ("8" if name == "with_values.json" else "<Config> #"))
    assert rest == ["{'wer': 4.5}", "search.lm.scale: 0.5 -> 0.7"]
    (row,) = table(tmp_path / ".checkpointing", "scoring.score", "--columns=beam")
    assert (row["beam"], row.get("result.wer")) == (12, 4.5 if name == "with_values.json" else None)

    write_files(tmp_path, {"scoring.py": module.replace("4.5", "-1")})
    code = "from scoring import *; print(score.accept(Config(8), 12, {'lm': {'scale': 0.5}}))"
    assert run_python("-B", "-c", code, cwd=tmp_path).stdout == "{'wer': 4.5}\n"
