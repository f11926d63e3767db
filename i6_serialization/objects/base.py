"""The bases of all serializer objects."""

from __future__ import annotations

import reprlib
from typing import Any, TypeVar

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.job_argument import JobArgument
from i6_serialization.errors import LimitError, UnstableHashError
from i6_serialization.hashing.hashed_as import HashedAs
from i6_serialization.objects.pieces import Destination, Piece, destination_of_get, ended, texts_of

T = TypeVar("T")


class _Repr(reprlib.Repr):
    """Shortens big values, and never resolves a delayed one: it may not be set yet."""

    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 4, 160, 400
        self.maxlist = self.maxtuple = self.maxdict = self.maxset = 20

    def repr_instance(self, x: Any, level: int) -> str:
        from i6_serialization.values.contents import is_path  # slow to import

        if is_path(x):
            return f"{type(x).__name__}({x.rel_path()!r})"
        if isinstance(x, DelayedBase) and not _has_own_repr(x):
            return self.call(x, level)
        return super().repr_instance(x, level)

    def call(self, obj: Any, level: int) -> str:
        if level <= 0:
            return f"{type(obj).__name__}(...)"
        shown = obj._shown() if hasattr(obj, "_shown") else _public_attributes(obj)
        arguments = (f"{name}={self.repr1(value, level - 1)}" for name, value in shown.items())
        return f"{type(obj).__name__}({', '.join(arguments)})"


def _has_own_repr(obj: Any) -> bool:
    return isinstance(obj, CodeObject) and not type(obj).__repr__.__module__.startswith("i6_serialization.")


def _public_attributes(obj: Any) -> dict[str, Any]:
    unused = [name for name in ("a", "b") if getattr(obj, name, None) is None]
    return {name: value for name, value in vars(obj).items() if name[0] != "_" and name not in unused}


def readable(obj: Any) -> str:
    """Return ``obj`` as a call with its attributes."""
    return _Repr().call(obj, 8)


def opaque(cls: type[T]) -> type[T]:
    """Hide that attrs made ``cls``: i6_core and recipes walk configs with dm-tree, which takes such objects apart."""
    del cls.__attrs_attrs__  # type: ignore[attr-defined]
    return cls


class CodeObject(DelayedBase):
    """What serializer objects and collections share. As upstream, ``str()`` gives the text."""

    __iter__ = None

    def __init__(self) -> None:
        # A subclass without `_sis_hash` is hashed by its attributes, so there must be exactly these two.
        self.a = None
        self.b = None

    def __attrs_pre_init__(self) -> None:
        CodeObject.__init__(self)

    def __repr__(self) -> str:
        return readable(self)


class SerializerObject(CodeObject):
    """Base class of the objects that each give a piece of a config file's text, and say what of it is hashed.

    `Import`, `Call` and `Assign` are such objects. They go into the prolog or epilog of a `ReturnnConfig`, often in a
    `Collection`. For one of your own, define `get` for the text and ``_sis_hash()``, which returns bytes, for the hash.
    Without ``_sis_hash``, the name of the class and all attributes are hashed.

    Attributes:
        use_for_hash: If this is false, a `Collection` leaves the object out of its hash.

    Examples:
        >>> from i6_serialization import sis_hash_helper
        >>> class Seed(SerializerObject):
        ...     def __init__(self, seed):
        ...         super().__init__()
        ...         self.seed = seed
        ...     def get(self):
        ...         return f"random_seed = {self.seed}\\n"
        ...     def _sis_hash(self):
        ...         return sis_hash_helper(self.seed)
        >>> sis_hash_helper(Seed(7))
        b'(int, 7)'
    """

    use_for_hash = True

    def get(self) -> str:
        """Return the Python text for the config file."""
        raise NotImplementedError(f"{type(self).__qualname__} must define get(), which returns its Python text.")


class _NonhashedSerializerObject(SerializerObject):
    """Base class of serializer objects that give text but have no hash. A `Collection` leaves them out of its hash."""

    use_for_hash = False

    def _sis_hash(self) -> bytes:
        raise UnstableHashError(
            f"a {type(self).__name__} has no hash. Put it in a Collection, which leaves it out, or in Unhashed(...)."
        )


class Composable(HashedAs, JobArgument):
    """Mix-in for objects whose text shares imports and names with the rest of the file."""

    def get(self) -> str:
        """Return the Python text for the config file. Neither the object nor its hash changes."""
        destination = destination_of_get.get()
        try:
            # In a config, the caller is foreign code. It arranges `sys.path` itself, perhaps for a local package copy.
            is_config = destination.is_config
            return "".join(ended(texts_of(self._pieces(destination), is_config=is_config, sets_path=is_config)))
        except RecursionError:
            raise LimitError("a collection holds itself, or is nested deeper than Python's recursion limit.") from None

    get.joins_pieces = True  # type: ignore[attr-defined]  # a subclass that overrides `get` is asked for its text

    def _pieces(self, destination: Destination) -> list[Piece]:
        raise NotImplementedError
