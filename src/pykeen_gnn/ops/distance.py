"""L1 distances between all pairs of rows, without a (queries x entities x dimension) tensor."""

from typing import Any

import torch
from torch import Tensor

from .backend import get_backend
from .portable.precision import promote_tensors


@torch.library.custom_op("pykeen_gnn::l1_distance", mutates_args=())
def l1_distance(a: Tensor, b: Tensor) -> Tensor:
    """Return ``‖a[i] - b[j]‖₁``, shape (M, N), for ``a`` of shape (M, dimension) and ``b`` of shape (N, dimension)."""
    if a.ndim != 2 or a.shape[1:] != b.shape[1:]:
        raise ValueError(f"Expected two matrices of one dimension, but got {tuple(a.shape)} and {tuple(b.shape)}.")
    first, second = promote_tensors(a, b)
    return get_backend(first).l1_distance(first, second).to(a.dtype)


@l1_distance.register_fake
def _(a: Tensor, b: Tensor) -> Tensor:
    return a.new_empty(a.shape[0], b.shape[0])


@torch.library.custom_op("pykeen_gnn::l1_gradient", mutates_args=())
def _compute_gradient(grad: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Return ``Σ_j grad[i, j] · sign(a[i] - b[j])``."""
    inputs = promote_tensors(grad, a, b)
    return get_backend(inputs[0]).l1_gradient(*inputs).to(a.dtype)


@_compute_gradient.register_fake
def _(grad: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return a.new_empty(a.shape)


def _save_context(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
    a, b = ctx.saved_tensors
    return _compute_gradient(grad, a, b), _compute_gradient(grad.T, b, a)


l1_distance.register_autograd(_backward, setup_context=_save_context)
