"""Scale, shift, activation and dropout in one pass over memory."""

from typing import Any

import numpy as np
from torch import Tensor

from ..buffers import empty
from .dropout import ALL_KEPT
from .launch import Array, helper, kernel
from .moments import BLOCK_ROWS
from .scalars import tanh
from .team import ThreadContext, get_thread_range

IDENTITY, RELU, TANH = range(3)
CODES = {"identity": IDENTITY, "relu": RELU, "tanh": TANH}


def affine(x: Tensor, slope: Tensor, shift: Tensor, activation: str, keep: Tensor | None, scale: float) -> Tensor:
    """Return ``activation(x · slope + shift) · keep · scale``."""
    out = empty(x.shape, x)
    _forward(out, x, slope, shift, CODES[activation], ALL_KEPT if keep is None else keep, scale)
    return out


def affine_gradients(
    grad: Tensor, x: Tensor, slope: Tensor, shift: Tensor, activation: str, keep: Tensor | None, scale: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the gradients of ``x``, ``slope`` and ``shift``."""
    out = empty(x.shape, x)
    slopes, shifts = x.new_zeros(2, -(-len(x) // BLOCK_ROWS), x.shape[1])
    _backward(out, slopes, shifts, grad, x, slope, shift, CODES[activation], ALL_KEPT if keep is None else keep, scale)
    return out, slopes.sum(dim=0), shifts.sum(dim=0)


@helper
def activate(value: Any, activation: int, typed_zero: Any) -> Any:
    """Apply the activation that has this code. ``typed_zero`` is 0 in the value's type."""
    if activation == TANH:
        return tanh(value)
    return typed_zero if (activation == RELU) & (value < typed_zero) else value


@helper
def compute_slope(y: Any, activation: int, typed_zero: Any, one: Any) -> Any:
    """Return the activation's derivative, from its output."""
    linear = typed_zero if (activation == RELU) & (y <= typed_zero) else one
    return one - y * y if activation == TANH else linear


@helper
def _get_dropout_factor(keep: Array, row: int, column: int, scale: Any, typed_zero: Any) -> Any:
    return scale if len(keep) == 0 or keep[row, column] else typed_zero


@kernel
def _forward(
    team: ThreadContext, out: Array, x: Array, slope: Array, shift: Array, activation: int, keep: Array, scale: float
) -> None:
    typed_zero, factor = x.dtype.type(0), x.dtype.type(scale if len(keep) else 1)
    for row in get_thread_range(team, len(x)):
        for k in range(len(slope)):
            out[row, k] = activate(x[row, k] * slope[k] + shift[k], activation, typed_zero)
        if len(keep):
            for k in range(len(slope)):
                out[row, k] *= _get_dropout_factor(keep, row, k, factor, typed_zero)


@kernel
def _backward(
    team: ThreadContext,
    out: Array,
    slopes: Array,
    shifts: Array,
    grad: Array,
    x: Array,
    slope: Array,
    shift: Array,
    activation: int,
    keep: Array,
    scale: float,
) -> None:
    typed_zero, one, factor = x.dtype.type(0), x.dtype.type(1), x.dtype.type(scale if len(keep) else 1)
    for block in get_thread_range(team, len(slopes)):
        for index in range(block * BLOCK_ROWS, min((block + 1) * BLOCK_ROWS, len(x))):
            row = np.uint64(index)
            for k in range(len(slope)):
                y = activate(x[row, k] * slope[k] + shift[k], activation, typed_zero)  # cheaper than reading it
                inner = grad[row, k] * _get_dropout_factor(keep, row, k, factor, typed_zero)
                inner *= compute_slope(y, activation, typed_zero, one)
                slopes[block, k] += inner * x[row, k]
                shifts[block, k] += inner
                out[row, k] = inner * slope[k]
