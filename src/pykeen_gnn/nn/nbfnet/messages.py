"""The messages of several queries along one graph."""

import copy
from functools import cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ...graph import Balls, Edges, expand_ranges
from ...ops import max_messages, sum_messages
from ...ops.messages import get_source_rows, sum_weighted_messages


class HiddenEdges(NamedTuple):
    """Edges that single queries do not see."""

    queries: Tensor
    sources: Tensor
    types: Tensor
    targets: Tensor


class Messages:
    """Aggregates states that have a row for each (query, entity) pair, or after :meth:`restrict` for each in a ball.

    :param graph: the edges, each with its inverse if any are ``hidden``
    :param sources: shape (queries,), the entities at which the queries start
    :param hidden: shape (queries,). A query does not see its source's edges of this type, nor their inverses.
    """

    def __init__(self, graph: Edges, sources: Tensor, hidden: Tensor | None = None) -> None:
        self.graph, self.sources, self.hidden = graph, sources, hidden
        self.hidden_edges = None if hidden is None else _find_hidden_edges(graph, sources, hidden)
        self.balls: Balls | None = None

    def restrict(self, balls: Balls) -> Self:
        """Return the messages into the rows of ``balls``, from the rows of the next smaller radius."""
        restricted = copy.copy(self)
        restricted.balls = balls
        return restricted

    def get_rows(self, queries: Tensor, entities: Tensor) -> Tensor:
        """Return the rows of (query, entity) pairs."""
        if self.balls is None:
            return queries * self.graph.num_sources + entities
        return self.balls.rows[queries, entities].long()

    def create_initial_states(self, boundary: Tensor) -> Tensor:
        """Return a row for each (query, entity) pair: ``boundary`` at the query's source, and 0 elsewhere."""
        states = boundary.new_zeros(len(boundary) * self.graph.num_sources, boundary.shape[1])
        return states.index_add_(0, get_source_rows(self.sources, self.graph), boundary)

    def compute_sums(self, x: Tensor, relations: Tensor, boundary: Tensor) -> Tensor:
        """Return :func:`~pykeen_gnn.ops.sum_messages`, without the hidden edges."""
        sums = sum_messages(x, relations, boundary, self.sources, self.graph, self.balls)
        if (edges := self.hidden_edges) is None:
            return sums
        rows = self.get_rows(edges.queries, edges.sources)
        states = x[rows.clamp(max=len(x) - 1)] * (rows < len(x))[:, None]
        return self.subtract_hidden(sums, states * relations[edges.queries, edges.types])

    def subtract_hidden(self, sums: Tensor, values: Tensor) -> Tensor:
        """Subtract a row of ``values`` at the target of each hidden edge."""
        assert self.hidden_edges is not None
        rows = self.get_rows(self.hidden_edges.queries, self.hidden_edges.targets)
        return sums.index_add(0, rows, values.to(sums.dtype), alpha=-1)

    def compute_maxima(self, x: Tensor, relations: Tensor, boundary: Tensor, *, additive: bool) -> Tensor:
        """Return the maxima of :func:`~pykeen_gnn.ops.max_messages`."""
        return self._find_maxima(x, relations, boundary, additive)[0]

    def _find_maxima(self, x: Tensor, relations: Tensor, boundary: Tensor, additive: bool) -> tuple[Tensor, Tensor]:
        hidden = torch.full_like(self.sources, -1) if self.hidden is None else self.hidden
        return max_messages(x, relations, boundary, self.sources, self.graph, hidden, additive=additive)

    @cached_property
    def counts(self) -> Tensor:
        """Shape (rows, 1). Each row's number of messages, with one for its boundary value."""
        counts = self.graph.get_visible_order("by_target").offsets.diff() + 1
        counts = counts.repeat(len(self.sources)) if self.balls is None else counts[self.balls.entities]
        if self.hidden_edges is None:
            return counts[:, None]
        return self.subtract_hidden(counts, torch.ones_like(self.hidden_edges.targets))[:, None]


class WeightedMessages(Messages):
    """Multiplies each message by its edge's weight of 1, so that a score has a gradient for every edge."""

    def __init__(self, graph: Edges, sources: Tensor, dtype: torch.dtype) -> None:
        super().__init__(graph, sources)
        self.weight = graph.get_visibility(dtype).requires_grad_()

    def compute_sums(self, x: Tensor, relations: Tensor, boundary: Tensor) -> Tensor:
        """Return the weighted sums."""
        return sum_weighted_messages(x, relations, boundary, self.sources, self.graph, self.weight)

    def compute_maxima(self, x: Tensor, relations: Tensor, boundary: Tensor, *, additive: bool) -> Tensor:
        """Return each maximum times its edge's weight."""
        maxima, winners = self._find_maxima(x, relations, boundary, additive)
        return maxima * torch.cat([self.weight, self.weight.new_ones(1)])[winners]  # -1 reads the boundary's 1


def _find_hidden_edges(graph: Edges, sources: Tensor, types: Tensor) -> HiddenEdges:
    offsets, table = graph.get_visible_order("by_source")
    degrees = offsets[sources + 1] - offsets[sources]
    queries, columns = torch.repeat_interleave(degrees), expand_ranges(offsets[sources], degrees)
    is_hidden = table[1, columns] == types[queries]
    queries, targets = queries[is_hidden], table[2, columns[is_hidden]].long()
    sources, types = sources[queries], types[queries]
    return HiddenEdges(
        queries.repeat(2), torch.cat([sources, targets]), torch.cat([types, types ^ 1]), torch.cat([targets, sources])
    )
