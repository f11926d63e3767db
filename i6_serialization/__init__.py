"""Config files and stable hashes from Python recipes, with or without Sisyphus.

Names load on first use: importing Sisyphus executes ``./settings.py``, and i6_core takes most of a second.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from i6_serialization.analysis.changes import ABSENT as ABSENT
    from i6_serialization.analysis.changes import Change as Change
    from i6_serialization.analysis.check import check as check
    from i6_serialization.analysis.checks.problems import Problem as Problem
    from i6_serialization.analysis.diff import Diff as Diff
    from i6_serialization.analysis.diff import diff as diff
    from i6_serialization.analysis.explain import Explanation as Explanation
    from i6_serialization.analysis.explain import explain as explain
    from i6_serialization.analysis.lock import assert_locked as assert_locked
    from i6_serialization.analysis.lock_errors import HashChangedError as HashChangedError
    from i6_serialization.analysis.lock_errors import LockFileError as LockFileError
    from i6_serialization.analysis.lock_errors import SameHashWarning as SameHashWarning
    from i6_serialization.cache.context import FuncCallContext as FuncCallContext
    from i6_serialization.cache.decorator import DecoratorCheckpoint as DecoratorCheckpoint
    from i6_serialization.cache.decorator import checkpoint as checkpoint
    from i6_serialization.cache.errors import AcceptWarning as AcceptWarning
    from i6_serialization.cache.errors import CheckpointFailedError as CheckpointFailedError
    from i6_serialization.cache.errors import CheckpointFailedWarning as CheckpointFailedWarning
    from i6_serialization.cache.errors import CheckpointNotExist as CheckpointNotExist
    from i6_serialization.cache.errors import ExpensiveOverheadWarning as ExpensiveOverheadWarning
    from i6_serialization.cache.errors import SideEffectWarning as SideEffectWarning
    from i6_serialization.cache.identifier import AutoFuncCallIdentifier as AutoFuncCallIdentifier
    from i6_serialization.cache.identifier import FuncCallIdentifierBase as FuncCallIdentifierBase
    from i6_serialization.cache.settings import defaults as defaults
    from i6_serialization.cache.store import CacheBase as CacheBase
    from i6_serialization.cache.store import PickleFileCache as PickleFileCache
    from i6_serialization.delayed.asdict import asdict as asdict
    from i6_serialization.delayed.binding import Delayed as Delayed
    from i6_serialization.delayed.binding import DelayedAdd as DelayedAdd
    from i6_serialization.delayed.binding import DelayedBase as DelayedBase
    from i6_serialization.delayed.binding import DelayedFallback as DelayedFallback
    from i6_serialization.delayed.binding import DelayedFloorDiv as DelayedFloorDiv
    from i6_serialization.delayed.binding import DelayedFormat as DelayedFormat
    from i6_serialization.delayed.binding import DelayedFunction as DelayedFunction
    from i6_serialization.delayed.binding import DelayedFunctionBase as DelayedFunctionBase
    from i6_serialization.delayed.binding import DelayedFunctionV2 as DelayedFunctionV2
    from i6_serialization.delayed.binding import DelayedGetItem as DelayedGetItem
    from i6_serialization.delayed.binding import DelayedJoin as DelayedJoin
    from i6_serialization.delayed.binding import DelayedMod as DelayedMod
    from i6_serialization.delayed.binding import DelayedMul as DelayedMul
    from i6_serialization.delayed.binding import DelayedPow as DelayedPow
    from i6_serialization.delayed.binding import DelayedReplace as DelayedReplace
    from i6_serialization.delayed.binding import DelayedRound as DelayedRound
    from i6_serialization.delayed.binding import DelayedSlice as DelayedSlice
    from i6_serialization.delayed.binding import DelayedSub as DelayedSub
    from i6_serialization.delayed.binding import DelayedTrueDiv as DelayedTrueDiv
    from i6_serialization.delayed.binding import Path as Path
    from i6_serialization.delayed.binding import Variable as Variable
    from i6_serialization.delayed.binding import VariableNotSet as VariableNotSet
    from i6_serialization.delayed.resolve import instanciate_delayed as instanciate_delayed
    from i6_serialization.delayed.resolve import try_get as try_get
    from i6_serialization.delayed.steering import ByContent as ByContent
    from i6_serialization.delayed.steering import HashAs as HashAs
    from i6_serialization.delayed.steering import Unhashed as Unhashed
    from i6_serialization.emit.forms import Constructor as Constructor
    from i6_serialization.emit.registry import register as register
    from i6_serialization.emit.writer import to_python as to_python
    from i6_serialization.errors import ArgumentError as ArgumentError
    from i6_serialization.errors import DecisionError as DecisionError
    from i6_serialization.errors import LimitError as LimitError
    from i6_serialization.errors import SerializationError as SerializationError
    from i6_serialization.errors import SourceError as SourceError
    from i6_serialization.errors import TargetError as TargetError
    from i6_serialization.errors import UnstableHashError as UnstableHashError
    from i6_serialization.errors import WeightsWarning as WeightsWarning
    from i6_serialization.guarding.settings import guard as guard
    from i6_serialization.hashing.content import content_hash as content_hash
    from i6_serialization.hashing.encode import short_hash as short_hash
    from i6_serialization.hashing.encode import short_hashes as short_hashes
    from i6_serialization.hashing.encode import sis_hash_helper as sis_hash_helper
    from i6_serialization.hashing.steering import added_later as added_later
    from i6_serialization.hashing.steering import moved_from as moved_from
    from i6_serialization.hashing.steering import unhashed_fields as unhashed_fields
    from i6_serialization.objects.assign import Assign as Assign
    from i6_serialization.objects.base import SerializerObject as SerializerObject
    from i6_serialization.objects.base import _NonhashedSerializerObject as _NonhashedSerializerObject
    from i6_serialization.objects.call import Call as Call
    from i6_serialization.objects.code import CodeFromFile as CodeFromFile
    from i6_serialization.objects.code import ExplicitHash as ExplicitHash
    from i6_serialization.objects.code import NonhashedCode as NonhashedCode
    from i6_serialization.objects.code import NonhashedCodeFromFile as NonhashedCodeFromFile
    from i6_serialization.objects.collection import Collection as Collection
    from i6_serialization.objects.function import CodeFromFunction as CodeFromFunction
    from i6_serialization.objects.imports import CallImport as CallImport
    from i6_serialization.objects.imports import ExternalImport as ExternalImport
    from i6_serialization.objects.imports import Import as Import
    from i6_serialization.objects.imports import PartialImport as PartialImport
    from i6_serialization.objects.model_config import (
        build_config_constructor_serializers as build_config_constructor_serializers,
    )
    from i6_serialization.objects.model_config import (
        build_i6_models_config_constructor_serializers as build_i6_models_config_constructor_serializers,
    )
    from i6_serialization.objects.pytorch import PyTorchModel as PyTorchModel
    from i6_serialization.objects.pytorch import TorchCollection as TorchCollection
    from i6_serialization.objects.snippets import (
        PythonCacheManagerFunctionNonhashedCode as PythonCacheManagerFunctionNonhashedCode,
    )
    from i6_serialization.objects.snippets import (
        PythonEnlargeStackWorkaroundNonhashedCode as PythonEnlargeStackWorkaroundNonhashedCode,
    )
    from i6_serialization.objects.snippets import PythonModelineNonhashedCode as PythonModelineNonhashedCode
    from i6_serialization.record.arguments import Translatable as Translatable
    from i6_serialization.record.choices import with_choices as with_choices
    from i6_serialization.record.classes import basic_unit as basic_unit
    from i6_serialization.record.classes import model_wrapper as model_wrapper
    from i6_serialization.record.classes import serialize as serialize
    from i6_serialization.record.classes import serialize_cls as serialize_cls
    from i6_serialization.record.classes import transparent_serialize as transparent_serialize
    from i6_serialization.record.errors import JsonError as JsonError
    from i6_serialization.record.errors import NoRecordError as NoRecordError
    from i6_serialization.record.errors import NotAllowedError as NotAllowedError
    from i6_serialization.record.json_io import json_dump as json_dump
    from i6_serialization.record.json_io import json_dumps as json_dumps
    from i6_serialization.record.json_io import json_load as json_load
    from i6_serialization.record.json_io import json_loads as json_loads
    from i6_serialization.record.record import get_init_parameters_or_fail as get_init_parameters_or_fail
    from i6_serialization.record.record import omitted_defaults as omitted_defaults
    from i6_serialization.returnn.binding import CodeWrapper as CodeWrapper
    from i6_serialization.returnn.config import ReturnnConfig as ReturnnConfig
    from i6_serialization.returnn.config import ReturnnConfigV2 as ReturnnConfigV2
    from i6_serialization.run.errors import CodeChangedWarning as CodeChangedWarning
    from i6_serialization.run.errors import IgnoredResourceWarning as IgnoredResourceWarning
    from i6_serialization.run.errors import JobFailedError as JobFailedError
    from i6_serialization.run.executor import Executor as Executor
    from i6_serialization.run.packing import cloudpickle_register as cloudpickle_register
    from i6_serialization.run.packing import serialize_funct as serialize_funct
    from i6_serialization.sweep.depth_first import DfsStrategy as DfsStrategy
    from i6_serialization.sweep.errors import ExceptionAsContinue as ExceptionAsContinue
    from i6_serialization.sweep.errors import ReplayError as ReplayError
    from i6_serialization.sweep.errors import SweepError as SweepError
    from i6_serialization.sweep.generator import Generator as Generator
    from i6_serialization.sweep.generator import generator as generator
    from i6_serialization.sweep.generator import get_generator_by_name as get_generator_by_name
    from i6_serialization.sweep.generator import get_group_by_name as get_group_by_name
    from i6_serialization.sweep.hooks import GeneratorModel as GeneratorModel
    from i6_serialization.sweep.hooks import Hook as Hook
    from i6_serialization.sweep.naming import named_results as named_results
    from i6_serialization.sweep.operators import OrderedSubset as OrderedSubset
    from i6_serialization.sweep.operators import Product as Product
    from i6_serialization.sweep.operators import Select as Select
    from i6_serialization.sweep.operators import Sequence as Sequence
    from i6_serialization.sweep.operators import Subset as Subset
    from i6_serialization.sweep.operators import stub as stub
    from i6_serialization.sweep.randomized import RandStrategy as RandStrategy
    from i6_serialization.sweep.strategy import Strategy as Strategy
    from i6_serialization.sweep.strategy import method as method
    from i6_serialization.sweep.strategy import operator as operator
    from i6_serialization.sweep.tracing import GeneratorTrace as GeneratorTrace
    from i6_serialization.sweep.tracing import OpInfo as OpInfo
    from i6_serialization.sweep.tracing import OpTrace as OpTrace
    from i6_serialization.values.origin import register_own_code as register_own_code
    from i6_serialization.values.registered import register_state as register_state

_NAMES_BY_MODULE = {
    "errors": (
        "ArgumentError DecisionError LimitError SerializationError SourceError TargetError UnstableHashError "
        "WeightsWarning"
    ),
    "hashing.encode": "short_hash short_hashes sis_hash_helper",
    "hashing.content": "content_hash",
    "hashing.steering": "added_later moved_from unhashed_fields",
    "delayed.binding": (
        "Delayed DelayedAdd DelayedBase DelayedFallback DelayedFloorDiv DelayedFormat DelayedFunction "
        "DelayedFunctionBase DelayedFunctionV2 DelayedGetItem DelayedJoin DelayedMod DelayedMul DelayedPow "
        "DelayedReplace DelayedRound DelayedSlice DelayedSub DelayedTrueDiv Path Variable VariableNotSet"
    ),
    "delayed.resolve": "instanciate_delayed try_get",
    "delayed.steering": "ByContent HashAs Unhashed",
    "delayed.asdict": "asdict",
    "values.origin": "register_own_code",
    "values.registered": "register_state",
    "emit.forms": "Constructor",
    "emit.registry": "register",
    "emit.writer": "to_python",
    "objects.base": "SerializerObject _NonhashedSerializerObject",
    "objects.collection": "Collection",
    "objects.imports": "CallImport ExternalImport Import PartialImport",
    "objects.code": "CodeFromFile ExplicitHash NonhashedCode NonhashedCodeFromFile",
    "objects.function": "CodeFromFunction",
    "objects.call": "Call",
    "objects.assign": "Assign",
    "objects.snippets": (
        "PythonCacheManagerFunctionNonhashedCode PythonEnlargeStackWorkaroundNonhashedCode PythonModelineNonhashedCode"
    ),
    "objects.pytorch": "PyTorchModel TorchCollection",
    "objects.model_config": "build_config_constructor_serializers build_i6_models_config_constructor_serializers",
    "returnn.binding": "CodeWrapper",
    "returnn.config": "ReturnnConfig ReturnnConfigV2",
    "sweep.errors": "ExceptionAsContinue ReplayError SweepError",
    "sweep.generator": "Generator generator get_generator_by_name get_group_by_name",
    "sweep.operators": "OrderedSubset Product Select Sequence Subset stub",
    "sweep.strategy": "Strategy method operator",
    "sweep.depth_first": "DfsStrategy",
    "sweep.randomized": "RandStrategy",
    "sweep.hooks": "GeneratorModel Hook",
    "sweep.tracing": "GeneratorTrace OpInfo OpTrace",
    "sweep.naming": "named_results",
    "record.errors": "JsonError NoRecordError NotAllowedError",
    "record.arguments": "Translatable",
    "record.classes": "basic_unit model_wrapper serialize serialize_cls transparent_serialize",
    "record.record": "get_init_parameters_or_fail omitted_defaults",
    "record.choices": "with_choices",
    "record.json_io": "json_dump json_dumps json_load json_loads",
    "cache.decorator": "DecoratorCheckpoint checkpoint",
    "cache.errors": (
        "AcceptWarning CheckpointFailedError CheckpointFailedWarning CheckpointNotExist ExpensiveOverheadWarning "
        "SideEffectWarning"
    ),
    "cache.settings": "defaults",
    "cache.context": "FuncCallContext",
    "cache.identifier": "AutoFuncCallIdentifier FuncCallIdentifierBase",
    "cache.store": "CacheBase PickleFileCache",
    "run.executor": "Executor",
    "run.packing": "cloudpickle_register serialize_funct",
    "run.errors": "CodeChangedWarning IgnoredResourceWarning JobFailedError",
    "guarding.settings": "guard",
    "analysis.check": "check",
    "analysis.checks.problems": "Problem",
    "analysis.explain": "Explanation explain",
    "analysis.diff": "Diff diff",
    "analysis.changes": "ABSENT Change",
    "analysis.lock": "assert_locked",
    "analysis.lock_errors": "HashChangedError LockFileError SameHashWarning",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

# A star import must not hide the standard library's `operator`.
__all__ = sorted(name for name in _MODULE_OF if name[0] != "_" and name != "operator")

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
        except AttributeError as error:  # Python would take it to mean that there is no such name, and drop it
            raise ImportError(f"loading {__name__}.{name} failed: {error}") from error
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF})
