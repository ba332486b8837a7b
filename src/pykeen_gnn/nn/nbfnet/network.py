"""What the networks of NBFNet and ULTRA share: scoring any number of queries in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ...graph import Edges
from ...graph.edges import memoize
from ...graph.keys import pack, unpack
from ...ops import find_balls, has_cpu_kernels
from ...validation import check_positive
from ..chunks import divide_evenly
from .head import ScoreHead
from .layer import BellmanFordLayer
from .messages import WeightedMessages
from .propagation import Propagation, RelationEmbeddings

#: The elements of a chunk's states, summed over its layers. Training keeps three times as many for the backward pass.
_INFERENCE_ELEMENTS, _TRAINING_ELEMENTS, _GPU_ELEMENTS = 1 << 24, 1 << 26, 1 << 29
#: The memory of a layer's intermediate results, relative to that with a sum.
_MEMORY_FACTORS = {"sum": 1, "mean": 1.5, "max": 1.5, "pna": 12}
#: The sources from which the mean size of a ball is estimated.
_SAMPLE_SIZE = 32


class _DistinctQueries:
    """A batch's distinct queries, sorted by relation. The arguments are those of :meth:`BellmanFordNetwork.forward`."""

    def __init__(self, queries: Tensor, candidates: Tensor | None, hide: bool) -> None:
        keys, self._inverse = pack(queries[:, 1], queries[:, 0]).unique(return_inverse=True)
        self.relations, self._sources = unpack(keys)
        self._candidates, self._hide = candidates, hide
        #: The batch's rows, by their distinct query.
        self.order = self._inverse.argsort(stable=True)
        self._offsets = [0, *self._inverse.bincount().cumsum(0).tolist()]

    def score_chunk(self, propagation: Propagation, first: int, last: int, indices: Tensor) -> tuple[Tensor, Tensor]:
        """Return the batch's rows that have the distinct queries ``first`` to ``last``, and their scores."""
        rows = self.order[self._offsets[first] : self._offsets[last]]
        inputs = (self._sources[first:last], indices, self.relations[first:last] if self._hide else None)
        candidates = None if self._candidates is None else self._candidates[rows]
        if len(rows) == last - first:
            return rows, propagation.compute_scores(*inputs, candidates)
        scores, repeats = propagation.compute_scores(*inputs, None), self._inverse[rows] - first
        return rows, scores[repeats] if candidates is None else scores[repeats[:, None], candidates]


