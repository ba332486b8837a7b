"""R-GCN's matrix per relation: full, as a mix of bases, or block-diagonal."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ..errors import ArgumentError
from ..graph import Edges, routes
from ..ops import grouped_matmul, matmul, relational_product

#: Costs in multiplications of a large dense product: of one multiplication along an edge, of keeping one element in
#: memory, and of starting a product.
_EDGE_COST, _STORE_COST, _CALL_COST = 6, 50, 10**7
#: The relational product runs along the blocks, 16 at a time. Fewer blocks are cheaper as dense matrices.
_MIN_BLOCKS = 16


class RelationWeights(nn.Module, ABC):
    """A (d x d') matrix W_r for each directed relation."""

    @abstractmethod
    def matrices(self) -> Tensor:
        """Return them all, shape (relations, d, d'). :meth:`forward` never does."""

    @abstractmethod
    def forward(self, x: Tensor, edges: Edges, weight: Tensor) -> Tensor:
        """Return ``Σ_e weight_e · x_source @ W_type`` at each target."""


def _sum_by_pairs(
    x: Tensor, edges: Edges, weight: Tensor, expand: Callable[..., Tensor], *parameters: Tensor
) -> Tensor:
    """Apply a relation's matrix once for each (node, relation) pair that has edges."""
    route, weight = routes(edges), pad(weight, (0, 1), value=1.0)
    x = relational_product(x, x.new_ones(1, 1, 1, x.shape[1]), route.gather, weight[route.gather_weight])
    x = grouped_matmul(x, route.sizes, expand, *parameters)
    return relational_product(x, x.new_ones(1, 1, 1, x.shape[1]), route.scatter, weight[route.scatter_weight])


def _initialize_weights(parameter: Tensor, fan_in: int, fan_out: int) -> None:
    nn.init.normal_(parameter, std=math.sqrt(2 / (fan_in + fan_out)))


class FullWeights(RelationWeights):
    """A free matrix for each relation."""

    def __init__(self, *, num_relations: int, input_dim: int, output_dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(num_relations, input_dim, output_dim))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw Xavier-normal matrices."""
        _initialize_weights(self.weight, *self.weight.shape[1:])

    def matrices(self) -> Tensor:
        """Return the parameter."""
        return self.weight

    def forward(self, x: Tensor, edges: Edges, weight: Tensor) -> Tensor:
        """Multiply pair by pair."""
        return _sum_by_pairs(x, edges, weight, lambda matrices: matrices, self.weight)


class BasisWeights(RelationWeights):
    """W_r = Σ_b a_rb V_b."""

    def __init__(self, *, num_relations: int, input_dim: int, output_dim: int, num_bases: int) -> None:
        super().__init__()
        self.coefficients = nn.Parameter(torch.empty(num_relations, num_bases))
        self.bases = nn.Parameter(torch.empty(num_bases, input_dim, output_dim))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw Xavier-normal bases, and coefficients that give each W_r the same variance."""
        _initialize_weights(self.bases, *self.bases.shape[1:])
        nn.init.normal_(self.coefficients, std=len(self.bases) ** -0.5)

    def extra_repr(self) -> str:
        """Show the size."""
        return f"num_bases={len(self.bases)}"

    @staticmethod
    def _combine_bases(coefficients: Tensor, bases: Tensor) -> Tensor:
        return matmul(coefficients, bases.flatten(1)).unflatten(1, bases.shape[1:])

    def matrices(self) -> Tensor:
        """Mix the bases."""
        return self._combine_bases(self.coefficients, self.bases)

    def forward(self, x: Tensor, edges: Edges, weight: Tensor) -> Tensor:
        """Take a weighted sum for each basis and then one product, unless going pair by pair costs less."""
        if self._are_pairs_cheaper(edges):
            return _sum_by_pairs(x, edges, weight, self._combine_bases, self.coefficients, self.bases)
        blocks = self.coefficients[:, :, None, None].expand(-1, -1, 1, x.shape[1])
        return matmul(relational_product(x, blocks, edges, weight), self.bases.flatten(0, 1))

    def _are_pairs_cheaper(self, edges: Edges) -> bool:
        count, dimension, output = self.bases.shape
        if count > 2 and 2 * count >= edges.num_relations:  # the sums would be relations x nodes x dimension
            return True
        by_bases = count * dimension * (edges.num_targets * (output + _STORE_COST) + _EDGE_COST * len(edges.source))
        fixed = (
            edges.num_relations * (_CALL_COST + 2 * self.bases.numel()) + 2 * _EDGE_COST * len(edges.source) * dimension
        )
        return fixed < by_bases and fixed + sum(routes(edges).sizes) * dimension * output < by_bases


class BlockWeights(RelationWeights):
    """W_r = blockdiag(Q_r1, ..., Q_rB), where block b joins the coordinates b, b + B, b + 2B and so on.

    That numbering puts the blocks side by side in vector registers. A dimension that B does not divide leaves the last
    blocks one coordinate short.
    """

    def __init__(self, *, num_relations: int, input_dim: int, output_dim: int, num_blocks: int) -> None:
        super().__init__()
        if num_blocks > min(input_dim, output_dim):
            raise ArgumentError(f"num_blocks is {num_blocks}, but the dimension is only {min(input_dim, output_dim)}.")
        self.input_dim, self.output_dim = input_dim, output_dim
        rows, columns = -(-output_dim // num_blocks), -(-input_dim // num_blocks)
        #: Shape (relations, a block's outputs, its inputs, blocks).
        self.blocks = nn.Parameter(torch.empty(num_relations, rows, columns, num_blocks))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw Xavier-normal blocks."""
        _initialize_weights(self.blocks, *self.blocks.shape[1:3])

    def extra_repr(self) -> str:
        """Show the size."""
        return f"num_blocks={self.blocks.shape[3]}"

    def _expand_blocks(self, blocks: Tensor) -> Tensor:
        dense = torch.diag_embed(blocks.transpose(1, 2), dim1=2, dim2=4).flatten(3).flatten(1, 2)
        return dense[:, : self.input_dim, : self.output_dim]

    def matrices(self) -> Tensor:
        """Spread the blocks out."""
        return self._expand_blocks(self.blocks)

    def forward(self, x: Tensor, edges: Edges, weight: Tensor) -> Tensor:
        """Multiply edge by edge."""
        _, rows, columns, count = self.blocks.shape
        if count < _MIN_BLOCKS < rows * columns:
            return _sum_by_pairs(x, edges, weight, self._expand_blocks, self.blocks)
        padding = columns * count - self.input_dim
        out = relational_product(pad(x, (0, padding)) if padding else x, self.blocks, edges, weight)
        return out if out.shape[1] == self.output_dim else out[:, : self.output_dim]


class NarrowWeights(RelationWeights):
    """Applies small matrices edge by edge, in one op. Going by pairs would start a product for each relation."""

    def __init__(self, weights: RelationWeights) -> None:
        super().__init__()
        self.weights = weights

    def matrices(self) -> Tensor:
        """Return those of the wrapped weights."""
        return self.weights.matrices()

    def forward(self, x: Tensor, edges: Edges, weight: Tensor) -> Tensor:
        """Sum the terms of each column's dot product over the edges, and then add them up."""
        matrices = self.matrices()
        sums = relational_product(x, matrices.mT[:, :, None], edges, weight)
        return sums.unflatten(1, matrices.shape[:0:-1]).sum(dim=2)
