"""Binds the delayed classes to Sisyphus's when that is importable, because it finds job inputs with ``isinstance``."""

import os
from typing import TYPE_CHECKING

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

# PyPI's unrelated package of the same name has no `delayed_ops`.
HAS_SISYPHUS = os.environ.get("I6_SERIALIZATION_STANDALONE", "") in ("", "0") and has_module("sisyphus.delayed_ops")

if TYPE_CHECKING or not HAS_SISYPHUS:
    from i6_serialization.delayed import operations as _operations
    from i6_serialization.delayed import paths as _paths
else:
    from sisyphus import delayed_ops as _operations
    from sisyphus import job_path as _paths

AbstractPath = _paths.AbstractPath
NoBackup = _paths.NoBackup
Path = _paths.Path
Variable = _paths.Variable
VariableNotSet = _paths.VariableNotSet

Delayed = _operations.Delayed
DelayedAdd = _operations.DelayedAdd
DelayedBase = _operations.DelayedBase
DelayedFallback = _operations.DelayedFallback
DelayedFloorDiv = _operations.DelayedFloorDiv
DelayedFormat = _operations.DelayedFormat
DelayedFunction = _operations.DelayedFunction
DelayedFunctionBase = _operations.DelayedFunctionBase
DelayedFunctionV2 = _operations.DelayedFunctionV2
DelayedGetItem = _operations.DelayedGetItem
DelayedJoin = _operations.DelayedJoin
DelayedMod = _operations.DelayedMod
DelayedMul = _operations.DelayedMul
DelayedPow = _operations.DelayedPow
DelayedReplace = _operations.DelayedReplace
DelayedRound = _operations.DelayedRound
DelayedSlice = _operations.DelayedSlice
DelayedSub = _operations.DelayedSub
DelayedTrueDiv = _operations.DelayedTrueDiv


def recipe_folder() -> str:
    """Return the folder that Sisyphus imports recipes from; without it, ``./recipe`` or else the current folder."""
    if HAS_SISYPHUS:
        from sisyphus import gs

        return str(os.path.join(gs.BASE_DIR, gs.RECIPE_PREFIX))
    return os.path.abspath("recipe" if os.path.isdir("recipe") else os.curdir)
