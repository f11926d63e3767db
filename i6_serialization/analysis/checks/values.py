"""Values whose hash misses a difference, or changes although the experiment does not."""

from __future__ import annotations

import copy
import enum
import functools
import pathlib
import re
import types
from collections.abc import Iterator
from typing import Any

from i6_serialization.analysis.checks.hashed import Hashed
from i6_serialization.analysis.checks.known_classes import is_a, is_tensor
from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.analysis.parts.inspector import has_own_hash
from i6_serialization.delayed.binding import HAS_SISYPHUS
from i6_serialization.hashing.encode import sis_hash_helper
from i6_serialization.hashing.hashed_as import HashedAs
from i6_serialization.hashing.parts import state_parts
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.source.homes import import_path
from i6_serialization.source.variables import closure_of
from i6_serialization.values.contents import is_path
from i6_serialization.values.fields import old_name
from i6_serialization.values.kind import kind_of
from i6_serialization.values.pytorch.modules import construction_of, is_module
from i6_serialization.values.registered import is_registered
from i6_serialization.values.sisyphus_state import NoStateError, object_state

# A folder and more, or a file with an extension. The system's own folders are the same on every machine.
_ABSOLUTE_PATH = re.compile(
    r"""(?:^|(?<=[\s"'=(,:\[])|(?<=file://))/(?!(?:dev|proc|sys|bin|usr/bin)/)"""
    r"""(?:\w[\w.+@-]*/[\w.][^\s"',:;)>\]]*|\w[\w-]*\.[a-z]\w*$)"""
)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}>")
_PATH_ADVICE = (
    'Pass a tk.Path (with hash_overwrite for a fixed file), and DelayedFormat("...{}", path) for an f-string.'
    if HAS_SISYPHUS
    else 'Make the path relative, or wrap it in HashAs(path, "label"), which hashes the label instead.'
)


def value_problems(hashed: Hashed) -> Iterator[Problem]:
    """Yield the problems of one hashed value, without those of its parts."""
    value, place, is_viewed, by_sisyphus, is_sure = hashed
    if type(value) in (dict, list, tuple):
        return
    if by_sisyphus:
        yield from _ignored_move(value, place)
    if not is_sure:
        return
    if isinstance(value, str | pathlib.PurePath):
        yield from _text(str(copy.copy(value)), place)  # a path caches its text, which an old Sisyphus hashes
    elif is_a(value, "ByContent") and isinstance(value.value, str):  # the text is hashed, not a file that it names
        yield from _text(value.value, place)
    elif is_a(value, "ByContent"):
        yield from _unread_file(value, place)
    elif is_a(value, "CodeFromFunction"):
        advice = "Use Assign(name, function), or wrap this in HashAs(..., ByContent(function))."
        yield from _closure(value.func, place, advice)
        if old_name(value.func) and not isinstance(value, HashedAs) and not value.hash_full_python_code:
            yield place.problem("steering-ignored", "this does not see @moved_from; use i6_serialization's class.")
    elif is_a(value, "RasrConfig"):
        yield from _empty_sections(value, place)
    elif is_viewed:
        if is_module(value) and not has_own_hash(value) and not is_registered(type(value)):
            yield from _random_weights(value, place)
    elif isinstance(value, types.FunctionType):
        yield from _closure(value, place, "Wrap it in ByContent(value), or write it with Assign(name, value).")
    elif not isinstance(value, type | dict | bytes) and not has_own_hash(value):
        yield from _state(value, place)


def _text(text: str, place: Place) -> Iterator[Problem]:
    if "/" in text and (path := _ABSOLUTE_PATH.search(_without_comments(text))):
        yield place.problem(
            "absolute-path",
            f"the path {path[0][:200]!r} is hashed as text, so the hash changes when the setup or the file moves. "
            + _PATH_ADVICE,
        )
    if _ADDRESS.search(text):
        yield place.problem(
            "drifting-state",
            "this text holds a memory address, which differs in each run. Pass the object itself, not its str().",
        )


def _unread_file(wrapper: Any, place: Place) -> Iterator[Problem]:
    paths = wrapper.value if type(wrapper.value) in (list, tuple) else [wrapper.value]
    is_input = [isinstance(path, pathlib.PurePath) or (is_path(path) and path.creator is None) for path in paths]
    if any(is_input) and not wrapper.files:
        yield place.problem(
            "data-not-hashed",
            "ByContent hashes only the name of this path, so an edit of the file keeps the hash. "
            "Pass ByContent(value, files=True) to hash what is in the file.",
        )


def _empty_sections(config: Any, place: Place) -> Iterator[Problem]:
    for name, section in config._items():
        if is_a(section, "RasrConfig") and not any(section.__sis_state__().values()) and section._value is None:
            yield place.item(name).problem(
                "drifting-state",
                "this section is empty and is not written, but it is hashed. Reading an unset attribute of a "
                "RasrConfig makes one, and so changes the hash. Read with `config._get(name)`, or delete the section.",
            )


