"""Every Python version gives the same hashes. Never edit a hash here to make a test pass."""

import ast
import json
import pathlib
import typing

import pytest

from i6_serialization import Assign, content_hash, short_hash
from i6_serialization.watch.syntax import summary_of_text
from tests.pythons import samples

#: By sample: the hash under `Assign`, the start of the content hash, and Sisyphus's hash. A dash stands for one that
#: depends on the version, as docs/hash-format.md and docs/content-hash.md list them, or that is refused.
PINNED = json.loads(pathlib.Path(__file__).with_suffix(".json").read_text())
HASHES = (lambda value: short_hash(Assign("x", value)), lambda value: content_hash(value)[:12], short_hash)


def statement_digests():
    """What a lock file stores of each function and class among the samples."""
    text = pathlib.Path(samples.__file__).read_text()
    named = [node for node in ast.parse(text).body if hasattr(node, "name")]
    return {node.name: summary_of_text(ast.get_source_segment(text, node)).digest for node in named}


@pytest.mark.parametrize("name", samples.SAMPLES)
def test_a_sample_has_its_pinned_hashes(name):
    value, pinned = samples.SAMPLES[name], PINNED["values"][name].split()
    assert set(pinned) != {"-"}
    actual = [pin if pin == "-" else hash_of(value) for hash_of, pin in zip(HASHES, pinned, strict=True)]
    assert actual == pinned


def test_watched_code_has_its_pinned_digests():
    assert statement_digests() == PINNED["statements"]


@pytest.mark.parametrize("hash_of", HASHES[:2])
@pytest.mark.parametrize("around", [lambda form: form, lambda form: typing.List[form]])  # noqa: UP006
def test_the_address_of_an_annotation_does_not_count(hash_of, around):
    one, twin, other = [around(typing.Annotated[int, samples.Plain(width)]) for width in (1, 1, 2)]
    assert hash_of(one) == hash_of(twin) != hash_of(other)
