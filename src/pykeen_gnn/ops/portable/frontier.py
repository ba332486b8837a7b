"""Frontier expansion by sorting (query, entity) keys."""

import torch
from torch import Tensor

from ...graph import Frontier, expand_ranges
from ...graph.keys import pack, unpack


def expand_frontier(
    starts: Tensor, edges: Tensor, offsets: Tensor, entities: Tensor, hidden: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Return the targets' offsets, entities and previous rows, and the edges' offsets and table."""
    frontier = Frontier(offsets, entities)
    degrees = starts[entities + 1] - starts[entities]
    columns = expand_ranges(starts[entities], degrees)
    source = torch.repeat_interleave(degrees, output_size=len(columns))
    relation, end = edges[1:, columns].long()
    query = frontier.queries()[source]
    s, q = hidden[query].unbind(dim=1)
    visible = ~(((entities[source] == s) & (relation == q)) | ((end == s) & (relation == q ^ 1)))
    end = end.where(visible, entities[source])  # a hidden edge reaches no new entity
    keys, key_of = torch.cat([frontier.keys(), pack(query, end)]).unique(return_inverse=True)
    positions = torch.arange(len(key_of), device=keys.device)
    first = torch.empty_like(keys).scatter_reduce_(0, key_of, positions, "amin", include_self=False)
    owners, reached = unpack(keys)
    order = (owners * len(key_of) + first).argsort()
    target = order.argsort()[key_of[len(entities) :]].where(visible, -1)
    queries = torch.arange(len(offsets), device=keys.device)
    return (
        torch.searchsorted(keys, pack(queries, 0)),
        reached[order],
        first.where(first < len(entities), -1)[order],
        torch.searchsorted(query, queries),
        torch.stack([source, relation, target]).int(),
    )
