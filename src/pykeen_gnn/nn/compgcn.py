"""The CompGCN layer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..errors import ArgumentError
from ..graph import (
    DEGREE_WEIGHTINGS,
    Edges,
    RelationalGraph,
    compute_directed_degree_weights,
    compute_normalizer_weights,
)
from ..ops import Mask, matmul
from ..validation import resolve_choice, resolve_name
from .activation import DeferredOutput, activate, is_fused, normalize_and_activate
from .composition import COMPOSITIONS, Composition, Multiplication
from .dropout import Dropout
from .layer import MessageLayer, can_bypass_forward, get_target_rows
from .norm import NodeNorm

VARIANTS = ("compgcn", "gcn", "d-gcn", "w-gcn")
#: One direction's edges, the rows of z that their types stand for, and their weights.
_Direction = tuple[Edges, slice, Tensor]


class CompGCNLayer(MessageLayer):
    r"""One layer of CompGCN (Vashishth et al., 2020).

    .. math::

        h'_v = f\Big(\mathrm{BN}\big(\tfrac13 \big[\sum_{u \xrightarrow{r} v} n_{uv} W_O\,\phi(h_u, z_r)
               + \sum_{v \xrightarrow{r} u} n_{uv} W_I\,\phi(h_u, z_{r^{-1}}) + W_S\,\phi(h_v, z_{loop})\big]\big)\Big),
        \qquad z'_r = W_{rel} z_r

    With a named composition and weighting, messages are summed before they are transformed: time is
    O(edges · d + nodes · d · d') and memory O(nodes · d'). With a module for either, every message is computed.

    :param input_dim: d
    :param output_dim: d'
    :param composition: φ: ``sub``, ``mult``, ``corr``, or a module that maps (h, z) to a vector
    :param variant: ``compgcn``; or, with φ(h, z) = h, ``gcn`` (one W), ``d-gcn`` (a W per direction) or ``w-gcn``
        (one W, and a learned scalar per directed relation)
    :param num_relations: R, which only ``w-gcn`` needs
    :param neighbours: if false, only the self-loop term remains
    :param edge_weighting: n: ``symmetric``, ``inverse_in_degree``, ``inverse_out_degree``; ``per_node``, which is 2
        over v's degree in both directions; or a module that maps ``source``, ``target``, ``message`` and ``x_e`` to
        weighted messages
    :param activation: f; by default tanh
    :param dropout: dropout on each of the two edge sums
    :param output_dropout: dropout on h'
    :param batch_norm: whether to normalise over the nodes
    :param use_bias: whether to add a bias before the norm; by default only where no norm would cancel it
    :param use_relation_bias: whether to add a bias to z'
    :param identity_start: whether the self-loop term starts as h, and z' as z. With ``corr`` the term reorders h.
    """

    def __init__(
        self,
        *,
        input_dim: int,
        output_dim: int,
        composition: str | nn.Module = "mult",
        variant: str = "compgcn",
        num_relations: int | None = None,
        neighbours: bool = True,
        edge_weighting: str | nn.Module = "symmetric",
        activation: nn.Module | None = None,
        dropout: float = 0.1,
        output_dropout: float = 0.3,
        batch_norm: bool = True,
        use_bias: bool | None = None,
        use_relation_bias: bool = False,
        identity_start: bool = False,
    ) -> None:
        super().__init__()
        self.output_dim = output_dim
        self.variant = resolve_name("variant", variant, VARIANTS)
        self.neighbours, self.identity_start = neighbours, identity_start
        if isinstance(composition, str):
            composition = resolve_choice("composition", composition, COMPOSITIONS)()
        if self.variant != "compgcn" and not isinstance(composition, Multiplication):
            raise ArgumentError(f"The variant {self.variant} has no composition. Leave that argument out.")
        if self.variant == "w-gcn" and num_relations is None:
            raise ArgumentError("The variant w-gcn needs num_relations.")
        if isinstance(edge_weighting, str):
            edge_weighting = resolve_name("edge_weighting", edge_weighting, [*DEGREE_WEIGHTINGS, "per_node"])
        self.composition = composition
        self.edge_weighting = edge_weighting if neighbours else "symmetric"

        def create_parameter(is_enabled: bool, *shape: int) -> nn.Parameter | None:
            return nn.Parameter(torch.empty(shape)) if is_enabled else None

        directed = neighbours and self.variant in ("compgcn", "d-gcn")
        self.w_loop = nn.Parameter(torch.empty(input_dim, output_dim))
        self.w_fwd = create_parameter(directed, input_dim, output_dim)
        self.w_bwd = create_parameter(directed, input_dim, output_dim)
        self.self_loop = create_parameter(self.variant == "compgcn", 1, input_dim)
        self.relation_scale = create_parameter(neighbours and self.variant == "w-gcn", 2 * (num_relations or 0), 1)
        self.bias = create_parameter(not batch_norm if use_bias is None else use_bias, output_dim)
        self.w_rel = nn.Linear(input_dim, output_dim, bias=use_relation_bias)
        self.bn = NodeNorm(output_dim) if batch_norm else None
        self.activation = nn.Tanh() if activation is None else activation
        self.dropout = Dropout(dropout)
        self.output_dropout = Dropout(output_dropout)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw Xavier-normal weights, apart from those that start as the identity."""
        for weight in (self.w_loop, self.w_fwd, self.w_bwd, self.self_loop, self.w_rel.weight):
            if weight is not None:
                nn.init.xavier_normal_(weight)
        for constant, value in ((self.relation_scale, 1.0), (self.bias, 0.0), (self.w_rel.bias, 0.0)):
            if constant is not None:
                nn.init.constant_(constant, value)
        if self.identity_start:
            with torch.no_grad():
                nn.init.eye_(self.w_rel.weight)
                nn.init.eye_(self.w_loop).mul_(3)
                if self.self_loop is not None and isinstance(self.composition, Composition):
                    self.self_loop.copy_(self.composition.get_neutral_element(len(self.w_loop)))

    def extra_repr(self) -> str:
        """Name the settings that no child module shows."""
        weighting = f", edge_weighting={self.edge_weighting}" if isinstance(self.edge_weighting, str) else ""
        return f"variant={self.variant}, neighbours={self.neighbours}{weighting}"

    def forward(self, x: Tensor, z: Tensor, graph: RelationalGraph) -> tuple[Tensor, Tensor]:
        """Update nodes and relations.

        :param x: shape (N, d)
        :param z: shape (2R, d); row 2r is relation r and row 2r + 1 its inverse
        :param graph: one edge per triple. The layer follows it in both directions.
        :return: shapes (N, d') and (2R, d')
        """
        return self._activate(self._sum_on_graph(x, z, graph)), self.update_relations(z)

    @property
    def defers_output(self) -> bool:
        """Whether it has a batch norm, which is fused with its activation."""
        return self.bn is not None and is_fused(self.activation) and can_bypass_forward(self, CompGCNLayer)

    def forward_deferred(self, x: Tensor, z: Tensor, graph: RelationalGraph) -> tuple[DeferredOutput, Tensor]:
        """Return what :meth:`forward` does, without the last pass over the nodes."""
        assert self.bn is not None
        output = DeferredOutput.create(self._sum_on_graph(x, z, graph), self.bn, self.activation, self.output_dropout)
        return output, self.update_relations(z)

    def _sum_on_graph(self, x: Tensor, z: Tensor, graph: RelationalGraph) -> Tensor:
        sides = [(graph, slice(0, None, 2)), (graph.reversed(), slice(1, None, 2))]
        name = self.edge_weighting if isinstance(self.edge_weighting, str) else "symmetric"  # a module ignores these
        if name == "per_node":
            weights = self.compute_edge_weights(graph.to_bidirectional(), x.dtype).view(2, len(graph.source)).unbind()
        else:
            weights = tuple(edges.weights(name, x.dtype) for edges, _ in sides)
        directions = [(*side, weight) for side, weight in zip(sides, weights, strict=True)]
        return self._sum_terms(x, x, z, directions)

    def compute_edge_weights(self, edges: Edges, dtype: torch.dtype) -> Tensor:
        """Return n for edges in both directions, whose types are 2r and 2r + 1."""
        if not isinstance(self.edge_weighting, str):
            return edges.get_visibility(dtype)
        if self.edge_weighting == "per_node":
            return 2 * compute_normalizer_weights(edges, "per_node", dtype)
        return compute_directed_degree_weights(edges, self.edge_weighting, dtype)

    @property
    def is_local(self) -> bool:
        """False: :meth:`update` draws its own three dropout masks, and any norm needs all nodes."""
        return False

    def update(self, x: Tensor, z: Tensor, edges: Edges, weight: Tensor, mask: Mask) -> Tensor:
        """Return the new embeddings of the targets, which are the first of the sources. Any norm is over them alone."""
        sides = [edges.relation % 2 == side for side in (0, 1)]
        directions = [(edges.filter_edges(side), slice(None), weight * side) for side in sides]
        return self._activate(self._sum_terms(x, get_target_rows(x, edges), z, directions))

    def update_relations(self, z: Tensor) -> Tensor:
        """Return z'."""
        return self.w_rel(z)

    def _sum_terms(self, x: Tensor, own: Tensor, z: Tensor, directions: Sequence[_Direction]) -> Tensor:
        loop = torch.ones_like(z[:1]) if self.self_loop is None else self.self_loop
        if isinstance(self.composition, Composition):
            total = self.composition.self_loop(own, loop, self.w_loop / 3)
        else:
            total = matmul(self.composition(own, loop), self.w_loop / 3)
        if self.neighbours:
            total = self._add_neighbours(total, x, z, directions)
        return total if self.bias is None else total + self.bias

    def _add_neighbours(self, total: Tensor, x: Tensor, z: Tensor, directions: Sequence[_Direction]) -> Tensor:
        if self.variant != "compgcn":  # φ(h, z) = h is a product with ones
            z = torch.ones_like(z) if self.relation_scale is None else self.relation_scale.expand_as(z)
        matrices = [self.w_loop if matrix is None else matrix for matrix in (self.w_fwd, self.w_bwd)]
        if isinstance(self.composition, Composition) and isinstance(self.edge_weighting, str):
            prepared = self.composition.prepare(x)
            for (edges, types, weight), matrix in zip(directions, matrices, strict=True):
                sums = self.composition.aggregate(prepared, z[types], edges, weight)
                mask = self.dropout.mask(total.shape, x)
                total = matmul(sums, self.composition.fold(matrix / 3), base=total, mask=mask)
        else:
            for (edges, types, weight), matrix in zip(directions, matrices, strict=True):
                total = total + self.dropout(self._sum_each_message(x, z[types], edges, weight, matrix)) / 3
        return total

    def _sum_each_message(self, x: Tensor, z: Tensor, edges: Edges, weight: Tensor, matrix: Tensor) -> Tensor:
        source, relation, target = edges.get_visible_edges()
        messages = matmul(self.composition(embedding(source, x), embedding(relation, z)), matrix)
        if isinstance(self.edge_weighting, str):
            messages = messages * (weight if edges.visible is None else weight[edges.visible])[:, None]
        else:
            messages = self.edge_weighting(source=source, target=target, message=messages, x_e=x)
        return messages.new_zeros(edges.num_targets, messages.shape[1]).index_add(0, target, messages)

    def _activate(self, x: Tensor) -> Tensor:
        if self.bn is None:
            return self.output_dropout(activate(x, self.activation))
        return normalize_and_activate(x, self.bn, self.activation, self.output_dropout)
