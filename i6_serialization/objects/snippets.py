"""Ready-made unhashed code for configs."""

from i6_serialization.objects.code import NonhashedCode

#: Lets deep networks be built without a stack overflow.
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

#: Defines ``cf(filename)``, which asks the cluster's cache manager for a local copy of a file.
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

#: Tells editors that the file is Python. It belongs at the start or the end.
PythonModelineNonhashedCode = NonhashedCode("# -*- mode: python; tab-width: 4 -*-\n")
