"""Scale, shift, activation and dropout in one pass: the second half of a batch norm and what follows it."""

from typing import Any

import torch
from torch import Tensor

from ..validation import resolve_name
from .backend import get_backend
from .dropout import NO_MASK, Mask

ACTIVATIONS = ("identity", "relu", "tanh")


def affine(x: Tensor, slope: Tensor, shift: Tensor, *, activation: str = "identity", mask: Mask = NO_MASK) -> Tensor:
    """Return ``dropout(activation(x · slope + shift))``.

    :param x: shape (rows, dimension)
    :param slope: shape (dimension,)
    :param shift: shape (dimension,)
    :param activation: ``identity``, ``relu`` or ``tanh``
    :param mask: the dropout to apply to the result
    """
    if x.ndim != 2 or not x.shape[1:] == slope.shape == shift.shape:
        raise ValueError(f"Shapes {tuple(x.shape)}, {tuple(slope.shape)} and {tuple(shift.shape)} do not fit.")
    mask.check(x.shape)
    return _affine(x, slope.to(x.dtype), shift.to(x.dtype), resolve_name("activation", activation, ACTIVATIONS), *mask)


@torch.library.custom_op("pykeen_gnn::affine", mutates_args=())
def _affine(x: Tensor, slope: Tensor, shift: Tensor, activation: str, keep: Tensor | None, scale: float) -> Tensor:
    return get_backend(x).affine(x, slope, shift, activation, keep, scale)


@_affine.register_fake
def _(x: Tensor, *_: Any) -> Tensor:
    return x.new_empty(x.shape)


@torch.library.custom_op("pykeen_gnn::affine_gradients", mutates_args=())
def _compute_gradients(
    grad: Tensor, x: Tensor, slope: Tensor, shift: Tensor, activation: str, keep: Tensor | None, scale: float
) -> tuple[Tensor, Tensor, Tensor]:
    return get_backend(x).affine_gradients(grad, x, slope, shift, activation, keep, scale)


@_compute_gradients.register_fake
def _(grad: Tensor, x: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    return x.new_empty(x.shape), x.new_empty(x.shape[1]), x.new_empty(x.shape[1])


def _save_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, slope, shift, ctx.activation, keep, ctx.scale = inputs
    ctx.save_for_backward(x, slope, shift, keep)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, slope, shift, keep = ctx.saved_tensors
    return *_compute_gradients(grad, x, slope, shift, ctx.activation, keep, ctx.scale), None, None, None


_affine.register_autograd(_backward, setup_context=_save_context)
