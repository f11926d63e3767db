"""Stand-ins for the packages that real recipes import and that the tests do without, such as TensorFlow.

Every name in such a package exists and is a class, whose instances remember their arguments. Other imports, and every
name that a config forgets to define, fail as usual.
"""

import importlib.machinery
import importlib.util
import sys
import types

PACKAGES = (
    *("IPython", "datasets", "espnet", "espnet2", "flashlight", "i6_native_ops", "kenlm", "librasr", "lovely_tensors"),
    *("onnx", "onnxruntime", "sentencepiece", "synaptogen_ml", "tabulate", "tensorflow", "torch_memristor"),
    *("speech_llm", "torchaudio", "warp_rnnt"),
)


class StandInType(type):
    def __getattr__(cls, name):
        if name.startswith("_") or StandIn not in cls.__bases__ or "is_stand_in" not in vars(cls):
            raise AttributeError(name)
        return _add(cls, cls.__module__, f"{cls.__qualname__}.{name}")


class StandIn(metaclass=StandInType):
    def __init__(self, *args, **kwargs):
        self.arguments = args, kwargs

    def __call__(self, *args, **kwargs):
        return type(self)(self, *args, **kwargs)


class _Module(types.ModuleType):
    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return _add(self, self.__name__, name)


def _add(owner, module, qualified_name):
    name = qualified_name.rpartition(".")[2]
    made = StandInType(name, (StandIn,), {"__module__": module, "__qualname__": qualified_name, "is_stand_in": True})
    setattr(owner, name, made)
    return made


class _Finder:
    def __init__(self, packages):
        self.prefixes = tuple(f"{package}." for package in packages)

    def find_spec(self, name, path, target=None):
        if f"{name}.".startswith(self.prefixes):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        return _Module(spec.name)

    def exec_module(self, module):
        pass


def install():
    missing = [package for package in PACKAGES if not importlib.util.find_spec(package)]
    if "tensorflow" in missing:
        missing.append("returnn.tf")
    missing.append("returnn.torch.context")  # only MiniReturnn has it
    sys.meta_path.insert(0, _Finder(missing))
