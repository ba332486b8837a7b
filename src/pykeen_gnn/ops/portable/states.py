"""The update and the score of states, which autograd differentiates."""

import torch
from torch import Tensor
from torch.nn.functional import pad

#: That of ``torch.nn.LayerNorm``.
NORM_EPSILON = 1e-5


def update_states(
    x: Tensor,
    sums: Tensor,
    weights: Tensor,
    norm: Tensor,
    biases: Tensor,
    baselines: Tensor | None,
    rows: Tensor | None,
    dimension: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.update_states`."""
    padded = x.shape[1]
    x = x if len(x) == len(sums) else pad(x, (0, 0, 0, len(sums) - len(x)))
    linear = torch.addmm(biases if rows is None else biases[rows], x, weights[:padded]).addmm(sums, weights[padded:])
    scale = (linear.square().sum(dim=1, keepdim=True) / dimension + NORM_EPSILON).rsqrt()
    updates = torch.addcmul(norm[1], linear * scale, norm[0]).relu()
    return x + (updates if baselines is None else updates - baselines[rows]), linear, updates


def score_states(x: Tensor, weights: Tensor, biases: Tensor, vector: Tensor, rows: Tensor) -> Tensor:
    """See :func:`pykeen_gnn.ops.score_states`."""
    return (torch.addmm(biases[rows], x, weights).relu() @ vector).to(x.dtype)
