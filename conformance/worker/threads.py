"""How many threads this process has."""

import os

_THREADS = "/proc/self/task"


def has_one_thread() -> bool:
    """Where the system does not tell, there may be more."""
    return os.path.isdir(_THREADS) and len(os.listdir(_THREADS)) == 1  # noqa: PTH112, PTH208
