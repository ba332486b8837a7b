"""The edges that leave each node, and the sets of nodes that queries have reached."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from .answers import add_inverse_edges
from .edges import EdgeOrder, check_ids, expand_ranges, get_group_ids
from .keys import pack


class Adjacency(NamedTuple):
    """Edges by source: types 2r and 2r + 1 for the two directions of a triple, and type 2R from each node to itself."""

    #: Shape (nodes + 1,). Node ``v`` has columns ``offsets[v]:offsets[v + 1]`` of the table.
    offsets: Tensor
    #: Shape (3, edges), int32. Each edge's triple (the number of triples for a self edge), its type and its target.
    table: Tensor
    num_types: int
    #: The mean degree at an edge's end, by which a frontier grows at first.
    fan_out: float

    @classmethod
    def from_triples(
        cls, triples: Tensor, *, num_nodes: int, num_relations: int, max_degree: int | None = None
    ) -> Self:
        """Index (head, relation, tail) rows. A node with over ``max_degree`` edges keeps that many, evenly spaced."""
        if 2 * len(triples) + num_nodes >= 2**31:
            raise ValueError("A graph holds fewer than 2^31 edges and nodes.")
        check_ids(triples[:, ::2], num_nodes)
        check_ids(triples[:, 1], num_relations)
        nodes = torch.arange(num_nodes, device=triples.device)
        loops = torch.stack([nodes, torch.full_like(nodes, 2 * num_relations), nodes], dim=1)
        source, relation, target = torch.cat([add_inverse_edges(triples), loops]).T
        offsets, table = EdgeOrder.sort(source, num_nodes, relation, target)
        table[0] = torch.where(table[0] < len(triples), table[0], table[0] - len(triples)).clamp_(max=len(triples))
        if max_degree is not None:
            degrees = offsets.diff()
            counts = degrees.clamp(max=max_degree + 1)
            node = torch.repeat_interleave(counts)
            steps = expand_ranges(torch.ones_like(counts), counts)
            table = table[:, offsets[node] + steps * degrees[node] // counts[node] - 1]  # the self edge is the last
            offsets = torch.cat([offsets[:1], counts.cumsum(0)])
        return cls(offsets, table, 2 * num_relations + 1, float(offsets.diff().square().sum()) / max(1, table.shape[1]))

    @property
    def num_nodes(self) -> int:
        """The number of nodes, isolated ones included."""
        return len(self.offsets) - 1

    def filter_edges(self, facts: Tensor) -> Adjacency:
        """Return the graph of the triples for which ``facts`` is true. Nothing is sorted again."""
        offsets, table = EdgeOrder(self.offsets, self.table).select(torch.cat([facts, facts.new_ones(1)]))
        return self._replace(offsets=offsets, table=table)


class Frontier(NamedTuple):
    """Distinct entities for each of several queries. A *row* is a position in :attr:`entities`."""

    #: Shape (queries + 1,). Query ``i`` has rows ``offsets[i]:offsets[i + 1]``.
    offsets: Tensor
    entities: Tensor

    @classmethod
    def at(cls, entities: Tensor) -> Self:
        """Start one query at each entity."""
        return cls(torch.arange(len(entities) + 1, device=entities.device), entities.contiguous())

    def queries(self) -> Tensor:
        """Return the query of each row."""
        return get_group_ids(self.offsets, len(self.entities))

    def keys(self) -> Tensor:
        """Return a number for each row that tells its query and its entity."""
        return pack(self.queries(), self.entities)

    def take(self, rows: Tensor) -> Frontier:
        """Keep some rows, given in ascending order."""
        return Frontier(torch.searchsorted(rows, self.offsets), self.entities.index_select(0, rows))


class Expansion(NamedTuple):
    """The edges that leave a frontier, and where they lead."""

    sources: Frontier
    #: For each query its sources, in their order, and then the other targets in the order of their first edges.
    targets: Frontier
    #: Shape (targets,). The same entity's row among the sources, or -1.
    previous: Tensor
    #: Shape (queries + 1,). Query ``i`` has columns ``offsets[i]:offsets[i + 1]`` of the table.
    offsets: Tensor
    #: Shape (3, edges), int32. Each edge's source row, its type, and its target row, or -1 if it is hidden.
    table: Tensor
