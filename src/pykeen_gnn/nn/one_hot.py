"""R-GCN's first layer on featureless nodes."""

import math

import torch
from torch import Tensor, nn

from ..graph import Edges
from ..ops import relational_product
from ..ops.padding import LANES


class OneHotWeights(nn.Module):
    r"""R-GCN's matrices for one-hot input, where a message is a lookup.

    .. math:: h_v = \sum_{e: u \to v} w_e W_{r_e}[u], \qquad W_r[u] = \sum_b a_{rb} V_b[u]

    No :math:`W_r` is formed: time is O(edges · B · d) and memory at most O((rows + targets) · B · d).

    :param num_rows: the sources. Without bases, a source must be one (node, relation) pair, whose row is its message.
    :param num_nodes: the length of a one-hot vector, which sets the initial scale
    :param num_relations: the types of edges
    :param output_dim: d
    :param num_bases: B
    """

    def __init__(
        self, *, num_rows: int, num_nodes: int, num_relations: int, output_dim: int, num_bases: int | None
    ) -> None:
        super().__init__()
        self.output_dim = output_dim
        self.table = nn.Parameter(torch.empty(num_rows, (num_bases or 1) * output_dim))
        self.coefficients = nn.Parameter(torch.empty(num_relations, num_bases)) if num_bases else None
        nn.init.normal_(self.table, std=math.sqrt(2 / (num_nodes + output_dim)))
        if self.coefficients is not None:
            nn.init.xavier_normal_(self.coefficients)

    def forward(self, edges: Edges, weight: Tensor) -> Tensor:
        """Return each target's sum, shape (targets, d)."""
        if self.coefficients is None:
            scales = self.table.new_ones(edges.num_relations, self.output_dim)
        else:
            scales = self.coefficients.repeat_interleave(self.output_dim, dim=1)
        # The op sums over the bases itself, unless they are so narrow that it would pad the whole table.
        dimension = self.output_dim if self.output_dim >= LANES else scales.shape[1]
        sums = relational_product(self.table, scales.view(len(scales), 1, -1, dimension), edges, weight)
        return sums.unflatten(1, (-1, self.output_dim)).sum(dim=1)
