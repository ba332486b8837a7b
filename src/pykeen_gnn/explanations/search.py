"""The strongest paths in one query's propagation."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

#: Partial paths after which the search gives up. Only an answer with few paths behind a dense cluster takes so many.
_MAX_PARTIAL_PATHS = 50_000


class TraversedEdge(NamedTuple):
    """An edge, by ids, and the layer that followed it."""

    source: int
    relation: int
    target: int
    layer: int
    strength: float | None


class LayerEdges(NamedTuple):
    """The edges that one layer follows, self edges included."""

    #: For each edge: its row among the entities that the previous layer kept, its type, and its row among the targets.
    source_rows: np.ndarray
    types: np.ndarray
    target_rows: np.ndarray
    #: For each edge, in [0, 1].
    strengths: np.ndarray
    source_entities: np.ndarray
    #: The targets that this layer keeps.
    kept_rows: np.ndarray


class _Inbound:
    """A layer's edges, by the kept row that they enter. A self edge has strength 1."""

    def __init__(self, layer: LayerEdges, before: np.ndarray, self_type: int) -> None:
        self.source, self.relation, self._target, strengths, self.entities, self._rows = layer
        self.strength = np.where(self.relation == self_type, 1.0, strengths)
        #: The strength of the best walk from the query's entity that ends with each edge, and at each kept row.
        self.through = before[self.source] * self.strength
        best = np.zeros(max(self._target.max(), self._rows.max()) + 1)
        np.maximum.at(best, self._target, self.through)
        self.best = best[self._rows]

    def get_incoming_edges(self, row: int) -> Iterator[tuple[int, int, int, float, float]]:
        """Yield each edge's source row and entity, its type, its strength, and that of the best walk through it."""
        edges = np.flatnonzero(self._target == self._rows[row])
        rows = self.source[edges]
        columns = (rows, self.entities[rows], self.relation[edges], self.strength[edges], self.through[edges])
        return zip(*(column.tolist() for column in columns), strict=True)


def find_strongest_paths(
    layers: Sequence[LayerEdges], entities: np.ndarray, answer: int, *, self_type: int
) -> Iterator[tuple[TraversedEdge, ...]]:
    """Yield the distinct paths from a query's entity to an answer, by falling product of their edges' strengths.

    A path repeats no entity, except that it may end where it began. It may wait at an entity for some layers, and is
    timed so that it is strongest.

    :param layers: the propagation of one query, with nothing hidden
    :param entities: those that the last layer keeps
    :param answer: an entity
    :param self_type: the type of self edges
    """
    inbound: list[_Inbound] = []
    for layer in layers:
        inbound.append(_Inbound(layer, inbound[-1].best if inbound else np.ones(1), self_type))
    start, order = int(inbound[0].entities[0]), itertools.count()
    seen: set[object] = set()
    # Paths grow backwards. Each is ranked by its best completion, so whole ones leave the heap in order.
    rows = np.flatnonzero(entities == answer).tolist()
    heap: list[tuple[float, int, int, int, float, tuple[TraversedEdge, ...]]] = [
        (-1, len(layers), 0, row, 1, ()) for row in rows
    ]
    while heap and len(seen) < _MAX_PARTIAL_PATHS:
        _, depth, _, row, weight, hops = heapq.heappop(heap)
        if (state := (depth, tuple(hop[:3] for hop in hops))) in seen:
            continue
        seen.add(state)
        if depth == 0:
            yield from [hops] if hops else []
            continue
        here = hops[0].source if hops else answer
        visited = {answer, *(hop.source for hop in hops)} - {start}
        for source_row, source, relation, strength, through in inbound[depth - 1].get_incoming_edges(row):
            if relation == self_type:
                longer = hops
            elif source in visited or (hops and here == start):
                continue
            else:
                longer = (TraversedEdge(source, relation, here, depth, strength), *hops)
            heapq.heappush(heap, (-weight * through, depth - 1, next(order), source_row, weight * strength, longer))
