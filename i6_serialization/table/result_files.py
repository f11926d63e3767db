"""Reads results from files, such as RETURNN's scores. No file is ever run as code."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import re
import warnings
from typing import Any

from i6_serialization.errors import LimitError, SerializationError

MAX_RESULT_BYTES = 1 << 16
MAX_SCORES_BYTES = 1 << 27

_LONGEST_LINE = 200
_NUMBER_CLASS = re.compile(r"(?:(?:np|numpy|torch)\.)?(?:float\d*|u?int\d*|bool_?|str_|array|tensor)")
_EPOCH_START = re.compile(r"(\d{1,9})\s*:\s*$")
_NOT_A_LITERAL = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


class _PlainNumbers(ast.NodeTransformer):
    """Turns ``nan``, ``float('inf')`` and ``np.float64(0.5)``, as ``repr`` writes them, into constants."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        truth = {"np.True_": True, "np.False_": False}.get(ast.unparse(node))
        return node if truth is None else ast.Constant(truth)

    def visit_Call(self, node: ast.Call) -> Any:
        name = ast.unparse(node.func)
        if len(node.args) != 1 or not _NUMBER_CLASS.fullmatch(name):
            return node
        argument = self.visit(node.args[0])
        return ast.Constant(float(ast.literal_eval(argument))) if "float" in name else argument


def _literal(node: ast.expr) -> Any:
    return ast.literal_eval(_PlainNumbers().visit(node))


def _text_of(path: str | os.PathLike[str]) -> str:
    with open(path, encoding="utf-8-sig") as file:
        return file.read()


def final_scores(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the scores of the last epoch that has any, and its number as ``"epoch"``. Before then, return ``{}``.

    Args:
        path: The file that RETURNN's option ``learning_rate_file`` names. Under Sisyphus it is the training's
            ``output/learning_rates``.
    """
    if os.path.getsize(path) > MAX_SCORES_BYTES:
        raise LimitError(f"{path} has more than {MAX_SCORES_BYTES >> 20} MB, which is too much for RETURNN's scores.")
    try:
        return _last_scores(_text_of(path).strip())
    except _NOT_A_LITERAL:
        raise SerializationError(
            f"{path} is cut off or is no learning_rates file; RETURNN writes {{1: EpochData(...), ...}} into one."
        ) from None


def _last_scores(text: str) -> dict[str, Any]:
    """Parse from the end, one epoch at a time: a long training's file has megabytes."""
    if not (text.startswith("{") and text.endswith("}")):
        raise ValueError
    start = end = len(text) - 1
    while (start := text.rfind("EpochData(", 0, start)) > 0:
        epoch = _EPOCH_START.search(text, max(start - 40, 0), start)
        if epoch is None:  # the word is inside a string
            continue
        call = ast.parse(text[start:end].rstrip().removesuffix(","), mode="eval").body
        if not isinstance(call, ast.Call):
            raise ValueError
        if scores := _scores_in(call):
            return {"epoch": int(epoch[1]), **scores}
        end = epoch.start()
    if text[1:end].strip():
        raise ValueError
    return {}


def _scores_in(call: ast.Call) -> dict[str, Any]:
    scores = next((_literal(keyword.value) for keyword in call.keywords if keyword.arg == "error"), None)
    if not isinstance(scores, dict):
        return {} if scores is None else {"old_format_score": scores}  # as RETURNN names it
    return {str(name): score for name, score in scores.items() if not str(name).startswith(":meta:")}


def result_in(path: str) -> Any:
    """Return the Python literal, the JSON or the one line of text in a small file. For any other, return its path.

    An empty file gives ``None``.
    """
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_RESULT_BYTES:
        return path
    try:
        text = _text_of(path).strip()
    except UnicodeDecodeError:
        return path
    with contextlib.suppress(*_NOT_A_LITERAL):
        return json.loads(text)
    if "," not in text or text.startswith(("[", "(", "{", "'", '"', "np.", "array(", "tensor(")):  # 7,5 is no tuple
        with contextlib.suppress(*_NOT_A_LITERAL), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd text, such as `1if`
            return _literal(ast.parse(text, mode="eval").body)
    if "\n" in text or len(text) > _LONGEST_LINE:
        return path
    return text or None
