"""Small edits to a module with a function ``result``. ``«a¦b»`` reads ``a`` before the edit and ``b`` after it.

Run as a script with a side (0 or 1), this prints the cache key and the result of each.
"""

import importlib
import json
import pathlib
import re
import sys
import warnings

HEAD = (
    "import abc, argparse, collections, contextlib, dataclasses, datetime, decimal, enum, fractions, functools, io\n"
    "import itertools, logging, math, operator, os, pathlib, random, re, string, threading, time, types, typing\n"
)
NUMPY, PANDAS, TORCH = "import numpy\n", "import pandas\n", "import torch\n"
PYDANTIC = "import pydantic\n"
AUTOCAST = TORCH + "@torch.autocast('cpu', enabled=True)\ndef f(): return (torch.eye(2) @ torch.eye(2)).dtype\n"
MODEL_OF_T = "class C(pydantic.BaseModel): a: T\n"
ADAPTER = PYDANTIC + "T = int\n" + MODEL_OF_T + "X = pydantic.TypeAdapter(list[C])\n"
VALIDATED = PYDANTIC + "T = int\n" + MODEL_OF_T + "@pydantic.validate_call\ndef f(x: 'C'): return x\n"
ABSL = "from absl import flags\nFLAGS = flags.FLAGS\nfor name in list(FLAGS): delattr(FLAGS, name)\n"
HYDRA = "import hydra, omegaconf\nX = omegaconf.OmegaConf.create({'net': [{'_target_': __name__ + '.Net'}]})\n"


def giving(expression, setup=""):
    return f"{setup}\ndef result():\n    return {expression}\n"


def subclass(base, arguments, attribute="unit", body="pass"):
    setup = f"class Own({base}):\n    {body}\nX = Own({arguments})\nX.{attribute} = «1¦2»"
    return giving(f"X.{attribute}", setup)


