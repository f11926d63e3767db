"""The ways to write a target: ``exp.py:config``, and those of Sisyphus, such as ``config.x.main``."""

from __future__ import annotations

import ast
import os
from typing import Any, NamedTuple

from i6_serialization.errors import TargetError

SPELLINGS = "FILE.py:NAME, package.module:NAME, or as for Sisyphus: config/x.py, config.x.main or 'config/x.f(3)'"


class Spelling(NamedTuple):
    """A target's text, taken apart."""

    place: str  # a file, a folder, or a module's name with dots or slashes
    name: str  # empty for the whole file or package
    arguments: tuple[Any, ...] | None  # None without parentheses
    is_of_sisyphus: bool


def spelling_of(text: str) -> Spelling:
    """Take a target apart. Nothing is imported.

    >>> spelling_of("config/asr.train(3, 'big')")
    Spelling(place='config/asr', name='train', arguments=(3, 'big'), is_of_sisyphus=True)
    """
    head, arguments = _without_arguments(text)
    _refuse_job_folder(head)
    place, colon, name = head.rpartition(":")
    if colon:
        if not (place and name):
            raise TargetError(f"the target {text!r} needs a place and a name; write {SPELLINGS}.")
        return Spelling(place, name, arguments, is_of_sisyphus=False)
    if head.endswith((".py", "/")) or os.path.isdir(head):
        return Spelling(head, "", arguments, is_of_sisyphus=True)
    end = max(head.rfind("."), head.rfind("/"))  # to Sisyphus, a slash is a dot
    if end < 1 or not head[end + 1 :].isidentifier():
        return Spelling(head, "", arguments, is_of_sisyphus=True)
    return Spelling(head[:end], head[end + 1 :], arguments, is_of_sisyphus=True)


def _without_arguments(text: str) -> tuple[str, tuple[Any, ...] | None]:
    if not text.endswith(")") or "(" not in text:
        return text, None
    head, _, inside = text[:-1].partition("(")
    try:
        return head, tuple(ast.literal_eval(f"[{inside}]"))
    except (SyntaxError, ValueError, TypeError):
        raise TargetError(
            f"the arguments in {text} must be plain values without keywords, as in \"{head}(3, 'big')\"."
        ) from None


def _refuse_job_folder(place: str) -> None:
    name = os.path.basename(os.path.realpath(place))
    if "." in name and any(os.path.isfile(os.path.join(place, mark)) for mark in ("info", "job.save")):
        raise TargetError(
            f"{place} is the folder of a job, and a target is a recipe. Name the Sisyphus config that makes the job, "
            f"as in config/x.py; write and check then select the job with --only {name}. "
            "show, explain, diff and table take the folder itself."
        )
