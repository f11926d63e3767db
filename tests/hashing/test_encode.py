import collections
import concurrent.futures
import datetime
import decimal
import threading

import pytest
from hypothesis import given

from benchmarks import workloads
from i6_serialization import (
    Collection,
    ExplicitHash,
    LimitError,
    ReturnnConfig,
    UnstableHashError,
    short_hash,
    short_hashes,
    sis_hash_helper,
)
from i6_serialization.hashing.encode import MAX_DEPTH
from i6_serialization.hashing.parts import parts_of
from tests.emit import models
from tests.hashing.values import VALUES, nested
from tests.support import run_code


def by_the_rules(value):
    parts = parts_of(value, by_the_rules)
    return parts.join([by_the_rules(child) for child in parts.children()])


@given(VALUES)
def test_the_short_cuts_and_the_loop_follow_the_rules(value):
    for depth in (0, 39, 45):
        assert sis_hash_helper(nested(value, depth)) == by_the_rules(nested(value, depth))


@pytest.mark.reference
def test_random_values_hash_as_in_sisyphus():
    code = """
        from hypothesis import given, settings
        import tests.conftest
        from sisyphus import hash as theirs
        import i6_serialization as ours
        from tests.hashing.values import VALUES, nested

        @settings(settings.get_profile("seeded"), max_examples=500)
        @given(VALUES)
        def compare(value):
            assert ours.sis_hash_helper(value) == theirs.sis_hash_helper(value)
            assert ours.short_hash(nested(value, 60), 50, "abc") == theirs.short_hash(nested(value, 60), 50, "abc")
        compare()
        print("compared")
    """
    assert run_code(code, reference=True) == "compared\n"


@pytest.mark.reference
def test_values_of_libraries_hash_as_in_sisyphus():
    pytest.importorskip("torch"), pytest.importorskip("returnn")
    code = """
        import datetime, re, uuid, types, numpy, torch
        from returnn.tensor import Dim, batch_dim
        from sisyphus import hash as theirs
        import i6_serialization as ours
        values = [torch.nn.SiLU(), torch.nn.Linear(2, 2).weight, torch.nn.Conv1d(1, 1, 1), torch.ones(2)]
        values += [torch.Size([1]), types.SimpleNamespace(a=1)]
        values += [torch.nn.functional.gelu, numpy.float64(1), numpy.dtype("f4"), Dim(3, name="a"), batch_dim]
        values += [datetime.timedelta(1), re.compile("a"), uuid.UUID(int=1), ValueError("a")]
        print([ours.sis_hash_helper(value) == theirs.sis_hash_helper(value) for value in values].count(True))
    """
    assert run_code(code, reference=True) == "15\n"


def test_where_sisyphus_raises_the_hash_is_stable():
    values = [
        datetime.date(2026, 1, 2),
        datetime.date(2026, 1, 3),
        datetime.datetime(2026, 1, 2),
        decimal.Decimal("1.0"),
    ]
    values += [decimal.Decimal("1.00"), collections.deque([1]), collections.deque([1], 2), bytearray(b"a"), ...]
    values += [models.Sizes([1]), models.Tags("abc"), datetime.time(1, tzinfo=datetime.timezone.utc)]
    assert len(set(short_hashes(values))) == len(values)
    assert short_hash(values) == "JXWPlY26tILK"


def test_arrays_hash_by_type_shape_and_data():
    np = pytest.importorskip("numpy")
    table = np.arange(6, dtype="i4").reshape(2, 3)
    values = [table, table + 1, table.reshape(3, 2), table.view("u4"), np.float32(0.1), np.float32(0.2), np.bool_(True)]
    assert len(set(short_hashes(values))) == len(values)
    assert short_hash(np.asfortranarray(table)) == short_hash(table)
    assert short_hash(values) == "YnCApT45QscA"


def test_a_mutation_between_calls_is_seen():
    shared = {"dropout": 0.1}

    def edited():
        for dropout in (0.1, 0.2):
            shared["dropout"] = dropout
            yield [shared]

    assert short_hashes(edited()) == [short_hash([{"dropout": 0.1}]), short_hash([{"dropout": 0.2}])]


def test_a_class_that_gains_a_hook_between_calls():
    class Late:
        pass

    before = sis_hash_helper(Late())
    Late._sis_hash = lambda self: b"own"
    assert (before.endswith(b"Late, (dict))"), sis_hash_helper(Late())) == (True, b"own")


def test_temporary_states_are_not_confused():
    values = [models.Stateful([n]) for n in range(100)]
    assert sis_hash_helper(values) == by_the_rules(values)


def test_shared_values_are_encoded_once():
    assert short_hash(workloads.shared_dag(500)) != short_hash(workloads.shared_dag(501))


def test_threads_agree():
    configs = workloads.sweep(50)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(short_hash, configs)) == short_hashes(configs)


@pytest.mark.parametrize(
    ("value", "advice"),
    [(lambda: 0, "lambda.*ByContent.*HashAs"), (threading.Lock(), "HashAs"), (object(), "no state")],
)
def test_errors_name_the_place_and_the_way_round(value, advice):
    config = ReturnnConfig({"model": models.Config(second=[1, value])})
    with pytest.raises(UnstableHashError, match=rf"config\['model'\]\.second\[1\]: .*{advice}"):
        short_hash(config)


def test_a_function_of_main_is_refused():
    code = """
        import i6_serialization as s
        def f(): ...
        try: s.short_hash([f])
        except s.UnstableHashError as error: print(error)
    """
    assert "f is defined in __main__" in run_code(code)


class OwnHash:
    def _sis_hash(self):
        return sis_hash_helper(vars(self))


@pytest.mark.parametrize("make", [models.Config, OwnHash, lambda: ExplicitHash(None)])
def test_a_cycle_is_a_clear_error(make):
    value = make()
    value.hash = {"back": [value]}
    with pytest.raises(UnstableHashError, match=r"\['back'\]\[0\]: it contains itself.*Unhashed"):
        short_hash(value)


def test_deep_values_hash_up_to_the_limit():
    assert short_hash(nested(1, 20_000)) != short_hash(nested(2, 20_000))
    collection = Collection([])
    for _ in range(2000):
        collection = Collection([collection])
    assert short_hash(collection) != short_hash(Collection([collection]))
    with pytest.raises(LimitError, match=f"{MAX_DEPTH:,} levels"):
        short_hash(nested(1, MAX_DEPTH + 1))


def test_deep_objects_with_their_own_hash_are_refused():
    value = OwnHash()
    for _ in range(2000):
        outer = OwnHash()
        outer.inner, value = value, outer
    with pytest.raises(LimitError, match="recursion limit"):
        short_hash(value)


def test_the_main_names_leave_slow_modules_until_they_are_used():
    code = """
        import sys
        before = set(sys.modules)
        from i6_serialization import Assign, Collection, Import, Path, ReturnnConfig, checkpoint, short_hash, to_python
        print({"dataclasses", "hashlib", "json", "logging", "pickle"} & (set(sys.modules) - before))
    """
    assert run_code(code) == "set()\n"


def test_the_hash_imports_neither_sisyphus_nor_attrs():
    code = "import sys, i6_serialization as s; s.short_hash([1]); print({'sisyphus', 'attrs'} & set(sys.modules))"
    assert run_code(code) == "set()\n"