CHANGING = {
    "operator": giving("7 «//¦/» 2"),
    "sign of zero": giving("X", "X = «0.0¦-0.0»"),
    "bool for int": giving("X", "X = [«1¦True»]"),
    "format": giving("f'{1.234:.«1¦2»f}'"),
    "default": giving("f()", "def f(*, k=«1¦2»): return k"),
    "decorator's argument": giving("f()", "def by(k): return lambda g: lambda: k * g()\n@by(«2¦3»)\ndef f(): return 1"),
    "order of bases": giving("C.k", "class A: k = 1\nclass B: k = 2\nclass C(«A, B¦B, A»): pass"),
    "metaclass": giving("C.k", "class M(type): k = «1¦2»\nclass C(metaclass=M): pass"),
    "patched method": giving("C().f()", "class C: pass\nC.f = lambda self: «1¦2»"),
    "special class attribute": giving("C().__rate__", "class C: __rate__ = «1¦2»"),
    "special attribute of an ABC": giving("C.__tags__", "class C(abc.ABC): __tags__ = [«1¦2»]"),
    "special attribute of an enum": giving("E.__version__", "class E(enum.Enum):\n A = 1\n __version__ = «1¦2»"),
    "special attribute of a function": giving("f.__version__", "def f(): pass\nf.__version__ = «1¦2»"),
    "match arguments": giving("C.__match_args__", "class C: __match_args__ = («'a', 'b'¦'b', 'a'»)"),
    "attribute of a member": giving("E.A.k", "class E(enum.Enum): A = 1\nE.A.k = «1¦2»"),
    "private attribute of a member": giving(
        "E.A._k",
        "class E(enum.Enum):\n def __new__(cls, v, k):\n  m = object.__new__(cls)\n  m._value_, m._k = v, k\n"
        "  return m\n A = 1, «1¦2»",
    ),
    "order of members": giving("[m.name for m in E]", "E = enum.Enum('E', dict(«A=1, B=2¦B=2, A=1»))"),
    "order of a namespace": giving("list(vars(X))", "X = argparse.Namespace(«a=1, b=2¦b=2, a=1»)"),
    "order of a proxy": giving("list(X)", "X = types.MappingProxyType(dict(«a=1, b=2¦b=2, a=1»))"),
    "order of a counter": giving("list(X)", "X = collections.Counter(«'ab'¦'ba'»)"),
    "order of a dict subclass": giving("list(X)", "class D(dict): pass\nX = D(«a=1, b=2¦b=2, a=1»)"),
    "order of a partial's keywords": giving("list(X())", "X = functools.partial(dict, «a=1, b=2¦b=2, a=1»)"),
    "factory": giving("X.default_factory()", "X = collections.defaultdict(«int¦list»)"),
    "note on a counter": giving("X.k", "X = collections.Counter('a')\nX.k = «1¦2»"),
    "counter subclass": subclass("collections.Counter", "'a'"),
    "date subclass": subclass("datetime.date", "2020, 1, 1"),
    "decimal subclass": subclass("decimal.Decimal", "1"),
    "fraction subclass with slots": subclass("fractions.Fraction", "1", body="__slots__ = ('unit',)"),
    "path subclass": subclass("pathlib.PurePosixPath", "'a'"),
    "generator subclass": subclass("random.Random", "0"),
    "str subclass": subclass("str", "'a'"),
    "exception subclass": subclass("OSError", "'a'"),
    "private attribute of a subclass": giving(
        "X._k", "class C(collections.Counter):\n def set(self, k): self._k = k\nX = C()\nX.set(«1¦2»)"
    ),
    "subclass of a partial": giving(
        "X()", "class P(functools.partial):\n def __call__(self): return «1¦2»\nX = P(print)"
    ),
    "subclass of a property": giving(
        "C().k", "class P(property):\n def __get__(s, o, t=None): return «1¦2»\nclass C:\n k = P(lambda s: 0)"
    ),
    "flags of a pattern": giving("bool(X('A'))", "X = re.compile('a', «0¦re.I»).match"),
    "item getter": giving("X('ab')", "X = operator.itemgetter(«0¦1»)"),
    "template": giving("X.substitute(a=1)", "X = string.Template('$a«¦!»')"),
    "text in memory": giving("X.getvalue()", "X = io.StringIO('«a¦b»')"),
    "typed lru_cache": giving("f(1, 0), f(1.0, 0)", "@functools.lru_cache(typed=«True¦False»)\ndef f(x, y): return x"),
    "registered overload": giving(
        "f(1)", "@functools.singledispatch\ndef f(x): return 0\nf.register(«int¦str», lambda x: 1)"
    ),
    "partial method": giving("C().g()", "class C:\n def f(s, k): return k\n g = functools.partialmethod(f, «1¦2»)"),
    "keys of a TypedDict": giving("sorted(T.__required_keys__)", "class T(typing.TypedDict): «a¦b»: int"),
    "fields of a named tuple": giving("P(1, 2).a", "P = collections.namedtuple('P', '«a b¦b a»')"),
    "default of a named tuple": giving("P().a", "class P(typing.NamedTuple): a: int = «1¦2»"),
    "thread-local": giving("X.k", "X = threading.local()\nX.k = «1¦2»"),
    "progress bar": giving("sum(X.iterable)", "import tqdm\nX = tqdm.tqdm([«1¦2»], disable=True)"),
    "frompyfunc": giving("X(1)", NUMPY + "X = numpy.frompyfunc(lambda x: x * «2¦3», 1, 1)"),
    "vectorize": giving("X(1.5).item()", NUMPY + "X = numpy.vectorize(lambda x: x, otypes=[«int¦float»])"),
    "method of a ufunc": giving("int(X([2, 3]))", NUMPY + "X = numpy.«add¦multiply».reduce"),
    "seed": giving("X.bit_generator.state", NUMPY + "X = numpy.random.default_rng(«1¦2»)"),
    "array subclass": giving(
        "X._unit",
        NUMPY + "class A(numpy.ndarray):\n def tag(self, u): self._unit = u\nX = numpy.ones(1).view(A)\nX.tag(«1¦2»)",
    ),
    "note on a frame": giving("X.source", PANDAS + "X = pandas.DataFrame({'a': [1]})\nX.source = «1¦2»"),
    "frequency": giving("X.shift(1)[-1]", PANDAS + "X = pandas.date_range('2021-03-04', periods=2, freq='«D¦B»')"),
    "docstring as a prompt": giving("inspect.getdoc(f)", "import inspect\ndef f(): '''«a¦b»'''"),
    "type hints": giving("typing.get_type_hints(C)", "class B: a: «int¦float»\nclass C(B): pass"),
    "types of fields": giving(
        "[f.type('1') for f in dataclasses.fields(X)]", "@dataclasses.dataclass\nclass C: a: «int¦float»\nX = C(1)"
    ),
    "variable by its name": giving("globals()['rate']", "rate = «1¦2»"),
    "variable in eval": giving("eval('2 * rate')", "rate = «1¦2»"),
    "patched library": giving("string.patched()", "string.patched = lambda: «1¦2»"),
    "private attribute from outside": subclass("datetime.date", "2020, 1, 1", "_unit"),
    "private attribute of a frame": giving(
        "X.unit()", PANDAS + "class F(pandas.DataFrame):\n def unit(self): return self._unit\nX = F()\nX._unit = «1¦2»"
    ),
    "order of a ParameterDict": giving(
        "list(X)", TORCH + "X = torch.nn.ParameterDict([(name, torch.ones(1)) for name in '«ab¦ba»'])"
    ),
    "unused level": giving("list(X.levels[0])", PANDAS + "X = pandas.MultiIndex.from_tuples([(1, 1), («2¦3», 1)])[:1]"),
    "shared layer or copies": giving(
        "len(list(X.parameters()))",
        TORCH + "import copy\nA = torch.nn.LayerNorm(1)\nX = torch.nn.ModuleList([A, «A¦copy.deepcopy(A)»])",
    ),
    "tied weights": giving(
        "len(list(X.parameters()))",
        TORCH + "X = torch.nn.Sequential(*map(torch.nn.LayerNorm, (1, 1)))\n«¦X[1].weight = X[0].weight»",
    ),
    "compiled function": giving("f()", TORCH + "@torch.compile(backend='eager')\ndef f(): return «1¦2»"),
    "compiled module": giving(
        "X(torch.ones(1))",
        TORCH
        + "class M(torch.nn.Module):\n def forward(s, x): return «2¦3» * x\nX = torch.compile(M(), backend='eager')",
    ),
    "option of autocast": giving("f()", AUTOCAST.replace("True", "«True¦False»")),
    "type in a pydantic dataclass": giving(
        "C(1)", PYDANTIC + "@pydantic.dataclasses.dataclass\nclass C: a: «int¦float»"
    ),
    "option of a pydantic dataclass": giving(
        "C('A')", PYDANTIC + "@pydantic.dataclasses.dataclass(config={'str_to_lower': «True¦False»})\nclass C: a: str"
    ),
    "target of Hydra": giving("hydra.utils.instantiate(X).net[0].k", HYDRA + "class Net: k = «1¦2»"),
    "class that Hydra looks up": giving(
        "hydra.utils.instantiate(X).net[0].k",
        HYDRA + "X.net = [{'_target_': 'hydra.utils.get_class', 'path': __name__ + '.Net'}]\nclass Net: k = «1¦2»",
    ),
    "default in pydantic 1": giving("C()", "from pydantic import v1\nclass C(v1.BaseModel): a: int = «1¦2»"),
    "new type in a model": giving("C(a=1)", PYDANTIC + "T = typing.NewType('T', «int¦float»)\n" + MODEL_OF_T),
    "recursive alias in a model": giving(
        "C(a=['1'])",
        PYDANTIC
        + "from typing_extensions import TypeAliasType\nT = TypeAliasType('T', '«int¦float» | list[T]')\n"
        + MODEL_OF_T,
    ),
    "model in an adapter": giving("X.validate_python([{'a': 1}])", ADAPTER.replace("int", "«int¦float»")),
    "type in a validated call": giving("f({'a': 1})", VALIDATED.replace("int", "«int¦float»")),
    "cached property under attrs": giving(
        "C().k", "import attrs\n@attrs.define\nclass C:\n @functools.cached_property\n def k(s): return «1¦2»"
    ),
    "subclass's default of a field added later": giving(
        "C().a",
        "from i6_serialization import added_later\n@added_later('a')\n@dataclasses.dataclass\nclass B: a: int = 0\n"
        "@dataclasses.dataclass\nclass C(B): a: int = «1¦2»",
    ),
    "flag": giving("FLAGS.rate", ABSL + "flags.DEFINE_integer('rate', 0, '')\nFLAGS(['', '--rate=«1¦2»'])"),
    "holder of a flag": giving("X.value", ABSL + "X = flags.DEFINE_integer('beam', «1¦2», '')\nFLAGS([''])"),
}

