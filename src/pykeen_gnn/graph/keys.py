"""Pairs of ids as single integers, which sort and search far faster than rows."""

import torch
from torch import Tensor

_LOW = 2**31


def pack(high: Tensor, low: Tensor | int) -> Tensor:
    """Return keys that sort by ``high`` and then by ``low``. Both are below 2³¹, and they broadcast."""
    return low.add(high, alpha=_LOW) if isinstance(low, Tensor) else high * _LOW + low


def unpack(keys: Tensor) -> tuple[Tensor, Tensor]:
    """Undo :func:`pack`."""
    return keys // _LOW, keys % _LOW


def find(known: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Return each key's index among sorted ones, and whether it is there. An absent key's index means nothing."""
    if not len(known):
        return torch.zeros_like(keys), torch.zeros_like(keys, dtype=torch.bool)
    indices = torch.searchsorted(known, keys.contiguous()).clamp_(max=len(known) - 1)
    return indices, known[indices] == keys
