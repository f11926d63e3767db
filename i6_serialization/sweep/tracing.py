"""What identifies a choice point, and the record of the choices that led to a result."""

from __future__ import annotations

from typing import Any, NamedTuple

from attrs import define, field, frozen

from i6_serialization.sweep.domains import object_positions, stable_repr


class OpInfo(NamedTuple):
    """A choice point, as strategies, models and hooks see it."""

    sid: str
    """``group/generator/operator@uid@index``."""
    gen_name: str
    op_type: str
    index: int  # type: ignore[assignment]  # Atlas's name; it hides tuple.index
    """How many choices of this ``uid`` the run has made before. Unnamed choices are counted together."""
    gen_group: str | None = None
    uid: str | None = None
    tags: tuple[str, ...] | None = None

    def __str__(self) -> str:
        which = f"#{self.index}" if self.uid is None else repr(self.uid)
        return f"{self.op_type} {which} in {self.gen_name}"


@frozen(eq=False)
class OpTrace:
    """One choice: what was chosen, from what, and where."""

    choice: Any
    domain: Any
    context: Any
    op_info: OpInfo
    kwargs: dict[str, Any]
    # Taken now, because the generator may edit what it chose. They let a replay find objects that are built anew.
    positions: list[int | None] = field(init=False, repr=False)
    text: str = field(init=False, repr=False)

    @positions.default
    def _positions(self) -> list[int | None]:
        return object_positions(self.op_info.op_type, self.choice, self.domain)

    @text.default
    def _text(self) -> str:
        return stable_repr(self.choice)


@define(eq=False)
class GeneratorTrace:
    """The arguments and choices of one run. ``with_env(replay=trace)`` repeats it."""

    f_inputs: tuple[tuple[Any, ...], dict[str, Any]]
    op_traces: list[OpTrace] = field(factory=list)

    def as_replay(self) -> dict[str, list[Any]]:
        """Return the chosen values by ``uid`` (by ``sid`` for unnamed choices), to store, edit and replay."""
        values: dict[str, list[Any]] = {}
        for step in self.op_traces:
            values.setdefault(step.op_info.uid or step.op_info.sid, []).append(step.choice)
        return values
