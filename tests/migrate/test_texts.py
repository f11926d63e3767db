"""An import stays if one of its objects becomes text that may be hashed, by whatever way within the file."""

import pytest

from tests.migrate.support import COMMON, migrated, text

HEAD = f"from {COMMON} import Call, Import\nfrom i6_core.returnn import ReturnnConfig\n"


def names_left(folder, code):
    _, left = migrated(folder, {"a.py": HEAD + text(code)})
    return {name for _, name in left}


@pytest.mark.parametrize(
    "code",
    [
        "def f(a, b): return b.get()\nf(1, Call('f'))",
        "def f(*, b): return b.get()\nf(b=Call('f'))",
        "def f(b=Call('f')): return b.get()",
        "def f(*a): return a[0].get()\nf(Call('f'))",
        "def f(**a): return a['b'].get()\nf(b=Call('f'))",
        "def f(a, b): return b.get()\nf(*[1, Call('f')])",
        "def f(a, b): return b.get()\nf(**dict(a=1, b=Call('f')))",
        "def f(a): return g(a)\ndef g(b): return b\nf(Call('f')).get()",
        "def f(a): return f([a]) or a.get()\nf(Call('f'))",
        "def f(): yield Call('f')\ndef g(): yield from f()\nnext(g()).get()",
        "async def f(): return Call('f')\nasync def g(): return (await f()).get()",
        "f = lambda a: a.get()\nf(Call('f'))",
        "(lambda: Call('f'))().get()",
        "def f(a): return a.get()\nlist(map(f, [Call('f')]))",
        "def f(a): return a.get()\npartial(f, Call('f'))()",
        "def f(a): return Call(a)\n[b.get() for b in map(f, 'ab')]",
        "class A:\n    def f(self, a): return a.get()\nA().f(Call('f'))",
        "class A:\n    @staticmethod\n    def f(a): return a.get()\nA.f(Call('f'))",
        "class A:\n    def __init__(self, a): self.b = a\nA(Call('f')).b.get()",
        "class A:\n    def __init__(self, a): self.b = a.get()\nclass B(A): ...\nB(Call('f'))",
        "class A:\n    def f(self, a): a.get()\nclass B(A):\n    def g(self): A.f(self, Call('f'))",
        "@dataclass\nclass A:\n    a: int\n    b: Call\nA(1, Call('f')).b.get()",
        "SimpleNamespace(b=Call('f')).b.get()",
        "class A:\n    b = Call('f')\nA.b.get()",
        "class A:\n    @property\n    def b(self): return Call('f')\nA().b.get()",
        "class Mine(Call): ...\nMine('f').get()",
        "class Mine(Call):\n    def _sis_hash(self): return self.get().encode()",
        "class Mine(Call):\n    def _sis_hash(self): return super().get().encode()",
        "a = {n: Call(n) for n in 'ab'}\nfor n, b in sorted(a.items()): b.get()",
        "a = {}\na.setdefault('a', Call('f'))\na.pop('a').get()",
        "for n, b in enumerate(reversed([Call('f')].copy())): b.get()",
        "(a := Call('f')).get()",
        "ReturnnConfig({}, python_epilog=[Call('f')]).python_epilog[0].get()",
        "DelayedFormat('{}', Call('f')).get()",
    ],
)
def test_an_object_is_followed_to_where_it_becomes_text(tmp_path, code):
    assert names_left(tmp_path, code) == {"Call"}


@pytest.mark.parametrize(
    "code",
    [
        "X.__str__()",
        "Call.get(X), Import.get(X)",
        "getattr(X, 'get')()",
        "text = X.get",
        "map(methodcaller('get'), [X])",
        "Template('$a').substitute(a=X)",
        "json.dumps([X], default=str)",
        "sorted([X], key=str)",
        "f'{X}', '%s %s' % (1, X), '{}'.format(X)",
        "[str(each) for each in [X]]",
        "def f(*a): return str(a[0])\nf(X)",
        "out = io.StringIO()\nprint(X, file=out)",
        "out = io.StringIO()\nout.write(X.get())",
    ],
)
def test_the_text_of_an_import_is_the_same_here(tmp_path, code):
    assert names_left(tmp_path / "call", code.replace("X", "Call(name)")) == {"Call"}
    assert "Import" not in names_left(tmp_path / "import", code.replace("X", "Import(path)"))


@pytest.mark.parametrize(
    "code",
    [
        "repr(X)",
        "ascii(X)",
        "X.__repr__()",
        "f'{X!r}'",
        "a = X\nf'{a=}'",
        "'%r' % X",
        "'%(a)r' % {'a': X}",
        "'{!r}'.format(X)",
        "template.format(a=X)",
        "pprint.pformat(X)",
        "map(repr, [X])",
        "str([X])",
        "f'{dict(a=X)}'",
        "a = []\na.append(X)\n'{}'.format(a)",
        "a = {}\na['b'] = X\n'%s' % (a,)",
        "def f(**a): return str(a)\nf(b=X)",
        "class Mine(Import): ...\nrepr(Mine('a.b'))",
    ],
)
def test_the_repr_of_an_import_is_not(tmp_path, code):
    _, left = migrated(tmp_path, {"a.py": HEAD + code.replace("X", "Import(path)")})
    assert list(left) == [("a.py", "Import")] and "by repr() at a.py:" in left["a.py", "Import"]


@pytest.mark.parametrize(
    ("head", "method", "rest", "stays"),
    [
        ("class A", "run", "", True),
        ("class A", "create_files", "", True),
        ("class A", "get", "", True),
        ("class A(Job)", "__init__", "", True),
        ("class A(Job)", "hash", "", True),
        ("class A(Job)", "run", "", False),
        ("class A(returnn.ReturnnForwardJobV2)", "create_files", "", False),
        ("class A(Base)", "prepare", "    def tasks(self): yield Task('prepare')", False),
        ("class A(DelayedBase)", "get", "job = Job(A())", False),
        ("class A(DelayedBase)", "get", "job = Job(A().get())", True),
        ("class A", "__str__", "print(A())", False),
        ("class A", "__str__", "job = Job(f'{A()}')", True),
    ],
)
def test_text_in_a_method_counts_if_the_method_can_run_while_the_graph_is_built(tmp_path, head, method, rest, stays):
    code = f"{head}:\n    def {method}(self): return Call('f').get()\n{rest}"
    assert names_left(tmp_path, code) == ({"Call"} if stays else set())


def test_a_config_that_is_written_before_its_job_is_made_stays(tmp_path):
    """Upstream's `write` merges post_config into config, and so changes the id."""
    code = "config = ReturnnConfig({}, {'a': 1})\nconfig.write('copy.config')\njob = Job(config)"
    assert names_left(tmp_path, code) == {"ReturnnConfig"}


@pytest.mark.parametrize(
    "code",
    [
        "def f(a, b): return a.get(), [b]\nf(variable, Call('f'))",
        "class A:\n    def f(self, a, b): return f'{a}'\nA().f('name', Call('f'))",
        "name = name_of(Call('f'))\nf'{name}'",
        "ReturnnConfig({}, python_epilog=Call('f')).write('no_job.config')",
        "a = Call('f')\nisinstance(a, str)",
        "class Mine(ReturnnConfig):\n    def write(self, path): super().write(path)\nJob(Mine({}))",
    ],
)
def test_text_of_other_values_holds_nothing_back(tmp_path, code):
    assert names_left(tmp_path, code) == set()
