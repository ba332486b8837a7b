"""Summing half-precision tensors in float32, whatever autocast is in force."""

import functools
from collections.abc import Callable
from contextlib import nullcontext

import torch
from torch import Tensor


def get_accumulator_dtype(dtype: torch.dtype) -> torch.dtype:
    """Return the type in which floats of this type are summed."""
    return torch.float64 if dtype == torch.float64 else torch.float32


def promote_tensors(*tensors: Tensor) -> list[Tensor]:
    """Cast tensors to the widest of their types. Under autocast, some come from products and some do not."""
    dtype = functools.reduce(torch.promote_types, {x.dtype for x in tensors})
    return [x.to(dtype) for x in tensors]


def _cast[T](x: T, dtype: torch.dtype) -> T:
    return x.to(dtype) if isinstance(x, Tensor) and x.is_floating_point() else x  # type: ignore[return-value]


def run_in_float32[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Make a function compute in at least float32, without autocast, and return its first tensor's type.

    It gets copies of half-precision tensors, so it must not write to its arguments.
    """

    @functools.wraps(function)
    def wrapper(*arguments: P.args, **options: P.kwargs) -> T:
        first = next(x for x in arguments if isinstance(x, Tensor))
        kind = first.device.type
        with torch.autocast(kind, enabled=False) if torch.amp.is_autocast_available(kind) else nullcontext():
            result = function(*(_cast(x, get_accumulator_dtype(first.dtype)) for x in arguments), **options)  # type: ignore[arg-type]
        if isinstance(result, tuple):
            return tuple(_cast(x, first.dtype) for x in result)  # type: ignore[return-value]
        return _cast(result, first.dtype)

    return wrapper
