"""What identifies a choice point, and the record of the choices that led to a result."""

from __future__ import annotations

from typing import Any, NamedTuple

from attrs import define, field, frozen

from i6_serialization.sweep.domains import object_positions, stable_repr


class OpInfo(NamedTuple):
    """Tells strategies, models and hooks which choice of a generator is being made.

    Attributes:
        sid: A name for the choice, of the form ``group/generator/operator@uid@index``.
        gen_name: The name of the generator that makes the choice.
        op_type: The kind of choice, such as ``"Select"``.
        index: How many choices with this ``uid`` the run has made before. Those without one are counted together.
        gen_group: The group of the generator, if it has one.
        uid: The ``uid`` that the choice was given, if any.
        tags: The tags that the choice was given, if any.
    """

    sid: str
    gen_name: str
    op_type: str
    index: int  # type: ignore[assignment]  # Atlas's name; it hides tuple.index
    gen_group: str | None = None
    uid: str | None = None
    tags: tuple[str, ...] | None = None

    def __str__(self) -> str:
        which = f"#{self.index}" if self.uid is None else repr(self.uid)
        return f"{self.op_type} {which} in {self.gen_name}"


@frozen(eq=False)
class OpTrace:
    """One choice in a `GeneratorTrace`: what was chosen, from what, and where.

    Attributes:
        choice: The chosen value.
        domain: The values that it was chosen from.
        context: The ``context`` that the generator has given to the choice.
        op_info: Says which choice this is.
        kwargs: The other keywords of the choice, such as ``lengths``.
    """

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
    """The arguments and choices that have led to one result of a sweep.

    ``with_env(tracing=True)`` yields a trace with each result, and ``with_env(replay=trace)`` repeats its run.

    Attributes:
        f_inputs: The positional arguments and the keyword arguments of the generator's function, as a pair.
        op_traces: The choices, in the order in which they were made.

    Examples:
        >>> from i6_serialization import Select, generator
        >>> space = generator(lambda: Select(["adam", "sgd"], uid="opt"))
        >>> result, trace = space.with_env(tracing=True).call()
        >>> trace.as_replay()
        {'opt': ['adam']}
    """

    f_inputs: tuple[tuple[Any, ...], dict[str, Any]]
    op_traces: list[OpTrace] = field(factory=list)

    def as_replay(self) -> dict[str, list[Any]]:
        """Return the chosen values by ``uid`` (by ``sid`` for unnamed choices), to store, edit and replay."""
        values: dict[str, list[Any]] = {}
        for step in self.op_traces:
            values.setdefault(step.op_info.uid or step.op_info.sid, []).append(step.choice)
        return values
