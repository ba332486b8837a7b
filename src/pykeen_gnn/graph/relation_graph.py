"""ULTRA's graph of relations."""

import numpy as np
import torch
lazy from scipy import sparse

from .edges import Edges

#: Head to head, tail to tail, head to tail and tail to head.
RELATION_GRAPH_TYPES = 4


def create_relation_graph(edges: Edges) -> Edges:
    """Link each two directed relations that share an entity, by an edge whose type says at which ends.

    With H and T the sets of a relation's sources and targets, r′ sends to r by type 0 if H(r) meets H(r′), by type 1
    if T(r) meets T(r′), by type 2 if H(r) meets T(r′), and by type 3 if T(r) meets H(r′).

    :param edges: each triple in both directions, with types 2r and 2r + 1. Hidden edges count too.
    """
    count = edges.num_relations
    coordinates = (edges.source.cpu().numpy(), edges.relation.cpu().numpy())
    incidence = sparse.csr_array((np.ones(len(edges.source), bool), coordinates), shape=(edges.num_sources, count))
    target, source = (torch.from_numpy(ids).to(edges.source) for ids in (incidence.T @ incidence).nonzero())
    return Edges(
        source=torch.cat([source, source ^ 1, source ^ 1, source]),
        relation=torch.arange(RELATION_GRAPH_TYPES, device=source.device).repeat_interleave(len(source)),
        target=torch.cat([target, target ^ 1, target, target ^ 1]),
        sizes=(count, RELATION_GRAPH_TYPES, count),
    )