def _without_comments(text: str) -> str:
    return re.sub(r"(?m)(?:^|(?<=\s))#.*", "", text) if "\n" in text else text


def _closure(function: Any, place: Place, advice: str) -> Iterator[Problem]:
    if not isinstance(function, types.FunctionType) or import_path(function):
        return
    names = [
        name
        for name, value in closure_of(function).items()
        if value is not function and name != "__class__" and not isinstance(value, types.ModuleType)
    ]
    if names:
        yield place.problem(
            "data-not-hashed",
            f"{function.__name__} closes over {', '.join(names)}, which the hash leaves out, "
            f"so other values give the same hash. {advice}",
        )


def _state(value: Any, place: Place) -> Iterator[Problem]:
    name = type(value).__qualname__
    attributes = getattr(value, "__dict__", {})
    if is_registered(type(value)):
        if _has_sisyphus_state(value) or kind_of(type(value)).state:
            yield place.problem(
                "steering-ignored",
                f"this {name} is hashed as Sisyphus does, which does not follow register_state. "
                "Write it with Assign(name, value), or wrap it in ByContent(value).",
            )
    elif drift := kind_of(type(value)).drift:
        yield place.problem(
            "drifting-state",
            f"this {name} is hashed as Sisyphus does, with {drift}, so equal ones may get different hashes. "
            "Write it with Assign(name, value), or wrap it in ByContent(value).",
        )
    elif is_tensor(value):
        yield place.problem(
            "data-not-hashed",
            "the data of this tensor is not in the hash, so all tensors hash alike. "
            "Wrap it in ByContent(value), or pass a list.",
        )
    elif is_module(value):
        yield place.problem(
            "torch-internals",
            f"{name} is hashed by torch's private attributes, so a torch upgrade changes the hash; its weights are not "
            f"hashed. Build it with serialize({name}, ...), or wrap it in HashAs(value, key).",
        )
    elif isinstance(value, enum.Flag):
        if attributes.get("_inverted_") is not None:
            yield place.problem(
                "drifting-state",
                f"evaluating ~ has stored its result in this {name}, and so changed its hash. "
                "Wrap it in HashAs(flag, flag.value), or pass flag.value.",
            )
    else:
        for attribute in _hashed_caches(value):
            yield place.then(f".{attribute}").problem(
                "drifting-state",
                f"the cached_property {name}.{attribute} is in the hash only because it was read before. "
                "Make it a plain property, or leave it out in __sis_state__.",
            )


def _has_sisyphus_state(value: Any) -> bool:
    try:
        object_state(value)
    except (NoStateError, TypeError):
        return False
    return True


def _hashed_caches(value: Any) -> list[str]:
    names = getattr(value, "__dict__", ())
    caches = [n for n in names if isinstance(getattr(type(value), str(n), None), functools.cached_property)]
    state = state_parts(value, sis_hash_helper).content if caches else {}
    state = state[-1] if type(state) is tuple and state else state
    return [n for n in caches if isinstance(state, dict) and n in state and not isinstance(state[n], NotHashed)]


def _random_weights(module: Any, place: Place) -> Iterator[Problem]:
    made = construction_of(module)
    weights = made.weights or {name: p for name, p in made.members.items() if is_tensor(p)}
    parameters = dict(module.named_parameters(remove_duplicate=False))
    names = [name for name, tensor in weights.items() if name in parameters and not _is_regular(tensor)]
    if names:
        title = type(module).__qualname__
        yield place.problem(
            "random-weights",
            f"{title} is hashed by the values of {', '.join(names)}; if those are random, each run has another "
            f"hash. Build it with serialize({title}, ...), or wrap it in ByContent(value) if they are fixed.",
        )


def _is_regular(tensor: Any) -> bool:
    """Tell whether the values are too tidy to be random, as those of ``zeros``, ``full``, ``eye`` and ``arange``."""
    if tensor.is_meta or type(tensor).__name__.startswith("Uninitialized") or not tensor.is_floating_point():
        return True
    data = tensor.detach().flatten()
    if data.numel() == 1:
        return bool(abs(float(data) - float(f"{float(data):.3g}")) <= 2e-7 * abs(float(data)))
    return bool((data == data[:1]).all() or (data == data.round()).all())


def _ignored_move(value: Any, place: Place) -> Iterator[Problem]:
    moved = type(value) if isinstance(value, dict) else value
    if isinstance(moved, type | types.FunctionType) and old_name(moved):
        yield place.problem(
            "steering-ignored",
            f"Sisyphus hashes this itself, and does not see the @moved_from of {moved.__qualname__}. "
            "Pass HashAs(value, value), or set SIS_HASH to i6_serialization's short_hash in settings.py.",
        )
