"""OmegaConf, Fiddle, Hugging Face and Arrow."""

import fractions
import random
import sys

import pytest

from i6_serialization import Assign, ReturnnConfig, check, content_hash, diff, short_hash, to_python
from i6_serialization.hashing.content import key_hash
from tests.support import execute, run_code, write_files
from tests.values.holders import Plain


def hashes(value):
    return content_hash(value), key_hash(value), short_hash(Assign("x", value))


def all_differ(*values):
    return all(len(set(column)) == len(values) for column in zip(*map(hashes, values), strict=True))


def changed(old, new):
    return [change.path for change in diff(Assign("x", old), Assign("x", new)).changes]


@pytest.fixture
def conf():
    return pytest.importorskip("omegaconf").OmegaConf


@pytest.fixture
def fdl():
    return pytest.importorskip("fiddle")


def test_no_library_is_imported_for_other_values():
    code = """
        import sys
        from i6_serialization import Assign, content_hash
        content_hash(Assign("x", range(3)).get())
        print({"pydantic", "omegaconf", "fiddle", "transformers", "pyarrow"} & set(sys.modules))
    """
    assert run_code(code) == "set()\n"


def test_a_branch_counts_by_its_resolved_values(conf, monkeypatch):
    def branch(base, other):
        return conf.create({"base": base, "other": other, "opt": {"lr": "${base}", "at": ["${oc.env:PLACE}"]}}).opt

    monkeypatch.setenv("PLACE", "here")
    plain = conf.create({"lr": 1, "at": ["here"]})
    conf.set_struct(plain, True)
    assert hashes(branch(1, "a")) == hashes(branch(1, "b")) == hashes(plain)
    assert all_differ(branch(1, "a"), branch(2, "a"), branch(1.0, "a"), {"lr": 1, "at": ["here"]})
    monkeypatch.setenv("PLACE", "there")
    assert all_differ(branch(1, "a"), plain)


def test_what_resolvers_have_cached_does_not_count(conf):
    """Hydra keeps the time at which the app started there."""
    tree = conf.create({"lr": 0.1})
    before = hashes(tree)
    conf.set_cache(tree, {"now": {("%H",): "17"}})
    assert hashes(tree) == before


def test_entries_that_cannot_be_read_count_by_their_text(conf):
    assert all_differ(*(conf.create({"a": text}) for text in ("???", "${b}", "${c}", r"\${b}", None)))


def test_the_order_of_a_tree_counts_as_that_of_a_dict(conf):
    one, other = hashes(conf.create({"a": 1, "b": 2})), hashes(conf.create({"b": 2, "a": 1}))
    assert [a == b for a, b in zip(one, other, strict=True)] == [True, False, True]


def test_diff_names_the_entries_of_a_tree(conf):
    old, new = (conf.create({"opt": {"lr": lr}, "sizes": [1, size]}) for lr, size in ((0.1, 2), (0.2, 3)))
    assert changed(old, new) == ["value.opt.lr", "value.sizes[1]"]
    assert [change.path for change in diff(old, new).changes] == ["opt.lr", "sizes[1]"]
    assert not check(ReturnnConfig({"opt": old.opt}))


def test_the_content_hash_follows_a_target_into_its_package(conf, tmp_path, monkeypatch):
    write_files(tmp_path, {"hydra_nets/__init__.py": "", "hydra_nets/lstm.py": "class Net: k = 1"})
    monkeypatch.syspath_prepend(tmp_path)
    tree = conf.create({"_target_": "hydra_nets.lstm.Net"})
    before = hashes(tree)
    sys.modules["hydra_nets.lstm"].Net.k = 2
    assert [a == b for a, b in zip(before, hashes(tree), strict=True)] == [False, False, True]
    del sys.modules["hydra_nets"], sys.modules["hydra_nets.lstm"]


def test_a_target_that_is_not_the_users_counts_by_its_text(conf):
    targets = ("???", "", ".a", "no_such.Net", "tests.no_such.Net", "torch.nn.ReLU", 1)
    assert all_differ(*(conf.create({"_target_": target}) for target in targets))


def test_diff_names_the_arguments_of_bare_fiddle_configs(fdl):
    old, new = (fdl.Config(fractions.Fraction, numerator=fdl.Config(fractions.Fraction, numerator=k)) for k in (1, 2))
    assert [(change.path, change.old, change.new) for change in diff(old, new).changes] == [
        ("numerator.numerator", 1, 2)
    ]


