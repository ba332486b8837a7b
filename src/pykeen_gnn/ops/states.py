"""The two row-wise maps of NBFNet and ULTRA: a layer's update of the states, and the score of the last states."""

from typing import Any

import torch
from torch import Tensor

from ..graph import check_ids
from .backend import has_cpu_kernels
from .padding import check_padded_dimensions
from .portable import states as portable
lazy from .cpu import score_states as cpu_scores
lazy from .cpu import update_states as cpu_updates


def update_states(
    x: Tensor,
    sums: Tensor,
    weights: Tensor,
    norm: Tensor,
    dimension: int,
    biases: Tensor,
    rows: Tensor | None = None,
    baselines: Tensor | None = None,
    *,
    with_terms: bool = False,
) -> tuple[Tensor, ...]:
    r"""Apply a linear map, an RMS norm, a ReLU and a shortcut, a block of rows at a time.

    .. math::

        p = [x ; a] W + b[\text{rows}] \qquad
        x' = x + \mathrm{ReLU}\left(\gamma \odot p / \sqrt{\lVert p \rVert^2 / \text{dimension} + 10^{-5}}
        + \delta\right) - c[\text{rows}]

    If each row of W and of b has mean 0, the norm is a layer norm.

    :param x: shape (at most M, d). Further rows are 0. d and k are multiples of 16.
    :param sums: a, shape (M, k)
    :param weights: W, shape (d + k, d)
    :param norm: γ and δ, shape (2, d)
    :param dimension: how many of the d columns are not padding
    :param biases: b, shape (B, d)
    :param rows: shape (M,), rows of b and c. Without it, B is 1 and there is no c.
    :param baselines: c, shape (B, d)
    :param with_terms: whether to return the terms that another call can take as b and c
    :return: x′, and with ``with_terms`` also p and the ReLU's result
    """
    padded = x.shape[1]
    check_padded_dimensions(padded, sums.shape[1])
    actual = [tuple(weights.shape), tuple(norm.shape), tuple(biases.shape)]
    expected = [(padded + sums.shape[1], padded), (2, padded), (1 if rows is None else len(biases), padded)]
    if actual != expected or len(x) > len(sums):
        raise ValueError(f"weights, norm and biases must have shapes {expected}, got {actual}, and len(x) ≤ len(sums).")
    if rows is not None:
        check_ids(rows, len(biases))
        if rows.shape != sums.shape[:1] or baselines is None or baselines.shape != biases.shape:
            raise ValueError(f"rows must have shape ({len(sums)},), and needs baselines of the shape of biases.")
    inputs = (x, sums.to(x.dtype), weights.to(x.dtype), norm.to(x.dtype), biases.to(x.dtype))
    if has_cpu_kernels(x):
        keep_linear = with_terms or (torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs))
        results = _UpdateStates.apply(*inputs, baselines, rows, dimension, keep_linear, with_terms)
    else:
        results = portable.update_states(*inputs, baselines, rows, dimension)
    return results if with_terms else results[:1]


def score_states(x: Tensor, weights: Tensor, biases: Tensor, rows: Tensor, vector: Tensor) -> Tensor:
    """Return ``ReLU(x @ weights + biases[rows]) @ vector``. The CPU kernels never store the hidden layer.

    :param x: shape (M, d). d and h are multiples of 16.
    :param weights: shape (d, h)
    :param biases: shape (B, h)
    :param rows: shape (M,), rows of ``biases``
    :param vector: shape (h,)
    """
    check_padded_dimensions(*weights.shape)
    check_ids(rows, len(biases))
    actual = [tuple(x.shape), tuple(biases.shape[1:]), tuple(vector.shape)]
    expected = [(len(rows), len(weights)), (weights.shape[1],), (weights.shape[1],)]
    if actual != expected:
        raise ValueError(f"x, a row of biases and vector must have the shapes {expected}, got {actual}.")
    inputs = (x, weights.to(x.dtype), biases.to(x.dtype), vector.to(x.dtype))
    return _ScoreStates.apply(*inputs, rows) if has_cpu_kernels(x) else portable.score_states(*inputs, rows)


class _UpdateStates(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        sums: Tensor,
        weights: Tensor,
        norm: Tensor,
        biases: Tensor,
        baselines: Tensor | None,
        rows: Tensor | None,
        dimension: int,
        *flags: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        results = cpu_updates.update_states(x, sums, weights, norm, biases, baselines, rows, dimension, *flags)
        ctx.save_for_backward(results[1], x, sums, weights, norm, rows)
        ctx.set_materialize_grads(False)
        ctx.sizes = (dimension, len(biases))
        return results

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        return *cpu_updates.update_states_gradients(*grads, *ctx.saved_tensors, *ctx.sizes), None, None, None, None


class _ScoreStates(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(*inputs)
        return cpu_scores.score_states(*inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return *cpu_scores.score_states_gradients(grad, *ctx.saved_tensors), None
