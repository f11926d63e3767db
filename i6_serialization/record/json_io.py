"""Records as JSON, in the format of NNI's Retiarii."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Iterable
from typing import IO, Any

from i6_serialization.errors import ArgumentError, LimitError, SerializationError
from i6_serialization.files import write_text
from i6_serialization.record.errors import JsonError
from i6_serialization.record.json_format.decode import decode
from i6_serialization.record.json_format.encode import encode
from i6_serialization.record.json_format.limits import MAX_CHARACTERS, TOO_DEEP, TOO_LARGE
from i6_serialization.record.json_format.names import Resolver

_LONG_INTEGER = "an integer has more digits than Python converts; write it as a string."
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def json_dumps(obj: Any, *, indent: int | str | None = None, sort_keys: bool = False) -> str:
    """Return a value as JSON text, which `json_loads` turns into a value with the same hash.

    An object with a record of its constructor call, from `serialize_cls` or `serialize`, is written as its class and
    these arguments.

    Args:
        obj: The value to write.
        indent: As for ``json.dumps``. The default gives one line.
        sort_keys: Sort the keys of dicts and the arguments of calls.

    Raises:
        NoRecordError: An object has neither a record nor a JSON form of its own.

    Examples:
        >>> import math
        >>> json_dumps({"activation": math.tanh, "kernel": (3, 3)})
        '{"activation": {"__typename__": "math.tanh"}, "kernel": {"__tuple__": [3, 3]}}'
    """
    tree = encode(obj)
    try:
        text = json.dumps(tree, indent=indent, sort_keys=sort_keys, check_circular=False)
    except RecursionError:  # the caller's stack was deep already
        raise LimitError(TOO_DEEP) from None
    except ValueError:
        raise LimitError(_LONG_INTEGER) from None
    if len(text) >= MAX_CHARACTERS:
        raise LimitError(TOO_LARGE)
    return text


def json_dump(
    obj: Any, fp: str | os.PathLike[str] | IO[Any], *, indent: int | str | None = None, sort_keys: bool = False
) -> None:
    """Write a value to a file, as the JSON text that `json_dumps` gives. After an error, nothing is written.

    Args:
        obj: The value to write.
        fp: The name of a file, which is replaced atomically, or a file that is open for text or bytes.
        indent: As for ``json.dumps``. The default gives one line.
        sort_keys: Sort the keys of dicts and the arguments of calls.
    """
    text = json_dumps(obj, indent=indent, sort_keys=sort_keys) + "\n"
    if isinstance(fp, (str, os.PathLike)):
        write_text(fp, text)
    else:
        is_binary = isinstance(fp, (io.RawIOBase, io.BufferedIOBase)) or "b" in str(getattr(fp, "mode", ""))
        fp.write(text.encode() if is_binary else text)


def json_loads(string: str | bytes, *, allow: str | Iterable[str] = ()) -> Any:
    """Return the value that a JSON text stands for. Its objects are built by their constructors, and have records.

    The text may name recorded classes that are already imported. For any other name, nothing is imported or called.

    Args:
        string: The JSON text. Bytes are read as UTF-8.
        allow: Packages, modules or single names that the text may use as well, or ``"*"`` for all. The text can call
            any class that these define with any arguments, so allow only what you trust it with.

    Examples:
        >>> json_loads('{"__typename__": "math.tanh"}', allow=["math"])
        <built-in function tanh>
    """
    resolver = Resolver(allow)
    if not isinstance(string, (str, bytes, bytearray)):
        raise ArgumentError(f"json_loads takes a text, not a {type(string).__name__}; read a file with json_load.")
    if len(string) > MAX_CHARACTERS:
        raise LimitError(TOO_LARGE)
    try:
        return decode(_parse(string), resolver)
    except RecursionError:
        raise LimitError(TOO_DEEP) from None
    except JsonError as error:
        error.args = (_CONTROL.sub(lambda match: repr(match[0])[1:-1], str(error)),)  # it quotes the text
        raise


def json_load(fp: str | os.PathLike[str] | IO[Any], *, allow: str | Iterable[str] = ()) -> Any:
    """Return the value that a JSON file stands for, as `json_loads` does. Errors name the file.

    Args:
        fp: The name of a file in UTF-8, or an open file.
        allow: Packages, modules or single names that the file may use beside recorded classes, or ``"*"`` for all.
            It can call any class that these define with any arguments, so allow only what you trust it with.
    """
    if isinstance(fp, (str, os.PathLike)):
        with open(fp, "rb") as file:
            return json_load(file, allow=allow)
    try:
        try:
            content = fp.read(MAX_CHARACTERS + 1)
        except UnicodeDecodeError as error:
            raise JsonError(f"the file is not in {error.encoding}; save it as UTF-8.") from None
        return json_loads(content, allow=allow)
    except SerializationError as error:
        if isinstance(name := getattr(fp, "name", None), str):
            error.args = (f"{name}: {error}",)
        raise


def _parse(content: str | bytes | bytearray) -> Any:
    try:
        text = content.removeprefix("\ufeff") if isinstance(content, str) else content.decode("utf-8-sig")
        return json.loads(text, object_pairs_hook=_without_repeated_keys)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise JsonError(f"line {line} is not in UTF-8; save the file in that encoding.") from None
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 30].partition("\n")[0]
        place = f"line {error.lineno}, column {error.colno}, at {repr(found) if found else 'its end'}"
        cause = error.msg.removesuffix(" at")
        if found.startswith(("//", "/*", "#")):
            cause = "JSON has no comments; remove it"
        elif found.startswith(("]", "}")) and error.doc[: error.pos].rstrip().endswith(","):
            cause = "remove the trailing comma before it"
        raise JsonError(f"broken JSON in {place}: {cause}.") from None
    except JsonError:
        raise
    except ValueError:
        raise LimitError(_LONG_INTEGER) from None


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise JsonError(f"the key {key!r:.100} stands twice in one object; remove one.")
            seen.add(key)
    return entries
