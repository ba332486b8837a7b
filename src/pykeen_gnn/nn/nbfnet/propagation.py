"""Propagating queries as their differences to a background, for as many layers as that is cheaper.

The *background* is the network's state without any source entity. After l layers a query's states differ from it only
within l hops of its source, so this is exact.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from ...graph import Balls, Edges
from ...ops import add_gathered_rows, find_balls, has_cpu_kernels
from .head import ScoreHead
from .layer import BackgroundLayer, BellmanFordLayer
from .messages import Messages

#: A layer on differences costs these fractions of a dense layer, for all entities as its inputs and as its outputs.
_INPUT_COST, _OUTPUT_COST = 0.5, 0.9
#: With more backgrounds for each query than this, every layer is dense.
_MAX_BACKGROUND_FRACTION = 0.7


class RelationEmbeddings(NamedTuple):
    """What some distinct directed relations determine. Relations of one *group* share their tables and background."""

    #: Shape (relations, d). Each relation's embedding as a query.
    queries: Tensor
    #: For each layer, shape (groups, types, d).
    tables: Sequence[Tensor]
    #: Shape (relations,).
    groups: Tensor


class Propagation:
    """Scores chunks of queries that share some backgrounds, which are computed on first use.

    :param layers: the network's layers
    :param head: its score
    :param embeddings: for the queries' relations
    :param graph: the edges
    :param query_count: the number of queries in all chunks, over which the backgrounds' cost is spread
    """

    def __init__(
        self,
        layers: Sequence[BellmanFordLayer],
        head: ScoreHead,
        embeddings: RelationEmbeddings,
        graph: Edges,
        query_count: int,
    ) -> None:
        self._layers, self._head, self._embeddings, self._graph = layers, head, embeddings, graph
        self._group_count = len(embeddings.tables[0])
        self._background_fraction = self._group_count / query_count
        self._background_layers: list[BackgroundLayer] = []
        self._background_states: list[Tensor] = []
        self._background_scores: dict[int, Tensor] = {}

    def compute_scores(
        self, sources: Tensor, indices: Tensor, hidden: Tensor | None, candidates: Tensor | None
    ) -> Tensor:
        """Return scores of shape (queries, k).

        :param sources: shape (queries,), each query's entity
        :param indices: shape (queries,), each query's relation among the embeddings
        :param hidden: see :class:`Messages`
        :param candidates: shape (queries, k), or ``None`` for all entities
        """
        boundary, groups = self._embeddings.queries[indices], self._embeddings.groups[indices]
        tables = [table.index_select(0, groups) for table in self._embeddings.tables]
        messages = Messages(self._graph, sources, hidden)
        balls = self._select_balls(messages, boundary)
        if balls is None:
            depth, x = 0, messages.create_initial_states(boundary)
        else:
            depth = balls.radius
            differences = self._propagate_differences(boundary, tables, messages, balls, groups)
            if depth == len(self._layers):
                return self._score_differences(differences, balls, indices, candidates)
            x = self._add_background(differences, balls, groups, torch.arange(self._graph.num_sources)[None])
        for layer, table in zip(self._layers[depth:], tables[depth:], strict=True):
            x = layer(x, table, boundary, messages)
        if candidates is not None:
            queries = torch.arange(len(sources), device=sources.device)[:, None]
            x = x.index_select(0, messages.get_rows(queries, candidates).flatten())
        return self._score_rows(x, indices)

    def _select_balls(self, messages: Messages, boundary: Tensor) -> Balls | None:
        """Return the balls up to the last layer that is cheaper on differences, or ``None`` if there is none."""
        is_linear = self._layers[0].supports_differences(hides_edges=messages.hidden is not None)
        if not (is_linear and has_cpu_kernels(boundary)) or self._background_fraction > _MAX_BACKGROUND_FRACTION:
            return None
        balls = find_balls(self._graph, messages.sources, len(self._layers))
        fractions = [count / balls.rows.numel() for count in balls.count_rows()]
        costs = [self._background_fraction + _INPUT_COST * a + _OUTPUT_COST * b for a, b in pairwise(fractions)]
        depth = sum(cost < 1 for cost in costs)
        return balls.restrict(depth) if depth else None

    def _get_dense_rows(self, balls: Balls, blocks: Tensor) -> Tensor:
        """Return each row's index in a table that has all entities for each block. ``blocks`` has one per query."""
        return balls.expand_query_values(blocks * self._graph.num_sources).add_(balls.entities)

    def _propagate_differences(
        self, boundary: Tensor, tables: Sequence[Tensor], messages: Messages, balls: Balls, groups: Tensor
    ) -> Tensor:
        rows, x = self._get_dense_rows(balls, groups), boundary
        counts = balls.count_rows()[1:]
        self._get_background_states(len(counts))
        for index, count in enumerate(counts):
            restricted, background = messages.restrict(balls.restrict(index + 1)), self._background_layers[index]
            x = self._layers[index].update_differences(x, tables[index], boundary, restricted, background, rows[:count])
        return x

    def _get_background_states(self, depth: int) -> Tensor:
        """Return the states after ``depth`` layers, with a row for each (group, entity) pair."""
        states, tables, queries = self._background_states, self._embeddings.tables, self._embeddings.queries
        if not states:
            states.append(queries.new_zeros(self._group_count * self._graph.num_sources, queries.shape[1]))
        for index in range(len(self._background_layers), depth):
            messages = Messages(self._graph, torch.zeros(self._group_count, dtype=torch.long))
            new, background = self._layers[index].update_background(states[-1], tables[index], messages)
            states.append(new)
            self._background_layers.append(background)
        return states[depth]

    def _add_background(self, differences: Tensor, balls: Balls, groups: Tensor, entities: Tensor) -> Tensor:
        """Return the states of ``entities``, whose shape broadcasts to (queries, k), with a row for each pair."""
        background = self._get_background_states(balls.radius)
        background_rows = groups[:, None] * self._graph.num_sources + entities
        rows = balls.rows.gather(1, entities.expand_as(background_rows))
        return add_gathered_rows(background, background_rows.flatten(), differences, rows.flatten())

    def _score_rows(self, x: Tensor, indices: Tensor) -> Tensor:
        """Score states that have equally many rows for each query."""
        rows = indices[:, None].expand(-1, len(x) // len(indices)).flatten()
        return self._head(x, self._embeddings.queries, rows).view(len(indices), -1)

    def _score_differences(
        self, differences: Tensor, balls: Balls, indices: Tensor, candidates: Tensor | None
    ) -> Tensor:
        background, groups = self._background_states[-1], self._embeddings.groups[indices]
        if candidates is not None:
            return self._score_rows(self._add_background(differences, balls, groups, candidates), indices)
        x = add_gathered_rows(
            background, self._get_dense_rows(balls, groups), differences, torch.arange(len(differences))
        )
        inner_scores = self._head(x, self._embeddings.queries, balls.expand_query_values(indices))
        by_group = background.unflatten(0, (self._group_count, -1)).unbind()
        for index, group in zip(indices.tolist(), groups.tolist(), strict=True):
            if index not in self._background_scores:
                self._background_scores[index] = self._score_rows(by_group[group], torch.tensor([index]))
        scores = torch.cat([self._background_scores[index] for index in indices.tolist()])
        rows = self._get_dense_rows(balls, torch.arange(len(indices)))
        return scores.flatten().index_copy(0, rows, inner_scores).view(scores.shape)
