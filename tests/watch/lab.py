"""A user's package in which every way to reach a definition occurs. It needs nothing but the standard library."""

import textwrap

FILES = {
    "lab/__init__.py": "from .nets import Model\n",
    "lab/nets.py": '''
        """The models."""
        import typing
        import not_installed.nn as nn
        from not_installed.nn import ReLU as Activation
        import lab.ops
        from lab import ops as functions, layers
        from . import plugins  # noqa
        from .base import *
        from .registry import BLOCKS
        from .unrelated import Unrelated

        if typing.TYPE_CHECKING:
            from .unrelated import Hint

        try:
            from .fast import attend
        except ImportError:
            def attend(x):
                return x / 8

        WIDTH = 256
        OPTIONS = {"dropout": 0.1}
        OPTIONS["heads"] = 4
        UNUSED = {"size": 77}
        UNUSED["more"] = 78
        Norm = nn.LayerNorm
        F = lab.ops
        nn.set_precision("high")
        print("loading")

        if WIDTH > 100:
            DEPTH = 12
            SPARE = 79
        else:
            DEPTH = 6

        for level in (1, 2):
            OPTIONS[level] = level

        lab.ops.SCALE = 3
        lab.ops.IDLE = 80


        @traced
        class Model(Base):
            """A model."""

            kind = "ctc"

            def __init__(self, width=WIDTH, hint: "Hint" = None):
                self.parts = [Activation(), Norm(width), BLOCKS["conv"], OPTIONS, DEPTH]  # a comment

            def forward(self, x):
                from .late import polish

                hidden = lab.ops.double(functions.shift(F.clip(attend(x))))
                return polish(hidden), f"{x!r:>{WIDTH}} and {{text}}"

            def extra(self, name):
                return getattr(layers, name), even(3)


        def even(n):
            return n == 0 or odd(n - 1)


        def odd(n):
            return n != 0 and even(n - 1)


        def patched(self):
            return 31


        Model.patched = patched


        def train_step(model: Unrelated):
            return nn.ctc_loss(model, zero_infinity=True)


        if __name__ == "__main__":
            WIDTH = 81
    ''',
    "lab/base.py": """
        __all__ = ["Base", "traced"]

        class Base:
            def reset(self):
                return 41

        def traced(cls):
            cls.is_traced = True
            return cls

        def attend(x):
            return 82
    """,
    "lab/ops.py": """
        SCALE = 2
        IDLE = 83

        def double(x):
            return x * SCALE

        def shift(x):
            return x + 51

        def clip(x):
            return min(x, 52)

        def spare(x):
            return 84
    """,
    "lab/layers.py": "class Dense:\n    size = 53\n",
    "lab/fast.py": "def attend(x):\n    return x * 0.125\n",
    "lab/late.py": "def polish(x):\n    return x - 54\n",
    "lab/registry.py": """
        BLOCKS = {}

        def register(name):
            def add(block):
                BLOCKS[name] = block
                return block
            return add
    """,
    "lab/plugins.py": """
        import functools
        from .registry import register

        @register("conv")
        def convolution(x):
            return x + 55

        @functools.cache
        def cached(x):
            return 85
    """,
    "lab/unrelated.py": "class Unrelated:\n    size = 86\n\nclass Hint:\n    size = 87\n",
}


def write_lab(folder, *edits, package="lab"):
    """Write the package, with each `(old, new)` replaced in the one file that has `old`."""
    files = {name: textwrap.dedent(text) for name, text in FILES.items()}
    for old, new in edits:
        (name,) = [name for name, text in files.items() if old in text]
        files[name] = files[name].replace(old, new)
    for name, text in files.items():
        path = folder / name.replace("lab/", f"{package}/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("lab", package), encoding="utf-8")
