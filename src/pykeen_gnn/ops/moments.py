"""Mean and variance of each column: the first half of a batch norm."""

from typing import Any

import torch
from torch import Tensor

from .affine import affine
from .backend import get_backend


@torch.library.custom_op("pykeen_gnn::moments", mutates_args=())
def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and the biased variance over the rows of ``x``, shape (rows, dimension)."""
    if x.ndim != 2 or not len(x):
        raise ValueError(f"Expected a matrix with at least one row, but got shape {tuple(x.shape)}.")
    return get_backend(x).moments(x)


@moments.register_fake
def _(x: Tensor) -> tuple[Tensor, Tensor]:
    return x.new_empty(x.shape[1]), x.new_empty(x.shape[1])


def _save_context(ctx: Any, inputs: tuple[Tensor], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(inputs[0], output[0])


def _backward(ctx: Any, grad_mean: Tensor, grad_variance: Tensor) -> Tensor:
    x, mean = ctx.saved_tensors
    slope = 2 * grad_variance / x.shape[0]
    return affine(x, slope, grad_mean / x.shape[0] - slope * mean)


moments.register_autograd(_backward, setup_context=_save_context)
