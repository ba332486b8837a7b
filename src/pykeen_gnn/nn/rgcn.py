"""The R-GCN layer."""

import torch
from torch import Tensor, nn

from ..graph import NORMALIZERS, Edges, compute_normalizer_weights
from ..ops import Mask, matmul
from ..validation import resolve_name
from .activation import activate
from .attention import RelationAttention
from .dropout import Dropout
from .layer import MessageLayer, get_target_rows

EDGE_WEIGHTINGS = (*NORMALIZERS, "attention")


class RGCNLayer(MessageLayer):
    r"""One layer of R-GCN (Schlichtkrull et al., 2018).

    .. math:: h'_v = f\Big(W_0 h_v + \sum_r \sum_{u \in N_r(v)} \frac{1}{c_{v,r}} W_r h_u + b\Big)

    r runs over the relations and their inverses. With B bases, time is O(B · (edges · d + nodes · d · d')). With
    blocks of size k it is O(edges · d · k + nodes · d · d'). Full matrices, many bases and few blocks take
    O(edges · d + pairs · d · d'), for the (node, relation) pairs that have edges.

    :param input_dim: d
    :param output_dim: d'
    :param num_relations: R, without inverses
    :param weights: the 2R matrices, as :class:`FullWeights`, :class:`BasisWeights` or :class:`BlockWeights`
    :param edge_weighting: c. ``per_node`` counts all edges into v, ``per_direction`` those of r's direction, and
        ``per_relation`` or ``inverse_in_degree`` those of type r. ``inverse_out_degree`` counts u's outgoing edges of
        type r, and ``symmetric`` is the geometric mean of these last two. ``attention`` learns 1 / c. A module maps
        the ``source`` and ``target`` of one type's edges to 1 / c.
    :param activation: f; by default none
    :param self_loop: whether there is a :math:`W_0`. Without it, a self-loop can be one more type of edge.
    :param self_loop_dropout: dropout on the elements of :math:`W_0 h_v`
    :param use_bias: whether there is a b
    :param identity_start: whether :math:`W_0` starts as the identity, so that training starts near the decoder alone
    """

    def __init__(
        self,
        *,
        input_dim: int,
        output_dim: int,
        num_relations: int,
        weights: nn.Module,
        edge_weighting: str | nn.Module = "per_node",
        activation: nn.Module | None = None,
        self_loop: bool = True,
        self_loop_dropout: float = 0.2,
        use_bias: bool = True,
        identity_start: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(edge_weighting, str):
            edge_weighting = resolve_name("edge_weighting", edge_weighting, EDGE_WEIGHTINGS)
        self.output_dim, self.identity_start = output_dim, identity_start
        self.weights = weights
        self.edge_weighting = edge_weighting
        self.attention = RelationAttention(2 * num_relations, input_dim) if edge_weighting == "attention" else None
        self.self_loop = nn.Parameter(torch.empty(input_dim, output_dim)) if self_loop else None
        self.bias = nn.Parameter(torch.empty(output_dim)) if use_bias else None
        self.activation = nn.Identity() if activation is None else activation
        self.dropout = Dropout(self_loop_dropout)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw a Xavier-normal self-loop, or start it as the identity."""
        if self.self_loop is not None:
            (nn.init.eye_ if self.identity_start else nn.init.xavier_normal_)(self.self_loop)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def extra_repr(self) -> str:
        """Name the setting that no child module shows."""
        return f"edge_weighting={self.edge_weighting}" if isinstance(self.edge_weighting, str) else ""

    def compute_edge_weights(self, edges: Edges, dtype: torch.dtype) -> Tensor:
        """Return 1 / c. Attention depends on the nodes, and follows in :meth:`update`."""
        if self.attention is not None:
            return edges.get_visibility(dtype)
        if isinstance(self.edge_weighting, str):
            return compute_normalizer_weights(edges, self.edge_weighting, dtype)
        weight = edges.get_visibility(dtype)
        for positions in edges.by_relation.table[0].long().split(edges.by_relation.offsets.diff().tolist()):
            if len(kept := positions if edges.visible is None else positions[edges.visible[positions]]):
                weight[kept] = self.edge_weighting(edges.source[kept], edges.target[kept]).to(dtype)
        return weight

    def draw_mask(self, x: Tensor) -> Mask:
        """Draw the self-loop's dropout."""
        return self.dropout.mask((len(x), self.output_dim), x)

    def update(self, x: Tensor, z: Tensor, edges: Edges, weight: Tensor, mask: Mask) -> Tensor:
        """Return the targets' new embeddings."""
        own = get_target_rows(x, edges)
        if self.attention is not None:
            weight = self.attention(x, own, edges)
        total = self.weights(x, edges, weight)
        if self.self_loop is not None:
            total = matmul(own, self.self_loop, base=total, mask=mask)
        return activate(total, self.activation, self.bias)
