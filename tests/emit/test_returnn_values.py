import pytest

from i6_serialization import Assign, Path, short_hash, to_python
from tests.emit.comparing import round_trip

tensor = pytest.importorskip("returnn.tensor")
Dim = tensor.Dim


def test_a_shared_dim_is_named_after_itself():
    time, feature = Dim(None, name="time", kind=Dim.Types.Spatial), Dim(80, name="feature")
    assert to_python({"data": [tensor.batch_dim, time, feature], "labels": [time]}).splitlines()[3:] == [
        'time_dim = Dim(None, name="time", kind=Dim.Types.Spatial)',
        'data = [returnn.tensor.batch_dim, time_dim, Dim(80, name="feature")]',
        "labels = [time_dim]",
    ]


@pytest.mark.parametrize(
    "derive",
    [
        *(
            lambda a, b: a + b,
            lambda a, b: 2 * a + 1,
            lambda a, b: (a + b) * 3,
            lambda a, b: a - 2,
            lambda a, b: a // 2,
        ),
        *(
            lambda a, b: a.ceildiv_right(3),
            lambda a, b: b.div_left(2),
            lambda a, b: b / 4,
            lambda a, b: a.ceildiv_left(2),
        ),
        *(
            lambda a, b: b.copy(match_priority=1),
            lambda a, b: tensor.single_step_dim,
            lambda a, b: tensor.batch_dim * a,
        ),
    ],
)
def test_derived_dims(derive):
    bases = Dim(None, name="time"), Dim(8, name="feature")
    a, b, derived = round_trip([*bases, derive(*bases)])
    assert derived == derive(a, b) and derived.match_priority == derive(*bases).match_priority


def test_cached_file():
    from returnn.util.file_cache import CachedFile

    assert round_trip(CachedFile(Path("/data/a.hdf"))) == CachedFile("/data/a.hdf")


def test_assign_tells_dims_apart():
    dims = [Dim(None, name="time"), Dim(None, name="label"), Dim(None, name="time") + 1, Dim(None, name="time") + 2]
    assert len({short_hash(Assign("x", dim)) for dim in dims}) == 4


def test_a_tensor_template_is_written_and_hashed_without_sisyphus():
    time = Dim(None, name="time")
    template = tensor.Tensor("data", dims=[tensor.batch_dim, time], dtype="int32")
    copy, dim = round_trip([template, time])
    assert (copy.dims[1], copy.dtype) == (dim, "int32") and short_hash(template) == short_hash(template.get_kwargs())
