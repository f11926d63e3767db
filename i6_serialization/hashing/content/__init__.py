"""The content hash: data by its values, functions and classes by their logic."""

from __future__ import annotations

from collections import Counter, defaultdict
from types import FunctionType
from typing import Any

from i6_serialization.hashing.content.digest import lasting_digest, quick_digest
from i6_serialization.hashing.content.graph import IN_LOGIC, Node, SameAs, digest_of
from i6_serialization.hashing.content.rules import new_rules


def content_hash(obj: Any) -> str:
    """Return a hash that follows what a value holds and does, and is the same in every process and Python version.

    Arrays and tensors count by their data. A function counts by its logic and by the helpers, classes, globals,
    defaults and closed-over values that it reaches in your own code; installed packages count by name. Comments,
    docstrings, annotations, layout and the names of local variables do not count.

    Args:
        obj: The value, such as a function, a tensor, a PyTorch module or a config.

    Returns:
        A string of 64 hexadecimal digits.

    Examples:
        >>> def scaler(factor):
        ...     return lambda x: factor * x
        >>> content_hash(scaler(2)) == content_hash(scaler(2)), content_hash(scaler(2)) == content_hash(scaler(2.0))
        (True, False)
    """
    return digest_of(obj, new_rules(for_cache=False), lasting_digest)


def hash_with_files(obj: Any) -> str:
    """Like `content_hash`, but also with what is in the files and folders that the paths in ``obj`` lead to."""
    return digest_of(obj, new_rules(for_cache=False, reads_files=True), lasting_digest)


def key_hash(obj: Any) -> str:
    """Like `content_hash`, but for the cache, where a miss is cheap and anything that may reach a result counts.

    The order of a dict and the name of a function count. A function without source counts by its bytecode.
    """
    return digest_of(obj, new_rules(for_cache=True), quick_digest)


def logic_parts(func: Any, *, with_bindings: bool = False) -> dict[str, str]:
    """Name ``func`` and each helper, class, global and closed-over value that it reaches, with its digest.

    A digest covers its part alone, so comparing two results names what was edited. As a rule, which
    callable or module a name is bound to counts in the function that uses the name. ``with_bindings`` also gives
    parts of their own to those that are reached through a module, as ``config.ACTIVATION`` is.
    """
    return _Splitter(getattr(func, "__module__", None), with_bindings).parts_of(func)


class _Splitter:
    """Hashes the user's functions and classes one at a time, each with the others as mere names."""

    def __init__(self, home: str | None, with_bindings: bool) -> None:
        self._home = home
        self._with_bindings = with_bindings
        self._rules = new_rules(for_cache=True)
        self._queue: list[tuple[str, Node]] = []
        self._names: dict[int, tuple[str, Any]] = {}  # with the object, which keeps its id unique
        self._counts: Counter[str] = Counter()
        self._parts: dict[str, str] = {}

    def parts_of(self, func: Any) -> dict[str, str]:
        whole = self._digest(func)
        if id(func) not in self._names and whole != self._digest(getattr(func, "__wrapped__", None)):
            self._parts[f"{getattr(func, '__name__', type(func).__name__)} (state)"] = whole
        for name, node in self._queue:
            self._parts[name] = ""  # a function comes before its values
            self._parts[name] = self._digest([node.labels, *self._split_off_variables(name, node)])
        return self._parts

    def _split_off_variables(self, owner: str, node: Node) -> list[Any]:
        """Make a part of each variable that the function ``owner`` uses, and return the values that stay with it."""
        kept = list(node.values)
        for position, name in enumerate(node.names):
            value = kept[position]
            if not name:
                continue
            is_module = hasattr(value, "__spec__")
            if not (is_module or callable(value)):
                kept[position] = None
                self._add_variable(name, owner, value)
            elif self._with_bindings and (is_module or "." in name):
                self._add_variable(f"the value of {name}", owner, value)
        return kept

    def _add_variable(self, name: str, owner: str, value: Any) -> None:
        digest = self._digest(value)
        if self._parts.setdefault(name, digest) != digest:
            self._parts[f"{name} in {owner}"] = digest

    def _digest(self, value: Any) -> str:
        return digest_of([value], defaultdict(lambda: self._describe_alone), quick_digest, IN_LOGIC)

    def _describe_alone(self, value: Any, context: int) -> Node | SameAs:
        if id(value) not in self._names:
            node = self._rules[type(value)](value, context)
            if isinstance(node, Node) and node.kind == "with files":  # a worker must notice if they have changed
                self._parts[self._numbered("files of ByContent")] = node.values[0]
                return Node("files", [])
            if not (isinstance(node, Node) and node.kind in ("function", "class")):
                return node
            self._names[id(value)] = self._new_name(value), value
            self._queue.append((self._names[id(value)][0], node))
        return Node("part", [self._names[id(value)][0]])

    def _new_name(self, definition: Any) -> str:
        name, module = definition.__qualname__.replace(".<locals>", ""), definition.__module__
        if isinstance(definition, FunctionType) and "__wrapped__" in vars(definition):
            name = f"{definition.__code__.co_name} around {name}"
        if module != self._home:
            name = f"{module}.{name}"
        return self._numbered(name)

    def _numbered(self, name: str) -> str:
        self._counts[name] += 1
        return name if self._counts[name] == 1 else f"{name} ({self._counts[name]})"
