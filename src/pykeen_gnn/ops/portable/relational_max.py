"""The maximum over relations, from the sum of each (target, relation) pair that has edges."""

from importlib.util import find_spec

import torch
from torch import Tensor

from ...graph import EdgeOrder
from ...graph.keys import pack, unpack
from . import chunks
from .chunks import iterate_edge_chunks
from .precision import run_in_float32

_HAS_SCATTER = find_spec("torch_scatter") is not None


@run_in_float32
def relational_max(x: Tensor, weight: Tensor, visible: Tensor, offsets: Tensor, table: Tensor) -> tuple[Tensor, Tensor]:
    """Return the maxima and the relations that have them, or 0 and -1, for edges that are sorted by target."""
    kept = visible[table[0]]
    keys, sizes = pack(EdgeOrder(offsets, table).groups(), table[1])[kept].unique_consecutive(return_counts=True)
    by_pair = torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])
    visible_table = table[:, kept]
    targets, relations = unpack(keys)
    relations = torch.cat([relations, keys.new_full((1,), -1)]).int()
    maxima = []
    winners = []
    for part in x.split(max(1, chunks.CHUNK_ELEMENTS // max(1, len(keys))), dim=1):  # bounds the pairs' sums
        sums = x.new_zeros(len(keys), part.shape[1])
        for pair, edge, _, source in iterate_edge_chunks(by_pair, visible_table, part.shape[1]):
            sums.index_add_(0, pair, part[source].mul_(weight[edge, None]))
        largest, pair = _scatter_max(sums, targets, len(offsets) - 1)
        maxima.append(largest)
        winners.append(relations[pair])
    return torch.cat(maxima, dim=1), torch.cat(winners, dim=1)


def _scatter_max(x: Tensor, group: Tensor, num_groups: int) -> tuple[Tensor, Tensor]:
    """Return each sorted group's maxima and their first rows. An empty group gets 0 and the number of rows."""
    if _HAS_SCATTER:
        from torch_scatter import segment_max_coo

        return segment_max_coo(x, group, dim_size=num_groups)
    index = group[:, None].expand_as(x)
    largest = x.new_zeros(num_groups, x.shape[1]).scatter_reduce_(0, index, x, "amax", include_self=False)
    rows = torch.where(x == largest[group], torch.arange(len(x), device=x.device)[:, None], len(x))
    return largest, rows.new_full(largest.shape, len(x)).scatter_reduce_(0, index, rows, "amin")


@run_in_float32
def relational_max_gradients(
    grad: Tensor, winner: Tensor, x: Tensor, weight: Tensor, visible: Tensor, offsets: Tensor, table: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the gradients of ``x`` and ``weight``, for edges that are sorted by source."""
    grad_x = x.new_zeros(x.shape)
    grad_weight = weight.new_empty(weight.shape)
    for source, edge, relation, target in iterate_edge_chunks(offsets, table, x.shape[1]):
        won = grad[target].mul_((winner[target] == relation[:, None]) & visible[edge, None])
        grad_weight[edge] = (won * x[source]).sum(dim=1)
        grad_x.index_add_(0, source, won.mul_(weight[edge, None]))
    return grad_x, grad_weight
