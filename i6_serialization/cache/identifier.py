"""The key of a call: the function's name, its logic and its arguments."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from i6_serialization.cache.authorship import author_of, has_namesake
from i6_serialization.cache.binding import signature_of
from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey, Description, described, preview
from i6_serialization.cache.description import key_prefix as key_prefix
from i6_serialization.cache.sources import keep_new_sources
from i6_serialization.errors import ArgumentError

if TYPE_CHECKING:
    from i6_serialization.cache.keys import KeyMaker


class FuncCallIdentifierBase(abc.ABC):
    """Base class for your own cache keys, which decide which calls share a result.

    Define `identify`, and pass an instance to `DecoratorCheckpoint`. The other methods are optional.
    """

    @abc.abstractmethod
    def identify(self, context: FuncCallContext) -> Any:
        """Return the key of a call, usually a string. It must differ whenever the result may differ.

        Args:
            context: The function and its arguments.
        """

    def check(self, func: Callable[..., Any]) -> None:  # noqa: B027
        """Raise an exception if this identifier does not fit a function. By default, every function fits.

        Args:
            func: The function that is being decorated.
        """

    def describe(self, context: FuncCallContext, key: Any) -> Any:
        """Return the key with the details that ``f.why`` and the ``cache`` command show.

        A call that finds its stored result skips this step, so slow work belongs here and not in `identify`.

        Args:
            context: The function and its arguments.
            key: What `identify` has returned for the call.
        """
        if type(key) is not str:
            return key
        return described(key, author_of(context))

    def other_keys(self, context: FuncCallContext, key: Any) -> Iterable[Any]:
        """Return further keys under which another process may have stored this call. By default, there are none.

        Args:
            context: The function and its arguments.
            key: What `identify` has returned for the call. It is tried first.
        """
        return ()

    def side_effects(self, context: FuncCallContext, key: Any) -> list[str]:
        """Return the names of the arguments and globals that a call has changed. By default, none are noticed.

        Args:
            context: The function and its arguments, after the call.
            key: What `describe` has returned before the call.
        """
        return []


class AutoFuncCallIdentifier(FuncCallIdentifierBase):
    """Makes the keys of `checkpoint`: a hash of the function's name, its logic, and its arguments by content.

    Args:
        unhashed: The names of the arguments to leave out of the key.
        version: Enters the key in place of the logic, the globals and the closed-over values.

    Examples:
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

    def key_maker(self, context: FuncCallContext) -> KeyMaker:
        """Return the object that hashes a call for the other methods of this class.

        Args:
            context: The function and its arguments.
        """
        return _key_maker_class()(context, self.unhashed, self.version)

    def identify(self, context: FuncCallContext) -> CallKey:
        maker = self.key_maker(context)
        keep_new_sources()
        return maker.key()

    def other_keys(self, context: FuncCallContext, key: Any) -> Iterator[CallKey]:
        """Yield the keys that the call has if the running script is imported, or an imported module is run as a script.

        Args:
            context: The function and its arguments.
            key: What ``identify`` has returned for the call.
        """
        modules = key.description.get("class_modules", []) if isinstance(key, CallKey) else []
        return self.key_maker(context).other_keys(modules)

    def side_effects(self, context: FuncCallContext, key: Any) -> list[str]:
        if not (isinstance(key, CallKey) and "logic" in key.description):  # from a subclass
            return []
        return self.key_maker(context).changed_since(key.description)

    def code_behind(self, context: FuncCallContext) -> dict[str, str]:
        """Return a hash for each function, class and global that the key rests on, also through the arguments.

        Args:
            context: The function and its arguments.
        """
        return self.key_maker(context).code_behind()

    def describe(self, context: FuncCallContext, key: Any) -> Any:
        from i6_serialization.cache.digests import closure_digests, owner_digests  # a hit needs none of these
        from i6_serialization.cache.remembered import remember_arguments
        from i6_serialization.hashing.content import logic_parts

        if not (isinstance(key, CallKey) and "logic" in key.description):  # from a subclass
            return super().describe(context, key)
        call = self.key_maker(context)
        description: Description = {
            **key.description,
            **author_of(context),
            "previews": {name: preview(value) for name, value in call.arguments.items()},
            "values": remember_arguments(call.arguments, key.description["arguments"]),
            "unhashed": call.left_out,
            "owner": owner_digests(call),
        }
        if has_namesake(context.function):
            description["has_namesake"] = True
        if self.version is None:
            description["parts"] = logic_parts(context.function)
        else:
            description["version"] = self.version
        description["closure"] = closure_digests(call, description.get("parts", {}), description["logic"])
        return described(key, description)


@functools.cache  # an import statement would slow each hit down
def _key_maker_class() -> type[KeyMaker]:
    from i6_serialization.cache.keys import KeyMaker

    return KeyMaker
