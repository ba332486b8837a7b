"""The training loop of NBFNet and ULTRA."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import torch
from pykeen.losses import CrossEntropyLoss
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import ArgumentError
from ..graph import AnswerIndex, Answers, Edges, add_inverse_edges
from ..graph.keys import pack
from ..models import BellmanFordModel
from ..nn.chunks import divide_evenly
from ..validation import check_positive
from .base import ScheduledTrainingLoop
from .held_out import QueryTriples
from .losses import replace_fallback_loss

#: The papers' number, for every loss but cross-entropy.
_DEFAULT_NEGATIVES = 32


class GroupedBatch(NamedTuple):
    """Queries in the order of their relations, and the graph without their triples."""

    #: Shape (B, 2): an entity, and one of the network's directed relations.
    queries: Tensor
    answers: Tensor
    #: All answers of each query in the graph and the training triples.
    known: Answers
    #: Shape (B, k), or ``None`` for all other entities.
    negatives: Tensor | None
    graph: Edges


class GroupedBatches:
    """One epoch's batches, drawn by torch's generator. The arguments are those of :class:`NBFNetTrainingLoop`."""

    def __init__(self, triples: QueryTriples, loop: NBFNetTrainingLoop, batch_size: int) -> None:
        self._triples, self._loop = triples, loop
        self._rows = add_inverse_edges(triples.triples[triples.query_ids])
        self._index = AnswerIndex.from_triples(triples.triples, num_entities=triples.facts.num_entities)
        self._row_count = min(len(self._rows), loop.queries_per_epoch or len(self._rows))
        self._batch_count = -(-self._row_count // batch_size)

    def __len__(self) -> int:
        return self._batch_count

    def __iter__(self) -> Iterator[GroupedBatch]:
        facts, loop = self._triples.facts, self._loop
        for indices in self._draw_order()[: self._row_count].tensor_split(len(self)):
            rows = self._rows[indices[self._rows[indices, 1].argsort(stable=True)]]
            is_visible = self._triples.find_visible_facts(self._triples.query_ids[indices % (len(self._rows) // 2)])
            if loop.edge_dropout:
                is_visible &= (torch.rand(len(is_visible)) >= loop.edge_dropout).to(is_visible.device)
            known = self._index[rows[:, :2]]
            negatives = (
                None if loop.num_negatives is None else _draw_negatives(known, facts.num_entities, loop.num_negatives)
            )
            graph = facts.get_edges().filter_edges(is_visible.repeat(2))
            yield GroupedBatch(facts.queries(rows[:, 0], rows[:, 1]), rows[:, 2], known, negatives, graph)

    def _draw_order(self) -> Tensor:
        """Return the rows in a random order that consists of runs of one directed relation."""
        device = self._rows.device
        order = torch.randperm(len(self._rows)).to(device)
        relations, by_relation = self._rows[order, 1].sort(stable=True)
        positions = torch.arange(len(order), device=device) - torch.searchsorted(relations, relations)
        keys, runs = pack(relations, positions // self._loop.group_size).unique_consecutive(return_inverse=True)
        return order[by_relation][torch.randperm(len(keys)).to(device)[runs].argsort(stable=True)]


def _draw_negatives(known: Answers, entity_count: int, count: int) -> Tensor:
    """Draw uniformly among the entities that are not a query's sorted answers. If all are, return the last."""
    queries, device = known.rows(), known.entities.device
    choices = (entity_count - known.offsets.diff())[:, None]
    drawn = torch.randint(2**62, (len(choices), count)).to(device) % choices.clamp(min=1)
    others_before = known.entities - (torch.arange(len(queries), device=device) - known.offsets[queries])
    keys = pack(torch.arange(len(choices), device=device)[:, None], drawn)
    skipped = torch.searchsorted(pack(queries, others_before), keys, right=True) - known.offsets[:-1, None]
    return (drawn + skipped).clamp_(max=entity_count - 1)


