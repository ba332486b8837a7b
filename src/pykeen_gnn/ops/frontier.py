"""One step outwards from each query's frontier."""

import torch
from torch import Tensor

from ..graph import Adjacency, Expansion, Frontier
from .backend import get_backend


def expand_frontier(graph: Adjacency, frontier: Frontier, hidden: Tensor | None = None) -> Expansion:
    """List the edges that leave each query's entities, and number their targets.

    Time and memory are O(those edges), and the CPU also reserves one number per entity and thread.

    :param graph: the edges
    :param frontier: entities of that graph
    :param hidden: shape (queries, 2). A row (s, q) hides from its query all of s's q-edges, and their inverses.
    """
    count = len(frontier.offsets) - 1
    hidden = frontier.offsets.new_full((count, 2), -1) if hidden is None else hidden
    if hidden.shape != (count, 2):
        raise ValueError(f"Expected hidden ({count}, 2), but got {tuple(hidden.shape)}.")
    target_offsets, entities, previous, offsets, table = _expand_frontier(graph.offsets, graph.table, *frontier, hidden)
    return Expansion(frontier, Frontier(target_offsets, entities), previous, offsets, table)


@torch.library.custom_op("pykeen_gnn::expand_frontier", mutates_args=())
def _expand_frontier(
    starts: Tensor, edges: Tensor, offsets: Tensor, entities: Tensor, hidden: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    return get_backend(entities, also=torch.int64).expand_frontier(starts, edges, offsets, entities, hidden)


@_expand_frontier.register_fake
def _(starts: Tensor, edges: Tensor, offsets: Tensor, entities: Tensor, hidden: Tensor) -> tuple[Tensor, ...]:
    rows, columns = (torch.library.get_ctx().new_dynamic_size() for _ in range(2))
    targets = (torch.empty_like(offsets), entities.new_empty(rows), entities.new_empty(rows))
    return *targets, torch.empty_like(offsets), edges.new_empty(3, columns)
