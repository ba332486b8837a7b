"""A graph with one typed edge per triple."""

import copy
from typing import Self

import torch
from torch import Tensor

from .edges import Edges, memoize
from .keys import find
from .weights import DEGREE_WEIGHTINGS, compute_degree_weights


def create_directed_edges(triples: Tensor, num_nodes: int, num_relations: int) -> Edges:
    """Return each (head, relation, tail) row as an edge of type 2r, and in the second half its inverse, of 2r + 1."""
    head, relation, tail = triples.unbind(dim=1)
    ends = {"source": torch.cat([head, tail]), "target": torch.cat([tail, head])}
    return Edges(
        relation=torch.cat([2 * relation, 2 * relation + 1]), sizes=(num_nodes, 2 * num_relations, num_nodes), **ends
    )


class RelationalGraph(Edges):
    """Directed, typed edges among one set of nodes, of which some may be hidden.

    :param source: shape (edges,), the node that each edge leaves
    :param relation: shape (edges,), each edge's type
    :param target: shape (edges,), the node that each edge enters
    :param num_nodes: the number of nodes, isolated ones included
    :param num_relations: the number of types, unused ones included
    """

    def __init__(self, *, source: Tensor, relation: Tensor, target: Tensor, num_nodes: int, num_relations: int) -> None:
        if num_nodes**2 * num_relations >= 2**63:
            raise ValueError("A graph holds fewer than 2^31 edges and nodes, with nodes² x relations below 2^63.")
        super().__init__(source=source, relation=relation, target=target, sizes=(num_nodes, num_relations, num_nodes))
        self.num_nodes = num_nodes
        self._by_relation_reversed = self.by_relation._replace(table=self.by_relation.table[[0, 2, 1]])
        self._keys, self._key_of_edge = self._pack_keys(self.source, self.relation, self.target).unique(
            return_inverse=True
        )
        self._structure_memo_reversed: dict[object, object] = {}
        self._is_reversed = False

    @classmethod
    def from_triples(cls, triples: Tensor, *, num_nodes: int, num_relations: int) -> Self:
        """Make an edge from head to tail for each (head, relation, tail) row."""
        head, relation, tail = triples.unbind(dim=1)
        return cls(source=head, relation=relation, target=tail, num_nodes=num_nodes, num_relations=num_relations)

    def _pack_keys(self, source: Tensor, relation: Tensor, target: Tensor) -> Tensor:
        return (source * self.num_relations + relation) * self.num_nodes + target

    def reversed(self) -> Self:
        """Return the graph with every edge turned around. Nothing is sorted or copied."""
        graph = copy.copy(self)
        graph.source, graph.target = self.target, self.source
        graph.by_source, graph.by_target = self.by_target, self.by_source
        graph.by_relation, graph._by_relation_reversed = self._by_relation_reversed, self.by_relation
        graph.structure_memo, graph._structure_memo_reversed = self._structure_memo_reversed, self.structure_memo
        graph.weight_memo = self.weight_memo.setdefault("reversed", {})
        graph._is_reversed = not self._is_reversed
        return graph

    def to_bidirectional(self) -> Edges:
        """Return each edge of type r as type 2r, followed in the second half by its inverse, of type 2r + 1."""

        def add_inverses() -> Edges:
            triples = torch.stack([self.source, self.relation, self.target], 1)
            return create_directed_edges(triples, self.num_nodes, self.num_relations)

        edges = memoize(self.structure_memo, "both ways", add_inverses)
        return edges.filter_edges(None if self.visible is None else self.visible.repeat(2))

    def without(self, triples: Tensor) -> Self:
        """Return the graph with every copy of the given (source, relation, target) rows hidden.

        Only the weights change, so nothing is sorted again. Rows that are not edges are ignored.
        """
        if not len(self._keys):
            return self
        keys = self._pack_keys(*(triples.flip(1) if self._is_reversed else triples).unbind(dim=1))
        position, found = find(self._keys, keys)
        kept = self._keys.new_ones(len(self._keys) + 1, dtype=torch.bool)  # the last one takes the absent rows
        kept.index_fill_(0, position.where(found, len(self._keys)), False)
        return self.filter_edges(kept.index_select(0, self._key_of_edge))

    def weights(self, weighting: str, dtype: torch.dtype = torch.float32) -> Tensor:
        """Return each edge's weight by degrees that count visible edges only. Hidden edges get 0."""
        ends = zip((self.source, self.target), DEGREE_WEIGHTINGS[weighting], strict=True)
        factors = [(end, self.num_nodes, power) for end, power in ends]
        return memoize(self.weight_memo, (weighting, dtype), lambda: compute_degree_weights(self, factors, dtype))
