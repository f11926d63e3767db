"""Joins the pieces of one file, so that what each of them imports and names is in no other's way."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.emit.text.foreign_code import ForeignCode
from i6_serialization.emit.text.namespace import Namespace, gap_after_imports
from i6_serialization.emit.text.sharing import SharedObjects
from i6_serialization.emit.workers import SEND_ARRAYS, read_by_returnn
from i6_serialization.errors import SerializationError


class Deferred(NamedTuple):
    """A piece that assigns ``names``, and whose text waits until all names of the file are known."""

    names: Collection[str]
    write: Callable[[Namespace], str]
    sets_path: bool = False
    keeps_imports_below: bool = False  # a module may read the options, or rely on a call, while it is imported


class ImportText(str):
    """The statement of an `Import`. If it has the ``name`` that it binds, it may rise to the other imports."""

    name: str | None = None


Piece = str | Deferred


class Destination(NamedTuple):
    """Where text goes. The default is upstream's text, for a caller of ``get()``."""

    is_formatted: bool = False
    is_config: bool = False
    #: Takes work that belongs to writing the file, as a function of the file's folder.
    before_writing: Callable[[Callable[[str], None]], None] | None = None
    #: In our configs: takes the folders with the originals of the packages that are copied beside the file.
    copied_from: list[str] | None = None


_FOR_GET = Destination()
# These reach our objects inside foreign ones too, whose `get()` passes nothing on.
destination_of_get: contextvars.ContextVar[Destination] = contextvars.ContextVar("destination", default=_FOR_GET)
_names_around: contextvars.ContextVar[frozenset[str]] = contextvars.ContextVar("names", default=frozenset())

# RETURNN takes every global of a config for an option. These are the ones that a module or function might be called.
_RETURNN_OPTIONS = frozenset(
    {"backend", "batching", "calculate", "chunking", "config", "device", "learning_rate", "load", "log", "optimizer"}
    | {"model", "network", "pretrain", "task", "target", "update", "dev", "eval", "eval_datasets", "extern_data"}
    | {"search_data", "train", "forward_callback", "forward_step", "get_model", "get_network", "train_step"}
    | {"learning_rates", "dynamic_learning_rate", "preload_from_files", "statistics"}
)


@contextlib.contextmanager
def writing_for(destination: Destination, names: Collection[str]) -> Iterator[None]:
    """Tell each ``get()`` within the block where its text goes, and which names that file assigns."""
    destination_token, names_token = destination_of_get.set(destination), _names_around.set(frozenset(names))
    try:
        yield
    finally:
        destination_of_get.reset(destination_token)
        _names_around.reset(names_token)


def has_pieces(obj: Any) -> bool:
    """Tell whether ``obj`` is one of ours, and no subclass that makes its own text."""
    return hasattr(getattr(obj, "get", None), "joins_pieces")


def pieces_of(obj: Any, destination: Destination) -> list[Piece]:
    """Return the pieces of a member of a collection, whether ours, upstream's or a user's."""
    if has_pieces(obj):
        pieces: list[Piece] = obj._pieces(destination)
        return pieces
    if isinstance(obj, str | dict) or not hasattr(obj, "get"):
        advice = "wrap it in NonhashedCode(...)" if isinstance(obj, str) else "use Assign(name, value) or Import(...)"
        raise SerializationError(
            f"a collection holds a {type(obj).__qualname__}, which is no serializer object; {advice}."
        )
    text = get_for_writing(obj) if isinstance(obj, DelayedBase) else obj.get()
    if not isinstance(text, str):
        raise SerializationError(f"{type(obj).__qualname__}.get() returned {type(text).__qualname__}; return the text.")
    return [text]


def texts_of(pieces: Sequence[Piece], *, is_config: bool, sets_path: bool = False) -> list[str]:
    """Return the text of each piece. ``sets_path`` says that text around them arranges ``sys.path``."""
    deferred = [piece for piece in pieces if not isinstance(piece, str)]
    code = [piece for piece in pieces if isinstance(piece, str)]
    if not deferred:
        return code
    targets = _names_around.get().union(*(piece.names for piece in deferred))
    sets_path = sets_path or any(piece.sets_path for piece in deferred)
    shared = SharedObjects() if len(deferred) > 1 else None
    while True:
        foreign_code = ForeignCode(code)
        foreign_code.sets_path |= sets_path
        namespace = Namespace(targets, foreign_code, _RETURNN_OPTIONS, "_", shared, is_config=is_config)
        with read_by_returnn(is_config=is_config):
            texts = _written(pieces, namespace)
        if not (shared and shared.missed):
            break
        shared = SharedObjects(shared.pinned)
    if is_config and namespace.has_arrays:
        texts += ["\n", SEND_ARRAYS]
    return texts


def _written(pieces: Sequence[Piece], namespace: Namespace) -> list[str]:
    texts: list[str] = []
    run: list[str] = []  # Imports rise to the top of these, but not above code that may prepare for them.
    for piece in pieces:
        if not isinstance(piece, str):
            run.append(piece.write(namespace))
        elif isinstance(piece, ImportText) and piece.name and namespace.has_one_meaning(piece.name):
            namespace.add_import_text(piece)
            run.append("")
        elif not piece.strip("\n"):
            run.append(piece)
        else:
            texts += [*_below_imports(run, namespace), piece]
            run = []
        if isinstance(piece, str):
            namespace.foreign_code.pass_text(piece)
        elif piece.sets_path or piece.keeps_imports_below:
            texts += _below_imports(run, namespace)
            run = []
    return texts + _below_imports(run, namespace)


def _below_imports(run: list[str], namespace: Namespace) -> list[str]:
    imports = namespace.take_imports() if run else ""
    first = next((position for position, text in enumerate(run) if text.strip()), len(run))
    return (
        [*run[:first], imports + gap_after_imports("".join(run[first : first + 1])), *run[first:]] if imports else run
    )


def ended(texts: Sequence[str]) -> list[str]:
    """Return the texts with a line end between those that would otherwise run on in one line."""
    parts: list[str] = []
    for text in filter(None, texts):
        if parts and not text.startswith("\n") and _ends_a_statement(parts[-1].rpartition("\n")[2]):
            parts.append("\n")
        parts.append(text)
    return parts


def _ends_a_statement(line: str) -> bool:
    """Recipes also join fragments on purpose, such as ``"x = "`` and a `Call`."""
    return "#" in line or not (line.strip() == "" or line.rstrip().endswith(("=", "(", "[", "{", ",", "return")))
