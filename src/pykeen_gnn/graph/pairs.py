"""The (node, relation) pairs that have edges, and routes through them."""

from typing import NamedTuple

import torch
from torch import Tensor

from .edges import Edges, memoize
from .keys import pack, unpack


class Pairs(NamedTuple):
    """Distinct (node, relation) pairs, in the order of their relations."""

    #: Shape (edges,), the pair that each edge belongs to.
    of_edge: Tensor
    node: Tensor
    relation: Tensor

    @classmethod
    def find(cls, node: Tensor, relation: Tensor) -> Pairs:
        """Group edges by one node and the relation of each."""
        keys, of_edge = pack(relation, node).unique(return_inverse=True)
        relations, nodes = unpack(keys)
        return cls(of_edge, nodes, relations)


def pairs(edges: Edges, end: str) -> Pairs:
    """Return the pairs at the edges' ``source`` or ``target``, hidden edges included."""
    return memoize(edges.structure_memo, ("pairs", end), lambda: Pairs.find(getattr(edges, end), edges.relation))


class Routes(NamedTuple):
    """Each edge as two hops, source to pair to target, so that a relation's matrix is applied once per pair.

    A relation uses the pairs of whichever end has fewer. On FB15k-237 that is less than half of the targets' pairs.
    """

    gather: Edges
    scatter: Edges
    #: For each edge of the two hops, the position of its weight. The position after the last edge denotes the weight 1.
    gather_weight: Tensor
    scatter_weight: Tensor
    #: The number of pairs of each relation.
    sizes: list[int]


def routes(edges: Edges) -> Routes:
    """Return the routes of all edges, hidden ones included."""
    return memoize(edges.structure_memo, "routes", lambda: _find_routes(edges))


def _find_routes(edges: Edges) -> Routes:
    sources, targets = (
        pairs(edges, end).relation.bincount(minlength=edges.num_relations) for end in ("source", "target")
    )
    sums_first = targets <= sources
    at_target = sums_first[edges.relation]
    stops = Pairs.find(torch.where(at_target, edges.target, edges.source), edges.relation)

    def create_hop(end: Tensor, carried: Tensor, copied: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """List node, pair and weight of the edges that this hop carries, then of the pairs that it only copies."""
        carried = carried.nonzero()[:, 0]
        copied = copied.nonzero()[:, 0]
        node = torch.cat([end[carried], stops.node[copied]])
        pair = torch.cat([stops.of_edge[carried], copied])
        return node, pair, torch.cat([carried, torch.full_like(copied, len(end))])

    source, entered, first = create_hop(edges.source, at_target, ~sums_first[stops.relation])
    target, left, second = create_hop(edges.target, ~at_target, sums_first[stops.relation])
    return Routes(
        Edges.create_untyped(source, entered, num_sources=edges.num_sources, num_targets=len(stops.node)),
        Edges.create_untyped(left, target, num_sources=len(stops.node), num_targets=edges.num_targets),
        first,
        second,
        torch.minimum(sources, targets).tolist(),
    )
