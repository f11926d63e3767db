"""How `AutoFuncCallIdentifier` makes a key. It loads the content hash, so it is imported by the first call."""

from __future__ import annotations

import functools
import hashlib
import marshal
import types
from collections.abc import Callable, Collection, Iterator
from typing import Any

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey, Description, described, differing, key_prefix
from i6_serialization.cache.futures import ADVICE_ON_FUTURES, holds_future
from i6_serialization.cache.scripts import SCRIPT, importable_name, other_names, path_in
from i6_serialization.errors import SerializationError
from i6_serialization.hashing.content import key_hash, logic_parts
from i6_serialization.hashing.content.classes import class_naming
from i6_serialization.hashing.content.functions import skipped_imports
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.source.forwarding import forwards_arguments
from i6_serialization.source.locate import wrapping_chain
from i6_serialization.values.origin import is_library, is_library_class

#: Stands among the arguments for which of them were given, and how, if a decorator of the user's may look at that.
SPELLING = "(as spelled)"


class KeyMaker:
    """Hashes a call, without the ``unhashed`` arguments and with ``version``, if given, in place of the logic."""

    def __init__(self, context: FuncCallContext, unhashed: Collection[str], version: str | None) -> None:
        self.context = context
        self.version = version
        self.arguments: dict[str, Any] = {}  # those in the key; a keyword in `**options` is `options['seed']`
        self.left_out: list[str] = []
        for name, value in context.arguments.items():
            if name in unhashed or isinstance(value, NotHashed):
                self.left_out.append(name)
            elif name == context.keywords_parameter:
                for keyword, item in value.items():
                    if keyword in unhashed or isinstance(item, NotHashed):
                        self.left_out.append(f"{name}[{keyword!r}]")
                    else:
                        self.arguments[f"{name}[{keyword!r}]"] = item
            else:
                self.arguments[name] = value
        if _may_see_spelling(context.function):
            self.arguments[SPELLING] = len(context.args), sorted(context.kwargs.keys() - unhashed)

    def key(self) -> CallKey:
        """Return the key, with the digests that it was made from."""
        modules: set[str] = set()
        skipped: set[str] = set()
        earlier = skipped_imports.set(skipped)
        try:
            key = self._key(functools.partial(_note_module, modules))
        finally:
            skipped_imports.reset(earlier)
        if skipped:
            key.description["skipped_imports"] = sorted(skipped)
        if modules:
            key.description["class_modules"] = sorted(modules)
        return key

    def other_keys(self, modules: list[str]) -> Iterator[CallKey]:
        """Yield the keys that the call has where one of the ``modules`` is a script, or the script is imported."""
        for module, name in other_names(modules, self.context.module):
            other = self._key(functools.partial(_renamed, module, name))
            other.description.update({"module": module, "as_script": name == SCRIPT})
            yield other

    def changed_since(self, before: Description) -> list[str]:
        """Name the arguments and globals whose digests are no longer those in ``before``."""
        tokens = {name: _unless_broken(token_of, value) for name, value in self.arguments.items()}
        changed = [f"argument {name}" for name, token in tokens.items() if token != before["arguments"].get(name)]
        if _unless_broken(self.logic, self.context.function) != before["logic"]:
            parts = _unless_broken(logic_parts, self.context.function) if "parts" in before else None
            changed += (parts and differing(before["parts"], parts)) or ["its own state or a global"]
        return changed

    def code_behind(self) -> dict[str, str]:
        """Return a digest for each function, class and global that the key rests on, also through arguments."""
        function = self.context.function if self.version is None else None
        parts = logic_parts((function, self.arguments), with_bindings=True)
        for name, value in self.arguments.items():
            if isinstance(value, types.ModuleType):  # which is sent by name
                parts[f"argument {name}"] = key_hash(value)
        return {name: digest for name, digest in parts.items() if not name.startswith("tuple (")}  # not the data

    def _key(self, naming: Callable[[type, str], str]) -> CallKey:
        context = self.context
        earlier_naming = class_naming.set(naming)
        try:
            tokens = {}
            for name, value in self.arguments.items():
                try:
                    tokens[name] = token_of(value)
                except SerializationError as error:
                    problem = ADVICE_ON_FUTURES if holds_future(value) else error
                    advice = "To leave it out of the key, use `unhashed`."
                    raise type(error)(f"argument {name}: {problem} {advice}") from error
            logic = self.logic(context.function)
        finally:
            class_naming.reset(earlier_naming)
        # Version 2 of marshal's format is frozen, and knows nothing of sharing or interning.
        digest = hashlib.sha256(marshal.dumps((context.qualified_name, logic, sorted(tokens.items())), 2))
        key = f"{key_prefix(context.qualified_name)}{digest.hexdigest()[:32]}"
        return described(key, {"logic": logic, "arguments": tokens, "module": context.module})

    def logic(self, function: Any) -> str:
        """Return the digest of the code and the globals, or of the version."""
        if self.version is None:
            return key_hash(function)
        # Without the logic, only the module tells two functions of one name apart.
        return key_hash((importable_name(self.context.module), self.version, state_of_callable(function)))


def token_of(value: Any) -> str:
    """Return the hash of a value. A short scalar is quicker to spell out, and no hash begins with ``=``."""
    kind = type(value)
    is_short = (kind is str and len(value) < 60) or (kind is int and value.bit_length() < 128)
    return f"={value!a}" if is_short or value is None or kind is float or kind is bool else key_hash(value)


def state_of_callable(func: Any) -> Any:
    """Return the object that a callable is, or is bound to; ``None`` for a mere definition."""
    if isinstance(func, types.FunctionType | type) or "__wrapped__" in getattr(func, "__dict__", ()):
        return None
    owner = func.__self__ if isinstance(func, types.BuiltinMethodType | types.MethodWrapperType) else func
    return None if isinstance(owner, types.ModuleType) else owner


def _may_see_spelling(func: Any) -> bool:
    """Tell whether a decorator of the user's may treat ``f(1)`` and ``f(1, k=default)`` differently.

    The signature is that of the wrapped function, and says nothing of the wrapper's own defaults.
    """
    return "__wrapped__" in getattr(func, "__dict__", ()) and not all(
        is_library(wrapper.__globals__) or forwards_arguments(wrapper)
        if isinstance(wrapper, types.FunctionType)
        else is_library_class(type(wrapper))
        for wrapper in wrapping_chain(func)[:-1]
    )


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
