"""Row lookups in a computed table, whose gradients stay sparse until they are summed."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import embedding

from .buffers import empty


class _DenseGradient(Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor) -> Tensor:
        return table.view_as(table)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        if not grad.is_sparse:
            # Autograd adds in place only to a tensor that is no view, as a transposed product's gradient is.
            return grad if torch.is_grad_enabled() else grad.detach()
        like = torch.empty(0, dtype=grad.dtype, device=grad.device)
        return empty(grad.shape, like).zero_().add_(grad)


def with_dense_gradient(table: Tensor) -> Tensor:
    """Prepare a table for :func:`lookup`: whatever computed it receives one dense gradient."""
    return _DenseGradient.apply(table)


def lookup(table: Tensor, indices: Tensor) -> Tensor:
    """Return ``table[indices]`` for a table from :func:`with_dense_gradient`.

    Plain indexing would fill and add a gradient of the table's size for every lookup.
    """
    return embedding(indices.to(table.device), table, sparse=table.is_cpu)


def get_full_table(table: Tensor) -> Tensor:
    """Return a table from :func:`with_dense_gradient` for a use of all its rows. Call it before any :func:`lookup`.

    Its dense gradient then arrives after theirs, which is the order in which autograd adds them without a copy.
    """
    return with_dense_gradient(table)
