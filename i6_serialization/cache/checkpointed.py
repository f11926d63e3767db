"""What a cached function offers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar

if TYPE_CHECKING:
    from i6_serialization.cache.why import Why

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class Checkpointed(Protocol[P, R]):
    """A cached function, for type checkers."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def __get__(self, instance: Any, owner: type | None = None) -> Checkpointed[..., R]: ...

    def rerun(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run the function even if there is an entry, and store the result."""

    def why(self, *args: P.args, **kwargs: P.kwargs) -> Why:
        """Say whether the call would hit and, if not, what differs from the nearest entry."""

    def accept(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Say that an edit was harmless: store the result that this call had before it, and return that result.

        Nothing runs. If there is no entry of this function with these arguments, this raises ``ArgumentError``.
        """

    def entries(self, *, results: bool = True) -> list[dict[str, Any]]:
        """Return a flat dict for each stored call, also of earlier versions of the code, the oldest first.

        Args:
            results: Whether to load each result, as ``"result"``. Without, nothing is unpickled.
        """
