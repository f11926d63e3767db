"""Our ready-made code does what upstream's of the same name does, in other words. Migrating changes no result."""

from __future__ import annotations

import re

from i6_serialization.objects import snippets

_TEXTS = [snippet.code for name, snippet in vars(snippets).items() if name.startswith("Python")]
_ANY = re.compile("|".join(map(re.escape, _TEXTS)))

DEFINED_NAMES = frozenset(re.findall(r"^def (\w+)", "".join(_TEXTS), re.M))


def has_snippet(text: str) -> bool:
    """Tell whether some of our ready-made code is in ``text``."""
    return any(snippet in text for snippet in _TEXTS)


def differs_only_in_snippets(old: str, new: str) -> bool:
    """Tell whether ``new`` is ``old`` with our ready-made code in the place of other code."""
    if has_snippet(old) or not has_snippet(new):
        return False
    first, *middle, last = _ANY.split(new)
    is_framed = old.startswith(first) and old.endswith(last) and len(old) > len(first) + len(last)
    return is_framed and all(piece in old for piece in middle)
