"""Dropout masks in plain torch."""

import torch
from torch import Tensor


def draw_mask(shape: list[int], p: float, like: Tensor) -> Tensor:
    """Return booleans that are false with probability ``p``."""
    return torch.rand(shape, device=like.device) >= p


def apply_mask(x: Tensor, keep: Tensor | None, scale: float) -> Tensor:
    """Return ``x · keep · scale``, or ``x`` without a mask."""
    return (x if keep is None else x * keep * scale).contiguous()
