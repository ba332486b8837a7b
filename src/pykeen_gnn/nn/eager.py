"""Excluding functions from ``torch.compile``, which cannot trace the caches or the Numba kernels."""

import functools
import sys
from collections.abc import Callable

import torch


def run_eagerly[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Decorate as :func:`torch.compiler.disable` does, but without importing TorchDynamo, which takes seconds."""
    disabled: list[Callable[P, T]] = []

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        if not disabled:
            if "torch._dynamo" not in sys.modules:
                return function(*args, **kwargs)
            disabled.append(torch.compiler.disable(function))
        return disabled[0](*args, **kwargs)

    # TorchDynamo counts recompilations per code object, so each decorated function needs its own.
    wrapper.__code__ = wrapper.__code__.replace(co_name=function.__name__)  # type: ignore[attr-defined]
    return wrapper
