"""A learned score of each entity as an answer to a relation, from its degrees alone."""

import torch
from torch import Tensor, nn

from ..graph import Adjacency, expand_ranges


class DegreePrior(nn.Module):
    """A weighted sum of log(1 + n), whether n is above 0, and a constant.

    n is the number of edges of the query's directed relation that enter the entity. The weights depend on that
    relation, and not on any entity, so they carry over to another graph.

    :param num_relations: R, without inverses
    """

    def __init__(self, num_relations: int) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.empty(3))
        self.offsets = nn.Parameter(torch.empty(2 * num_relations, 3))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Start near the logarithm of n."""
        self.shared.copy_(torch.tensor([1.0, 2.0, -4.0]))
        self.offsets.zero_()

    def forward(self, graph: Adjacency, queries: Tensor, *, hide: bool = False) -> Tensor:
        """Return scores of shape (B, nodes). With ``hide``, a query (s, q) does not count s's q-edges."""
        sources, relations = queries.T.contiguous()
        distinct, indices = relations.unique(return_inverse=True)
        slots = distinct.new_full((graph.num_types,), -1)
        slots[distinct] = torch.arange(len(distinct), device=distinct.device)
        edge_slots = slots.index_select(0, graph.table[1])
        edges = (edge_slots >= 0).nonzero()[:, 0]
        keys = edge_slots[edges] * graph.num_nodes + graph.table[2, edges]
        counts = keys.bincount(minlength=len(distinct) * graph.num_nodes).view(len(distinct), graph.num_nodes)
        counts = counts.to(self.shared.dtype).index_select(0, indices)
        if hide:
            degrees = graph.offsets[sources + 1] - graph.offsets[sources]
            rows, edges = torch.repeat_interleave(degrees), expand_ranges(graph.offsets[sources], degrees)
            is_own = graph.table[1, edges] == relations[rows]
            counts.index_put_((rows, graph.table[2, edges].long()), -is_own.to(counts.dtype), accumulate=True)
        slope, step, constant = (self.shared + self.offsets.index_select(0, relations)).T[..., None]
        return slope * counts.log1p() + step * counts.sign() + constant
