"""The key of a call: the function's name, its logic and its arguments."""

from __future__ import annotations

import abc
import functools
import hashlib
import marshal
import re
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from i6_serialization.cache.binding import may_see_spelling, signature_of
from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey, Description, described, differing, preview
from i6_serialization.cache.futures import ADVICE_ON_FUTURES, holds_future
from i6_serialization.cache.scripts import SCRIPT, importable_name, other_names, path_in
from i6_serialization.cache.sources import keep_new_sources
from i6_serialization.errors import ArgumentError, SerializationError
from i6_serialization.hashing.content import key_hash, logic_parts
from i6_serialization.hashing.content.classes import class_naming
from i6_serialization.hashing.content.functions import skipped_imports
from i6_serialization.hashing.protocol import NotHashed


class FuncCallIdentifierBase(abc.ABC):
    """Decides which calls are equal. Subclass it to replace the key."""

    @abc.abstractmethod
    def identify(self, context: FuncCallContext) -> Any:
        """Return a key, usually a string, that differs whenever the result may."""

    def check(self, func: Callable[..., Any]) -> None:  # noqa: B027
        """Refuse, where it is decorated, a function that this identifier does not fit."""

    def describe(self, context: FuncCallContext, key: Any) -> Any:
        """Return ``key`` with what ``why`` and the ``cache`` command show. Only a miss pays for this."""
        if type(key) is not str:
            return key
        return described(key, {"function": context.full_name, "name": context.qualified_name})

    def other_keys(self, context: FuncCallContext, key: Any) -> Iterable[Any]:
        """Return the keys under which another process may have stored this call. They are tried after ``key``."""
        return ()

    def side_effects(self, context: FuncCallContext, key: Any) -> list[str]:
        """Name the arguments and globals that have changed since `describe` returned ``key``."""
        return []


