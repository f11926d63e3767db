"""A config's prolog and epilog: strings, functions, classes and serializer objects, in lists, tuples and dicts."""

from __future__ import annotations

import contextlib
import inspect
import types
from collections.abc import Iterator, Sequence
from typing import Any

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.emit.workers import SEND_CONSTANTS, UNSENDABLE_NAMES, portable_text
from i6_serialization.errors import ArgumentError, LimitError, SourceError
from i6_serialization.objects.assign import Assign
from i6_serialization.objects.pieces import Deferred, Destination, Piece, has_pieces, pieces_of

_MAX_DEPTH = 100_000  # each `update` nests one level more

_CONTAINERS = (list, tuple, dict)

PastedTexts = tuple[tuple[Any, str], ...]


def leaves(code: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each part in order, with its dict key if it has one. An empty container counts as ``None``."""
    pending = [(None, code, 0)]
    while pending:
        key, part, depth = pending.pop()
        if depth > _MAX_DEPTH:
            raise LimitError(f"the prolog or epilog holds itself, or is nested more than {_MAX_DEPTH:,} levels deep.")
        if not isinstance(part, _CONTAINERS):
            yield key, part
            continue
        entries: Any = part.items() if isinstance(part, dict) else [(None, entry) for entry in part]
        pending += [(name, entry, depth + 1) for name, entry in reversed(entries or [(None, None)])]


def flattened_source(code: Any, where: str) -> str:
    """Return the text that ``hash_full_python_code`` hashes."""
    texts = []
    for _, part in leaves(code):
        if isinstance(part, DelayedBase):
            raise ArgumentError(
                f"{where} holds a {type(part).__name__}, whose text may change, "
                f"so hash_full_python_code cannot hash it. Drop that option, or set {where}_hash."
            )
        texts.append(_source(part, where))
    return "\n".join(texts)


def _source(part: Any, where: str) -> str:
    if part is None or isinstance(part, str):
        return part or ""
    if not isinstance(part, types.FunctionType | type):
        raise ArgumentError(
            f"{where} holds a {type(part).__qualname__}; it takes strings, functions, classes and serializer objects. "
            "Write other values with Assign(name, value)."
        )
    try:
        return inspect.getsource(part)
    except (OSError, TypeError) as error:
        raise SourceError(f"{where}: no source for {part.__qualname__} ({error}); define it in a file.") from None


def pasted_texts(*codes: Any) -> PastedTexts:
    """Return the functions and classes among ``codes`` with their texts, before anybody edits their files."""
    texts = []
    for _, part in leaves(codes):
        if _is_pasted(part):
            with contextlib.suppress(SourceError):  # writing will say so
                texts.append((part, _pasted(part, "", ())))
    return tuple(texts)


def _is_pasted(part: Any) -> bool:
    is_definition = isinstance(part, types.FunctionType | type) or hasattr(type(part), "cache_info")
    return is_definition and part.__name__ != "<lambda>"


def _pasted(definition: Any, where: str, known: PastedTexts) -> str:
    from i6_serialization.returnn.pasted import pasted_text  # reading source is slow to import

    try:
        return next((text for each, text in known if each is definition), None) or pasted_text(definition)
    except SourceError as error:
        raise SourceError(f"{where}: {error}") from None


def code_pieces(code: Any, where: str, destination: Destination, known: PastedTexts = ()) -> list[Piece]:
    """Return the pieces of a prolog or epilog. Functions and classes are pasted, with their ``known`` texts if any."""
    pieces: list[Piece] = []
    for key, part in leaves(code):
        if has_pieces(part):
            pieces += pieces_of(part, destination)
        elif isinstance(part, DelayedBase):
            pieces += code_pieces(get_for_writing(part), where, destination, known)
        elif getattr(part, "__name__", None) == "<lambda>":
            if key is None:
                raise ArgumentError(
                    f'{where} holds a lambda without a name; put it in a dict, as in {{"f": lambda: 0}}.'
                )
            pieces += pieces_of(Assign(key, part), destination)
        elif _is_pasted(part):
            text = _pasted(part, where, known)
            if " = _portable(_make_" in text:  # a pickled job holds nothing of it but this text
                pieces += [Deferred((), portable_text), "\n"]
            pieces.append(text)
            if isinstance(part, type):
                pieces.append(Deferred((), _PastedClass(part)))
        else:
            pieces.append(_source(part, where))
        pieces.append("\n")
    return pieces


class _PastedClass:
    """Makes the values below use this class. An import would give a second one, which the file's code does not know."""

    def __init__(self, cls: type) -> None:
        self.cls = cls
        self.is_used = False

    def __call__(self, namespace: Namespace) -> str:
        if not namespace.shared:
            return ""
        name = self.cls.__name__
        self.is_used = id(self.cls) in namespace.shared.pinned
        variable = namespace.variable(name) if self.is_used else None  # later code may rebind the class's own name
        namespace.shared.note([(self.cls, variable)])
        return f"{variable} = {name}\n" if variable else ""


def classes_that_imports_know(pieces: Sequence[Piece], text: str) -> list[Piece]:
    """Return the pieces that give values a pasted class, although code that ``text`` imports uses the original."""
    writers = [(piece, piece.write) for piece in pieces if isinstance(piece, Deferred)]
    used = [(piece, each.cls) for piece, each in writers if isinstance(each, _PastedClass) and each.is_used]
    if not used:
        return []
    from i6_serialization.returnn.code_record import reached_names  # reading source is slow to import

    reached = reached_names(text)
    return [piece for piece, cls in used if f"{cls.__module__}.{cls.__qualname__}" in reached]


def with_constants_for_workers(text: str) -> str:
    """Return a config's text, with an ending that lets RETURNN pickle ``...`` and the like if it holds any."""
    if not any(word in text for word in ("...", *UNSENDABLE_NAMES)):
        return text
    from i6_serialization.returnn.pasted import holds_unsendable_constant  # reading source is slow to import

    return f"{text}\n\n{SEND_CONSTANTS}" if holds_unsendable_constant(text) else text
