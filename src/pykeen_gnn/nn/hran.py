"""The HRAN layer."""

import torch
from torch import Tensor, nn

from ..errors import ArgumentError
from ..graph import Edges, compute_mean_of_means_weights, compute_normalizer_weights
from ..ops import Mask, matmul, relational_max, relational_product
from ..validation import resolve_name
from .activation import activate, normalize_and_activate
from .dropout import Dropout
from .layer import MessageLayer, get_target_rows
from .norm import NodeNorm

AGGREGATORS = ("sum", "mean", "max")


class HRANLayer(MessageLayer):
    r"""One layer of HRAN (Li et al., 2021).

    .. math::

        m_{v,r} &= \operatorname{mean}_{u \in N_r(v)} h_u, &
        \alpha_r &= \sigma\big(q^\top \tanh(W z_r + b)\big), &
        n_v &= \operatorname{agg}_r \alpha_r m_{v,r}, \\
        h'_v &= f\big(W_e ((1 - \beta)\, n_v + \beta\, h_v)\big), &
        z'_r &= f(W_r z_r)

    r runs over the relations and inverses that have an edge into v. No :math:`m_{v,r}` is stored: time is
    O(edges · d + nodes · d · d') and memory O(nodes · d').

    :param input_dim: d
    :param output_dim: d'
    :param aggregator: agg: ``sum``, ``mean``, or ``max`` for each coordinate
    :param beta: β, from 0 to 1: the weight of a node's own embedding. At 1 the graph has no effect.
    :param activation: f; by default none
    :param dropout: dropout after :math:`W_e` and any norm
    :param batch_norm: whether to normalise over the nodes after :math:`W_e`
    :param identity_start: whether :math:`W_e` and :math:`W_r` start as the identity
    """

    def __init__(
        self,
        *,
        input_dim: int,
        output_dim: int,
        aggregator: str = "sum",
        beta: float = 0.5,
        activation: nn.Module | None = None,
        dropout: float = 0.3,
        batch_norm: bool = False,
        identity_start: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(beta, str) or not 0 <= beta <= 1:
            raise ArgumentError(f"beta must lie in [0, 1], not {beta!r}.")
        self.output_dim = output_dim
        self.aggregator = resolve_name("aggregator", aggregator, AGGREGATORS)
        self.beta, self.identity_start = beta, identity_start
        self.gate = nn.Sequential(nn.Linear(input_dim, input_dim), nn.Tanh(), nn.Linear(input_dim, 1, bias=False))
        self.w_entity = nn.Parameter(torch.empty(input_dim, output_dim))
        self.w_relation = nn.Parameter(torch.empty(input_dim, output_dim))
        self.norm = NodeNorm(output_dim) if batch_norm else None
        self.activation = nn.Identity() if activation is None else activation
        self.dropout = Dropout(dropout)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw Xavier-normal weights, or start them as the identity."""
        for weight in (self.w_entity, self.w_relation):
            (nn.init.eye_ if self.identity_start else nn.init.xavier_normal_)(weight)

    def extra_repr(self) -> str:
        """Name the settings that no child module shows."""
        return f"aggregator={self.aggregator}, beta={self.beta}"

    @property
    def is_local(self) -> bool:
        """Whether there is no norm, whose statistics need all nodes."""
        return self.norm is None

    def gates(self, z: Tensor) -> Tensor:
        """Return α for the layer's input relation embeddings, shape (2R,)."""
        return self.gate(z)[:, 0].sigmoid()

    def compute_edge_weights(self, edges: Edges, dtype: torch.dtype) -> Tensor:
        """Return the weights of the means."""
        if self.aggregator == "mean":
            return compute_mean_of_means_weights(edges, dtype)
        return compute_normalizer_weights(edges, "per_relation", dtype)

    def draw_mask(self, x: Tensor) -> Mask:
        """Draw the dropout of all nodes, unless the norm does."""
        return self.dropout.mask((len(x), self.output_dim), x) if self.norm is None else Mask()

    def update(self, x: Tensor, z: Tensor, edges: Edges, weight: Tensor, mask: Mask) -> Tensor:
        """Return the targets' new embeddings."""
        # β moves into the matrix, so that h is added as it is, and its gradient needs no pass of its own.
        scale = self.beta or 1.0
        gates = self.gates(z) * ((1 - self.beta) / scale)
        if self.aggregator == "max":
            total = relational_max(x, edges, weight * gates.index_select(0, edges.relation))
        else:
            total = relational_product(x, gates[:, None, None, None].expand(-1, 1, 1, x.shape[1]), edges, weight)
        if self.beta:
            total = total.add_(get_target_rows(x, edges))
        total = matmul(total, self.w_entity * scale, mask=mask)
        if self.norm is None:
            return activate(total, self.activation)
        return normalize_and_activate(total, self.norm, self.activation, self.dropout)

    def update_relations(self, z: Tensor) -> Tensor:
        """Return the relations' new embeddings."""
        return self.activation(z @ self.w_relation)
