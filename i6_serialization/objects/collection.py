"""A list of serializer objects with one text and one hash."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from attrs import define

from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.objects.base import CodeObject, Composable, opaque
from i6_serialization.objects.pieces import Destination, Piece, pieces_of


@opaque
@define(slots=False, eq=False, repr=False)
class Collection(Composable, CodeObject):
    """Join several serializer objects into one text with one hash, usually for the epilog of a `ReturnnConfig`.

    The hash has the members in their order. It leaves out those whose ``use_for_hash`` is false, such as
    `NonhashedCode`.

    Args:
        serializer_objects: A list of serializer objects, such as `Import` and `Call`, in the order of their texts.

    Examples:
        >>> from i6_serialization import Import, NonhashedCode, short_hash
        >>> both = Collection([Import("math.sqrt"), NonhashedCode("print(sqrt(4))\\n")])
        >>> print(both.get(), end="")
        from math import sqrt
        print(sqrt(4))
        >>> short_hash(both) == short_hash(Collection([Import("math.sqrt")]))
        True
    """

    serializer_objects: Any

    _part_labels: ClassVar[Mapping[Any, str]] = {"delayed_objects": ""}

    def __attrs_post_init__(self) -> None:
        members = self.serializer_objects
        if isinstance(members, str) or not isinstance(members, Iterable) or hasattr(members, "use_for_hash"):
            raise ArgumentError(f"a collection takes a list of serializer objects, not {members!r}; put it in [...].")
        if iter(members) is members:  # it could be read only once
            self.serializer_objects = list(members)

    def _pieces(self, destination: Destination) -> list[Piece]:
        return [piece for member in self.serializer_objects for piece in pieces_of(member, destination)]

    def _hashed_value(self) -> Any:
        members = self.serializer_objects
        return {"delayed_objects": [m if getattr(m, "use_for_hash", True) else NotHashed(m) for m in members]}
