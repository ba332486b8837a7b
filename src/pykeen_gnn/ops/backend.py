"""Choice of the back end that runs an op."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import torch
from torch import Tensor

from ..validation import resolve_name
from . import kernels, portable
from .protocol import Backend

_DTYPES = (torch.float32, torch.float64)
_CHOICES = ("verified", "all")
_use_numba, _use_triton = True, find_spec("triton") is not None
#: Whether :func:`all_kernels` is in force, and where kernels run. Triton's interpreter takes tensors on the CPU.
_all_kernels, _triton_device = False, "cuda"


def has_cpu_kernels(like: Tensor, *, also: torch.dtype | None = None) -> bool:
    """Return whether the Numba kernels run for a tensor. The arguments are those of :func:`get_backend`."""
    return _use_numba and like.is_cpu and like.dtype in (*_DTYPES, also)


def get_backend(like: Tensor, *, also: torch.dtype | None = None) -> Backend:
    """Return the back end for a tensor. Numba and Triton are imported at the first op that needs them.

    :param like: decides by its device and type
    :param also: a type that this op's CPU version takes besides float32 and float64
    """
    if has_cpu_kernels(like, also=also):
        from . import cpu

        return cpu
    if _use_triton and like.device.type == _triton_device and like.dtype in kernels.DTYPES:
        return kernels.create_cuda_backend(like.device, like.dtype, allows_unverified(like))
    return portable


def allows_unverified(like: Tensor) -> bool:
    """Return whether device code that has not passed its tests on a GPU may run for a tensor."""
    if like.is_cpu and _triton_device != "cpu":
        return False
    choice = resolve_name("PYKEEN_GNN_KERNELS", os.environ.get("PYKEEN_GNN_KERNELS") or "verified", _CHOICES)
    return _all_kernels or choice == "all"


def resolve_device_name(name: str | torch.device | None) -> torch.device:
    """Return the device of a name, or by default a GPU if there is one. Unlike PyKEEN, reject one that is absent."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    valid = ["cpu", *(["cuda"] * torch.cuda.is_available()), *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    return torch.device(resolve_name("device", str(name), valid))


@contextmanager
def portable_only() -> Iterator[None]:
    """Run every op, in all threads, through its plain torch version."""
    global _use_numba, _use_triton
    before, _use_numba, _use_triton = (_use_numba, _use_triton), False, False
    try:
        yield
    finally:
        _use_numba, _use_triton = before


@contextmanager
def all_kernels() -> Iterator[None]:
    """On CUDA, in all threads, also run the Triton kernels that have not passed their tests on a GPU.

    ``PYKEEN_GNN_KERNELS=all`` does the same for a whole process. :func:`portable_only` overrides both.
    """
    global _all_kernels
    before, _all_kernels = _all_kernels, True
    try:
        yield
    finally:
        _all_kernels = before


def _disable_numba_after_fork() -> None:
    # Numba ends a forked process that calls a parallel kernel, if its parent had started the threads.
    global _use_numba
    _use_numba = _use_numba and f"{__package__}.cpu" not in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disable_numba_after_fork)