class AutoFuncCallIdentifier(FuncCallIdentifierBase):
    """Keys a call by the function's name, its logic (or ``version``) and its arguments but the ``unhashed`` ones.

    >>> identify = AutoFuncCallIdentifier().identify
    >>> identify(FuncCallContext(round, (2.5,), {})) == identify(FuncCallContext(round, (), {"number": 2.5}))
    True
    """

    def __init__(self, *, unhashed: Iterable[str] = (), version: str | int | None = None) -> None:
        self.unhashed = frozenset([unhashed] if isinstance(unhashed, str) else unhashed)
        if not isinstance(version, str | int | None):
            raise ArgumentError(f"version is {version!r}; give a string, such as '2'.")
        self.version = None if version is None else str(version)

    def check(self, func: Callable[..., Any]) -> None:
        name = getattr(func, "__qualname__", type(func).__qualname__)
        if self.version is not None and name.endswith("<lambda>"):
            raise ArgumentError("with version=, only its name tells a function from others; use `def`, not a lambda.")
        parameters = signature_of(func).parameters
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            return
        if unknown := sorted(map(repr, self.unhashed - parameters.keys())):
            raise ArgumentError(
                f"unhashed names {', '.join(unknown)}, but the parameters of {name} are ({', '.join(parameters)})."
            )

    def identify(self, context: FuncCallContext) -> CallKey:
        keep_new_sources()
        modules: set[str] = set()
        skipped: set[str] = set()
        earlier = skipped_imports.set(skipped)
        try:
            key = self._key(context, functools.partial(_note_module, modules))
        finally:
            skipped_imports.reset(earlier)
        if skipped:
            key.description["skipped_imports"] = sorted(skipped)
        if modules:
            key.description["class_modules"] = sorted(modules)
        return key

    def other_keys(self, context: FuncCallContext, key: Any) -> Iterator[CallKey]:
        """Yield the keys that the call has where a script is imported, or an imported module is the script."""
        modules = key.description.get("class_modules", []) if isinstance(key, CallKey) else []
        for module, name in other_names(modules, context.module):
            other = self._key(context, functools.partial(_renamed, module, name))
            other.description.update({"module": module, "as_script": name == SCRIPT})
            yield other

    def side_effects(self, context: FuncCallContext, key: Any) -> list[str]:
        if not (isinstance(key, CallKey) and "logic" in key.description):  # from a subclass
            return []
        before, arguments = key.description, self._hashed_arguments(context)
        tokens = {name: _unless_broken(_token, value) for name, value in arguments.items()}
        changed = [f"argument {name}" for name, token in tokens.items() if token != before["arguments"].get(name)]
        if _unless_broken(self._logic, context) != before["logic"]:
            parts = _unless_broken(logic_parts, context.function) if "parts" in before else None
            changed += (parts and differing(before["parts"], parts)) or ["its own state or a global"]
        return changed

    def _key(self, context: FuncCallContext, naming: Callable[[type, str], str]) -> CallKey:
        earlier_naming = class_naming.set(naming)
        try:
            arguments = {}
            for name, value in self._hashed_arguments(context).items():
                try:
                    arguments[name] = _token(value)
                except SerializationError as error:
                    problem = ADVICE_ON_FUTURES if holds_future(value) else error
                    advice = "To leave it out of the key, use `unhashed`."
                    raise type(error)(f"argument {name}: {problem} {advice}") from error
            logic = self._logic(context)
        finally:
            class_naming.reset(earlier_naming)
        # Version 2 of marshal's format is frozen, and knows nothing of sharing or interning.
        digest = hashlib.sha256(marshal.dumps((context.qualified_name, logic, sorted(arguments.items())), 2))
        key = f"{key_prefix(context.qualified_name)}{digest.hexdigest()[:32]}"
        return described(key, {"logic": logic, "arguments": arguments, "module": context.module})

    def code_behind(self, context: FuncCallContext) -> dict[str, str]:
        """Return a digest for each function, class and global that the key rests on, also through arguments."""
        function = context.function if self.version is None else None
        arguments = self._hashed_arguments(context)
        parts = logic_parts((function, arguments))
        for name, value in arguments.items():
            if isinstance(value, types.ModuleType):  # which is sent by name
                parts[f"argument {name}"] = key_hash(value)
        return {name: digest for name, digest in parts.items() if not name.startswith("tuple (")}  # not the data

    def _logic(self, context: FuncCallContext) -> str:
        if self.version is None:
            return key_hash(context.function)
        # Without the logic, only the module tells two functions of one name apart.
        return key_hash((importable_name(context.module), self.version, _state_of(context.function)))

    def describe(self, context: FuncCallContext, key: Any) -> Any:
        if not isinstance(key, CallKey):  # from a subclass
            return super().describe(context, key)
        description: Description = {
            **key.description,
            "function": context.full_name,
            "name": context.qualified_name,
            "previews": {name: preview(value) for name, value in self._hashed_arguments(context).items()},
        }
        if self.version is None:
            description["parts"] = logic_parts(context.function)
        else:
            description["version"] = self.version
        return described(key, description)

    def _hashed_arguments(self, context: FuncCallContext) -> dict[str, Any]:
        arguments = {}
        for name, value in context.arguments.items():
            if name in self.unhashed or isinstance(value, NotHashed):
                continue
            if name == context.keywords_parameter:
                for key, item in value.items():
                    if key not in self.unhashed and not isinstance(item, NotHashed):
                        arguments[f"{name}[{key!r}]"] = item
            else:
                arguments[name] = value
        if may_see_spelling(context.function):
            arguments["(as spelled)"] = len(context.args), sorted(context.kwargs.keys() - self.unhashed)
        return arguments


def _state_of(func: Any) -> Any:
    """Return the object that a callable is, or is bound to; ``None`` for a mere definition."""
    if isinstance(func, types.FunctionType | type) or "__wrapped__" in getattr(func, "__dict__", ()):
        return None
    owner = func.__self__ if isinstance(func, types.BuiltinMethodType | types.MethodWrapperType) else func
    return None if isinstance(owner, types.ModuleType) else owner


def _token(value: Any) -> str:
    """Return the hash of a value. A short scalar is quicker to spell out, and no hash begins with ``=``."""
    kind = type(value)
    is_short = (kind is str and len(value) < 60) or (kind is int and value.bit_length() < 128)
    return f"={value!a}" if is_short or value is None or kind is float or kind is bool else key_hash(value)


@functools.lru_cache(maxsize=1024)
def key_prefix(dotted_name: str) -> str:
    """Return how the keys of a function begin: its name, made fit for a file."""
    return re.sub(r"[^A-Za-z0-9_]", "", dotted_name.rpartition(".")[2])[:80] + "-"


def _note_module(modules: set[str], cls: type, path: str) -> str:
    modules.add(str(cls.__module__))
    return path


def _renamed(module: str, name: str, cls: type, path: str) -> str:
    return path_in(name, cls) if cls.__module__ == module else path


def _unless_broken(digest: Callable[[Any], Any], value: Any) -> Any:
    """Return ``None`` for a value that a call has left in a state that cannot be hashed."""
    try:
        return digest(value)
    except Exception:
        return None
