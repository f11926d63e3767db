"""Which parameters and ``Dim`` objects in a value are the same object. The text keeps that, so `Assign` hashes it.

The usual case adds nothing to the hash: each parameter is in one place, and each ``Dim`` has a description of its own.
"""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterator
from typing import Any

from i6_serialization.errors import SerializationError
from i6_serialization.hashing.assign_view import View
from i6_serialization.hashing.encode import Encoder, short_hash
from i6_serialization.hashing.protocol import NotHashed, Tagged
from i6_serialization.values.contents import objects_within
from i6_serialization.values.pytorch.modules import is_module


def identities_in(view: Any) -> str | None:
    """Return a digest of the places where each parameter and ``Dim`` stands, or ``None`` in the usual case."""
    if type(view) is not View or sys.modules.keys().isdisjoint(("torch", "returnn.tensor.dim")):
        return None
    if not any(is_module(obj) or _is_parameter(obj) or _is_dim(obj) for obj in objects_within(view.value)):
        return None
    numbering = _Numbering()
    try:
        digest = numbering.digest_of(view)
    except SerializationError:  # the hash meets it again, and names the place
        return None
    return digest if numbering.is_unusual else None


class _Numbering:
    """Numbers parameters and dims as it meets them, in an order that ignores how dicts and sets were filled."""

    def __init__(self) -> None:
        self.is_unusual = False
        self._encode = Encoder().encode
        self._weights: dict[int, int] = {}
        self._dims: dict[bytes, dict[Any, int]] = collections.defaultdict(dict)
        # By id: the node, its digest (empty if it holds nothing that has a number), and whether it holds weights.
        self._finished: dict[int, tuple[Any, str, bool]] = {}

    def digest_of(self, root: View) -> str:
        """Digest each node once, after its children. A shared list so counts like two lists of the same objects."""
        pending: list[tuple[Any, list[Any] | None]] = [(root, None)]
        while pending:
            node, children = pending.pop()
            if children is not None:
                self._finish(node, children)
            elif id(node) in self._finished:
                self.is_unusual |= self._finished[id(node)][2]
            else:
                self._finished[id(node)] = node, "", False  # the hash refuses a cycle
                children = self._children(node)
                pending.append((node, children))
                pending += [(child, None) for child in reversed(children) if type(child) in _NODES]
        return self._finished[id(root)][1]

    def _finish(self, node: Any, children: list[Any]) -> None:
        value = node.value if type(node) is View else None
        weights = [self._weight_number(holder) for holder in _weights_of(value)]
        dims = [self._dim_number(node)] if _is_dim(value) else []
        below = [(index, self._finished[id(child)]) for index, child in enumerate(children) if type(child) in _NODES]
        digests = [(index, digest) for index, (_, digest, _) in below if digest]
        if weights or dims or digests:
            has_weights = bool(weights) or any(has_weights for _, (_, _, has_weights) in below)
            self._finished[id(node)] = node, short_hash([weights, dims, digests], 22), has_weights

    def _weight_number(self, holder: Any) -> int:
        self.is_unusual |= id(holder) in self._weights
        return self._weights.setdefault(id(holder), len(self._weights))

    def _dim_number(self, view: View) -> int:
        dim = view.value
        if dim.derived_from_op or dim.same_as is not None:  # the dims that it comes from decide
            return 0
        alike = self._dims[self._encode(view)]
        number = alike.setdefault(dim, len(alike))
        self.is_unusual |= number > 0
        return number

    def _children(self, node: Any) -> list[Any]:
        if type(node) is View:
            return [node._hashed_value()] if _may_hold_more(node.value) else []
        if type(node) is Tagged:
            return [node.state]
        if type(node) is dict:
            keys = [key for key, entry in node.items() if not isinstance(entry, NotHashed)]
            return [half for key in sorted(keys, key=self._encode) for half in (key, node[key])]
        elements = [element for element in node if not isinstance(element, NotHashed)]
        if type(node) in (list, tuple):
            return elements
        counts = collections.Counter(map(self._encode, elements))  # elements that hash alike have no stable order
        return sorted((element for element in elements if counts[self._encode(element)] == 1), key=self._encode)


_NODES = frozenset({View, Tagged, dict, list, tuple, set, frozenset})


def _is_parameter(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Parameter)


def _is_dim(value: Any) -> bool:
    return "returnn.tensor.dim" in sys.modules and isinstance(value, sys.modules["returnn.tensor.dim"].Dim)


def _has_own_hash(module: Any) -> bool:
    """A recorded module is written as its call, which keeps no tie to any one of its parameters."""
    return hasattr(module, "_sis_hash")


def _may_hold_more(value: Any) -> bool:
    if is_module(value):
        return _has_own_hash(value)
    return not isinstance(value, type) and not hasattr(type(value), "__array__")


def _weights_of(value: Any) -> list[Any]:
    """Return each parameter of ``value`` once: a module's own hash has the ties within it."""
    if is_module(value):
        return list({id(holder): holder for holder in _module_weights(value)}.values())
    return [value] if _is_parameter(value) else []


def _module_weights(root: Any) -> Iterator[Any]:
    pending, seen = [root], set()
    while pending:
        module = pending.pop()
        if module is None or id(module) in seen:
            continue
        seen.add(id(module))
        if not _has_own_hash(module):
            yield from (parameter for _, parameter in sorted(module._parameters.items()) if parameter is not None)
            pending += module._modules.values()
        elif next(module.parameters(), None) is not None:
            yield module
