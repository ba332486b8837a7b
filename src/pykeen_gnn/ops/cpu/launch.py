"""Compiling, caching and calling Numba kernels on torch's tensors and threads."""

import functools
import logging
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import numba
import torch
from numba import types
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray
from torch import Tensor

from .cache import KernelCache
from .team import call_on_threads

logger = logging.getLogger(__name__)

Array = NDArray[Any]

#: Sums may be reordered and fused, which vectorises them. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
#: Serializes parallel launches: the workqueue threading layer aborts the process when two threads enter it.
_lock = threading.Lock()

#: Decorates a function that kernels call. It cannot allocate, and so counts no references to its arrays.
helper: Callable[[Callable[..., Any]], Callable[..., Any]] = register_jitable(_nrt=False, forceinline=True, **_OPTIONS)
#: The same for a long function with many callers, which would be slow to compile if each had its own copy.
subroutine: Callable[[Callable[..., Any]], Callable[..., Any]] = register_jitable(_nrt=False, **_OPTIONS)


def _compile(function: Callable[..., None], **options: bool) -> Any:
    compiled = numba.njit(**options, **_OPTIONS)(function)
    try:
        compiled._cache = KernelCache(function)  # as enable_caching() does with Numba's own class
    except RuntimeError:
        logger.debug("No writable directory for Numba's cache: %s is compiled in every process.", function.__name__)
    return compiled


def sequential_kernel(function: Callable[..., None], **options: bool) -> Callable[..., None]:
    """Compile a kernel at its first call, and let it take tensors, which it sees as contiguous arrays."""
    compiled = _compile(function, no_cfunc_wrapper=True, **options)
    return lambda *arguments: compiled(*(_as_array(x) if isinstance(x, Tensor) else x for x in arguments))


@functools.cache
def _create_launcher() -> Any:
    """Return :func:`call_on_threads` as a C function, which has an ``address``."""
    compiled = _compile(call_on_threads, parallel=True)
    return types.CompileResultWAP(compiled.get_compile_result(types.void(*[types.intp] * 3)))


@functools.cache
def _select_threading_layer() -> None:
    """Select workqueue on macOS, unless the user has configured a layer. Call this before Numba starts its threads.

    There, Numba's OpenMP layer can load a second OpenMP runtime beside torch's, which causes segmentation faults.
    """
    is_configured = numba.config.THREADING_LAYER != "default" or "NUMBA_THREADING_LAYER_PRIORITY" in os.environ
    if sys.platform == "darwin" and not is_configured:
        numba.config.THREADING_LAYER = "workqueue"


def get_thread_count() -> int:
    """Return how many threads a kernel runs on."""
    return min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Do the same for a kernel that runs on torch's number of threads. It cannot allocate.

    Its first argument, which callers leave out, is a :data:`~.team.ThreadContext` for :func:`~.team.get_thread_range`.
    """
    compiled = sequential_kernel(function, _nrt=False)

    @functools.wraps(function)
    def launch(*arguments: Any) -> None:
        threads, count = torch.get_num_threads(), get_thread_count()
        if count == 1:
            compiled((0, 1, 0), *arguments)
            return
        with _lock:
            _select_threading_layer()
            numba.set_num_threads(count)
            if torch.get_num_threads() != threads:  # starting Numba's threads overwrites torch's count
                torch.set_num_threads(threads)
            compiled((count, count, _create_launcher().address), *arguments)

    return launch


def _as_array(tensor: Tensor) -> Array:
    tensor = tensor.detach().contiguous()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


class _CompileNotice(event.Listener):
    """Explains the pause of a first run, once."""

    shown = False

    def on_start(self, started: event.Event) -> None:
        if not self.shown and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.shown = True
            logger.warning("Compiling CPU kernels. This takes some seconds, and later runs reuse the result.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
