"""A layer's last pass: a norm or a bias, then the activation."""

from typing import NamedTuple

from torch import Tensor, nn

from ..ops import Mask, affine, lookup, with_dense_gradient
from .dropout import Dropout
from .norm import NodeNorm

_FUSED: dict[type[nn.Module], str] = {nn.Identity: "identity", nn.ReLU: "relu", nn.Tanh: "tanh"}


def activate(x: Tensor, activation: nn.Module, bias: Tensor | None = None) -> Tensor:
    """Return ``activation(x + bias)``. It may overwrite ``x``."""
    fused = _FUSED.get(type(activation), "identity")
    if fused == "identity":
        return activation(x if bias is None else x.add_(bias))
    return affine(x, x.new_ones(x.shape[1]), x.new_zeros(x.shape[1]) if bias is None else bias, activation=fused)


def normalize_and_activate(x: Tensor, norm: NodeNorm, activation: nn.Module, dropout: Dropout) -> Tensor:
    """Return ``dropout(activation(norm(x)))``."""
    fused = _FUSED.get(type(activation))
    return norm(x, fused, dropout) if fused else dropout(activation(norm(x)))


def is_fused(activation: nn.Module) -> bool:
    """Return whether the op ``affine`` computes this activation."""
    return type(activation) in _FUSED


class DeferredOutput(NamedTuple):
    """A layer's output before its last pass. The norm's statistics are known, so each row can be finished alone."""

    x: Tensor
    slope: Tensor
    shift: Tensor
    activation: str
    mask: Mask

    @classmethod
    def create(cls, x: Tensor, norm: NodeNorm, activation: nn.Module, dropout: Dropout) -> DeferredOutput:
        """Defer :func:`normalize_and_activate`, for an activation that :func:`is_fused`."""
        x = with_dense_gradient(x)
        return cls(x, *norm.compute_coefficients(x), _FUSED[type(activation)], dropout.mask(x.shape, x))

    def compute_rows(self, nodes: Tensor | None = None) -> Tensor:
        """Return the output for ``nodes``, by default all."""
        x, mask = (self.x, self.mask) if nodes is None else (lookup(self.x, nodes), self.mask.select_rows(nodes))
        return affine(x, self.slope, self.shift, activation=self.activation, mask=mask)
