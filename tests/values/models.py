import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import pydantic

from i6_serialization import added_later, moved_from, serialize_cls, unhashed_fields

T = TypeVar("T")


class Holder(pydantic.BaseModel):
    held: Any


class Optimizer(pydantic.BaseModel):
    lr: float = 0.1


class Training(pydantic.BaseModel):
    opt: Optimizer = Optimizer()
    sizes: list[int] = [1]

    @functools.cached_property
    def depth(self):
        return len(self.sizes)


@moved_from(f"{__name__}.Optimizer")
@added_later("decay", "betas")
@unhashed_fields("fused")
class Extended(pydantic.BaseModel):
    lr: float = 0.1
    decay: float = 0.0
    betas: list[float] = pydantic.Field(default_factory=list)
    fused: bool = False


class Aliased(pydantic.BaseModel, extra="allow", frozen=True):
    rate: float = pydantic.Field(alias="lr")
    _note: str = "none"


class Doubling(pydantic.BaseModel):
    sizes: list[int]

    @pydantic.field_validator("sizes", mode="before")
    @classmethod
    def double(cls, sizes):
        sizes += sizes
        return sizes


class Typed(pydantic.BaseModel):
    activation: Callable | None = None


class Sizes(pydantic.RootModel[list[int]]): ...


class Box(pydantic.BaseModel, Generic[T]):
    held: T


@serialize_cls
class Search(pydantic.BaseModel):
    beam: int = 4
    scale: float = 1.0


@serialize_cls
class Decoding(pydantic.BaseModel):
    search: Search


@dataclasses.dataclass
class Adam:
    lr: float = 0.1


@dataclasses.dataclass
class Sgd:
    lr: float = 0.1


@dataclasses.dataclass
class Schema:
    opt: Adam = dataclasses.field(default_factory=Adam)
    other: Any = None


@added_later("decay")
class WholeDefaults(pydantic.BaseModel):
    scale: float | None = 1
    betas: tuple[float, ...] = (0, 1)
    decay: float = 0
    either: int | float = 1