def test_a_tree_is_written_as_a_call(conf):
    tree = conf.create({"base": 2, "opt": {"lr": "${base}", "sizes": [1]}})
    assert to_python({"x": tree.opt}).splitlines()[-1] == 'x = OmegaConf.create({"lr": 2, "sizes": [1]})'
    odd = conf.create([r"\${a}", r"\\\${a} \n", "???", "${nowhere}", b"x", {1: None}, float("nan")])
    text = to_python({"x": odd})
    assert "OmegaConf.create" in text
    assert hashes(execute(text)["x"]) == hashes(odd)


def test_a_structured_config_keeps_its_class(conf):
    models = pytest.importorskip("tests.values.models", exc_type=ImportError)
    assert all_differ(conf.structured(models.Adam), conf.structured(models.Sgd))
    for schema in (models.Schema(), models.Schema(other=models.Sgd(0.5))):
        text = to_python({"x": conf.structured(schema)})
        assert "OmegaConf.merge(" in text
        assert conf.to_object(execute(text)["x"]) == schema


def build(size, rate=0.5, *more): ...


def test_fiddle_counts_by_what_is_built(fdl, monkeypatch):
    edited = fdl.Config(build, size=1)
    edited.size = 2
    before = hashes(edited)
    assert before == hashes(fdl.Config(build, 2, rate=0.5))
    assert hashes(fdl.Config(fractions.Fraction, numerator=0)) == hashes(fdl.Config(fractions.Fraction))
    assert all_differ(edited, fdl.Config(build, 3), fdl.Partial(build, 2), fdl.Config(build, 2, 0.5, 1))
    assert changed(fdl.Config(Plain, edited), fdl.Config(Plain, fdl.Config(build, 3))) == ["value.held.size"]
    assert "drifting-state" in [problem.code for problem in check(ReturnnConfig({"x": edited}))]
    monkeypatch.setattr(build, "__defaults__", (0.25,))
    assert set(hashes(edited)).isdisjoint(before)


def test_a_config_that_fiddle_builds_once_differs_from_two(fdl):
    inner = fdl.Config(Plain, 1)
    tied = fdl.Config(Plain, [inner, inner])
    assert all_differ(tied, fdl.Config(Plain, [inner, fdl.Config(Plain, 1)]))
    text = to_python({"x": tied})
    assert "Config(Plain, held=1)" in text
    assert hashes(execute(text)["x"]) == hashes(tied)


def test_a_hugging_face_config_keeps_its_hashes_through_use(tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 4, "num_attention_heads": 1, "intermediate_size": 4, "vocab_size": 4}
    config = transformers.BertConfig(num_hidden_layers=1, **sizes)
    before = hashes(config)
    transformers.BertModel(config)
    config.save_pretrained(tmp_path)
    assert hashes(config) == hashes(transformers.BertConfig.from_pretrained(tmp_path)) == before
    assert changed(config, transformers.BertConfig(num_hidden_layers=2, **sizes)) == ["value.num_hidden_layers"]


def test_a_fast_tokenizer_keeps_its_hashes_through_use():
    transformers, tokenizers = pytest.importorskip("transformers"), pytest.importorskip("tokenizers")

    def tokenizer(word):
        backend = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: 0, "?": 1}, "?"))
        return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="?", model_max_length=4)

    used, extended = tokenizer("a"), tokenizer("a")
    used(["a"], padding=True, truncation=True)
    extended.add_tokens(["b"])
    assert hashes(used) == hashes(tokenizer("a"))
    assert all_differ(used, tokenizer("b"), extended)


@pytest.mark.parametrize(
    "elements", [[1, 2], [0.5, 1.5], [True, False], ["", "ab"], [[1], [1, None]], [{"a": "x"}, {}]]
)
def test_arrow_counts_by_values_and_not_by_chunks(elements):
    arrow, generator = pytest.importorskip("pyarrow"), random.Random(0)
    by_hash = {}
    for _ in range(12):
        values = [*elements, *generator.choices([*elements, None], k=3)]
        whole, cut = arrow.array(values), generator.randrange(5)
        padded = arrow.array([elements[1], *values, elements[0]])
        chunked = arrow.chunked_array([whole[:cut], padded[1 + cut : -1]])
        assert content_hash(padded[1:-1]) == content_hash(whole)
        assert hashes(arrow.table({"a": chunked})) == hashes(arrow.table({"a": whole}))
        assert by_hash.setdefault(content_hash(chunked), values) == values
    assert all_differ(*(arrow.table({name: whole}) for name in "ab"), arrow.array(["a", "b"]).dictionary_encode())
