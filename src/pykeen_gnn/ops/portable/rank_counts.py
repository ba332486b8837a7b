"""Rank counts in plain torch."""

import torch
from torch import Tensor


def rank_counts(scores: Tensor, true_scores: Tensor) -> Tensor:
    """Count each row's scores above the true one, not below it, and finite."""
    true_scores = true_scores[:, None]
    return torch.stack([(scores > true_scores).sum(1), (scores >= true_scores).sum(1), scores.isfinite().sum(1)])
