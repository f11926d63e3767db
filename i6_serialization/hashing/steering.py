"""Decorators that keep a hash through a refactoring."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any, TypeVar

from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.encode import encode_by_state
from i6_serialization.values.kind import fields_of
from i6_serialization.values.markers import HASHES_BY_STATE

T = TypeVar("T")


def moved_from(old_path: str) -> Callable[[T], T]:
    """Hash a class, its instances, or a function under the name that it had before a move or renaming.

    The written text uses the new name. Subclasses do not inherit the old one. After a second move, keep the first name.

    Args:
        old_path: Like ``"package.module.Name"``; for a nested name, ``"package.module:Outer.Inner"``.

    Examples:
        >>> from i6_serialization import sis_hash_helper
        >>> @moved_from("old.models.Encoder")
        ... class Conformer: ...
        >>> sis_hash_helper(Conformer())
        b'(Encoder, (dict))'
    """
    module = qualname = ""
    if isinstance(old_path, str):
        module, _, qualname = old_path.rpartition(":" if ":" in old_path else ".")
    if not module or not qualname:
        raise ArgumentError(f"@moved_from({old_path!r}) names no module; write it like @moved_from('old.module.Name').")

    def decorate(obj: Any) -> Any:
        if not isinstance(obj, type | types.FunctionType):
            raise ArgumentError(f"@moved_from decorates a class or function, not {obj!r}; put it next to the `def`.")
        if hasattr(obj, "_sis_id"):
            raise ArgumentError(
                f"@moved_from cannot keep the ids of the job {obj.__name__}, which Sisyphus makes from its names. "
                "Leave the class in its module, or keep its name and set __module__ in its body to the old one."
            )
        if isinstance(obj, type) and not hasattr(obj, "_sis_hash"):
            obj._sis_hash = steered_sis_hash  # type: ignore[attr-defined]
        obj.__moved_from__ = (module, qualname)  # type: ignore[union-attr]
        return obj

    return decorate


def added_later(*fields: str) -> Callable[[type[T]], type[T]]:
    """Leave fields of a dataclass, attrs class or pydantic model out of the hash while they are at their default.

    Use it when a config class gains a field, so that existing experiments keep their ids. Any other value of the field
    is hashed, and every value is written. Put it above ``@dataclass`` or ``@define``. Subclasses inherit it.

    Args:
        *fields: The names of the fields. Each needs a default that gives the old behaviour, and that never changes.

    Examples:
        >>> from i6_serialization import sis_hash_helper
        >>> import dataclasses
        >>> @added_later("dropout")
        ... @dataclasses.dataclass
        ... class Config:
        ...     dropout: float = 0.0
        >>> sis_hash_helper(Config()), sis_hash_helper(Config(0.1))
        (b'(Config, (dict))', b"(Config, (dict, (tuple, (str, 'dropout'), (float, 0.1))))")
    """
    return _field_decorator("added_later", fields)


def unhashed_fields(*fields: str) -> Callable[[type[T]], type[T]]:
    """Leave fields of a dataclass, attrs class or pydantic model out of the hash, whatever their value.

    Use it for settings that cannot change the result, such as the number of workers. They are still written, and a
    `Path` in one is still an input of the job. Put it above ``@dataclass`` or ``@define``. Subclasses inherit it.

    Args:
        *fields: The names of the fields.

    Examples:
        >>> from i6_serialization import short_hash
        >>> import dataclasses
        >>> @unhashed_fields("workers")
        ... @dataclasses.dataclass
        ... class Loader:
        ...     workers: int
        >>> short_hash(Loader(1)) == short_hash(Loader(8))
        True
    """
    return _field_decorator("unhashed_fields", fields)


def _field_decorator(kind: str, names: tuple[str, ...]) -> Callable[[type[T]], type[T]]:
    if not names or not all(isinstance(name, str) for name in names):
        raise ArgumentError(f'@{kind} takes field names; write it like @{kind}("dropout").')

    def decorate(cls: Any) -> Any:
        fields = fields_of(cls) if isinstance(cls, type) else None
        if fields is None:
            raise ArgumentError(
                f"@{kind} is for dataclasses, attrs classes and pydantic models; put it above @dataclass on {cls!r}."
            )
        defaults = {field.name: field.default for field in fields}
        where = f"@{kind} on {cls.__qualname__}"
        if getattr(cls, "_sis_hash", steered_sis_hash) is not steered_sis_hash:
            raise ArgumentError(
                f"{where} would have no effect, as the class has its own _sis_hash or is recorded. "
                "Edit that method. A record leaves out defaults, and takes @unhashed_fields below @serialize_cls."
            )
        for name in names:
            if name not in defaults:
                raise ArgumentError(f"{where}: there is no field {name!r}; the fields are {', '.join(defaults)}.")
            if kind == "added_later" and defaults[name] is None:
                raise ArgumentError(f"{where}: {name!r} has no default; give it the one that keeps the old behaviour.")
        setattr(cls, f"__{kind}__", frozenset(names).union(vars(cls).get(f"__{kind}__", ())))
        cls._sis_hash = steered_sis_hash
        return cls

    return decorate


def steered_sis_hash(self: Any) -> bytes:
    """The ``_sis_hash`` of a decorated class, through which Sisyphus's hasher honours the decorators."""
    return encode_by_state(self)


vars(steered_sis_hash)[HASHES_BY_STATE] = True