class BellmanFordNetwork(nn.Module, ABC):
    """A stack of :class:`BellmanFordLayer` and a score. A subclass provides the relations' embeddings.

    :param embedding_dim: d, the dimension of the states
    :param num_layers: the number of layers, which is the longest path that a score depends on
    :param layer_kwargs: for each layer
    """

    def __init__(self, embedding_dim: int, num_layers: int, **layer_kwargs: Any) -> None:
        super().__init__()
        check_positive(embedding_dim=embedding_dim, num_layers=num_layers)
        self.embedding_dim = embedding_dim
        self.layers: Any = nn.ModuleList(BellmanFordLayer(embedding_dim, **layer_kwargs) for _ in range(num_layers))
        self.head = ScoreHead(embedding_dim)

    @abstractmethod
    def get_group_keys(self, relations: Tensor) -> Tensor:
        """Return a non-decreasing function of directed relations that is equal for those with the same tables."""

    @abstractmethod
    def embed_relations(self, graph: Edges, relations: Tensor) -> RelationEmbeddings:
        """Return the embeddings for distinct, sorted, directed relations."""

    def reset_parameters(self) -> None:
        """Apply torch's default initialization to every part."""
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.LayerNorm | nn.Embedding):
                module.reset_parameters()

    def forward(self, graph: Edges, queries: Tensor, candidates: Tensor | None = None, *, hide: bool = False) -> Tensor:
        """Score the answers to queries. If they need several chunks, a backward pass computes each again.

        :param graph: each triple in both directions, with types 2r and 2r + 1
        :param queries: shape (B, 2): an entity and a directed relation
        :param candidates: shape (B, k), or ``None`` for all entities
        :param hide: whether a query (s, q) sees neither s's q-edges nor their inverses
        :return: a new tensor of shape (B, k)
        """
        batch = _DistinctQueries(queries, candidates, hide)
        ranges = list(self._plan_chunks(graph, batch.relations, hide))
        if not (torch.is_grad_enabled() and ranges):
            candidate_count = graph.num_sources if candidates is None else candidates.shape[1]
            scores = self.head.output.bias.new_empty(len(queries), candidate_count)
            for start, stop, size in ranges:
                for rows, values in self._iterate_scores(graph, batch, start, stop, size):
                    scores[rows] = values
            return scores

        def score_chunk(start: int, stop: int) -> Tensor:
            return next(self._iterate_scores(graph, batch, start, stop, stop - start))[1]

        chunks = [
            (first, min(first + size, stop)) for start, stop, size in ranges for first in range(start, stop, size)
        ]
        if len(chunks) <= 2:  # the estimate leaves that much room, and a second forward pass would cost a third more
            scores = score_chunk(0, len(batch.relations))
        else:
            scores = torch.cat([checkpoint(score_chunk, *chunk, use_reentrant=False) for chunk in chunks])
        return scores.index_select(0, batch.order.argsort())

    def _iterate_scores(
        self, graph: Edges, batch: _DistinctQueries, start: int, stop: int, chunk_size: int
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield rows of the batch and their scores, for a range of distinct queries that share their backgrounds."""
        distinct, indices = batch.relations[start:stop].unique_consecutive(return_inverse=True)
        propagation = Propagation(self.layers, self.head, self.embed_relations(graph, distinct), graph, stop - start)
        for first in range(start, stop, chunk_size):
            last = min(first + chunk_size, stop)
            yield batch.score_chunk(propagation, first, last, indices[first - start : last - start])

    def get_chunk_size(self, graph: Edges, group_size: int) -> int:
        """Return how many queries one backward pass takes at once, if they come in runs of one relation."""
        budget, query_rows, dense_rows = self._estimate_rows(graph, hide=False, backward=True)
        if not self.get_group_keys(torch.arange(graph.num_relations)).any():
            return max(1, int(max(budget - dense_rows, budget / 2) / query_rows))
        return max(1, int(budget / min(dense_rows, query_rows + dense_rows / group_size)))

    def _estimate_rows(self, graph: Edges, *, hide: bool, backward: bool) -> tuple[float, float, float]:
        """Return the rows of states, summed over the layers, that a chunk may have, a query has, and a background."""
        like, layer = self.head.output.bias, self.layers[0]
        elements = (_TRAINING_ELEMENTS if backward else _INFERENCE_ELEMENTS) if like.is_cpu else _GPU_ELEMENTS
        budget = elements / (max(self.embedding_dim, 16) * _MEMORY_FACTORS[layer.aggregator])
        dense_rows = len(self.layers) * max(graph.num_sources, graph.num_relations)
        if not (has_cpu_kernels(like) and layer.supports_differences(hides_edges=hide) and len(graph.source)):
            return budget, dense_rows, dense_rows

        def count_ball_rows() -> float:
            sources = graph.source[torch.linspace(0, len(graph.source) - 1, _SAMPLE_SIZE, dtype=torch.float64).long()]
            unhidden = graph.get_unfiltered()
            counts = [sum(find_balls(unhidden, part, len(self.layers)).count_rows()) for part in sources.split(4)]
            return sum(counts) / _SAMPLE_SIZE

        ball_rows = memoize(graph.structure_memo, ("ball rows", len(self.layers)), count_ball_rows)
        # A query also has its scores and its numbering of the entities, and its own tables.
        fixed_rows = graph.num_sources / 8 + len(self.layers) * graph.num_relations
        return budget, min(dense_rows, ball_rows + fixed_rows), dense_rows

    def _plan_chunks(self, graph: Edges, relations: Tensor, hide: bool) -> Iterator[tuple[int, int, int]]:
        """Cut sorted queries into ranges of whole groups. Yield each one's start, stop and chunk size."""
        budget, query_rows, dense_rows = self._estimate_rows(graph, hide=hide, backward=torch.is_grad_enabled())
        start = stop = 0
        used = 0.0
        for count in self.get_group_keys(relations).unique_consecutive(return_counts=True)[1].tolist():
            rows = min(count * dense_rows, count * query_rows + dense_rows)
            if stop > start and used + rows > budget:
                yield start, stop, divide_evenly(stop - start, budget / query_rows)
                start, used = stop, 0.0
            stop, used = stop + count, used + rows
        if stop > start:
            yield start, stop, divide_evenly(stop - start, budget / query_rows)

    def compute_edge_gradients(self, graph: Edges, source: int, relation: int, answer: int) -> list[Tensor]:
        """Return, for each layer, the gradient of an answer's score with respect to the weights of the edges."""
        sources, relations = (graph.source.new_tensor([value]) for value in (source, relation))
        with torch.no_grad():
            embeddings = self.embed_relations(graph, relations)
        boundary = embeddings.queries
        with torch.enable_grad():
            messages = [WeightedMessages(graph, sources, boundary.dtype) for _ in self.layers]
            x = messages[0].create_initial_states(boundary)
            for layer, table, weighted in zip(self.layers, embeddings.tables, messages, strict=True):
                x = layer(x, table, boundary, weighted)
            score = self.head(x[answer, None], boundary, torch.zeros_like(sources))
            return list(torch.autograd.grad(score, [weighted.weight for weighted in messages]))
