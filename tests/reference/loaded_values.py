"""What a config file defines once RETURNN has loaded it, as JSON that is equal if the values are."""

import ast
import enum
import functools
import inspect
import os
import pickle
import sys
import textwrap
import types

import numpy
import torch
from returnn.config import Config, set_global_config
from returnn.tensor import Dim

RETURNNS_NAME = "__returnn_config__"


def load(path, setup):
    """Load a config as RETURNN does. Return its values, and the bytes that a loader worker would be sent."""
    known, imported = set(sys.path), set(sys.modules)
    config = Config()
    set_global_config(config)
    config.load_file(path)
    found = {"values": values_of(config)}
    added = dict.fromkeys(os.path.relpath(entry, setup) for entry in sys.path if entry not in known)
    added.pop(os.path.relpath(os.path.dirname(path), setup), None)  # "copied" says what the config's folder is used for
    found["sys.path"] = list(added)
    files = {
        name: str(getattr(sys.modules[name], "__file__", ""))
        for name in sys.modules.keys() - imported - {RETURNNS_NAME}
    }
    found["copied"] = sorted(name for name, file in files.items() if file.startswith(os.path.dirname(path)))
    try:
        return found, (sys.path, pickle.dumps(config))
    except Exception as error:
        return {**found, "worker": f"{type(error).__name__}: {error}"}, None


def receive(path, pickled):
    """Return the values that arrive in a loader worker."""
    sys.path[:] = path
    return values_of(pickle.loads(pickled), with_source=False)


def values_of(config, with_source=True):
    names = {name: value for name, value in config.typed_dict.items() if not name.startswith("__")}
    if names.get("config") is config or names.get("config") == {}:  # upstream's place for values without a literal
        del names["config"]
    stages = os.path.join(os.path.dirname(config.typed_dict["__file__"]), "networks")
    if os.path.isdir(stages):
        epochs = sorted(int(name[8:-3]) for name in os.listdir(stages) if name.startswith("network_"))
        get_network = names["get_network"]
        names["get_network"] = {epoch: get_network(epoch=epoch) for epoch in epochs}
    describer = _Describer(config.typed_dict["__file__"], with_source)
    if "cf" in names:  # the cache manager's snippet is worded differently
        names["cf"] = callable(names["cf"])
    return {name: describer.describe(names[name]) for name in sorted(names)}


class _Describer:
    def __init__(self, file, with_source):
        self.file = file
        self.with_source = with_source
        self.open = []  # the values that are being described
        self.dims = {}  # a Dim means its identity, so each gets a number

    def describe(self, value):
        if isinstance(value, numpy.generic):
            value = value.item()  # upstream's text turns NumPy's numbers into Python's
        if value is None or isinstance(value, bool | int | float | str | bytes | enum.Enum | range | torch.dtype):
            return repr(value)
        if any(value is each for each in self.open):
            return "cycle"
        self.open.append(value)
        try:
            return self._describe_parts(value)
        finally:
            self.open.pop()

    def _describe_parts(self, value):
        describe = self.describe
        if isinstance(value, dict):  # the order counts
            return [type(value).__name__, *([describe(key), describe(entry)] for key, entry in value.items())]
        if isinstance(value, list | tuple):
            return [type(value).__name__, *map(describe, value)]
        if isinstance(value, set | frozenset):
            return [type(value).__name__, *sorted(map(describe, value), key=repr)]
        if isinstance(value, numpy.ndarray | torch.Tensor):
            return [str(value.dtype), repr(value.tolist())]
        if isinstance(value, functools.partial):
            return ["partial", describe(value.func), describe(value.args), describe(value.keywords)]
        if isinstance(value, Dim):
            number = self.dims.setdefault(id(value), len(self.dims))
            return ["Dim", number, value.name, value.dimension, str(value.kind)]
        if isinstance(value, types.ModuleType):
            return f"module {value.__name__}"
        if isinstance(value, types.FunctionType) and value.__code__.co_filename == self.file:
            return ["def", self._source(value), describe(value.__defaults__), describe(value.__kwdefaults__)]
        if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType):
            return f"definition {value.__module__}.{value.__qualname__}"
        if isinstance(value, Config):
            return "the config"
        try:
            return ["object", describe(type(value)), describe(value.__reduce_ex__(2)[1:3])]
        except TypeError:
            return ["object", describe(type(value))]

    def _source(self, function):
        if not self.with_source or function.__name__ == "<lambda>":
            return repr((function.__code__.co_code, function.__code__.co_names))
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        return ast.unparse(definition)
