"""The attributes by which the layers above tell the walks and hashes below what their own machinery amounts to.

The lower layers cannot import those classes, as that would load Sisyphus. They look for these names instead.
"""

from __future__ import annotations

from typing import Any, TypeVar

T = TypeVar("T")

#: On a class whose ``value`` is all that users see of it: it adds no step to the way to a value.
WRAPS_A_VALUE = "_wraps_a_value"
#: On `Unhashed`, `HashAs` and `ByContent`: a constructor or the text gets the ``value`` inside.
STEERS_THE_HASH = "_steers_the_hash"
#: On `HashAs`: no job reads its key, so a path there is no input.
KEY_IS_NO_INPUT = "_key_is_no_input"
#: On a class that shows Sisyphus only its paths, and pickles in its own way: its attributes are what it holds.
HOLDS_ANY_VALUE = "_holds_any_value"
#: On a class with a ``_hashed_value`` method, which returns the value that an instance hashes as.
HAS_HASHED_VALUE = "_has_hashed_value"
#: On the ``_sis_hash`` that the field decorators add, which hashes an object by its state.
HASHES_BY_STATE = "_hashes_by_state"
#: The attribute of a recorded object that gives its record.
RECORD = "_i6_record"
#: A tuple. For the content hash, a function or class that has it is the tuple's only element, and as the member of
#: a class it is absent if the tuple is empty. An instance whose class has it as a property counts by all elements.
HOOK = "__stands_in_for__"


def standing_in(stand_in: T, original: Any = None) -> T:
    """Return a function, class or descriptor, marked to hash as ``original``, or else as if it were absent."""
    setattr(stand_in, HOOK, () if original is None else (original,))
    return stand_in


def stood_in_for(obj: Any) -> tuple[Any, ...] | None:
    """Return the mark that `standing_in` gave ``obj`` itself; subclasses do not inherit it."""
    mark = getattr(obj, "__dict__", {}).get(HOOK)
    return mark if type(mark) is tuple else None


def has_hook(cls: type) -> bool:
    """Tell whether instances of ``cls`` say themselves what they hash by."""
    return isinstance(getattr(cls, HOOK, None), property)


def unwrapped(value: Any) -> Any:
    """Return the value inside `Unhashed`, `HashAs` or `ByContent`, without importing them, which loads Sisyphus."""
    while hasattr(type(value), STEERS_THE_HASH):
        value = value.value
    return value
