"""Choosing the weights of a mixture of models on validation data."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from pykeen.datasets import Dataset
from pykeen.models import Model
from torch import Tensor

from ..errors import ArgumentError
from ..graph import AnswerIndex
from ..models import get_interface
from ..models.mixture import resolve_members
from .ranking import index_known_answers, iterate_tasks

#: The fractions that one model is tried at, against the mix of the others.
_FRACTIONS = torch.linspace(0, 1, 21)[:, None]
#: How often each of three or more models gets its turn.
_ROUNDS = 2
#: The queries from which the spread of a model's scores is taken.
_SAMPLE = 32


def choose_weights(models: Iterable[Any], dataset: Dataset) -> list[float]:
    """Return the weights for :class:`~pykeen_gnn.models.RGCNPlus` that give the best filtered validation MRR.

    Scores are brought to one spread, and each model in turn is tried at fractions of 0, 5, ..., 100 %. The weights
    apply to the scores as they are, and add up to 1. The test split is not read, not even to filter.

    :param models: two or more trained models, or results that have one as ``model``
    :param dataset: the data set that they were trained on
    """
    if dataset.validation is None:
        raise ArgumentError("Choosing weights needs a validation split.")
    members = resolve_members(models, dataset.training)
    triples = dataset.validation.mapped_triples.to(members[0].device)
    index = index_known_answers([dataset.training.mapped_triples, triples], triples.device)
    alone = torch.eye(len(members))
    with torch.inference_mode():
        sample = next(iterate_tasks(triples[:: max(1, len(triples) // _SAMPLE)], _SAMPLE))
        spreads = torch.stack([sample.scores(m).std(dim=1).mean().cpu() for m in members])
        scales = torch.where(spreads > 0, 1 / spreads, 1.0)
        fractions = alone.mean(dim=0)
        for turn in range(1 if len(members) == 2 else _ROUNDS * len(members)):
            one = alone[turn % len(members)]
            others = fractions * (1 - one) if fractions @ one < 1 else 1 - one
            trials = torch.cat([fractions[None], _FRACTIONS * one + (1 - _FRACTIONS) * others / others.sum()])
            fractions = trials[_compute_reciprocal_ranks(members, trials * scales, triples, index).argmax()]
    return (fractions * scales / (fractions @ scales)).tolist()


def _compute_reciprocal_ranks(models: Sequence[Model], trials: Tensor, triples: Tensor, index: AnswerIndex) -> Tensor:
    """Sum the reciprocal ranks under each row of weights. Each model scores each query once."""
    totals = torch.zeros(len(trials), dtype=torch.float64)
    for task in iterate_tasks(triples, min(get_interface(model).get_batch_size() for model in models)):
        first, *others = (task.scores(model) for model in models)
        first, mixed = task.filter_scores_(first, index), torch.empty_like(first)  # its NaN passes into every mix
        for trial, (leading, *weights) in enumerate(trials.tolist()):
            torch.mul(first, leading, out=mixed)
            for scores, weight in zip(others, weights, strict=True):
                mixed.add_(scores, alpha=weight)
            totals[trial] += task.compute_ranks(mixed).double().reciprocal().sum()
    return totals
