"""Giving the free parts of the C heap back to the system.

PyKEEN's evaluator keeps a few small arrays from each batch. glibc often cuts them from the large blocks that the batch
has just freed, and so needs new blocks for the next. On FB15k-237 that left gigabytes free but resident.
"""

import ctypes
import sys
import time

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
#: Memory that is used again must be faulted in again, so this is rare enough to cost next to nothing.
_SECONDS = 1.0
_last = 0.0


def trim_heap() -> None:
    """Release the heap's free pages, at most once a second. Without glibc this does nothing."""
    global _last
    if _trim is not None and time.monotonic() - _last > _SECONDS:
        _trim(ctypes.c_size_t(0))
        _last = time.monotonic()
