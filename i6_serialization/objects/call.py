"""A call of something that the config already knows by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from attrs import define

from i6_serialization.emit.forms import Assignment, Code
from i6_serialization.emit.rules.serializers import call_form
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.emit.writer import write
from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.objects.base import Composable, SerializerObject, opaque
from i6_serialization.objects.pieces import Deferred, Destination, Piece


@opaque
@define(slots=False, eq=False, repr=False)
class Call(Composable, SerializerObject):
    """Write a call of a function or class that the config already knows, for example from an `Import`.

    Everything but ``unhashed_kwargs`` enters the hash, and so does the order of the pairs.

    Args:
        callable_name: The name to call, as it stands in the config.
        kwargs: The arguments, as a list of ``(keyword, value)`` pairs. A string value is written as code, so a text
            needs quotes of its own. A value may be another `Call`.
        unhashed_kwargs: Further such pairs, which are written but not hashed.
        return_assign_variables: The name, or a list of the names, that the result is assigned to.

    Examples:
        >>> Call("Schedule", [("peak", "7e-4"), ("epochs", [10, 20])], return_assign_variables="schedule").get()
        'schedule = Schedule(peak=7e-4, epochs=[10, 20])\\n'
    """

    callable_name: str
    kwargs: Any = None
    unhashed_kwargs: Any = None
    return_assign_variables: Any = None

    def __attrs_post_init__(self) -> None:
        self.kwargs = self.kwargs or []
        self.unhashed_kwargs = self.unhashed_kwargs or []
        if isinstance(self.return_assign_variables, str):
            self.return_assign_variables = [self.return_assign_variables]
        for pairs in (self.kwargs, self.unhashed_kwargs):
            if not isinstance(pairs, list | tuple) or not all(
                isinstance(p, list | tuple) and len(p) == 2 for p in pairs
            ):
                raise ArgumentError(
                    f"Call({self.callable_name!r}) takes a list of (keyword, value) pairs; "
                    "for a dict, pass list(arguments.items())."
                )

    def _pieces(self, destination: Destination) -> list[Piece]:
        variables = self.return_assign_variables or []

        def write_call(namespace: Namespace) -> str:
            call = call_form(self)
            statement = Assignment(Code(", ".join(variables)), call) if variables else call
            if variables:
                statement.step = self.callable_name
            return write([statement], namespace, is_flat=not destination.is_formatted, as_upstream=True)

        return [Deferred(variables, write_call, keeps_imports_below=True)]

    def _hashed_value(self) -> Any:
        kwargs = self.kwargs
        if [value for _, value in kwargs if isinstance(value, NotHashed)]:
            marked = [NotHashed(pair) if isinstance(pair[1], NotHashed) else pair for pair in kwargs]
            # With no pair left, the constructor would have made a list.
            kwargs = marked if all(isinstance(pair, NotHashed) for pair in marked) else type(kwargs)(marked)
        return {
            "callable_name": self.callable_name,
            "kwargs": kwargs,
            "return_assign_variables": self.return_assign_variables,
        }

    def _unhashed_parts(self) -> Mapping[str, Any]:
        return {"unhashed_kwargs": dict(self.unhashed_kwargs)}