class NBFNetTrainingLoop(ScheduledTrainingLoop):
    """Trains NBFNet or ULTRA on each triple in both directions, with the batch's triples removed from the graph.

    A query's other known answers are never its negatives. A batch is back-propagated in parts that fit in memory.

    :param num_negatives: the random negatives of a query. By default, cross-entropy is over all entities, and any
        other loss gets 32. The papers' loss is ``AdversarialBCEWithLogits``.
    :param group_size: a batch consists of runs of this many queries with one relation, which share their background.
        Longer runs are faster, and 1 gives independent queries.
    :param queries_per_epoch: if given, an epoch is a random sample of this size
    :param remove_pairs: whether the graph also loses every other edge between a query's two entities
    :param edge_dropout: the probability that a step removes any other triple too
    :param kwargs: for :class:`ScheduledTrainingLoop`
    """

    default_batch_size: ClassVar[int] = 32

    def __init__(
        self,
        *,
        num_negatives: int | None = None,
        group_size: int = 4,
        queries_per_epoch: int | None = None,
        remove_pairs: bool = False,
        edge_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(self.model, BellmanFordModel):
            raise ArgumentError(f"The nbfnet loop trains NBFNet and ULTRA, not {type(self.model).__name__}.")
        check_positive(num_negatives=num_negatives, group_size=group_size, queries_per_epoch=queries_per_epoch)
        if not 0 <= edge_dropout < 1:
            raise ArgumentError(f"edge_dropout must lie in [0, 1), not {edge_dropout!r}.")
        replace_fallback_loss(self.model)
        if num_negatives is None and type(self.model.loss) is not CrossEntropyLoss:
            num_negatives = _DEFAULT_NEGATIVES
        self.num_negatives, self.group_size, self.queries_per_epoch = num_negatives, group_size, queries_per_epoch
        self.remove_pairs, self.edge_dropout = remove_pairs, edge_dropout

    def get_signature(self) -> str:
        """Describe what must be the same for a checkpoint to fit."""
        options = (self.num_negatives, self.group_size, self.queries_per_epoch, self.remove_pairs, self.edge_dropout)
        return f"{super().get_signature()} {options}"

    def get_default_sub_batch_size(self, batch_size: int) -> int:
        """Cut a batch evenly into chunks that fit in memory."""
        graph = self.model.get_fact_graph(self.mode or "training").get_edges()
        return divide_evenly(batch_size, self.model.network.get_chunk_size(graph, self.group_size))

    def _create_training_data_loader(
        self, triples_factory: CoreTriplesFactory, *, batch_size: int, **_: Any
    ) -> GroupedBatches:
        triples = QueryTriples.from_factory(self.model, self.mode, triples_factory, remove_pairs=self.remove_pairs)
        return GroupedBatches(triples, self, batch_size)

    @staticmethod
    def _get_batch_size(batch: GroupedBatch) -> int:
        return len(batch.queries)

    def _process_batch(
        self, batch: GroupedBatch, start: int, stop: int, label_smoothing: float = 0.0, slice_size: int | None = None
    ) -> Tensor:
        queries, answers = batch.queries[start:stop], batch.answers[start:stop, None]
        if batch.negatives is not None:
            scores = self.model.network(batch.graph, queries, torch.cat([answers, batch.negatives[start:stop]], dim=1))
            return self.model.loss.process_slcwa_scores(
                scores[:, :1], scores[:, 1:], label_smoothing=label_smoothing, num_entities=batch.graph.num_sources
            )
        scores = self.model.network(batch.graph, queries)
        known = batch.known.slice_queries(start, stop)
        is_excluded = torch.zeros_like(scores, dtype=torch.bool)
        is_excluded[known.rows(), known.entities] = True
        is_excluded.scatter_(1, answers, False)
        log_probabilities = scores.masked_fill(is_excluded, -torch.inf).log_softmax(dim=1)
        losses = -log_probabilities.gather(1, answers)[:, 0]
        if label_smoothing:
            uniform = -log_probabilities.masked_fill(is_excluded, 0).sum(dim=1) / (~is_excluded).sum(dim=1)
            losses = losses.lerp(uniform, label_smoothing)
        return losses.mean() if self.model.loss.reduction == "mean" else losses.sum()
