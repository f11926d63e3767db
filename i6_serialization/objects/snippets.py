"""Ready-made unhashed code for configs."""

from i6_serialization.objects.code import NonhashedCode

PythonEnlargeStackWorkaroundNonhashedCode = NonhashedCode(
    """\
import resource
import sys

# Building a deep network recurses a lot.
_stack_limit = resource.getrlimit(resource.RLIMIT_STACK)[1]
_stack_size = 512 * 1024**2
if _stack_limit != resource.RLIM_INFINITY:
    _stack_size = min(_stack_size, _stack_limit)
try:
    resource.setrlimit(resource.RLIMIT_STACK, (_stack_size, _stack_limit))
except (OSError, ValueError) as _error:
    print("The stack keeps its size:", _error)
sys.setrecursionlimit(1_000_000)
"""
)
"""A `NonhashedCode` that raises the limits on the stack and on recursion, so that a very deep network can be built."""

PythonCacheManagerFunctionNonhashedCode = NonhashedCode(
    '''\
_local_copies = {}


def cf(filename):
    """Return a local copy of the file from the cache manager, or else the file itself."""
    import os
    import subprocess

    if os.environ.get("RETURNN_DEBUG", "0") not in ("", "0"):
        return filename
    if filename not in _local_copies:
        try:
            copy = os.fsdecode(subprocess.check_output(["cf", filename]).strip())
            os.stat(copy)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"No cached copy of {filename}: {error}")
            return filename
        _local_copies[filename] = copy
    return _local_copies[filename]
'''
)
"""A `NonhashedCode` that defines ``cf(filename)``, which returns the name of a local copy of a file.

The command ``cf``, the cache manager of the i6 cluster, makes the copy. If that fails, the file itself is used.
"""

PythonModelineNonhashedCode = NonhashedCode("# -*- mode: python; tab-width: 4 -*-\n")
"""A `NonhashedCode` with a comment that tells editors that the config is Python. Put it at the start or the end."""
