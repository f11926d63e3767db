"""Classes and functions with annotations, for a job to carry to another Python. Each of `CALLS` returns plain data."""

import dataclasses
import enum
import functools
import typing

import attrs


@dataclasses.dataclass
class Optimizer:
    lr: float = dataclasses.field(default=0.1, metadata={"unit": "step"})
    betas: list[float] = dataclasses.field(default_factory=list)
    limit: int | None = None
    kind: typing.ClassVar[str] = "adam"


@dataclasses.dataclass(frozen=True, slots=True, order=True)
class Shape:
    size: typing.Optional[int] = 2  # noqa: UP045


@attrs.define
class Layer:
    width: int = 4


class Span(typing.NamedTuple):
    start: int
    end: "int | None" = None


class Entry(typing.TypedDict):
    name: str


class Plain:
    size: int = 1

    @functools.cached_property
    def double(self) -> int:
        return 2 * self.size


class Stage(enum.IntFlag):
    TRAIN = 1
    DEV = 2


OPTIMIZER = Optimizer(0.5, [0.9])
VALUES = [Shape(), Span(1), Plain(), Stage.DEV, Layer()]


def with_dataclass():
    fields = dataclasses.fields(OPTIMIZER)
    return dataclasses.asdict(dataclasses.replace(OPTIMIZER, limit=2)), [dict(f.metadata) for f in fields]


def with_values(shape: Shape = VALUES[0]) -> list:
    return [shape < Shape(3), VALUES[1]._replace(end=2).end, VALUES[2].double, int(VALUES[3]), VALUES[4].width]


def with_annotations():
    return [list(typing.get_type_hints(cls)) for cls in (Entry, Plain, Span)]


CALLS = [with_dataclass, with_values, with_annotations]
