"""The dense product, fused with dropout and a sum."""

from typing import Any

import torch
from torch import Tensor

from .backend import get_backend
from .dropout import NO_MASK, Mask, apply_mask


def matmul(a: Tensor, b: Tensor, *, base: Tensor | None = None, mask: Mask = NO_MASK) -> Tensor:
    """Return ``base + dropout(a @ b)``.

    :param a: shape (M, K)
    :param b: shape (K, N)
    :param base: shape (M, N), or ``None`` for zero
    :param mask: the dropout to apply to the product
    """
    shape = (a.shape[0], b.shape[-1])
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0] or (base is not None and base.shape != shape):
        raise ValueError(f"Cannot multiply shapes {tuple(a.shape)} and {tuple(b.shape)} onto the given base.")
    mask.check(shape)
    return _matmul(a, b.to(a.dtype), None if base is None else base.to(a.dtype), *mask)


@torch.library.custom_op("pykeen_gnn::matmul", mutates_args=())
def _matmul(a: Tensor, b: Tensor, base: Tensor | None, keep: Tensor | None, scale: float) -> Tensor:
    plain = base is None and keep is None
    return get_backend(a, also=torch.bfloat16 if plain else None).matmul(a, b, base, keep, scale)


@_matmul.register_fake
def _(a: Tensor, b: Tensor, base: Tensor | None, keep: Tensor | None, scale: float) -> Tensor:
    return a.new_empty(a.shape[0], b.shape[1])


def _save_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, _, keep, ctx.scale = inputs
    ctx.save_for_backward(a, b, keep)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, b, keep = ctx.saved_tensors
    kept = grad if keep is None else apply_mask(grad, keep, ctx.scale)
    grad_a = matmul(kept, b.T) if ctx.needs_input_grad[0] else None
    grad_b = None
    if ctx.needs_input_grad[1]:  # in b's own layout, so that the gradient of a transposed table needs no copy
        grad_b = matmul(a.T, kept) if b.is_contiguous() else matmul(kept.T, a).T
    return grad_a, grad_b, grad if ctx.needs_input_grad[2] else None, None, None


_matmul.register_autograd(_backward, setup_context=_save_context)
