"""What the loader refuses: broken text, and names that were not allowed."""

import contextlib
import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from i6_serialization import ArgumentError, JsonError, LimitError, NotAllowedError, json_loads, serialize
from i6_serialization.record.json_format.decode import _TAGS
from tests.record.classes import Plain
from tests.record.test_json import ALLOW, SAMPLE
from tests.support import write_files

ENCODER = "tests.record.classes.Encoder"


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """`trusted`, which imports from `other`; and `unseen`, which nothing imports."""
    files = {
        "trusted/__init__.py": """
            from trusted.models import Recorded

            def __getattr__(name):
                import unseen
                return getattr(unseen, name)
        """,
        "trusted/__main__.py": "import unseen",
        "trusted/broken.py": "import not_installed_anywhere",
        "trusted/later.py": "class Later: ...",
        "trusted/models.py": """
            import other
            from other import Foreign, act
            from i6_serialization import serialize_cls

            instance = Foreign.__new__(Foreign)

            @serialize_cls
            class Recorded:
                helper = Foreign

            class Model(Foreign):
                module = other
                def __init__(self, act=None): self.given = act
                class Inner: ...
                @staticmethod
                def static(): ...

            def build(): other.calls.append("build")
        """,
        "trusted_not.py": "import unseen",
        "other.py": """
            calls = []
            def act(): calls.append("act")
            class Foreign:
                def __init__(self): calls.append("Foreign")
                def inherited(self): ...
        """,
        "unseen.py": "class Thing: ...",
    }
    write_files(tmp_path, files)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("trusted", "other", "unseen")]:
        del sys.modules[name]


def built(name, **arguments):
    return json.dumps({"__type__": name, "arguments": arguments})


def named(name):
    return json.dumps({"__typename__": name})


@pytest.mark.parametrize("text", [built, named])
def test_without_allow_nothing_is_imported(packages, text):
    with pytest.raises(NotAllowedError, match=r"unseen\.Thing is not a recorded class.*allow=\['unseen'\]"):
        json_loads(text("unseen.Thing"))
    with pytest.raises(NotAllowedError, match="Import its module first"):
        json_loads(text("trusted.Recorded"))
    assert not {"unseen", "trusted"} & set(sys.modules)


def test_a_recorded_class_needs_only_to_be_imported_and_vouches_for_nothing_else(packages):
    import trusted

    for name in ("trusted.Recorded", "trusted.models.Recorded"):
        assert type(json_loads(built(name))) is trusted.Recorded
    for name in ("trusted.models.Model", "trusted.Recorded.helper", "trusted.Thing"):
        with pytest.raises(NotAllowedError):
            json_loads(built(name))
    assert "unseen" not in sys.modules
    assert sys.modules["other"].calls == []


def test_using_serialize_does_not_open_a_class_to_files():
    serialize(type("Local", (), {"__module__": "somewhere", "__slots__": ()}))
    with pytest.raises(NotAllowedError):
        json_loads(built("somewhere.Local"))
    assert isinstance(json_loads(built("tests.record.classes.Plain", x=1), allow=ALLOW), Plain)


def test_allow_opens_what_a_package_defines(packages):
    for allow in (["trusted"], "trusted", ["trusted.later"], ["trusted.later.Later"], "*"):
        assert type(json_loads(built("trusted.later.Later"), allow=allow)).__name__ == "Later"
    for name in ("Model.Inner", "Model.static", "build"):
        assert json_loads(named(f"trusted.models.{name}"), allow=["trusted"]).__qualname__ == name
    assert type(json_loads(built("unseen.Thing"), allow="*")).__name__ == "Thing"


@pytest.mark.parametrize("text", [built, named])
@pytest.mark.parametrize(
    "name",
    [
        "trusted.models.Foreign",
        "trusted.models.act",
        "trusted.models.other",
        "trusted.models.other.Foreign",
        "trusted.models.instance",
        "trusted.models.instance.inherited",
        "trusted.models.Model.inherited",
        "trusted.models.Model.module.Foreign",
        "trusted.models.Model.__base__",
        "trusted.models.Recorded.helper",
        "trusted.models.__builtins__",
        "trusted.Thing",
        "trusted.__main__.x",
        "trusted_not.Thing",
    ],
)
def test_allow_does_not_reach_through_a_package_s_attributes(packages, text, name):
    import trusted  # noqa: F401

    with pytest.raises(JsonError, match=name):
        json_loads(text(name), allow=["trusted"])
    assert "unseen" not in sys.modules
    assert sys.modules["other"].calls == []


def test_a_function_is_never_called_and_an_argument_is_checked_too(packages):
    for text in (
        built("trusted.models.build"),
        '{"__namedtuple__": "trusted.models.build", "fields": {}}',
        '{"__enum__": {"__enum_instance_type__": ["other", "Foreign"], "value": 1}}',
    ):
        with pytest.raises(JsonError, match="so it is not called"):
            json_loads(text, allow="*")
    with pytest.raises(NotAllowedError, match=r"value\.act: other\.act"):
        json_loads(built("trusted.models.Model", act={"__typename__": "other.act"}), allow=["trusted"])
    assert sys.modules["other"].calls == []


