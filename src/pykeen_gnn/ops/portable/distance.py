"""L1 distances in plain torch."""

import torch
from torch import Tensor

from .chunks import CHUNK_ELEMENTS
from .precision import run_in_float32


@run_in_float32
def l1_distance(a: Tensor, b: Tensor) -> Tensor:
    """Return ``‖a[i] - b[j]‖₁``."""
    return torch.cdist(a, b, p=1)


@run_in_float32
def l1_gradient(grad: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Return ``Σ_j grad[i, j] · sign(a[i] - b[j])``."""
    step = max(1, CHUNK_ELEMENTS // max(1, b.numel()))
    chunks = zip(grad.split(step), a.split(step), strict=True)
    return torch.cat([torch.einsum("ij,ijd->id", g, (rows[:, None] - b).sign_()) for g, rows in chunks]).contiguous()
