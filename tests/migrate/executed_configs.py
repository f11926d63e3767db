"""Write the configs of the Sisyphus folder that this runs in, execute them, and print what they define as JSON.

No job has run, so each unset variable stands for the number 7. What a config imports from outside numpy and the
standard library is not loaded (it may need TensorFlow or a GPU); a `Symbol` records how the config calls it instead.

    python -m tests.migrate.executed_configs OUTPUT_FOLDER CONFIGS_AT_MOST
"""

import __future__

import ast
import builtins
import functools
import inspect
import json
import os
import pathlib
import sys
import textwrap
import types


class Symbol:
    def __init__(self, *parts):
        self.__dict__["parts"] = parts

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return Symbol(f"{self.parts[0]}.{name}") if len(self.parts) == 1 else Symbol(self, name)

    def __call__(self, /, *args, **kwargs):
        return Symbol(self, args, kwargs)

    def __mro_entries__(self, bases):
        return ()


def symbolic_import(name, names=None, _=None, fromlist=(), level=0):
    if level or name.partition(".")[0] in (*sys.stdlib_module_names, "numpy"):
        return __import__(name, names, None, fromlist, level)
    return Symbol(name if fromlist else name.partition(".")[0])


def described(value):
    if isinstance(value, Symbol):
        return {"symbol": described(value.parts)}
    if isinstance(value, dict):
        return [[repr(key), described(entry)] for key, entry in value.items()]  # the order counts
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(described, value)]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, functools.partial):
        return {"partial": described((value.func, value.args, value.keywords))}
    if isinstance(value, float):
        return float.__repr__(value)  # upstream's text turns numpy's floats into Python's
    if isinstance(value, types.FunctionType) and value.__name__ == "<lambda>":
        return described((value.__code__.co_code, value.__code__.co_consts, value.__code__.co_names))
    if isinstance(value, types.FunctionType):
        function = ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]
        if ast.get_docstring(function):  # black indents docstrings anew
            del function.body[0]
        return ast.unparse(function)
    return f"class {value.__name__}" if isinstance(value, type) else repr(value)


def execute(path):
    names = {
        "__file__": str(path),
        "__name__": "config",
        "__builtins__": {**vars(builtins), "__import__": symbolic_import},
    }
    before = list(sys.path)
    exec(compile(path.read_text(), str(path), "exec", __future__.annotations.compiler_flag), names)  # as in RETURNN
    names["sys.path"] = [entry.replace(str(path.parent), "HERE") for entry in sys.path[: len(sys.path) - len(before)]]
    sys.path[:] = before
    return names


def content(path):
    names = execute(path)
    if stages := sorted(path.parent.glob("networks/network_*.py")):
        names["stages"] = {stage.name: execute(stage)["network"] for stage in stages}
        del names["get_network"]  # worded differently
    names.pop("cf", None)  # likewise
    if names.get("config") == {}:  # upstream's place for values that it cannot write
        del names["config"]
    public = {name: value for name, value in names.items() if name[0] != "_" and not inspect.ismodule(value)}
    return {name: described(value) for name, value in public.items()}


def main(output, limit):
    from sisyphus import job, tk
    from sisyphus.loader import config_manager

    config_manager.load_configs()
    import numpy
    from i6_core.returnn import ReturnnConfig

    numpy.set_printoptions(legacy="1.25")  # or upstream writes `np.float64(1.0)` without importing it
    tk.Variable.get = lambda self: 7
    tk.Variable.is_set = lambda self: True
    configs = [
        (name, value)
        for name, each in sorted(job.created_jobs.items())
        for value in [vars(each).get("returnn_config")]
        if isinstance(value, ReturnnConfig)
    ]
    found = {}
    for number, (name, config) in enumerate(configs[:: -(-len(configs) // limit)]):
        path = output / str(number) / "output" / "returnn.config"
        for part in "output", "work":
            (output / str(number) / part).mkdir(parents=True)
        os.chdir(output / str(number) / "work")
        if not hasattr(config, "text"):  # upstream's
            config.black_formatting = False  # a subprocess for each file
        config.write(str(path))
        found[name] = content(path)
    print(json.dumps(found))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]).absolute(), int(sys.argv[2]))
