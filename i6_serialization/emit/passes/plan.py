"""Second pass: the order in which nodes are written when values form cycles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from i6_serialization.emit.passes.nodes import Node, Shape, path_to
from i6_serialization.errors import SerializationError


def _children(node: Node) -> Iterator[Node]:
    return (item for item in node.items if isinstance(item, Node))


def _tied_to(node: Node) -> Iterator[Node]:
    yield from _children(node)
    if node.shape is Shape.STATEMENT and node.parent is not None:
        yield node.parent  # the steps of one value stay together, and so keep their order


def _components(roots: Iterable[Node], edges: Callable[[Node], Iterator[Node]]) -> Iterator[list[Node]]:
    """Yield the strongly connected components, each after those that it refers to (Tarjan's algorithm)."""
    lowest: dict[Node, float] = {}
    stack: list[Node] = []
    for root in roots:
        frames = [(root, edges(root), len(stack))]
        lowest[root] = len(stack)
        stack.append(root)
        while frames:
            node, children, position = frames[-1]
            for child in children:
                if child not in lowest:
                    frames.append((child, edges(child), len(stack)))
                    lowest[child] = len(stack)
                    stack.append(child)
                    break
                lowest[node] = min(lowest[node], lowest[child])
            else:
                frames.pop()
                if lowest[node] < position:
                    lowest[frames[-1][0]] = min(lowest[frames[-1][0]], lowest[node])
                    continue
                component = stack[position:]
                del stack[position:]
                lowest.update(dict.fromkeys(component, float("inf")))
                yield component


def values_on_cycles(roots: list[Node]) -> set[int]:
    """Return the ids of the values that can be reached from themselves."""
    return {
        id(node.value)
        for component in _components(roots, _children)
        for node in component
        if (len(component) > 1 or node in node.items) and type(node.value) is not tuple
    }


def schedule(roots: list[Node], finished: list[Node]) -> list[Node]:
    """Order the nodes so that each value on a cycle is started before anything refers to it, and completed later.

    As in a pickle, inner values are completed first; ``finished`` has the nodes in that order.
    """
    rank = {node: position for position, node in enumerate(finished)}
    order: dict[Node, None] = {}
    for component in _components(roots, _tied_to):
        steps = [(node.parent, node) for node in component if node.shape is Shape.STATEMENT and node.parent]
        steps.sort(key=lambda pair: (pair[0].form.needs_hashes, rank[pair[0]], pair[1].position))
        starts = [node for node in component if node.shape is Shape.STAGED]
        for node in (*starts, *(step for _, step in steps), *component):
            _add_after_its_needs(node, order)
    return list(order)


def _needs(node: Node) -> Iterator[Node]:
    items = node.items[:1] if node.shape is Shape.STAGED else node.items
    return (item for item in items if isinstance(item, Node))


def _add_after_its_needs(root: Node, order: dict[Node, None]) -> None:
    unfinished = {} if root in order else {root: _needs(root)}
    while unfinished:
        node = next(reversed(unfinished))
        for need in unfinished[node]:
            if need in unfinished:
                raise SerializationError(
                    f"cannot write {path_to(need.parent, need.position)} (of type {type(need.value).__qualname__}): "
                    "it is needed to construct itself. Take the link back out of its constructor's arguments."
                )
            if need not in order:
                unfinished[need] = _needs(need)
                break
        else:
            order[unfinished.popitem()[0]] = None
