"""Reuse of large CPU buffers.

The C allocator hands large freed blocks back to the system, so every step would fault its pages in again: filling a
fresh 160 MB tensor took 42 ms, against 8 ms for a used one.
"""

import math
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_MIN_BYTES = 1 << 20
#: Idle buffers beyond this are freed whenever a new one is made.
_MAX_IDLE_BYTES = 256 << 20
_ALIGNMENT = 64


@dataclass(eq=False)
class _Buffer:
    memory: NDArray[np.uint8]
    #: The array behind the tensor that was handed out. It dies with the tensor's last view.
    lease: weakref.ref[NDArray[Any]] | None = None

    @property
    def idle(self) -> bool:
        return self.lease is None or self.lease() is None


_buffers: list[_Buffer] = []
_lock = threading.RLock()


def empty(shape: Sequence[int], like: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """Return an uninitialised tensor on ``like``'s device, in the memory of a dead one if possible."""
    dtype = dtype or like.dtype
    size = math.prod(shape) * dtype.itemsize
    if size < _MIN_BYTES or not like.is_cpu:
        return like.new_empty(tuple(shape), dtype=dtype)
    with _lock:
        buffer = _acquire_buffer(size)
        array: NDArray[Any] = np.ndarray(shape, dtype=f"i{dtype.itemsize}", buffer=buffer.memory)
        buffer.lease = weakref.ref(array)
    return torch.from_numpy(array).view(dtype)


def _acquire_buffer(size: int) -> _Buffer:
    # The most recently used buffer is the likeliest to be in the processor's cache.
    found = next((b for b in reversed(_buffers) if size <= len(b.memory) <= 1.25 * size and b.idle), None)
    if found is None:
        idle = [buffer for buffer in _buffers if buffer.idle]
        while sum(len(buffer.memory) for buffer in idle) > _MAX_IDLE_BYTES:
            _buffers.remove(idle.pop(0))
        memory = np.empty(size + size // 64, dtype=np.uint8)  # the slack lets a slightly larger batch fit
        found = _Buffer(memory[-memory.ctypes.data % _ALIGNMENT :])
    else:
        _buffers.remove(found)
    _buffers.append(found)
    return found


def release_buffers() -> None:
    """Give the memory kept for reuse back to the system."""
    with _lock:
        _buffers.clear()
