"""Column statistics in plain torch."""

import torch
from torch import Tensor


def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return each column's mean and biased variance."""
    variance, mean = torch.var_mean(x, dim=0, correction=0)
    return mean, variance
