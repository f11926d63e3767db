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
    """The value of a `Variable` was asked for, but its file is not there yet and it has no backup."""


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
        """Return the path as it was given or, for a job's output, the path from the current folder."""
        return self.path if self.creator is None else f"work/{_output_folder(self.creator)}/{self.path}"

    def get_path(self) -> str:
        """Return the absolute path."""
        return os.path.join(os.getcwd(), self.rel_path())

    get_cached_path = get_path
    """The same as ``get_path``, since only Sisyphus makes local copies of files."""

    def get(self) -> Any:
        """Return the absolute path, which is what a config is written with."""
        return self.get_path()

    def available(self) -> bool:
        """Tell whether the file is ready. By default, it is ready if it exists."""
        return self._available(self) if self._available else os.path.exists(self.get_path())

    def is_set(self) -> bool:
        """Tell whether the file is ready, as ``available`` does."""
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
    """The name of a file or folder, for use in a config. It is written as the absolute path.

    The name and the job that makes the file enter the hash, and the file's content does not. If the workflow manager
    Sisyphus is installed, this is its class ``tk.Path``, and a job waits for the paths among its arguments.

    Args:
        path: The name of the file. With a ``creator``, it counts from that job's output folder.
        creator: The Sisyphus job that makes the file, if any.
        cached: Lets Sisyphus use a local copy of the file. It has no effect without Sisyphus, and is not hashed.
        hash_overwrite: A name, or a pair of a creator and a name, that is hashed in place of the real ones. The file
            can then move, and the hash stays.
        tags: Labels for Sisyphus, which are not hashed.
        available: A function that takes this path and tells whether the file is ready. It is not hashed.

    Examples:
        >>> from i6_serialization import short_hash
        >>> here, there = Path("/data/a.hdf", hash_overwrite="A"), Path("/mnt/a.hdf", hash_overwrite="A")
        >>> there.get(), short_hash(here) == short_hash(there)
        ('/mnt/a.hdf', True)
    """

    def copy(self) -> Path:
        """Return an equal path."""
        return copy.copy(self)

    def copy_append(self, suffix: str) -> Path:
        """Return a copy with a longer name. If there is a ``hash_overwrite``, that grows in the same way.

        Args:
            suffix: The text to add, such as ``".gz"``.
        """
        longer = self.copy()
        longer.path += suffix
        if longer.hash_overwrite is not None:
            longer.hash_overwrite = (longer.hash_overwrite[0], longer.hash_overwrite[1] + suffix)
        return longer

    def join_right(self, other: str) -> Path:
        """Return the path of a file or folder inside this folder.

        Args:
            other: Its name, counted from this folder.
        """
        return self.copy_append(f"/{other}")

    def __fspath__(self) -> str:
        return self.get_path()

    def __repr__(self) -> str:
        return f"<Path {self.get_path()}>"


class Variable(AbstractPath):
    """A delayed value that is kept in a file, such as a vocabulary size that an earlier job computes.

    A config is written with the stored value. The file's name and the job that makes it enter the hash, and the value
    does not. If the workflow manager Sisyphus is installed, this is its class ``tk.Variable``.

    Args:
        path: The name of the file. With a ``creator``, it counts from that job's output folder.
        creator: The Sisyphus job that sets the value, if any.
        pickle: Store the value as a gzipped pickle. By default, it is stored as a Python literal.
        backup: What `get` returns as long as the file is missing. Without a backup, it raises `VariableNotSet`.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     labels = Variable(f"{folder}/labels")
        ...     outputs = labels + 1
        ...     labels.set(5000)
        ...     outputs.get()
        5001
    """

    def __init__(self, path: str, creator: Any = None, pickle: bool = False, backup: Any = NoBackup) -> None:
        super().__init__(path, creator)
        self.pickle = pickle
        self.backup = backup

    def is_set(self) -> bool:
        """Tell whether a value has been stored."""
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
        """Store a value, replacing the file atomically.

        Args:
            value: A value whose ``repr`` is a Python literal or, with ``pickle``, any value that can be pickled.
        """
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
