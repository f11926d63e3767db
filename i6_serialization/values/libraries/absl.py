"""Abseil's command line flags: by the values of those that the user's modules define."""

from __future__ import annotations

from typing import Any

from i6_serialization.values.origin import is_library, module_globals


def flags_state(flags: Any) -> dict[str, Any]:
    """Return the values by name. A library's flags are left out, since they appear whenever someone imports it."""
    by_module = flags.flags_by_module_dict().items()
    own = [flag for module, defined in by_module if not is_library(module_globals(module)) for flag in defined]
    return {flag.name: flag.value for flag in own}
