"""`Path` and `Variable` for use without Sisyphus. They hash, and store values, as Sisyphus's do."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable
from typing import Any

from i6_serialization.delayed.operations import DelayedBase
from i6_serialization.errors import ArgumentError, SerializationError
from i6_serialization.files import replacing
from i6_serialization.hashing.encode import sis_hash_helper


class VariableNotSet(SerializationError):
    """The file of a `Variable` is not there yet."""


class NoBackup:
    """Marks a `Variable` without a backup value."""


class AbstractPath(DelayedBase):
    """A file that is hashed by its name and by the job that makes it, never by its content."""

    _sis_path = True

    def __init__(
        self,
        path: str,
        creator: Any = None,
        cached: bool = False,
        hash_overwrite: str | tuple[Any, str] | None = None,
        tags: set[str] | None = None,
        available: Callable[[Any], bool] | None = None,
    ) -> None:
        if not isinstance(path, str):
            raise ArgumentError(f"{type(self).__name__} takes a str, not {path!r}; convert it with str(...).")
        self.path = path
        self.creator = creator
        self.cached = cached
        self.hash_overwrite = hash_overwrite
        self.tags = tags or set()
        self._available = available

    @property
    def hash_overwrite(self) -> Any:
        """The creator and path that are hashed in place of the real ones, or ``None``."""
        return self._hash_overwrite

    @hash_overwrite.setter
    def hash_overwrite(self, value: str | tuple[Any, str] | None) -> None:
        pair = (None, value) if isinstance(value, str) else value
        if pair is not None and not (isinstance(pair, tuple) and len(pair) == 2):
            raise ArgumentError(f"hash_overwrite must be a str or a (creator, path) tuple, not {value!r}.")
        self._hash_overwrite = pair

    def _sis_hash(self) -> bytes:
        creator, path = self.hash_overwrite or (self.creator, self.path)
        return b"(Path, %b)" % sis_hash_helper((_output_folder(creator), path))

    def rel_path(self) -> str:
        """Return the path from the current folder."""
        return self.path if self.creator is None else f"work/{_output_folder(self.creator)}/{self.path}"

    def get_path(self) -> str:
        """Return the absolute path."""
        return os.path.join(os.getcwd(), self.rel_path())

    get_cached_path = get_path

    def get(self) -> Any:
        return self.get_path()

    def available(self) -> bool:
        """Tell whether the file exists."""
        return self._available(self) if self._available else os.path.exists(self.get_path())

    def is_set(self) -> bool:
        return self.available()

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and (self.creator, self.path) == (other.creator, other.path)

    def __lt__(self, other: AbstractPath) -> bool:
        return self.rel_path() < other.rel_path()

    def __hash__(self) -> int:
        return hash(self.path)


def _output_folder(creator: Any) -> Any:
    return f"{creator._sis_id()}/output" if hasattr(creator, "_sis_id") else creator


class Path(AbstractPath):
    """A file name for a config. With ``hash_overwrite``, the file can move and the hash stays.

    >>> from i6_serialization import short_hash
    >>> here, there = Path("/data/a.hdf", hash_overwrite="A"), Path("/mnt/a.hdf", hash_overwrite="A")
    >>> there.get(), short_hash(here) == short_hash(there)
    ('/mnt/a.hdf', True)
    """

    def copy(self) -> Path:
        """Return an equal path."""
        return copy.copy(self)

    def copy_append(self, suffix: str) -> Path:
        """Return a copy with ``suffix`` added to the path, and to what is hashed in its place."""
        longer = self.copy()
        longer.path += suffix
        if longer.hash_overwrite is not None:
            longer.hash_overwrite = (longer.hash_overwrite[0], longer.hash_overwrite[1] + suffix)
        return longer

    def join_right(self, other: str) -> Path:
        """Return the path of ``other`` inside this folder."""
        return self.copy_append(f"/{other}")

    def __fspath__(self) -> str:
        return self.get_path()

    def __repr__(self) -> str:
        return f"<Path {self.get_path()}>"


class Variable(AbstractPath):
    """A value in a file: a Python literal or, with ``pickle``, a gzipped pickle."""

    def __init__(self, path: str, creator: Any = None, pickle: bool = False, backup: Any = NoBackup) -> None:
        super().__init__(path, creator)
        self.pickle = pickle
        self.backup = backup

    def is_set(self) -> bool:
        return os.path.isfile(self.get_path())

    def get(self) -> Any:
        """Return the stored value, or the backup while there is none."""
        if not self.is_set():
            if self.backup is NoBackup:
                raise VariableNotSet(f"the variable {self.get_path()} is not set; call its set(value) first.")
            return self.backup
        if self.pickle:
            import gzip
            import pickle

            with gzip.open(self.get_path()) as packed:
                return pickle.load(packed)
        try:
            with open(self.get_path(), encoding="utf-8-sig") as file:
                return _parse_literal(file.read())
        except (SyntaxError, ValueError):
            raise SerializationError(
                f"the variable {self.get_path()} holds no Python literal in UTF-8; "
                "quote a string, and use Variable(..., pickle=True) for other objects."
            ) from None

    def set(self, value: Any) -> None:
        """Store ``value``, replacing the file atomically."""
        import gzip
        import pickle

        with replacing(self.get_path()) as file:
            file.write(gzip.compress(pickle.dumps(value)) if self.pickle else f"{value!r}\n".encode())

    def __repr__(self) -> str:
        return f"<Variable {self.rel_path()}{f' {self.get()}' if self.is_set() else ''}>"


def _parse_literal(text: str) -> Any:
    import ast

    class NonFinite(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node

    return ast.literal_eval(NonFinite().visit(ast.parse(text.strip(), mode="eval")))
