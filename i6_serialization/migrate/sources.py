"""Find, read and replace Python files, keeping every byte that is not edited."""

from __future__ import annotations

import ast
import errno
import os
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator

from attrs import frozen

from i6_serialization.errors import SourceError
from i6_serialization.files import replacing


@frozen
class Source:
    """A file's text, with its line ends as they are."""

    path: str
    text: str
    encoding: str

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding)

    def replace(self, text: str) -> None:
        """Replace the file atomically, unless it is write-protected or has changed since it was read."""
        if not os.access(self.path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), self.path)
        if read(self.path) != self:
            raise SourceError("it has changed since it was read; run the command again")
        with replacing(self.path) as file:
            file.write(self.encode(text))


def read(path: str) -> Source:
    """Read a file in the encoding that Python would use for it."""
    if not os.path.isfile(path):  # opening a named pipe would block
        raise SourceError("it is not a regular file")
    with open(path, "rb") as file:
        content = file.read()
    try:
        encoding, _ = tokenize.detect_encoding(iter(content.splitlines(keepends=True)).__next__)
        source = Source(path, content.decode(encoding), encoding)
        if source.encode(source.text) != content:
            raise SourceError(f"it would not be written back unchanged in its encoding, {encoding}")
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise SourceError(f"it cannot be decoded: {error}") from None
    return source


def parse(text: str) -> ast.Module:
    """Return the syntax tree, or raise a `SourceError` that says why there is none."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of invalid escapes in the user's strings
            return ast.parse(re.sub(r"\r\n?", "\n", text))
    except SyntaxError as error:
        where = f", line {error.lineno}" if error.lineno else ""
        raise SourceError(f"it is not valid Python ({error.msg}{where})") from None
    except (ValueError, RecursionError, MemoryError) as error:  # null bytes, or nesting beyond the parser's limit
        raise SourceError(f"Python cannot parse it ({error or 'too deeply nested'})") from None


def find(paths: Iterable[str], links: list[str], errors: list[OSError]) -> Iterator[str]:
    """Yield the files among ``paths`` and the ``.py`` files below the folders among them, each once.

    A symbolic link inside a folder may lead to someone else's clone, so it is added to ``links`` and not followed.
    """
    seen = set()
    for path in paths:
        os.stat(path)  # a mistyped path is an error before anything is written
        for file in _walk(path, links, errors) if os.path.isdir(path) else [path]:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                yield os.path.normpath(file) if os.path.realpath(os.path.normpath(file)) == real else file


def _walk(top: str, links: list[str], errors: list[OSError]) -> Iterator[str]:
    for folder, folders, files in os.walk(top, onerror=errors.append):
        if "pyvenv.cfg" in files and folder != top:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        modules = sorted(name for name in files if name.endswith(".py") and not name.startswith("."))
        for name in modules + folders:
            if os.path.islink(path := os.path.join(folder, name)):
                links.append(os.path.normpath(path))
            elif name.endswith(".py") and not os.path.isdir(path):
                yield path
