"""AdaProp's training loop."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import ArgumentError
from ..graph import Adjacency, Answers, add_inverse_edges
from ..models import AdaProp
from ..models.fact_graph import FactGraph
from ..nn.chunks import divide_evenly
from ..nn.sparse_scores import SparseScores
from .base import ScheduledTrainingLoop
from .held_out import QueryTriples
from .losses import compute_dense_loss, replace_fallback_loss, to_label_loss


class HeldOutBatch(NamedTuple):
    """Queries, and a graph that does not state their answers."""

    #: Shape (B, 3): an entity, a directed relation and an answer.
    rows: Tensor
    graph: Adjacency
    #: What the graph was cut from.
    facts: FactGraph


class HeldOutBatches:
    """One epoch's batches. Each iteration splits the triples into facts and queries anew, by torch's generator.

    :param triples: the queries. Those that the graph lacks are queries in every epoch.
    :param fact_ratio: the fraction of the others that stays in the graph
    :param batch_size: the most rows in a batch
    """

    def __init__(self, triples: QueryTriples, *, fact_ratio: float, batch_size: int) -> None:
        self._triples, self._batch_size = triples, batch_size
        self._fact_queries = triples.query_ids[triples.is_fact]
        self._other_queries = triples.query_ids[~triples.is_fact]
        self._held_out = min(len(self._fact_queries), max(1, round((1 - fact_ratio) * len(self._fact_queries))))

    def __len__(self) -> int:
        return -(-2 * (self._held_out + len(self._other_queries)) // self._batch_size)

    def __iter__(self) -> Iterator[HeldOutBatch]:
        facts, device = self._triples.facts, self._fact_queries.device
        drawn = torch.randperm(len(self._fact_queries))[: self._held_out].to(device)
        query_ids = torch.cat([self._fact_queries[drawn], self._other_queries])
        graph = facts.graph.filter_edges(self._triples.find_visible_facts(query_ids))
        rows = add_inverse_edges(self._triples.triples[query_ids])
        for part in rows[torch.randperm(len(rows)).to(device)].tensor_split(len(self)):
            yield HeldOutBatch(part, graph, facts)


class AdaPropTrainingLoop(ScheduledTrainingLoop):
    """Splits the training triples anew in each epoch: most form the graph, and the rest are asked in both directions.

    A batch is back-propagated in parts that fit in memory. Cross-entropy and ``BCEWithLogits`` cost nothing for the
    entities that a query does not reach; any other PyKEEN loss gets dense scores.

    :param fact_ratio: the fraction of the triples that forms an epoch's graph
    :param remove_pairs: whether the graph also loses every other edge between the two entities of any of the epoch's
        queries. It suits data whose test triples link only pairs that are unlinked in training, as FB15k-237's do.
    :param skip_unreached: whether a query that does not reach its answer adds no loss. Such queries teach the model to
        prefer the entities that it has not reached, which all tie at 0 and are of no use as predictions. It
        has no effect with ``degree_prior``.
    :param initial_top_k_fraction: K grows linearly from this fraction of ``top_k`` to all of it, over the run
    :param kwargs: for :class:`ScheduledTrainingLoop`: ``schedule``, ``minutes``, and PyKEEN's arguments
    """

    default_batch_size: ClassVar[int] = 32

    def __init__(
        self,
        *,
        fact_ratio: float = 0.9,
        remove_pairs: bool = False,
        skip_unreached: bool = False,
        initial_top_k_fraction: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(self.model, AdaProp):
            raise ArgumentError(f"The adaprop loop trains AdaProp, not {type(self.model).__name__}. Try one_to_all.")
        if not 0 < fact_ratio < 1:
            raise ArgumentError(f"fact_ratio must lie between 0 and 1, not {fact_ratio!r}.")
        self.fact_ratio, self.remove_pairs, self.skip_unreached = fact_ratio, remove_pairs, skip_unreached
        if not 0 < initial_top_k_fraction <= 1:
            raise ArgumentError(f"initial_top_k_fraction must lie in (0, 1], not {initial_top_k_fraction!r}.")
        self.initial_top_k_fraction = initial_top_k_fraction
        replace_fallback_loss(self.model)

    @property
    def _facts(self) -> FactGraph:
        return self.model.get_fact_graph(self.mode or "training")

    def get_signature(self) -> str:
        """Describe what must be the same for a checkpoint to fit."""
        growth = "" if self.initial_top_k_fraction == 1 else f" {self.initial_top_k_fraction}"
        return f"{super().get_signature()} {self.fact_ratio} {self.remove_pairs} {self.skip_unreached}{growth}"

    def get_default_sub_batch_size(self, batch_size: int) -> int:
        """Cut a batch evenly into chunks that fit in memory."""
        chunk = self.model.train().network.chunk_size(self._facts.graph, backward=True)
        return divide_evenly(batch_size, chunk)

    def _create_training_data_loader(
        self, triples_factory: CoreTriplesFactory, *, batch_size: int, **_: Any
    ) -> HeldOutBatches:
        triples = QueryTriples.from_factory(self.model, self.mode, triples_factory, remove_pairs=self.remove_pairs)
        return HeldOutBatches(triples, fact_ratio=self.fact_ratio, batch_size=batch_size)

    @staticmethod
    def _get_batch_size(batch: HeldOutBatch) -> int:
        return len(batch.rows)

    def _process_batch(
        self, batch: HeldOutBatch, start: int, stop: int, label_smoothing: float = 0.0, slice_size: int | None = None
    ) -> Tensor:
        entities, relations, answers = batch.rows[start:stop].unbind(dim=1)
        fraction = 1 - (1 - self.initial_top_k_fraction) * (1 - self.progress)
        queries = batch.facts.queries(entities, relations)
        reached = self.model.network(batch.graph, queries, top_k_fraction=fraction)
        if (prior := self.model.network.prior) is not None:
            scores = prior(batch.graph, queries)
            scores = scores.index_put((reached.frontier.queries(), reached.frontier.entities), reached.scores, True)
            return compute_dense_loss(self.model.loss, scores, Answers.from_single_answers(answers), label_smoothing)
        if not self.skip_unreached:
            return self._compute_loss(reached, answers, batch.graph.num_nodes, label_smoothing)
        reached, kept = reached.find_reached_answers(answers)
        if not len(kept):
            return reached.scores.sum()
        kept_fraction = len(kept) / len(answers) if self.model.loss.reduction == "mean" else 1
        return kept_fraction * self._compute_loss(reached, answers[kept], batch.graph.num_nodes, label_smoothing)

    def _compute_loss(
        self, reached: SparseScores, answers: Tensor, num_entities: int, label_smoothing: float
    ) -> Tensor:
        if sparse := to_label_loss(self.model.loss, label_smoothing):
            return reached.loss(answers, sparse, num_entities)
        scores = reached.scores.new_zeros(len(answers), num_entities)
        scores = scores.index_put_((reached.frontier.queries(), reached.frontier.entities), reached.scores)
        return compute_dense_loss(self.model.loss, scores, Answers.from_single_answers(answers), label_smoothing)
