import dataclasses
import functools
import pickle
import threading

import pytest

from i6_serialization import (
    ArgumentError,
    Assign,
    Import,
    LimitError,
    Path,
    ReturnnConfig,
    UnstableHashError,
    added_later,
    check,
    checkpoint,
    content_hash,
    diff,
    explain,
    register_state,
    short_hash,
    sis_hash_helper,
)
from i6_serialization.hashing.content import key_hash
from i6_serialization.values import registered
from tests.support import ROOT, run_code

HASHES = [content_hash, key_hash, lambda value: short_hash(Assign("x", value))]


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(registered, "_functions", {})
    yield
    registered._nearest.cache_clear()


class Lexicon:
    def __init__(self, file, lookups=0):
        self.file, self.lookups = file, lookups


class Sorted(Lexicon): ...


class OwnHash(Lexicon):
    def _sis_hash(self):
        return sis_hash_helper(self.lookups)


class Mapped(dict):
    def __init__(self, file, lookups=0):
        super().__init__(lookups=lookups)
        self.file = file


@dataclasses.dataclass
class Fields:
    file: str
    lookups: int = 0


def by_file(lexicon):
    return {"file": lexicon.file}


@pytest.mark.parametrize("hasher", HASHES)
@pytest.mark.parametrize(
    ("base", "cls"), [(Lexicon, Lexicon), (Lexicon, Sorted), (Lexicon, OwnHash), (Mapped, Mapped), (Fields, Fields)]
)
def test_our_hashes_follow_it_even_after_a_first_use(hasher, base, cls):
    assert hasher(cls("a")) != hasher(cls("a", 1))
    register_state(base, by_file)
    assert hasher([cls("a"), cls("a")]) == hasher([cls("a", 1), cls("a", 2)]) != hasher([cls("a"), cls("b")])


@pytest.mark.parametrize("hasher", HASHES)
def test_the_nearest_and_latest_registration_wins_and_the_class_counts(hasher):
    register_state(Lexicon, by_file)
    assert hasher(Sorted("a")) != hasher(Lexicon("a"))
    register_state(Sorted, lambda lexicon: lexicon.lookups)
    assert hasher(Sorted("a")) == hasher(Sorted("b"))
    register_state(Sorted, by_file)
    assert hasher(Sorted("a")) != hasher(Sorted("b"))


@pytest.mark.parametrize("hasher", HASHES)
def test_it_replaces_a_built_in_rule(hasher):
    register_state(functools.partial, lambda call: call.func)
    assert hasher(functools.partial(max, 1)) == hasher(functools.partial(max, 2))


def test_the_hash_of_sisyphus_and_the_text_stay():
    def seen():
        return short_hash([Lexicon("a", 1), range(3), {1}]), Assign("x", Lexicon("a", 1)).get()

    before = seen()
    register_state(Lexicon, by_file)
    register_state(range, len)
    assert seen() == before
    assert [problem.code for problem in check(ReturnnConfig({"x": Lexicon("a")}))] == ["steering-ignored"]


def test_the_error_names_it_and_it_mends_the_error(tmp_path):
    with pytest.raises(UnstableHashError, match="register_state"):
        content_hash(Lexicon("a", threading.Lock()))
    register_state(Lexicon, by_file)

    @checkpoint(tmp_path)
    def size(lexicon):
        return len(lexicon.file)

    size(Lexicon("a", threading.Lock()))
    assert size.why(Lexicon("a", threading.Lock())).hit
    assert not size.why(Lexicon("b")).hit


def test_explain_diff_and_check_follow_it():
    register_state(Lexicon, by_file)
    assert "lookups" not in str(explain(Assign("x", Lexicon("a"))))
    (change,) = diff(Assign("x", Lexicon("a", 1)), Assign("x", Lexicon("b", 2))).changes
    assert change.path.endswith(".file")
    assert [problem.code for problem in check(Assign("x", Lexicon("/data/a.txt", "/data/b.txt")))] == ["absolute-path"]
    assert [problem.code for problem in check(Assign("x", Lexicon("a", Import("math.sqr"))))] == ["unresolved-import"]


def test_paths_in_the_state_and_in_the_text_are_inputs():
    register_state(Lexicon, lambda lexicon: [Path(lexicon.file)])
    inputs = Assign("x", Lexicon("/data/a", Path("/data/b"))).__sis_state__()
    assert {path.get_path() for path in inputs} == {"/data/a", "/data/b"}


def test_the_field_decorators_apply_to_it():
    @added_later("lookups")
    @dataclasses.dataclass
    class Later(Fields): ...

    register_state(Fields, vars)
    assert "lookups" not in sis_hash_helper(Assign("x", Later("a"))).decode()
    assert "lookups" in sis_hash_helper(Assign("x", Later("a", 1))).decode()


def test_a_worker_without_the_registration_writes_the_same_text(tmp_path):
    register_state(Lexicon, lambda lexicon: lexicon.file)
    assign = Assign("x", Lexicon("a", 1))
    (tmp_path / "job").write_bytes(pickle.dumps(assign))
    code = f"import pickle; print(pickle.load(open({str(tmp_path / 'job')!r}, 'rb')).get(), end='')"
    assert run_code(code, cwd=ROOT) == assign.get()


@pytest.mark.parametrize("cls", [dict, int, object, type, list[int], Path, Import, "Lexicon", Lexicon("a")])
def test_what_cannot_be_registered(cls):
    with pytest.raises(ArgumentError):
        register_state(cls, by_file)


@pytest.mark.parametrize("hasher", HASHES)
@pytest.mark.parametrize(("function", "reason"), [(lambda x: x.size, "AttributeError"), (lambda x: x, "again")])
def test_a_faulty_function_is_named_with_the_place(hasher, function, reason):
    register_state(Lexicon, function)
    with pytest.raises(UnstableHashError, match=rf"\['words'\].*register_state.*{reason}"):
        hasher({"words": Lexicon("a")})


def test_a_state_without_end_is_refused(monkeypatch):
    monkeypatch.setattr("i6_serialization.values.contents.MAX_DEPTH", 100)
    register_state(Lexicon, lambda lexicon: [Lexicon("a")])
    with pytest.raises(LimitError):
        Assign("x", Lexicon("a")).__sis_state__()
