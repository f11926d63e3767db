"""Finds the Sisyphus of a setup that has it only as a clone, which its ``sis`` script puts on the path."""

from __future__ import annotations

import os
import sys

from i6_serialization.source.homes import has_module

ADVICE = (
    "the recipe needs Sisyphus, which is neither installed nor cloned in the current folder. "
    "Run this in the setup's folder, or set PYTHONPATH to the folder of the clone that holds the script `sis`."
)

_USUAL_FOLDERS = ("sisyphus", "tools/sisyphus", "recipe/sisyphus", os.curdir, "recipe")


def use_cloned_sisyphus() -> None:
    """Put the setup's clone on ``sys.path``, unless Python finds a Sisyphus already. Call this before it is needed."""
    if "sisyphus" in sys.modules or has_module("sisyphus.delayed_ops"):
        return
    beside_script = os.path.dirname(os.path.realpath("sis"))  # `sis` is often a link into the clone
    for folder in (beside_script, *_USUAL_FOLDERS):
        if os.path.isfile(os.path.join(folder, "sisyphus", "delayed_ops.py")):
            sys.path.insert(0, os.path.abspath(folder))
            return


def is_missing_sisyphus(error: BaseException) -> bool:
    """Tell whether a recipe failed because there is no Sisyphus to import."""
    is_about_it = isinstance(error, ImportError) and (error.name or "").partition(".")[0] == "sisyphus"
    return is_about_it and not has_module("sisyphus.delayed_ops")
