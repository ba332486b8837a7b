"""The dense product in plain torch."""

import torch
from torch import Tensor

from .dropout import apply_mask


def matmul(a: Tensor, b: Tensor, base: Tensor | None, keep: Tensor | None, scale: float) -> Tensor:
    """Return ``base + (a @ b) · keep · scale``."""
    product = apply_mask((a @ b).to(a.dtype), keep, scale)  # the cast undoes an enclosing autocast
    return product if base is None else product.add_(base)


def matmul_into(out: Tensor, a: Tensor, b: Tensor) -> None:
    """Write ``a @ b`` to the contiguous ``out``."""
    torch.mm(a, b, out=out)
