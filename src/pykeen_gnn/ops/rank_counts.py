"""The counts from which ranks follow, in one pass over the scores."""

import torch
from torch import Tensor

from .backend import get_backend
from .portable.precision import promote_tensors


@torch.library.custom_op("pykeen_gnn::rank_counts", mutates_args=())
def rank_counts(scores: Tensor, true_scores: Tensor) -> Tensor:
    """Count in each row the scores above the true one, those not below it, and the finite ones.

    :param scores: shape (queries, entities); NaN counts as none of the three
    :param true_scores: shape (queries,)
    :return: shape (3, queries)
    """
    if scores.ndim != 2 or true_scores.shape != scores.shape[:1]:
        raise ValueError(f"Shapes {tuple(scores.shape)} and {tuple(true_scores.shape)} do not fit.")
    scores, true_scores = promote_tensors(scores, true_scores)
    return get_backend(scores).rank_counts(scores, true_scores)


@rank_counts.register_fake
def _(scores: Tensor, true_scores: Tensor) -> Tensor:
    return scores.new_empty(3, scores.shape[0], dtype=torch.long)