HARMLESS = {
    "comment": giving("1«¦  # one»"),
    "lines above": giving("1", "«¦\n\n\n»"),
    "docstring": "def result():\n    '''«a¦b»'''\n    return 1",
    "quotes": giving("«'a'¦\"a\"»"),
    "brackets": giving("«1 + 2 * 3¦(1 + (2 * 3))»"),
    "spelling of a number": giving("«1000, 16, 0.001¦1_000, 0x10, 1e-3»"),
    "joined literals": giving("«'ab'¦'a' 'b'»"),
    "local name": "def result():\n    «a¦b» = 1\n    return «a¦b»",
    "loop variable": giving("[«i for i¦j for j» in range(2)]"),
    "name of an error": "def result():\n    try: 1 / 0\n    except Exception as «e¦error»: return str(«e¦error»)",
    "annotation": giving("f(1)", "def f(x«¦: int»)«¦ -> int»: return x"),
    "annotated variable": "def result():\n    a«¦: int» = 1\n    return a",
    "pass": "def result():\n    «¦pass»\n    return 1",
    "postponed annotations": "«¦from __future__ import annotations»\n" + giving("f(1)", "def f(x: int): return x"),
    "unused function": giving("1", "def f(): return «1¦2»"),
    "unused global": giving("1", "X = «1¦2»"),
    "unused import": giving("1", "«¦import json»"),
    "order of helpers": giving(
        "f() + g()", "«def f(): return 1\ndef g(): return 2¦def g(): return 2\ndef f(): return 1»"
    ),
    "name of a global": giving("«X¦Y»", "«X¦Y» = 1"),
    "computed global": giving("X", "X = «6¦2 * 3»"),
    "alias of a module": giving("«math¦m».sqrt(4)", "import math as m"),
    "order of a set": giving("sorted(X)", "X = {«'a', 'b', 'c'¦'c', 'b', 'a'»}"),
    "order of methods": giving("C().f()", "class C:\n «def f(s): return 1\n k = 2¦k = 2\n def f(s): return 1»"),
    "order of attributes": giving("X.a", "class C: pass\nX = C()\n«X.a = 1; X.b = 2¦X.b = 2; X.a = 1»"),
    "docstring of a class": giving("C.k", "class C:\n '''«a¦b»'''\n k = 1"),
    "docstring of an enum": giving("E.A.value", "class E(enum.Enum):\n '''«a¦b»'''\n A = 1"),
    "explicit object": giving("C.k", "class C«¦(object)»: k = 1"),
    "type of a field": giving("C().a", "@dataclasses.dataclass\nclass C: a: «int¦float» = 1"),
    "final": giving("C.k", "«¦@typing.final»\nclass C: k = 1"),
    "auto": giving("E.A.value", "class E(enum.Enum): A = «1¦enum.auto()»"),
    "class was copied": giving("C.k", "import copy\nclass C: k = 1\n«¦copy.copy(C())»"),
    "ABC was asked": giving("C.k", "class C(abc.ABC): k = 1\n«¦isinstance(1, C)»"),
    "flags were combined": giving("F.A.value", "class F(enum.Flag):\n A = 1\n B = 2\n«¦F.A | F.B, ~F.A»"),
    "cached property was read": giving(
        "X.k", "class C(collections.Counter):\n @functools.cached_property\n def k(s): return 1\nX = C()\n«¦X.k»"
    ),
    "lru_cache was filled": giving("f(1)", "@functools.cache\ndef f(x): return x\n«¦f(2)»"),
    "dispatch was used": giving("f(1)", "@functools.singledispatch\ndef f(x): return x\n«¦f('a')»"),
    "path was printed": giving("X.name", "class P(pathlib.PurePosixPath): pass\nX = P('a/b')\n«¦str(X), hash(X)»"),
    "level of a logger": giving("L.debug('a')", "L = logging.getLogger('edit')\nL.setLevel(«30¦40»)"),
    "size of a pool": giving(
        "P.submit(abs, 1).result()", "import concurrent.futures as c\nP = c.ThreadPoolExecutor(«1¦2»)"
    ),
    "log of calls": "LOG = [«¦1»]\ndef result():\n    LOG.append(1)",
    "shared or equal": giving("X", "A = (1, [2])\nX = [A, «A¦(1, [2])»]"),
    "environment": giving("os.environ.get('NO_SUCH')", "«¦os.environ['EDITED'] = '1'»"),
    "optional import": "def result():\n    try: import no_such_module«¦  # optional»\n    except ImportError: return 1",
    "label of a progress bar": giving(
        "sum(X.iterable)", "import tqdm\nX = tqdm.tqdm([1], desc='«a¦b»', file=io.StringIO())"
    ),
    "memory order": giving("X.tolist()", NUMPY + "X = numpy.array([[1, 2], [3, 4]], order='«C¦F»')"),
    "view or copy": giving("X.tolist()", NUMPY + "X = numpy.arange(6)[::2]«¦.copy()»"),
    "vectorize was called": giving("X(1).item()", NUMPY + "X = numpy.vectorize(lambda x: x, otypes=[int])\n«¦X(2)»"),
    "comment in a ufunc": giving("X(1)", NUMPY + "def f(x): return x«¦  # same»\nX = numpy.frompyfunc(f, 1, 1)"),
    "column was read": giving("len(X)", PANDAS + "X = pandas.DataFrame({'a': [1]})\n«¦X.a, X.T, repr(X)»"),
    "index was searched": giving(
        "len(X)", PANDAS + "X = pandas.date_range('2021', periods=3)\n«¦X.is_unique, X.inferred_freq, X[0] in X»"
    ),
    "frame built otherwise": giving(
        "X.a.tolist()", PANDAS + "X = pandas.DataFrame(«{'a': [1], 'b': [2]}¦[[1, 2]], columns=['a', 'b']»)"
    ),
    "docstring under vectorize": giving("X(1).item()", NUMPY + "@numpy.vectorize\ndef X(x):\n '''«a¦b»'''\n return x"),
    "docstring of a property's subclass": giving(
        "C().k", "class P(property): pass\nclass C:\n @P\n def k(s):\n  '''«a¦b»'''\n  return 1"
    ),
    "order of a field's metadata": giving(
        "C().a",
        "@dataclasses.dataclass\nclass C: a: int = dataclasses.field(default=1, metadata=dict(«a=1, b=2¦b=2, a=1»))",
    ),
    "constants for TorchScript": giving("C.k", "class C:\n k = 1\n «¦__constants__ = ['k']»"),
    "variable that eval does not name": giving("eval('2')", "rate = «1¦2»"),
    "sparse matrix was asked": giving(
        "X.nnz", "import scipy.sparse\nX = scipy.sparse.csr_matrix([[1]])\n«¦X.has_canonical_format»"
    ),
    "vectorizer in another process": giving(
        "X.vocabulary_", "from sklearn.feature_extraction import text\nX = text.CountVectorizer().fit(['aa'])"
    ),
    "another autograd function": giving(
        "F.k", TORCH + "«¦class G(torch.autograd.Function): pass»\nclass F(torch.autograd.Function): k = 1"
    ),
    "optimizer was marked": giving(
        "X.defaults", TORCH + "class S(torch.optim.SGD): pass\nX = S([torch.ones(1)])\n«¦X._opt_called = True»"
    ),
    "frozen distribution": giving("float(X.mean())", "import scipy.stats\nX = scipy.stats.uniform(1, 2)\n«¦X.rvs()»"),
    "shared activation": giving(
        "len(X)", TORCH + "A = torch.nn.ReLU()\nX = torch.nn.Sequential(A, «A¦torch.nn.ReLU()»)"
    ),
    "autocast was entered": giving("f()", AUTOCAST + "«¦f()»"),
    "compiled function was called": giving(
        "f(torch.ones(1))", TORCH + "f = torch.compile(lambda x: 2 * x, backend='eager')\n«¦f(torch.ones(1))»"
    ),
    "compiled module was called": giving(
        "X(torch.ones(1))", TORCH + "X = torch.compile(torch.nn.LayerNorm(1), backend='eager')\n«¦X(torch.ones(1))»"
    ),
    "module was compiled elsewhere": giving(
        "X.k", TORCH + "class M(torch.nn.Module): k = 1\nX = M()\n«¦torch.compile(X, backend='eager')»"
    ),
    "pydantic dataclass was used": giving(
        "C(None).a",
        PYDANTIC + "@pydantic.dataclasses.dataclass\nclass C: a: 'D | None'\nclass D(enum.Enum): A = 1\n«¦C(None)»",
    ),
    "description in a pydantic dataclass": giving(
        "C()", PYDANTIC + "@pydantic.dataclasses.dataclass\nclass C: a: int = pydantic.Field(1, description='«a¦b»')"
    ),
    "adapter in another process": giving("X.validate_python([{'a': 1}])", ADAPTER),
    "beside a validated call": giving("f({'a': 1})", VALIDATED + "X = «1¦2»"),
    "flag of a library": giving(
        "FLAGS.size", ABSL + "flags.DEFINE_integer('size', 0, '«a¦b»')\n«¦import absl.app»\nFLAGS([''])"
    ),
    "beside a target of Hydra": giving(
        "hydra.utils.instantiate(X).net[0].k", HYDRA + "class Net: k = 1\nclass Other: k = «1¦2»"
    ),
    "field added to the base of a steered class": giving(
        "C().b",
        "from i6_serialization import added_later\n«¦@added_later('a')»\n@dataclasses.dataclass\nclass B:\n"
        " k: int = 1\n «¦a: int = 0»\n@added_later('b')\n@dataclasses.dataclass\nclass C(B): b: int = 1",
    ),
}


def outcome(module, source, side):
    from i6_serialization import AutoFuncCallIdentifier, FuncCallContext

    source = re.sub(r"(?s)«(.*?)¦(.*?)»", lambda match: match[side + 1], source)
    pathlib.Path(f"{module}.py").write_text(source if "__future__" in source else HEAD + source)
    importlib.invalidate_caches()
    try:
        result = importlib.import_module(module).result
    except ModuleNotFoundError:  # an optional package
        return None
    try:
        key = AutoFuncCallIdentifier().identify(FuncCallContext(result, (), {}))
    except Exception as error:
        key = f"refused: {error}"
    return key, repr(result())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.path[0] = "."
    edits = enumerate((CHANGING | HARMLESS).items())
    print(json.dumps({name: outcome(f"edit_{n}", source, int(sys.argv[1])) for n, (name, source) in edits}))
