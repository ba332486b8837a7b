"""Dropout masks from a counter-based generator."""

import math

import numpy as np
import torch
from torch import Tensor

from ..buffers import empty
from .launch import Array, kernel
from .team import ThreadContext, get_thread_range

u32 = np.uint32
_BLOCK = 4096
#: Stands in for a missing mask, so that one compiled kernel serves both cases.
ALL_KEPT = torch.empty(0, 0, dtype=torch.bool)


def draw_mask(shape: list[int], p: float, like: Tensor) -> Tensor:
    """Return booleans that are false with probability ``p``, from two numbers of torch's generator per block."""
    keep = empty(shape, like, torch.bool)
    seeds = torch.randint(2**32, (-(-math.prod(shape) // _BLOCK), 2))
    _draw_mask(keep.view(-1), seeds, round(p * 2**24))
    return keep


@kernel
def _draw_mask(team: ThreadContext, keep: Array, seeds: Array, threshold: int) -> None:
    for block in get_thread_range(team, len(seeds)):
        part = keep[block * _BLOCK : (block + 1) * _BLOCK]
        start, salt, limit = u32(seeds[block, 0]), u32(seeds[block, 1]), u32(threshold)
        for i in range(len(part)):
            # A Weyl sequence through MurmurHash3's finaliser.
            bits = u32(u32(start + u32(i) * u32(0x9E3779B9)) ^ salt)
            bits = u32(u32(bits ^ (bits >> u32(16))) * u32(0x85EBCA6B))
            bits = u32(u32(bits ^ (bits >> u32(13))) * u32(0xC2B2AE35))
            part[i] = u32(bits >> u32(8)) >= limit


def apply_mask(x: Tensor, keep: Tensor, scale: float) -> Tensor:
    """Return ``x · keep · scale``."""
    out = empty(x.shape, x)
    masked_sum(out, x, None, keep, scale)
    return out


def masked_sum(out: Tensor, x: Tensor, base: Tensor | None, keep: Tensor | None, scale: float) -> None:
    """Write ``base + x · keep · scale`` to the contiguous ``out``."""
    if keep is None:
        torch.add(x, 0 if base is None else base, out=out)
    else:
        base = x.new_empty(0) if base is None else base
        _add_masked(out.view(-1), x.reshape(-1), base.reshape(-1), keep.reshape(-1), scale)


@kernel
def _add_masked(team: ThreadContext, out: Array, x: Array, base: Array, keep: Array, scale: float) -> None:
    factor, typed_zero = x.dtype.type(scale), x.dtype.type(0)
    for i in get_thread_range(team, len(out)):
        out[i] = x[i] * (factor if keep[i] else typed_zero) + (base[i] if len(base) else typed_zero)
