"""Things that real recipes do with the objects, and that must go on working once they are migrated."""

import pytest

import i6_serialization
from i6_serialization import Import, ReturnnConfig, SerializerObject
from i6_serialization.migrate import upstream
from tests.support import execute, write_files


class LocalCopy(SerializerObject):
    def get(self):
        return "import sys\nsys.path.insert(0, 'copy')\n" + Import("copied_models.Model").get()


def test_the_live_recipes_do_not_get_ahead_of_a_local_copy(tmp_path, monkeypatch):
    write_files(tmp_path, {"copied_models.py": "class Model: ..."})
    monkeypatch.syspath_prepend(tmp_path)
    assert str(tmp_path) in ReturnnConfig({}, python_epilog=Import("copied_models.Model")).text()
    assert str(tmp_path) not in ReturnnConfig({}, python_epilog=LocalCopy()).text()


def test_an_epilog_may_repeat_upstreams_update_of_the_options():
    config = ReturnnConfig({"size": 1}, python_epilog="size += 1\nlocals().update(**config)")
    assert execute(config.text())["size"] == 2


def test_dm_tree_takes_serializer_objects_for_leaves():
    tree = pytest.importorskip("tree")
    classes = [getattr(i6_serialization, name) for name in upstream.names_in(["i6_serialization"])]
    objects = [object.__new__(cls) for cls in (*classes, i6_serialization.Assign) if isinstance(cls, type)]
    assert list(map(id, tree.flatten(objects))) == list(map(id, objects))
    assert tree.map_structure(str, {"a": [Import("a.b")]}) == {"a": ["from a import b\n"]}
