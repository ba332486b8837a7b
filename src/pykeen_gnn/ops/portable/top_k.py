"""The largest keys of each group, by stable sorts."""

import torch
from torch import Tensor

from ...graph import get_group_ids
from .precision import run_in_float32


@run_in_float32
def top_k(keys: Tensor, ids: Tensor, offsets: Tensor, fixed: Tensor, k: int, soft: bool) -> tuple[Tensor, Tensor]:
    """Return the kept rows, and the softmax of all rows if ``soft``."""
    groups = get_group_ids(offsets, len(keys))
    index = torch.arange(len(keys), device=keys.device) - (offsets[:-1] + fixed)[groups]
    kept = index < 0
    order = ids.argsort()
    order = order[keys.masked_fill(keys.isnan(), -torch.inf)[order].argsort(descending=True, stable=True)]
    order = order[(2 * groups + ~kept)[order].argsort(stable=True)]
    rows = order[index < k].sort().values
    if not soft:
        return rows, keys.new_empty(0)
    keys = keys.masked_fill(kept, -torch.inf)
    largest = keys.new_full(fixed.shape, -torch.inf).scatter_reduce_(0, groups, keys, "amax")
    powers = (keys - largest[groups]).exp_().masked_fill_(kept, 0)
    return rows, (powers / torch.zeros_like(largest).index_add_(0, groups, powers)[groups]).masked_fill_(kept, 0)


@run_in_float32
def top_k_gradient(grad: Tensor, probabilities: Tensor, rows: Tensor, softmax: Tensor, offsets: Tensor) -> Tensor:
    """Return the gradient of the keys from that of the kept rows' probabilities."""
    own = grad * probabilities
    groups = get_group_ids(offsets, len(softmax))
    totals = own.new_zeros(len(offsets) - 1).index_add_(0, groups.index_select(0, rows), own, alpha=-1)
    return totals.index_select(0, groups).mul_(softmax).index_add_(0, rows, own)
