"""Dropout masks, which other ops apply inside their own pass over the data."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .backend import get_backend


class Mask(NamedTuple):
    """Which elements survive dropout, and the factor that keeps their expected sum."""

    keep: Tensor | None = None
    scale: float = 1.0

    def check(self, shape: Sequence[int]) -> None:
        """Reject a mask that does not cover a result of this shape."""
        if self.keep is not None and (self.keep.shape != tuple(shape) or self.keep.dtype != torch.bool):
            raise ValueError(f"Expected a boolean mask of shape {tuple(shape)}, but got {tuple(self.keep.shape)}.")

    def select_rows(self, rows: Tensor) -> Mask:
        """Return the mask of these rows."""
        return self if self.keep is None else self._replace(keep=self.keep.index_select(0, rows))


NO_MASK = Mask()


def draw_mask(shape: Sequence[int], p: float, like: Tensor) -> Mask:
    """Drop each element with probability ``p``. torch's generator decides, so seeds and checkpoints hold."""
    return Mask(_draw_mask(list(shape), p, like.new_empty(0)), 1 / (1 - p) if p < 1 else 0.0)


@torch.library.custom_op("pykeen_gnn::draw_mask", mutates_args=(), tags=(torch.Tag.nondeterministic_seeded,))
def _draw_mask(shape: list[int], p: float, like: Tensor) -> Tensor:
    return get_backend(like).draw_mask(shape, p, like)


@_draw_mask.register_fake
def _(shape: list[int], p: float, like: Tensor) -> Tensor:
    return like.new_empty(shape, dtype=torch.bool)


@torch.library.custom_op("pykeen_gnn::apply_mask", mutates_args=())
def apply_mask(x: Tensor, keep: Tensor, scale: float) -> Tensor:
    """Return ``x · keep · scale``, without a gradient."""
    return get_backend(x).apply_mask(x, keep, scale)


@apply_mask.register_fake
def _(x: Tensor, keep: Tensor, scale: float) -> Tensor:
    return x.new_empty(x.shape)
