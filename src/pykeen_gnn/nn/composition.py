"""CompGCN's compositions φ(h, z), each with a way to sum it over edges through the relational product."""

import functools
import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from ..graph import Edges
from ..ops import matmul, relational_product


class Composition(nn.Module, ABC):
    """A composition whose sum over edges needs no tensor per edge.

    ``aggregate(prepare(x), z, graph, w) @ fold(W)`` equals ``Σ_e w_e φ(x_source, z_type) @ W`` at each target.
    """

    @abstractmethod
    def forward(self, h: Tensor, z: Tensor) -> Tensor:
        """Return φ(h, z), broadcasting over leading axes."""

    @abstractmethod
    def get_neutral_element(self, dimension: int) -> Tensor:
        """Return the z that keeps the values of h."""

    def prepare(self, x: Tensor) -> Tensor:
        """Transform the node embeddings, once for both directions."""
        return x

    @abstractmethod
    def aggregate(self, x: Tensor, z: Tensor, graph: Edges, weight: Tensor) -> Tensor:
        """Sum the weighted compositions of each node's incoming edges."""

    def fold(self, matrix: Tensor) -> Tensor:
        """Merge the inverse of :meth:`prepare` into the matrix that follows the sum."""
        return matrix

    def self_loop(self, x: Tensor, z: Tensor, matrix: Tensor) -> Tensor:
        """Return ``φ(x, z) @ matrix`` for one z, shape (1, d). A φ that is linear in x is merged into the matrix."""
        return matmul(x, self(torch.eye(len(matrix), dtype=z.dtype, device=z.device), z) @ matrix)


class Multiplication(Composition):
    """φ(h, z) = h ⊙ z."""

    def forward(self, h: Tensor, z: Tensor) -> Tensor:
        """Multiply."""
        return h * z

    def get_neutral_element(self, dimension: int) -> Tensor:
        """Return ones."""
        return torch.ones(dimension)

    def aggregate(self, x: Tensor, z: Tensor, graph: Edges, weight: Tensor) -> Tensor:
        """Use z as 1 x 1 blocks."""
        return relational_product(x, z[:, None, None], graph, weight)


class Subtraction(Composition):
    """φ(h, z) = h - z."""

    def forward(self, h: Tensor, z: Tensor) -> Tensor:
        """Subtract."""
        return h - z

    def get_neutral_element(self, dimension: int) -> Tensor:
        """Return zeros."""
        return torch.zeros(dimension)

    def aggregate(self, x: Tensor, z: Tensor, graph: Edges, weight: Tensor) -> Tensor:
        """Take the sum of the relations from the sum of the sources."""
        blocks = z[:, None, None]
        sources = relational_product(x, torch.ones_like(blocks), graph, weight)
        return sources.add_(relational_product(torch.ones_like(x), -blocks, graph, weight))

    def self_loop(self, x: Tensor, z: Tensor, matrix: Tensor) -> Tensor:
        """Subtract after the product, in place."""
        return matmul(x, matrix).add_(-z @ matrix)


@functools.lru_cache(maxsize=8)
def _create_fourier_basis(dimension: int, dtype: torch.dtype, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the real Fourier transform and its inverse as matrices, real parts first, then imaginary parts.

    The zeroth and the highest frequency are both real, so the latter takes the former's imaginary place.
    """
    with torch.inference_mode(False):
        half = (dimension + 1) // 2
        position = torch.arange(dimension, dtype=torch.float64)
        angle = torch.outer(position, position[:half]) * (2 * math.pi / dimension)
        forward = torch.cat([angle.cos(), -angle.sin()], dim=1)
        if dimension % 2 == 0:
            forward[:, half] = 1 - 2 * (position % 2)
        inverse = forward.T.contiguous() * (2 / dimension)
        inverse[[0, half]] /= 2
        return forward.to(device, dtype), inverse.to(device, dtype)


class Correlation(Composition):
    """φ(h, z)_k = Σ_i h_i z_{(i + k) mod d}, which is conj(H) · Z in the frequency domain."""

    def forward(self, h: Tensor, z: Tensor) -> Tensor:
        """Correlate."""
        return torch.fft.irfft(torch.fft.rfft(h).conj() * torch.fft.rfft(z), n=h.shape[-1])

    def get_neutral_element(self, dimension: int) -> Tensor:
        """Return a unit impulse, which reverses the order of h."""
        return torch.eye(1, dimension)[0]

    def prepare(self, x: Tensor) -> Tensor:
        """Move to the frequency domain."""
        return matmul(x, _create_fourier_basis(x.shape[1], x.dtype, x.device)[0])

    def aggregate(self, x: Tensor, z: Tensor, graph: Edges, weight: Tensor) -> Tensor:
        """Write the complex products as 2 x 2 blocks."""
        real, imaginary = self.prepare(z).chunk(2, dim=1)
        is_complex = torch.arange(real.shape[1], device=z.device) > 0
        mixed = imaginary * is_complex
        blocks = torch.stack([real, mixed, mixed, torch.where(is_complex, -real, imaginary)], dim=1)
        return relational_product(x, blocks.unflatten(1, (2, 2)), graph, weight)

    def fold(self, matrix: Tensor) -> Tensor:
        """Merge the inverse transform into the matrix."""
        return _create_fourier_basis(len(matrix), matrix.dtype, matrix.device)[1] @ matrix


COMPOSITIONS: dict[str, type[Composition]] = {"sub": Subtraction, "mult": Multiplication, "corr": Correlation}
