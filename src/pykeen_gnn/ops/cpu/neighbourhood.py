"""Growing a sample of edges from the nodes that it has touched."""

import numpy as np
import torch
from torch import Tensor

from .launch import Array, sequential_kernel


def grow_sample(offsets: Tensor, table: Tensor, count: int) -> Tensor:
    """See :func:`pykeen_gnn.ops.sample_neighbourhood`. The table's second half of positions are the inverses."""
    sample = torch.empty(count, dtype=torch.long)
    # Each edge lies in the pool twice at most, so there are no more failed draws than successful ones.
    _grow_sample(sample, offsets, table, torch.randperm(len(offsets) - 1), torch.rand(2 * count, dtype=torch.float64))
    return sample


@sequential_kernel
def _grow_sample(sample: Array, offsets: Array, table: Array, seeds: Array, uniform: Array) -> None:
    edges = table.shape[1] // 2
    pool = np.empty(2 * edges, dtype=np.int32)  # the columns of the touched nodes that have not been drawn
    touched, taken = np.zeros(len(seeds), dtype=np.bool_), np.zeros(edges, dtype=np.bool_)
    size = filled = draws = seed = 0
    while filled < len(sample):
        if size == 0:
            node = seeds[seed]
            seed += 1
        else:
            index = int(uniform[draws] * size)
            draws, size, column = draws + 1, size - 1, pool[index]
            pool[index] = pool[size]
            edge, node = table[0, column] % edges, table[2, column]
            if not taken[edge]:
                taken[edge], sample[filled] = True, edge
                filled += 1
        if not touched[node]:
            touched[node] = True
            for column in range(offsets[node], offsets[node + 1]):
                pool[size] = column
                size += 1
