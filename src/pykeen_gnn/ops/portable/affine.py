"""Scale, shift, activation and dropout in plain torch."""

from collections.abc import Callable

import torch
from torch import Tensor

from .dropout import apply_mask
from .precision import run_in_float32

#: Each activation, and its derivative in terms of its output.
FUNCTIONS: dict[str, tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor | int]]] = {
    "identity": (lambda x: x, lambda y: 1),
    "relu": (torch.relu, lambda y: y > 0),
    "tanh": (torch.tanh, lambda y: 1 - y * y),
}


@run_in_float32
def affine(x: Tensor, slope: Tensor, shift: Tensor, activation: str, keep: Tensor | None, scale: float) -> Tensor:
    """Return ``activation(x · slope + shift) · keep · scale``."""
    return apply_mask(FUNCTIONS[activation][0](torch.addcmul(shift, x, slope)), keep, scale)


@run_in_float32
def affine_gradients(
    grad: Tensor, x: Tensor, slope: Tensor, shift: Tensor, activation: str, keep: Tensor | None, scale: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the gradients of ``x``, ``slope`` and ``shift``."""
    inner = apply_mask(grad, keep, scale) * FUNCTIONS[activation][1](affine(x, slope, shift, activation, None, 1.0))
    return inner * slope, (inner * x).sum(dim=0), inner.sum(dim=0)
