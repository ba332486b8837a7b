"""Products of runs of rows, each with a matrix of its own. It is built on the back ends' dense product."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from .backend import get_backend
from .buffers import empty

#: Elements of the matrices that exist at once.
CHUNK_ELEMENTS = 1 << 23


def grouped_matmul(
    x: Tensor, sizes: Sequence[int], expand: Callable[..., Tensor], table: Tensor, *shared: Tensor
) -> Tensor:
    """Multiply run ``g`` of the rows of ``x`` by matrix ``g`` of ``expand(table, *shared)``.

    The matrices are made a few at a time, and again for the gradient, so they never all exist.

    :param x: shape (rows, d)
    :param sizes: the length of each run
    :param expand: maps some rows of ``table``, and ``shared``, to their matrices, shape (rows, d, d')
    :param table: a row for each run
    :param shared: whatever else the matrices depend on
    :return: shape (rows, d')
    """
    if x.ndim != 2 or sum(sizes) != len(x) or len(sizes) != len(table):
        raise ValueError(f"Expected {len(table)} runs that cover x, of shape {tuple(x.shape)}.")
    return _Grouped.apply(x, sizes, expand, table, *shared)


def _iterate_chunks(sizes: Sequence[int], matrix_size: int, like: Tensor) -> Iterator[tuple[Tensor, list[slice]]]:
    """Yield a few of the runs that have rows: their numbers, and their rows."""
    runs = [
        (g, slice(end - size, end)) for g, (size, end) in enumerate(zip(sizes, accumulate(sizes), strict=True)) if size
    ]
    step = max(1, CHUNK_ELEMENTS // matrix_size)
    for start in range(0, len(runs), step):
        groups, rows = zip(*runs[start : start + step], strict=True)
        yield torch.tensor(groups, device=like.device), list(rows)


class _Grouped(Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, sizes: Sequence[int], expand: Callable[..., Tensor], table: Tensor, *shared: Tensor
    ) -> Tensor:
        ctx.save_for_backward(x, table, *shared)
        ctx.sizes, ctx.expand = sizes, expand
        out = empty((len(x), expand(table[:0], *shared).shape[2]), x)
        multiply = get_backend(x).matmul_into
        for groups, runs in _iterate_chunks(sizes, x.shape[1] * out.shape[1], x):
            for rows, matrix in zip(runs, expand(table[groups], *shared).to(x.dtype), strict=True):
                multiply(out[rows], x[rows], matrix)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, table, *shared = ctx.saved_tensors
        shared = [tensor.detach().requires_grad_() for tensor in shared]
        grad, multiply = grad.contiguous(), get_backend(x).matmul_into
        grad_x = empty(x.shape, x)
        grad_table, *grad_shared = (empty(tensor.shape, tensor).zero_() for tensor in (table, *shared))
        for groups, runs in _iterate_chunks(ctx.sizes, x.shape[1] * grad.shape[1], x):
            with torch.enable_grad():
                part = table.detach()[groups].requires_grad_()
                matrices = ctx.expand(part, *shared).to(x.dtype)
            grad_matrices = empty(matrices.shape, x)
            for rows, matrix, grad_matrix in zip(runs, matrices, grad_matrices, strict=True):
                multiply(grad_x[rows], grad[rows], matrix.T)
                multiply(grad_matrix, x[rows].T, grad[rows])
            grad_table[groups], *others = torch.autograd.grad(matrices, [part, *shared], grad_matrices)
            for total, other in zip(grad_shared, others, strict=True):
                total += other
        return grad_x, None, None, grad_table, *grad_shared
