"""Column statistics in one pass over memory."""

import torch
from torch import Tensor

from .launch import Array, kernel
from .team import ThreadContext, get_thread_range

#: Rows per partial sum: few enough for float32 sums to stay accurate, and for a block to stay in the cache.
BLOCK_ROWS = 256


def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return each column's mean and biased variance."""
    means, squares = x.new_zeros(2, -(-len(x) // BLOCK_ROWS), x.shape[1])
    _compute_block_moments(means, squares, x)
    fraction = (len(x) - torch.arange(0, len(x), BLOCK_ROWS)).clamp(max=BLOCK_ROWS).to(x.dtype)[:, None] / len(x)
    mean = (fraction * means).sum(dim=0)
    return mean, (squares / len(x) + fraction * (means - mean).square()).sum(dim=0)


@kernel
def _compute_block_moments(team: ThreadContext, means: Array, squares: Array, x: Array) -> None:
    for block in get_thread_range(team, len(means)):
        part, mean, square = x[block * BLOCK_ROWS : (block + 1) * BLOCK_ROWS], means[block], squares[block]
        fraction = x.dtype.type(1 / len(part))
        for i in range(len(part)):
            for k in range(len(mean)):
                mean[k] += part[i, k] * fraction
        for i in range(len(part)):
            for k in range(len(mean)):
                offset = part[i, k] - mean[k]
                square[k] += offset * offset
