"""A cache for tensors that never outlives what they were computed from."""

import threading
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

#: Takes tensors that belong to a cached value, whose autograd graph a backward pass through them uses up.
Watch = Callable[..., None]

_AUTOCAST_DEVICE_TYPES = ("cpu", "cuda", "mps", "xpu")


def compute_fingerprint(tensors: Iterable[Tensor]) -> list[tuple[int, int, bool]]:
    """Describe tensors so that replacing, moving or overwriting one changes the description."""
    return [(x.data_ptr(), 0 if x.is_inference() else x._version, x.requires_grad) for x in tensors]


def _get_compute_mode() -> tuple[object, ...]:
    """Return the calling thread's gradient mode, and its autocast dtype for each device type."""
    dtypes = (torch.is_autocast_enabled(kind) and torch.get_autocast_dtype(kind) for kind in _AUTOCAST_DEVICE_TYPES)
    return torch.is_grad_enabled(), *dtypes


class StepCache[T]:
    """Holds a value until its inputs change or a backward pass uses up its graph.

    It is thread-safe: concurrent calls of :meth:`get` compute the value once. Pickles and copies are empty.
    """

    def __init__(self) -> None:
        #: The key and the value. They are one attribute, so that :meth:`clear` needs no lock in an autograd thread.
        self._entry: tuple[object, T] | None = None
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def clear(self) -> None:
        """Forget the value."""
        self._entry = None

    def get(self, compute: Callable[[Watch], T], state: Callable[[], object], *, shared: bool = False) -> T:
        """Return the held value, or compute it if ``state()``, the gradient mode or autocast has changed since.

        :param compute: gets a function to call, at once or later, with the value's tensors
        :param state: describes the value's inputs
        :param shared: whether other threads may receive the value. A training step's value is mutable and its
            backward pass frees it, so by default it is returned only to the thread that computed it.
        """
        context = _get_compute_mode(), None if shared else threading.get_ident()
        with self._lock:
            entry = self._entry
            if entry is not None and entry[0] == (context, state()):
                return entry[1]
            entry = self._entry = None  # first, so that the new value can take the old one's memory
            cache = weakref.ref(self)

            def release(_: Tensor) -> None:
                if (alive := cache()) is not None:
                    alive.clear()

            def watch(*tensors: Tensor) -> None:
                for tensor in tensors:
                    if tensor.grad_fn is not None:
                        tensor.register_hook(release)

            value = compute(watch)
            self._entry = (context, state()), value  # last, since computing may update running statistics
            return value
