"""Lets an object hold any value and still be a job's argument, which Sisyphus searches, deep-copies and pickles.

Each method imports what it needs, so that a recipe without jobs starts quickly.
"""

from __future__ import annotations

from typing import Any, TypeVar

from i6_serialization.errors import LimitError

C = TypeVar("C", bound="JobArgument")

_PACKED = "__packed__"


class JobArgument:
    """Lets an object that holds lambdas, arrays or modules be passed to a Sisyphus job.

    The job copies it, pickles it and searches it for paths. Subclasses must define ``_sis_hash``, or Sisyphus would
    hash only the paths.
    """

    _holds_any_value = True

    def __sis_state__(self) -> list[Any]:
        """Show Sisyphus just the paths: its search for inputs fails on arrays, dates and dtypes."""
        from i6_serialization.values.contents import is_path, objects_within

        return [obj for obj in objects_within(self, with_keys=False) if is_path(obj)]

    def __copy__(self: C) -> C:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self: C, memo: dict[Any, Any]) -> C:
        from i6_serialization.delayed.copying import Copier

        try:
            twin: C = Copier(self, memo, JobArgument.__deepcopy__).copy()
        except RecursionError:
            raise LimitError(
                f"a {type(self).__name__} is nested too deeply for copy.deepcopy, which Sisyphus applies to a job's "
                "arguments; flatten it, or raise the limit with sys.setrecursionlimit."
            ) from None
        return twin

    def __getstate__(self) -> dict[str, Any]:
        from i6_serialization.delayed.packing import needs_packing, pack
        from i6_serialization.values.contents import objects_within

        held = list(objects_within(vars(self)))
        if not any(map(needs_packing, held)):
            return dict(vars(self))
        return {_PACKED: pack(self, JobArgument.__getstate__)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from i6_serialization.delayed.packing import unpack

        vars(self).update(state)
        if _PACKED in state:
            vars(self).update(unpack(self, *vars(self).pop(_PACKED)))
