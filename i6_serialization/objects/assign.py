"""Any value under a name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from attrs import define, field

from i6_serialization.emit.writer import assignment, write
from i6_serialization.errors import ArgumentError
from i6_serialization.objects.base import Composable, SerializerObject, opaque
from i6_serialization.objects.pieces import Deferred, Destination, Piece


@opaque
@define(slots=False, eq=False, repr=False)
class Assign(Composable, SerializerObject):
    """Write any value into a config as ``name = ...``, together with the imports that it needs.

    The text is that of `to_python`, and never enters the hash. What does is the name, the value, and the import paths
    of the classes and functions in the value. Arrays count by their data, PyTorch modules by their constructor call,
    and lambdas and closures by their logic. It also counts which parameters are tied, and which of two RETURNN ``Dim``
    objects of one name stands where.

    Args:
        name: The variable that the config defines.
        value: Its value, such as a dataclass, a PyTorch module or a function.
        unhashed_package_root: A package whose name is left out of the hashed import paths, so that the package can be
            renamed or moved.

    Examples:
        >>> import fractions
        >>> print(Assign("share", fractions.Fraction(1, 3)).get(), end="")
        from fractions import Fraction
        <BLANKLINE>
        share = Fraction(1, 3)
    """

    name: str
    value: Any
    unhashed_package_root: str | None = field(default=None, kw_only=True)

    _part_labels: ClassVar[Mapping[Any, str]] = {"assign": ".name", "identities": ".<shared parameters and dims>"}

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise ArgumentError(f'Assign takes a name first, as in Assign("model", value), not {self.name!r}.')

    def __python_form__(self) -> Any:
        return self.value

    def _pieces(self, destination: Destination) -> list[Piece]:
        return [Deferred([self.name], lambda namespace: write([assignment(self.name, self.value)], namespace))]

    def _hashed_value(self) -> Any:
        from i6_serialization.hashing.assign_view import Viewer  # slow to import, with its rules for all types
        from i6_serialization.hashing.identities import identities_in

        view = Viewer(self.unhashed_package_root).view(self.value)
        hashed = {"assign": self.name, "value": view}
        if identities := identities_in(view):
            hashed["identities"] = identities
        return hashed
