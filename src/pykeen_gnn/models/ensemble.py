"""The model that ``auto`` saves."""

from collections.abc import Sequence
from typing import Any

import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import ArgumentError
from ..graph import AnswerIndex
from .interface import get_interface
from .mixture import RGCNPlus

#: How many of a query's best new answers get a reverse score.
REVERSE_COUNT = 32


class Ensemble(RGCNPlus):
    """A log-linear mix of trained models, whose best new answers are also asked about in reverse.

    The reverse score of t for (s, q, ?) is a model's score of s for (t, q⁻¹, ?). For the 32 best answers that the graph
    lacks, it is added less its minimum among them, so they stay the best.

    :param triples_factory: the graph that all the models were trained on
    :param models: as for :class:`RGCNPlus`, like ``weights`` and ``kwargs``
    :param reached_weights: for each model, what is added for an entity that its query reaches
    :param reverse_weights: for each model, the weight of its reverse score. It needs a query for each answer, which
        only a model with an embedding per entity can afford.

    ---
    name: Ensemble
    citation:
        author: Schlichtkrull
        year: 2018
        link: https://arxiv.org/abs/1703.06103
    """

    def __init__(  # type: ignore[no-untyped-def]
        self,
        *,
        triples_factory: CoreTriplesFactory,
        models: Sequence[Any] | None = None,
        reached_weights: Sequence[float] | None = None,
        reverse_weights: Sequence[float] | None = None,
        **kwargs,  # noqa: ANN003
    ) -> None:
        super().__init__(triples_factory=triples_factory, models=models, **kwargs)
        zeros = [0.0] * len(self.models)
        self.reached_weights = [float(weight) for weight in reached_weights or zeros]
        self.reverse_weights = [float(weight) for weight in reverse_weights or zeros]
        if {len(self.reached_weights), len(self.reverse_weights)} != {len(zeros)} or min(self.reverse_weights) < 0:
            raise ArgumentError(
                f"reached_weights and reverse_weights need {len(zeros)} values, the latter not below 0."
            )
        self._triples = triples_factory.mapped_triples
        self._index: AnswerIndex | None = None

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {
            **super().get_config(),
            "reached_weights": self.reached_weights,
            "reverse_weights": self.reverse_weights,
        }

    def get_embeddings(self) -> dict[str, Tensor]:
        """Return those of the first model that has an embedding per entity."""
        for interface in map(get_interface, self.models):
            if not interface.is_inductive:
                return interface.get_embeddings()
        raise ArgumentError("No model of this ensemble has an embedding for each entity.")

    def get_batch_size(self, candidate_count: int | None = None) -> int:
        """Return the members' smallest batch size for all entities, which every query scores."""
        return super().get_batch_size()

    def find_reverse_candidates(self, scores: Tensor, queries: Tensor) -> Tensor:
        """Return the best answers that the graph lacks, for (B, 2) rows of an entity and a directed relation."""
        if self._index is None:
            self._index = AnswerIndex.from_triples(self._triples.cpu(), num_entities=self.num_entities)
        known = self._index[queries.cpu()]
        new_scores = scores.index_put((known.rows(), known.entities), scores.new_tensor(-torch.inf))
        return new_scores.topk(min(REVERSE_COUNT, scores.shape[1]), dim=1).indices

    @torch.no_grad()
    def _score_entities(self, queries: Tensor, candidates: Tensor | None, side: str) -> Tensor:
        """Score all entities for (B, 2) rows of an entity and a relation, and then take any candidates."""
        scores = self.weights.new_zeros(len(queries), self.num_entities)
        triples = queries[:, [0, 1, 0]]
        for model, weight, reached_weight in zip(self.models, self.weights, self.reached_weights, strict=True):
            own = get_interface(model).predict_entities(triples.clone(), side, None)
            scores.addcmul_(own, weight)
            if reached_weight:
                scores.add_(own != get_interface(model).get_unreached_score(), alpha=reached_weight)
        if any(self.reverse_weights):
            directed = torch.stack([queries[:, 0], 2 * queries[:, 1] + (side == "head")], dim=1)
            best = self.find_reverse_candidates(scores, directed)
            for model, weight in zip(self.models, self.reverse_weights, strict=True):
                if weight:
                    scores.scatter_add_(1, best, weight * compute_reverse_scores(model, queries, best, side))
        return scores if candidates is None else scores.gather(1, candidates.to(scores.device).expand(len(scores), -1))

    def score_t(self, hr_batch: Tensor, *, tails: Tensor | None = None, **_: Any) -> Tensor:
        """Score all tails, or those in ``tails``, for (B, 2) pairs."""
        return self._score_entities(hr_batch, tails, "tail") * self.log_scale.exp()

    def score_h(self, rt_batch: Tensor, *, heads: Tensor | None = None, **_: Any) -> Tensor:
        """Score all heads, or those in ``heads``, for (B, 2) pairs."""
        return self._score_entities(rt_batch.flip(1), heads, "head") * self.log_scale.exp()

    def score_hrt(self, hrt_batch: Tensor, **_: Any) -> Tensor:
        """Score (B, 3) triples as answers to their tail queries, giving (B, 1)."""
        queries, rows = hrt_batch[:, :2].unique(dim=0, return_inverse=True)
        scores, size = self.weights.new_empty(len(hrt_batch), 1), self.get_batch_size()
        for start in range(0, len(queries), size):
            own = ((start <= rows) & (rows < start + size)).nonzero()[:, 0]
            scores[own, 0] = self.score_t(queries[start : start + size])[rows[own] - start, hrt_batch[own, 2]]
        return scores


def compute_reverse_scores(model: Any, queries: Tensor, answers: Tensor, side: str) -> Tensor:
    """Return the score of each query's entity as an answer to its (B, k) answers, less the row's minimum."""
    sources, relations = queries.repeat_interleave(answers.shape[1], dim=0).T
    triples = torch.stack([answers.flatten(), relations, answers.flatten()], dim=1)
    other_side = "head" if side == "tail" else "tail"
    scores = get_interface(model).predict_entities(triples, other_side, sources[:, None]).view(answers.shape)
    return scores - scores.amin(dim=1, keepdim=True)
