"""Scalar functions that vectorise. A call into the C library would keep a loop scalar, so float32 gets polynomials."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

f32 = np.float32
#: Fused multiply-adds, but no reordering, which would undo the two-step range reduction.
_EXACT: dict[str, Any] = {"fastmath": {"contract", "arcp"}, "error_model": "numpy", "forceinline": True}


def _with_float32(fast: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a function callable from kernels, with ``fast`` in its place for a float32 argument."""

    def register(exact: Callable[..., Any]) -> Callable[..., Any]:
        overload(exact, jit_options=_EXACT, strict=False)(lambda x: fast if x == types.float32 else exact)
        return exact

    return register


def _exp(x: Any) -> Any:
    x = f32(-60) if x < f32(-60) else x  # smaller results would turn gradients subnormal, and those are slow
    power = np.rint(x * f32(1.4426950408889634))
    rest = x - power * f32(0.693359375) + power * f32(2.12194440054690583e-4)
    series = f32(1 / 120) + rest * (f32(1 / 720) + rest * f32(1 / 5040))
    series = f32(1) + rest * (f32(1) + rest * (f32(1 / 2) + rest * (f32(1 / 6) + rest * (f32(1 / 24) + rest * series))))
    # Adding 1.5 · 2^23 leaves the integer in the low bits, which the shift moves into the exponent.
    return series * np.int32((f32(power + f32(12583039)).view(np.int32)) << 23).view(f32)


@_with_float32(_exp)
def exp(x: Any) -> Any:
    """Return eˣ for x ≤ 0."""
    return math.exp(x)


def _log1p(x: Any) -> Any:
    z = x / (f32(2) + x)  # log(1 + x) = 2 artanh(z)
    s = z * z
    series = f32(1 / 7) + s * (f32(1 / 9) + s * (f32(1 / 11) + s * f32(1 / 13)))
    return f32(2) * z * (f32(1) + s * (f32(1 / 3) + s * (f32(1 / 5) + s * series)))


@_with_float32(_log1p)
def log1p(x: Any) -> Any:
    """Return log(1 + x) for x in [0, 1]."""
    return math.log1p(x)


def _tanh(x: Any) -> Any:
    decay = exp(f32(-2) * abs(x))
    s = x * x
    near_zero = x + x * s * (f32(-1 / 3) + s * (f32(2 / 15) + s * (f32(-17 / 315) + s * f32(62 / 2835))))
    return near_zero if s < f32(0.0625) else math.copysign((f32(1) - decay) / (f32(1) + decay), x)


@_with_float32(_tanh)
def tanh(x: Any) -> Any:
    """Return the hyperbolic tangent."""
    return math.tanh(x)


def _sigmoid(x: Any) -> Any:
    decay = exp(-abs(x))
    return (decay if x < f32(0) else f32(1)) / (f32(1) + decay)


@_with_float32(_sigmoid)
def sigmoid(x: Any) -> Any:
    """Return the logistic function."""
    return (1 + math.tanh(x / 2)) / 2


def widen(x: Any) -> Any:
    """Read a stored score: a float as it is, and uint16 as the bits of a bfloat16."""
    raise NotImplementedError("Only kernels can call this.")


@overload(widen, jit_options=_EXACT, strict=False)
def _(x: Any) -> Any:
    return (lambda x: np.uint32(np.uint32(x) << 16).view(f32)) if x == types.uint16 else (lambda x: x)


def narrow(x: Any, like: Any) -> Any:
    """Round a float to what the array ``like`` stores; the inverse of :func:`widen`."""
    raise NotImplementedError("Only kernels can call this.")


@overload(narrow, jit_options=_EXACT, strict=False)
def _(x: Any, like: Any) -> Any:
    if like.dtype == types.uint16:
        return lambda x, like: np.uint16(np.uint32(f32(x).view(np.uint32) + 0x8000) >> 16)
    return lambda x, like: x
