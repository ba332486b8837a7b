"""Rank counts in one pass over memory."""

import numpy as np
import torch
from torch import Tensor

from .launch import Array, kernel
from .team import ThreadContext, get_thread_range


def rank_counts(scores: Tensor, true_scores: Tensor) -> Tensor:
    """Count each row's scores above the true one, not below it, and finite."""
    out = torch.empty(3, len(scores), dtype=torch.long)
    _count_ranks(out, scores, true_scores)
    return out


@kernel
def _count_ranks(team: ThreadContext, out: Array, scores: Array, true_scores: Array) -> None:
    infinity = scores.dtype.type(np.inf)
    for row in get_thread_range(team, len(scores)):
        above = not_below = finite = 0
        for k in range(scores.shape[1]):
            above += scores[row, k] > true_scores[row]
            not_below += scores[row, k] >= true_scores[row]
            finite += abs(scores[row, k]) < infinity
        out[0, row], out[1, row], out[2, row] = above, not_below, finite
