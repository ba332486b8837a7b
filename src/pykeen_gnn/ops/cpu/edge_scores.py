"""A dot product for each edge."""

import numpy as np
from torch import Tensor

from ...graph import EdgeOrder
from .launch import Array, kernel
from .team import ThreadContext, get_thread_range


def edge_scores(x: Tensor, blocks: Tensor, y: Tensor, offsets: Tensor, table: Tensor) -> Tensor:
    """See :func:`pykeen_gnn.ops.portable.edge_scores`."""
    out, shape = x.new_empty(table.shape[1]), (-1, blocks.shape[3])
    _compute_edge_scores(
        out, x.unflatten(1, shape), blocks, y.unflatten(1, shape), EdgeOrder(offsets, table).groups(), table
    )
    return out


@kernel
def _compute_edge_scores(
    team: ThreadContext, out: Array, x: Array, blocks: Array, y: Array, targets: Array, table: Array
) -> None:
    for edge in get_thread_range(team, len(targets)):
        relation, source, target = np.uint32(table[1, edge]), np.uint32(table[2, edge]), np.uint64(targets[edge])
        total = x.dtype.type(0)
        for i in range(blocks.shape[1]):
            for j in range(blocks.shape[2]):
                for k in range(blocks.shape[3]):
                    total += y[target, i, k] * blocks[relation, i, j, k] * x[source, j, k]
        out[table[0, edge]] = total
