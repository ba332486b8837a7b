"""Fitting the weights of an ensemble by the likelihood of validation answers."""

from collections.abc import Sequence

import torch
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import NoRandomSeedNecessary
from torch import Tensor
lazy from scipy.optimize import minimize

from ..models import Ensemble, get_interface
from ..models.ensemble import compute_reverse_scores
from .sample import ValidationSample

#: A query's softmax is estimated from its best candidates, and from as many random ones that stand for all others.
_BEST_COUNT = 256
_RIDGE = 1e-3


def fit_weights(
    inputs: Sequence[Tensor], sample: ValidationSample, lower_bounds: Sequence[float | None]
) -> list[float]:
    """Return the weights of (queries, entities) ``inputs`` whose sum gives the answers the highest filtered softmax."""
    answers, entity_count = sample.rows[:, 2:], inputs[0].shape[1]
    priorities = sample.filter_scores(_add_weighted(inputs, [1 / (x.std().item() + 1e-6) for x in inputs]), -torch.inf)
    priorities.scatter_(1, answers, -torch.inf)
    best = priorities.topk(min(_BEST_COUNT, entity_count), dim=1)
    drawn = torch.randint(entity_count, (len(answers), _BEST_COUNT), generator=torch.Generator().manual_seed(0))
    is_other = priorities.scatter_(1, best.indices, -torch.inf).gather(1, drawn).isfinite()
    counts = torch.cat(
        [torch.ones_like(answers), best.values.isfinite(), is_other * (entity_count / _BEST_COUNT)], dim=1
    )
    columns = torch.cat([answers, best.indices, drawn], dim=1)
    features, log_counts = torch.stack([x.gather(1, columns) for x in inputs], dim=2).double(), counts.log()

    def compute_loss(values: Sequence[float]) -> tuple[float, Sequence[float]]:
        weights = torch.tensor(values)
        log_softmax = (features @ weights + log_counts).log_softmax(dim=1)
        expected = torch.einsum("qk,qkf->f", log_softmax.exp(), features) / len(features)
        loss = -log_softmax[:, 0].mean() + _RIDGE * weights @ weights / 2
        return loss.item(), (expected - features[:, 0].mean(dim=0) + _RIDGE * weights).tolist()

    return minimize(compute_loss, [0.1] * len(inputs), jac=True, bounds=[(x, None) for x in lower_bounds]).x.tolist()


def _add_weighted(inputs: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    total = torch.zeros_like(inputs[0])
    for values, weight in zip(inputs, weights, strict=True):
        total.add_(values, alpha=weight)
    return total


@torch.no_grad()
def fit_ensemble(
    models: Sequence[Model], scores: Sequence[Tensor], sample: ValidationSample, training: CoreTriplesFactory
) -> tuple[Ensemble, float]:
    """Return the ensemble of models that have these ``scores`` on the sample, and its MRR there."""
    unreached_scores = [get_interface(model).get_unreached_score() for model in models]
    reaching = {index: score for index, score in enumerate(unreached_scores) if score is not None}
    inputs = [*scores, *((scores[index] != score).float() for index, score in reaching.items())]
    weights = fit_weights(inputs, sample, [1e-3] * len(models) + [None] * len(reaching))
    reached_weights = dict(zip(reaching, weights[len(models) :], strict=True))
    ensemble = Ensemble(
        triples_factory=training,
        models=models,
        weights=weights[: len(models)],
        reached_weights=[reached_weights.get(index, 0.0) for index in range(len(models))],
        random_seed=NoRandomSeedNecessary,
    ).eval()
    mixed = _add_weighted(inputs, weights)
    for index, model in enumerate(models):
        if not get_interface(model).is_inductive:
            reverse = _compute_reverse_input(ensemble, model, mixed, sample)
            scale, weight = fit_weights([mixed, reverse], sample, [1e-3, 0])
            ensemble.reverse_weights[index] = weight / scale
            return ensemble, sample.compute_mrr(mixed.add_(reverse, alpha=weight / scale))
    return ensemble, sample.compute_mrr(mixed)


def _compute_reverse_input(ensemble: Ensemble, model: Model, mixed: Tensor, sample: ValidationSample) -> Tensor:
    best = ensemble.find_reverse_candidates(mixed, sample.rows[:, :2])
    queries = torch.stack([sample.rows[:, 0], sample.rows[:, 1] // 2], dim=1)
    halves = zip(queries.chunk(2), best.chunk(2), ("tail", "head"), strict=True)
    reverse = torch.cat([compute_reverse_scores(model, *half).cpu() for half in halves])
    return torch.zeros_like(mixed).scatter_(1, best, reverse)
