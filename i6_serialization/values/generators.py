"""NumPy's global random generator, which objects such as SciPy's distributions hold unless they get a seed.

It starts from another state in each process, so such an object is hashed, copied and written with its name.
"""

from __future__ import annotations

import sys
from typing import Any

MODULE, NAME = "numpy.random.mtrand", "_rand"


def is_global_generator(obj: Any) -> bool:
    """Tell whether ``obj`` is the generator behind ``numpy.random.rand``, without importing NumPy."""
    return type(obj).__name__ == "RandomState" and obj is getattr(sys.modules.get(MODULE), NAME, None)
