"""One constructor call, and the hash and the text that follow from it."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from i6_serialization.errors import SerializationError, UnstableHashError
from i6_serialization.hashing.assign_view import Viewer
from i6_serialization.hashing.hashed_as import HashedAs
from i6_serialization.hashing.protocol import NotHashed, Tagged
from i6_serialization.record.arguments import defaults_beside
from i6_serialization.record.errors import NoRecordError
from i6_serialization.record.snapshot import ArgumentCopier, Box
from i6_serialization.record.storage import stored
from i6_serialization.record.weights import Weights
from i6_serialization.values.contents import objects_within
from i6_serialization.values.fields import has_declared_fields, steered_fields
from i6_serialization.values.kind import fields_of
from i6_serialization.values.pytorch.modules import is_module

CHOICES = "<choices>"
"""The entry of a record's hashed state for the choices that the constructor made."""


class Record(HashedAs):
    """A class, the arguments that it was called with, and the choices that its constructor made. Do not edit it.

    It hashes as an object of that class whose state is the arguments, by the rules of `Assign`.
    """

    _holds_any_value = True

    def __init__(self, cls: type, arguments: Mapping[str, Any]) -> None:
        self.cls = cls
        self.arguments: dict[str, Any] = {}
        self.choices: dict[str, Any] = {}
        self.weights: Weights | None = None
        self.translates_itself = True
        self._inputs: list[Any] = []
        # Arguments that would keep the object from being copied or pickled, although it may not even hold them.
        self._uncopyable: dict[str, list[Any]] = {}
        self._boxed: set[str] = set()
        for name, value in arguments.items():
            self.arguments[name] = self._taken(name, value)

    def add_choices(self, choices: dict[str, Any]) -> None:
        """Note what the constructor chose."""
        if choices:
            self.choices = self._taken(CHOICES, choices)

    def _taken(self, name: str, value: Any) -> Any:
        copier = ArgumentCopier(for_record=True)
        taken = copier.take(value)
        self._inputs += copier.inputs
        if copier.uncopyable:
            self._uncopyable[name] = copier.uncopyable
        if copier.needs_box:
            self._boxed.add(name)
        return taken

    def _hashed_state(self) -> dict[str, Any]:
        unhashed = steered_fields(self.cls, "unhashed_fields")
        state = {name: NotHashed(value) if name in unhashed else value for name, value in self.arguments.items()}
        if self.choices:
            state[CHOICES] = self.choices
        return state

    def _hashed_value(self) -> Any:
        tagged = Tagged(self.cls, self._hashed_state())  # type: ignore[arg-type]  # the viewer names the class
        return Viewer(None).view(tagged)

    @property
    def __stands_in_for__(self) -> tuple[Any, ...]:
        """Beside the object's live state, the content hash takes the arguments: its text and JSON follow from them."""
        state = self._hashed_state()
        # A module's first weights are random, and the object's state has its present ones.
        names = [
            name
            for name, value in sorted(state.items())
            if name not in self._uncopyable
            and not isinstance(value, _Lost)
            and not any(map(is_module, objects_within(value, by_attributes=True)))
        ]
        return ({name: state[name] for name in names},)

    def __sis_state__(self) -> list[Any]:
        """Show Sisyphus the paths among the arguments, and spare it the values that its search fails on."""
        return list(self._inputs)

    def python_form(self) -> Any:
        """Return the call that builds the object again."""
        from i6_serialization.record.text import form_of  # only now, as the emitter loads Sisyphus

        return form_of(self)

    def warn_of_changed_weights(self) -> None:
        """Issue a `WeightsWarning` if the object is a module whose parameters are no longer the constructor's."""
        if self.weights is not None:
            self.weights.warn_if_changed(self.cls.__qualname__)

    def __eq__(self, other: object) -> bool:
        # Classes that compare their `__dict__` meet this. Their other attributes decide, as before they were recorded.
        return isinstance(other, Record) and self.cls is other.cls

    def __hash__(self) -> int:
        return hash(self.cls)

    def __repr__(self) -> str:
        return f"<record of {self.cls.__qualname__}({', '.join(self.arguments)})>"

    def __deepcopy__(self, memo: dict[Any, Any]) -> Record:
        twin = memo[id(self)] = object.__new__(Record)
        for values in self._uncopyable.values():
            memo.update({id(value): value for value in values if id(value) not in memo})
        if self._boxed:
            vars(twin).update(copy.deepcopy(Box(vars(self)), memo).value)
        else:
            vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        def storable(name: str, value: Any) -> Any:
            if name in self._uncopyable:
                kind = type(self._uncopyable[name][0]).__qualname__
                return _Lost(f"the argument {name!r} of {self.cls.__qualname__} held a {kind}")
            return Box(value) if name in self._boxed else value

        arguments = {name: storable(name, value) for name, value in self.arguments.items()}
        return {**vars(self), "arguments": arguments, "choices": storable(CHOICES, self.choices), "_uncopyable": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        def unboxed(value: Any) -> Any:
            return value.value if type(value) is Box else value

        arguments = {name: unboxed(value) for name, value in state["arguments"].items()}
        vars(self).update(state, arguments=arguments, choices=unboxed(state["choices"]))


class _Lost:
    """Stands for an argument that could not be pickled."""

    def __init__(self, what: str) -> None:
        self.reason = f"{what}, which cannot be pickled, hashed or written. Pass what it is made from instead."

    def _sis_hash(self) -> bytes:
        raise UnstableHashError(self.reason)

    def __python_form__(self) -> Any:
        raise SerializationError(self.reason)


def record_of(obj: Any) -> Record | None:
    """Return the record of ``obj``, or ``None``."""
    record = stored(obj)
    return record if isinstance(record, Record) else None


def no_record_message(obj: Any) -> str:
    """Say that ``obj`` has no record, and how it gets one."""
    name = type(obj).__name__
    return (
        f"this {type(obj).__qualname__} has no record of its constructor call. "
        f"Decorate the class with @serialize_cls, or build the object with serialize({name}, ...)."
    )


def get_init_parameters_or_fail(obj: Any, silently: bool = False) -> dict[str, Any] | None:
    """Return a copy of the arguments that ``obj`` was built with, by name and without defaults.

    Args:
        obj: An instance of a class with `serialize_cls`, or a result of `serialize`.
        silently: Return ``None`` for an object without a record, instead of raising a `NoRecordError`.
    """
    record = record_of(obj)
    if record is None:
        if silently:
            return None
        raise NoRecordError(no_record_message(obj))
    arguments: dict[str, Any] = ArgumentCopier(for_record=False).take(record.arguments)
    return arguments


def omitted_defaults(obj: Any) -> dict[str, Any]:
    """Return, by name, the present defaults of the arguments that the record of ``obj`` leaves out.

    They are not in its hash, so editing one changes the experiment and keeps its id.

    Args:
        obj: An object with a record. Any other gives a `NoRecordError`.

    Examples:
        >>> from i6_serialization import serialize
        >>> from textwrap import TextWrapper
        >>> omitted_defaults(serialize(TextWrapper, width=40))["tabsize"]
        8
    """
    record = record_of(obj)
    if record is None:
        raise NoRecordError(no_record_message(obj))
    defaults = defaults_beside(record.cls, record.arguments)
    for field in fields_of(record.cls) or ():  # a signature shows neither factories nor the fields of pydantic
        if field.keyword is None or field.default is None or field.keyword in record.arguments:
            continue
        if field.keyword in defaults or not has_declared_fields(record.cls):
            defaults[field.keyword] = field.default(obj)
    return defaults
