"""Training on samples: of the entities to score against, and of each entity's neighbours."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, ClassVar, NamedTuple

import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import ArgumentError
from ..graph import Answers
from ..ops import LabelLoss, allows_unverified
from ..validation import check_positive
from .queries import QueryBatches
from .query_loop import QueryTrainingLoop
from .rows import enable_sparse_gradients, find_entity_tables, update_sparse_rows
from .sides import score_queries


class SampledBatch(NamedTuple):
    """Triples as queries, and the entities that they are scored against."""

    #: Shape (B, 2): an entity, and a directed relation.
    queries: Tensor
    answers: Tensor
    #: Shape (k,), drawn uniformly.
    negatives: Tensor
    #: The entities of all three, sorted, and their inclusion probabilities. That of an entity which occurs k times is
    #: multiplied by k, so the softmax counts the entity once.
    candidates: Tensor
    inclusion_probabilities: Tensor


class SampledBatches:
    """One epoch's batches, drawn by torch's generator.

    :param is_distinct: whether to remove repeated candidates. Otherwise shapes are fixed and the host reads nothing.
    """

    def __init__(
        self, triples: Tensor, num_entities: int, num_negatives: int, *, is_distinct: bool = True, **options: Any
    ) -> None:
        self._is_distinct = is_distinct
        self._batches = QueryBatches(triples, num_entities=num_entities, by_triple=True, **options)
        self._frequencies = triples[:, ::2].flatten().bincount(minlength=num_entities) / (2 * len(triples))
        self._num_negatives = num_negatives

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[SampledBatch]:
        count = len(self._frequencies)
        for queries, (_, answers) in self._batches:
            negatives = torch.randint(count, (self._num_negatives,)).to(answers.device, non_blocking=True)
            candidates = torch.cat([queries[:, 0], answers, negatives])
            candidates = candidates.unique() if self._is_distinct else candidates.sort().values
            expected = 2 * len(answers) * self._frequencies[candidates] + len(negatives) / count
            probabilities = -(-expected).expm1()
            if not self._is_distinct:
                starts, stops = (torch.searchsorted(candidates, candidates, side=side) for side in ("left", "right"))
                probabilities *= stops - starts
            yield SampledBatch(queries, answers.contiguous(), negatives, candidates, probabilities)


class SampledTrainingLoop(QueryTrainingLoop):
    """Scores each triple, in each direction, against random entities that the batch shares.

    It takes any PyKEEN model, and any loss that PyKEEN's sLCWA loop takes. A query's own entity is always a negative,
    or models would learn to rank it first. With one of our decoders and cross-entropy, so are all the batch's entities,
    and each score is corrected for its entity's inclusion probability.
    With ``fan_out`` and ``sparse_updates``, a step's cost hardly depends on the size of the graph.

    :param num_negatives: the random entities of a batch
    :param fan_out: if given, one of our encoders encodes only the scored entities, and follows at most this many edges
        into each node in each layer. They are rescaled, so each sum keeps its expected value.
    :param hide_edges: with ``fan_out``, whether the encoder lacks the triples that the batch asks for
    :param sparse_updates: whether the entity tables are updated only in the rows that a step read, by a row-wise
        version of Adam with the optimiser's learning rate and weight decay
    :param kwargs: for :class:`QueryTrainingLoop`: ``relation_weight``, ``bfloat16``, ``schedule``, ``minutes``, and
        PyKEEN's arguments
    """

    default_batch_size: ClassVar[int] = 1024
    batch_by: ClassVar[str] = "triple"

    def __init__(
        self,
        *,
        num_negatives: int = 256,
        fan_out: int | None = None,
        hide_edges: bool = False,
        sparse_updates: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_positive(num_negatives=num_negatives, fan_out=fan_out)
        self.num_negatives, self.fan_out, self.sparse_updates = num_negatives, fan_out, sparse_updates
        if hide_edges and fan_out is None:
            raise ArgumentError("In this loop, hide_edges needs a fan_out.")
        self.hide_edges = hide_edges
        self._encodings = [] if fan_out is None else self.find_encodings("fan_out")
        self._tables = find_entity_tables(self.model) if sparse_updates else []

    def get_signature(self) -> str:
        """Describe what must be the same for a checkpoint to fit."""
        return f"{super().get_signature()} {self.num_negatives} {self.fan_out} {self.hide_edges} {self.sparse_updates}"

    def _create_training_data_loader(
        self, triples_factory: CoreTriplesFactory, *, batch_size: int, drop_last: bool, **_: Any
    ) -> SampledBatches:
        triples = triples_factory.mapped_triples.to(self.device)
        count = triples_factory.num_entities
        is_distinct = self.fan_out is not None or not allows_unverified(triples)  # a receptive field's shapes vary
        return SampledBatches(
            triples, count, self.num_negatives, is_distinct=is_distinct, batch_size=batch_size, drop_last=drop_last
        )

    @staticmethod
    def _get_batch_size(batch: SampledBatch) -> int:
        return len(batch.queries)

    def _process_batch(
        self, batch: SampledBatch, start: int, stop: int, label_smoothing: float = 0.0, slice_size: int | None = None
    ) -> Tensor:
        model = self.model
        part = batch._replace(queries=batch.queries[start:stop], answers=batch.answers[start:stop])
        with enable_sparse_gradients(self._tables), ExitStack() as sampled:
            for encoding in self._encodings:
                hidden = torch.cat([batch.queries, batch.answers[:, None]], dim=1) if self.hide_edges else None
                sampled.enter_context(encoding.sampling(batch.candidates, self.fan_out, hidden))
            if (fused := self._get_fusable_loss(label_smoothing)) and fused.softmax:
                loss = self._fused_loss(part, fused)
            else:
                ends = torch.stack([part.answers, part.queries[:, 0]], dim=1)
                positive, own = score_queries(model, part.queries, ends, mode=self.mode).split(1, dim=1)
                shared = score_queries(model, part.queries, part.negatives, mode=self.mode)
                loss = model.loss.process_slcwa_scores(
                    positive_scores=positive,
                    negative_scores=torch.cat([own, shared], dim=1),
                    label_smoothing=label_smoothing,
                    num_entities=model.num_entities,
                )
            loss = loss + self._compute_relation_loss(part.queries, Answers.from_single_answers(part.answers))
        return loss + model.collect_regularization_term()

    def _fused_loss(self, batch: SampledBatch, loss: LabelLoss) -> Tensor:
        model = self.model
        queries, table = model.compute_query_vectors(batch.queries, batch.candidates)
        bias = -batch.inclusion_probabilities.log().to(table.dtype) + (
            0 if model.bias is None else model.bias[batch.candidates]
        )
        answers = Answers.from_single_answers(torch.searchsorted(batch.candidates, batch.answers))
        return self._compute_fused_loss(queries, table, bias, answers, loss)

    def step_sparse(self) -> None:
        """Update the rows that were read."""
        update_sparse_rows(self.optimizer)
