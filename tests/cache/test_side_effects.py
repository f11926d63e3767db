"""Calls that change what their key was made from."""

import random
import threading
import warnings

import pytest

from i6_serialization import SideEffectWarning, checkpoint
from i6_serialization.cli.main import main
from tests.source.support import load  # noqa: F401

# ruff: noqa: F811

pytestmark = pytest.mark.filterwarnings("error::i6_serialization.SideEffectWarning")


@pytest.mark.parametrize("size", [1, 2**21], ids=["small entry", "large entry"])
def test_a_changed_argument_is_named_on_the_miss_and_on_each_hit(runs, size):
    @checkpoint
    def draw(count, rng):
        print("ran")
        return rng.random(), bytes(count)

    for _ in range(3):
        with pytest.warns(SideEffectWarning, match="draw changes argument rng, which") as caught:
            assert draw(size, random.Random(0))[0] == random.Random(0).random()
        assert [warning.filename for warning in caught if warning.category is SideEffectWarning] == [__file__]
    assert runs() == 1


CHANGES = {
    "OPTIONS": "OPTIONS = {}\ndef f():\n options = OPTIONS\n options.update(beam=2)",
    "STEP": "STEP = 0\ndef g():\n global STEP\n STEP += 1\n return STEP\ndef f(): return g()",
    "RNG": "import random\nRNG = random.Random(0)\ndef f(): return RNG.random()",
    "Model": "class Model: pass\ndef f(): Model.loaded = True",
    "seen": "def make():\n seen = []\n return lambda: seen.append(1) or len(seen)\nf = make()",
    "argument memo": "def f(memo={}): memo[1] = 2",
    "argument self": "class A:\n def g(self): self.n = 1\nf = A().g",
    "its own state": "class A:\n def __call__(self): self.n = 1\nf = A()",
}


@pytest.mark.parametrize("name", CHANGES)
def test_what_changed_is_named(load, name):
    for is_stored in False, True:
        cached = checkpoint(load(CHANGES[name], "recipe").f)
        assert cached.why().hit == is_stored
        with pytest.warns(SideEffectWarning, match=rf"changes [^,]*({name}|\(state\))"):
            cached()


@pytest.mark.parametrize(
    "text",
    [
        "CALLS = []\ndef f(): CALLS.append(1)",
        "COUNT = 0\ndef f():\n global COUNT\n COUNT += 1",
        "def f(): f.calls += 1\nf.calls = 0",
        "import functools\n@functools.cache\ndef g(): return 1\ndef f(): return g()",
        "import random\ndef f(): return random.random()",
        "import logging\nLOG = logging.getLogger('f')\ndef f(): LOG.debug('ran')",
        "D = {'a': 1}\ndef f():\n D['a'] = 2\n D['a'] = 1",
        "import i6_serialization as s\ndef f(log=s.Unhashed([])): log.value.append(1)",
    ],
)
def test_what_is_no_part_of_the_key_may_change(load, text):
    cached = checkpoint(load(text).f)
    cached()
    assert cached.why().hit


def test_an_argument_that_cannot_be_hashed_afterwards_has_changed():
    with pytest.warns(SideEffectWarning, match="argument items"):
        checkpoint(on_error="raise")(lambda items: items.append(threading.Lock()))([])


def test_the_result_is_stored_although_the_warning_is_an_error(folder, capsys):
    pop = checkpoint(lambda items: items.pop())
    with pytest.raises(SideEffectWarning):
        pop([1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        main(["cache", "show", "--directory", str(folder), pop.why([1]).key])
    assert ["changes", "argument", "items"] in map(str.split, capsys.readouterr().out.splitlines())
