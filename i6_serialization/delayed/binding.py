"""Binds the delayed classes to Sisyphus's when that is importable, because it finds job inputs with ``isinstance``."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from i6_serialization.errors import SerializationError
from i6_serialization.hashing.installed import ignores_sisyphus
from i6_serialization.source.homes import has_module

__all__ = [
    "HAS_SISYPHUS",
    "AbstractPath",
    "Delayed",
    "DelayedAdd",
    "DelayedBase",
    "DelayedFallback",
    "DelayedFloorDiv",
    "DelayedFormat",
    "DelayedFunction",
    "DelayedFunctionBase",
    "DelayedFunctionV2",
    "DelayedGetItem",
    "DelayedJoin",
    "DelayedMod",
    "DelayedMul",
    "DelayedPow",
    "DelayedReplace",
    "DelayedRound",
    "DelayedSlice",
    "DelayedSub",
    "DelayedTrueDiv",
    "NoBackup",
    "Path",
    "Variable",
    "VariableNotSet",
    "recipe_folder",
]

# PyPI's unrelated package of the same name has neither module.
HAS_SISYPHUS = not ignores_sisyphus() and (has_module("sisyphus.delayed_ops") or has_module("sisyphus.job_path"))


def _supported_operations() -> Any:
    """Return Sisyphus's module of delayed operations. It has no version number, so its age shows in what it lacks."""
    module = importlib.import_module("sisyphus.delayed_ops") if has_module("sisyphus.delayed_ops") else None
    if not hasattr(module, "DelayedJoin"):
        raise SerializationError(
            f"the Sisyphus in {os.path.dirname(str(importlib.import_module('sisyphus').__file__))} is too old, as it "
            "has no DelayedJoin. The oldest supported Sisyphus is commit 5e8468d of 22 September 2022. "
            "Update it, or set I6_SERIALIZATION_STANDALONE=1 to work without its jobs."
        )
    return module


def _stand_in(class_name: str) -> Any:
    """Return a class that Sisyphus gained after the oldest supported version."""
    from i6_serialization.delayed import operations, paths

    return paths.NoBackup if class_name == "NoBackup" else operations.rebased(class_name, DelayedBase, __name__)


if TYPE_CHECKING or not HAS_SISYPHUS:
    from i6_serialization.delayed import operations as _operations
    from i6_serialization.delayed import paths as _paths
else:
    _operations = _supported_operations()
    from sisyphus import job_path as _paths

AbstractPath = _paths.AbstractPath
Path = _paths.Path
Variable = _paths.Variable
VariableNotSet = _paths.VariableNotSet

Delayed = _operations.Delayed
DelayedAdd = _operations.DelayedAdd
DelayedBase = _operations.DelayedBase
DelayedFallback = _operations.DelayedFallback
DelayedFormat = _operations.DelayedFormat
DelayedFunction = _operations.DelayedFunction
DelayedFunctionBase = _operations.DelayedFunctionBase
DelayedGetItem = _operations.DelayedGetItem
DelayedJoin = _operations.DelayedJoin
DelayedMod = _operations.DelayedMod
DelayedMul = _operations.DelayedMul
DelayedPow = _operations.DelayedPow
DelayedReplace = _operations.DelayedReplace
DelayedSlice = _operations.DelayedSlice
DelayedSub = _operations.DelayedSub

if TYPE_CHECKING:
    from i6_serialization.delayed.operations import DelayedFloorDiv, DelayedFunctionV2, DelayedRound, DelayedTrueDiv
    from i6_serialization.delayed.paths import NoBackup
else:
    DelayedFloorDiv = getattr(_operations, "DelayedFloorDiv", None) or _stand_in("DelayedFloorDiv")
    DelayedFunctionV2 = getattr(_operations, "DelayedFunctionV2", None) or _stand_in("DelayedFunctionV2")
    DelayedRound = getattr(_operations, "DelayedRound", None) or _stand_in("DelayedRound")
    DelayedTrueDiv = getattr(_operations, "DelayedTrueDiv", None) or _stand_in("DelayedTrueDiv")
    NoBackup = getattr(_paths, "NoBackup", None) or _stand_in("NoBackup")


def recipe_folder() -> str:
    """Return the folder that Sisyphus imports recipes from; without it, ``./recipe`` or else the current folder."""
    if HAS_SISYPHUS:
        from sisyphus import gs

        return str(os.path.join(gs.BASE_DIR, gs.RECIPE_PREFIX))
    return os.path.abspath("recipe" if os.path.isdir("recipe") else os.curdir)
