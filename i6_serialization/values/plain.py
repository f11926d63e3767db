"""The built-in types that need no rule."""

SCALARS = frozenset({int, float, bool, str, complex})  # their repr says all
ATOMS = SCALARS | {bytes, type(None)}  # hold no other value
ONLY_STR = frozenset({str})
LITERALS = frozenset({int, float, bool, str, type(None)})  # what JSON has too
CONTAINERS = frozenset({dict, list, tuple, set, frozenset})