def test_a_failing_import_and_a_wrong_allow_are_explained(packages):
    with pytest.raises(JsonError, match=r"importing trusted\.broken failed .*not_installed_anywhere"):
        json_loads(built("trusted.broken.X"), allow=["trusted"])
    with pytest.raises(JsonError, match=r"trusted\.later\.Latter does not exist"):
        json_loads(built("trusted.later.Latter"), allow=["trusted"])
    for allow in (["trusted.*"], [json], True, [""]):
        with pytest.raises(ArgumentError, match="allow takes names"):
            json_loads("1", allow=allow)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"a": 1,\n"b": tru\n}', "line 3, column 6, at 'tru'"),
        ('{\n// why\n"a": 1}', "line 2, column 1, at '// why': JSON has no comments"),
        ("[1,\n]", "trailing comma"),
        ('{"__enum__": {"__enum_instance_type__": ["tests.record.classes", "Mode"], "name": "read"}}', "READ, WRITE"),
        ("", "line 1, column 1, at its end"),
        ('{"a": 1, "a": 2}', "'a' stands twice"),
        (f'[{{"__type__": "{ENCODER}"}}]', r"value\[0\]: __type__ takes an object with the keys"),
        (f'{{"__type__": "{ENCODER}", "arguments": {{}}, "dim": 1}}', r"not \['__type__', 'arguments', 'dim'\]"),
        (f'{{"__type__": "{ENCODER}", "arguments": [1]}}', "must be objects"),
        (built(ENCODER, dim=1, dims=2), "Encoder cannot be built: .*unexpected keyword argument 'dims'"),
        (built("tests.record.classes.Odd", rest=[1]), "needs the argument 'first'"),
        (built("tests.record.classes.Searched"), "outside a generator"),
        (built("Encoder"), "is not the dotted name"),
        ('{"__date__": null, "year": 2024, "month": 13, "day": 1}', "this __date__ cannot be read: .*month"),
        ('{"__tuple__": "ab"}', "expected list, not str"),
        ('{"__instance_type__": ["a", "B"], "attributes": {}}', "write it with a record"),
        ('{"__format__": 2}', "update i6_serialization"),
        ('{"\\u001b[2J": {"__type__": "a.\\u001b[2J", "arguments": {}}}', r"^[^\x1b]+$"),
    ],
)
def test_a_faulty_text_says_where_and_why(text, message):
    with pytest.raises(JsonError, match=message):
        json_loads(text, allow=ALLOW)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shape": [3]}, r"does not have the shape \[3\]"),
        ({"dtype": "(100000,100000)f8"}, "has no JSON form"),
        ({"dtype": "<U400000000"}, "too large"),
        ({"dtype": "int8", "__ndarray__": [1.5, 2]}, "whole numbers"),
        ({"__ndarray__": [None, 1]}, "numbers or strings"),
        ({"__ndarray__": "b64:AAAA"}, "compact arrays are not read"),
    ],
)
def test_an_array_must_be_what_it_says(fields, message):
    pytest.importorskip("numpy")
    with pytest.raises((JsonError, LimitError), match=message):
        json_loads(json.dumps({"__ndarray__": [1, 2], "dtype": "float32", "shape": [2], **fields}))


def test_keys_that_are_no_tags_are_data():
    assert json_loads('{"__comment__": "hi", "arguments": NaN}').keys() == {"__comment__", "arguments"}


WORDS = st.sampled_from(
    [
        *sorted(_TAGS),
        *[
            "arguments",
            "choices",
            "id",
            "dtype",
            "shape",
            "name",
            "value",
            "fields",
            "key",
            "year",
            "tzinfo",
            "start",
            "float32",
            "dim",
        ],
        ENCODER,
    ]
)
TREES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | WORDS,
    lambda trees: st.lists(trees, max_size=3) | st.dictionaries(WORDS, trees, max_size=3),
    max_leaves=8,
)


def containers_in(tree):
    if isinstance(tree, (list, dict)) and tree:
        yield tree
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from containers_in(child)


@settings(max_examples=300)
@given(TREES, st.data())
def test_a_sample_with_any_part_replaced_loads_or_is_refused(replacement, data):
    tree = json.loads(SAMPLE.read_text())
    containers = list(containers_in(tree))
    container = containers[data.draw(st.integers(0, len(containers) - 1))]
    container[data.draw(st.sampled_from(list(container if isinstance(container, dict) else range(len(container)))))] = (
        replacement
    )
    with contextlib.suppress(JsonError, LimitError):
        json_loads(json.dumps(tree), allow=ALLOW)


@given(st.integers(0, 4000), st.integers(0, 20), st.binary(max_size=4))
def test_a_sample_with_any_bytes_replaced_loads_or_is_refused(start, length, replacement):
    content = SAMPLE.read_bytes()
    with contextlib.suppress(JsonError, LimitError):
        json_loads(content[:start] + replacement + content[start + length :], allow=ALLOW)


class _Proxy:
    @property
    def __class__(self):
        raise AssertionError("the proxy was made to load its object")


def test_a_name_that_leads_through_a_lazy_proxy_does_not_wake_it(monkeypatch):
    monkeypatch.setitem(globals(), "lazy", _Proxy())
    with pytest.raises(NotAllowedError):
        json_loads(f'{{"__typename__": "{__name__}.lazy.Model"}}')
