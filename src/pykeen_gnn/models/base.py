"""PyKEEN's scoring methods in terms of directed relations."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import torch
from pykeen.losses import CrossEntropyLoss
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory, TriplesFactory
from pykeen.typing import InductiveMode
from torch import Tensor

from ..errors import ArgumentError
from ..nn.dropout import is_sampling
from ..nn.eager import run_eagerly
from ..ops import trim_heap
from ..validation import get_defaults
from .interface import MemoryEstimate, ModelInterface
from .stock_loops import check_stock_training_run

_GRAPH_KEYS = ("triples_factory", "inference_factory")
#: Scores held at once in evaluation.
_SCORES_PER_BATCH = 1 << 23
#: Each batch reads the whole entity table, so on a large graph it keeps this many rows, up to this many scores.
_MIN_BATCH_SIZE, _MAX_SCORES = 128, 1 << 27
#: Measured lower bounds on a triple's sorted orders. With sampled neighbours, the edges have only one.
_TRIPLE_BYTES, _SAMPLED_TRIPLE_BYTES = 300, 150


class DirectedModel(ModelInterface, Model, ABC):
    """A model in which a relation r is two *directed* relations: 2r asks for a tail and 2r + 1 for a head."""

    records_arguments: ClassVar[bool] = True
    loss_default = CrossEntropyLoss
    loss_default_kwargs: ClassVar[Mapping[str, Any]] = {}
    hpo_default: ClassVar[Mapping[str, Any]] = {}
    #: The training loop that errors recommend.
    own_loop: ClassVar[str] = "one_to_all"

    #: Whether a head query is the tail query of the inverse relation.
    reciprocal: bool
    #: Which of ``score_h`` and ``score_t`` the current training step has called.
    scored_sides: set[str]
    #: The training factory's labels, or ``None`` if it has none.
    entity_to_id: Mapping[str, int] | None
    relation_to_id: Mapping[str, int] | None
    #: The constructor's arguments and defaults, apart from graphs. A saved model is rebuilt from them.
    arguments: Mapping[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Record the arguments here, so that no subclass has to."""
        model = super().__new__(cls)
        arguments = {**get_defaults(cls), **kwargs}
        vars(model)["arguments"] = {key: value for key, value in arguments.items() if key not in _GRAPH_KEYS}
        return model

    @property
    def device(self) -> torch.device:
        """The device of the first parameter. PyKEEN's property compares all tensors, several times in each step."""
        parameter = next(self.parameters(), None)
        return super().device if parameter is None else parameter.device

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return dict(self.arguments)

    def get_batch_size(self, candidate_count: int | None = None) -> int:
        """Return how many queries can be scored at once in bounded memory, by default against all entities."""
        count = self.num_entities
        size = max(1, _SCORES_PER_BATCH // count, min(_MIN_BATCH_SIZE, _MAX_SCORES // count))
        return size if candidate_count is None else size * count // candidate_count

    def estimate_memory(self, triple_count: int, *, is_sampled: bool) -> MemoryEstimate:
        """Count the sorted edges. Scores are computed in chunks."""
        graph_bytes = triple_count * (_SAMPLED_TRIPLE_BYTES if is_sampled else _TRIPLE_BYTES)
        return MemoryEstimate(graph=graph_bytes, has_dense_scores=False)

    def mark_both_sides_trained(self) -> None:
        """Skip this step's check of the scored sides."""
        self.scored_sides.clear()

    def _copy_labels(self, factory: CoreTriplesFactory) -> None:
        labelled = isinstance(factory, TriplesFactory)
        self.entity_to_id = dict(factory.entity_to_id) if labelled else None
        self.relation_to_id = dict(factory.relation_to_id) if labelled else None

    @abstractmethod
    def _score_triples(self, heads: Tensor, relations: Tensor, tails: Tensor, mode: InductiveMode | None) -> Tensor:
        """Score directed triples, whose ids have one number of axes and broadcast."""

    @abstractmethod
    def _score_entities(
        self,
        query_entities: Tensor,
        relations: Tensor,
        heads: bool,
        candidates: Tensor | None,
        slice_size: int | None,
        mode: InductiveMode | None,
    ) -> Tensor:
        """Score candidates as the heads or tails of a given entity and directed relation."""

    def _count_relations(self, mode: InductiveMode | None) -> int:
        return self.num_real_relations

    def _get_directed_ids(self, relations: Tensor) -> Tensor:
        """Convert the relation ids of a ``score_*`` call. No other function does."""
        # With inverse triples PyKEEN passes directed ids, except from its uncertainty tools.
        return relations if self.use_inverse_triples and not is_sampling(self) else 2 * relations

    @run_eagerly
    def _dispatch_triples(self, heads: Tensor, relations: Tensor, tails: Tensor, mode: InductiveMode | None) -> Tensor:
        if self.training:
            check_stock_training_run(self)
        if not (self.training and self.reciprocal) or self.use_inverse_triples:
            return self._score_triples(heads, relations, tails, mode)
        # PyKEEN does not say which side of a negative it corrupted, so both directions must learn from every triple.
        ends = torch.stack([heads, tails])
        return self._score_triples(ends, torch.stack([relations, relations ^ 1]), ends.flip(0), mode).mean(dim=0)

    @run_eagerly
    def _dispatch_entities(self, query_entities: Tensor, relations: Tensor, heads: bool, *options: Any) -> Tensor:
        if heads and self.reciprocal:
            relations, heads = relations ^ 1, False
        if self.training:
            check_stock_training_run(self)
        else:
            trim_heap()
        return self._score_entities(query_entities, relations, heads, *options)

    def score_hrt(self, hrt_batch: Tensor, *, mode: InductiveMode | None = None) -> Tensor:
        """Score (B, 3) triples, giving (B, 1)."""
        return self._dispatch_triples(
            hrt_batch[:, :1], self._get_directed_ids(hrt_batch[:, 1:2]), hrt_batch[:, 2:], mode
        )

    def score_t(
        self,
        hr_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        tails: Tensor | None = None,
    ) -> Tensor:
        """Score all tails, or those in ``tails`` of shape (k,) or (B, k), for (B, 2) pairs."""
        self._record_side("tail")
        return self._dispatch_entities(
            hr_batch[:, 0], self._get_directed_ids(hr_batch[:, 1]), False, tails, slice_size, mode
        )

    def score_h(
        self,
        rt_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        heads: Tensor | None = None,
    ) -> Tensor:
        """Score all heads, or those in ``heads`` of shape (k,) or (B, k), for (B, 2) pairs."""
        self._record_side("head")
        return self._dispatch_entities(
            rt_batch[:, 1], self._get_directed_ids(rt_batch[:, 0]), True, heads, slice_size, mode
        )

    def score_h_inverse(
        self,
        rt_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        heads: Tensor | None = None,
    ) -> Tensor:
        """Score heads as the tails of the inverse relation. Unlike PyKEEN's, this leaves the batch as it was."""
        if not self.use_inverse_triples:
            return super().score_h_inverse(rt_batch)  # PyKEEN's error, which names the flag
        return self._dispatch_entities(
            rt_batch[:, 1], self._get_directed_ids(rt_batch[:, 0]) ^ 1, False, heads, slice_size, mode
        )

    def score_r(
        self,
        ht_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        relations: Tensor | None = None,
    ) -> Tensor:
        """Score all relations, or those in ``relations`` of shape (k,) or (B, k), for (B, 2) pairs."""
        if relations is None:
            step = 1 if self.use_inverse_triples else 2
            directed = torch.arange(0, 2 * self._count_relations(mode), step, device=ht_batch.device)
        else:
            directed = self._get_directed_ids(relations)
        parts = torch.atleast_2d(directed).split(slice_size or max(1, 4096 // max(1, len(ht_batch))), dim=1)
        return torch.cat(
            [self._dispatch_triples(ht_batch[:, :1], part, ht_batch[:, 1:], mode) for part in parts], dim=1
        )

    def predict_r(self, ht_batch: Tensor, *, relations: Tensor | None = None, **kwargs: Any) -> Tensor:
        """Predict relations. Candidates are plain ids, as in the other ``predict_*`` methods."""
        if relations is not None and self.use_inverse_triples:
            relations = 2 * relations
        return super().predict_r(ht_batch, relations=relations, **kwargs)

    def _record_side(self, side: str) -> None:
        if self.training and torch.is_grad_enabled():
            self.scored_sides.add(side)

    @run_eagerly
    def eval(self) -> Self:
        """Set evaluation mode. Every ``predict_*`` method calls this, and tracing it would take seconds."""
        return super().eval()

    def reset_parameters_(self) -> Self:
        """Reset the parameters, and discard the current step."""
        self.scored_sides = set()
        return super().reset_parameters_()

    def post_parameter_update(self) -> None:
        """End the step. PyKEEN's Lightning modules call only this hook."""
        super().post_parameter_update()
        self._check_scored_sides()

    def post_forward_pass(self) -> None:
        """End the step."""
        self._check_scored_sides()

    def _check_scored_sides(self) -> None:
        """Raise ArgumentError if the step trained one of two directions, or used the wrong relation ids."""
        sides = len(getattr(self, "scored_sides", ()))
        self.scored_sides = set()
        if sides == 1 and self.reciprocal and not self.use_inverse_triples:
            raise ArgumentError(
                "This model answers head queries through inverse relations, which this training loop never trains. "
                f"Use training_loop={self.own_loop!r}, or dataset_kwargs=dict(create_inverse_triples=True)."
            )
        if sides == 2 and self.use_inverse_triples:
            raise ArgumentError(
                "PyKEEN's symmetric LCWA loop passes the wrong relation ids when there are inverse triples. "
                f"Leave create_inverse_triples off, or use training_loop={self.own_loop!r}."
            )
