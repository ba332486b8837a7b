"""The largest keys of each group, and the softmax from which they were drawn."""

from typing import Any

import torch
from torch import Tensor

from .backend import get_backend


def top_k(keys: Tensor, ids: Tensor, offsets: Tensor, fixed: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Keep each group's first rows, and the ``k`` with the largest keys among its other rows, the *competitors*.

    A tie goes to the lower id, and NaN loses. On the CPU time is O(rows).

    :param keys: shape (rows,)
    :param ids: shape (rows,), distinct within a group
    :param offsets: shape (groups + 1,). Group g has rows ``offsets[g]:offsets[g + 1]``.
    :param fixed: shape (groups,), how many of each group's first rows are kept whatever their keys
    :param k: at least 1
    :return: the kept rows in ascending order, and for each its softmax probability among its group's competitors.
        That is 0 for a fixed row, and for all rows if ``keys`` needs no gradient.
    """
    if keys.shape != ids.shape or len(fixed) != len(offsets) - 1 or k < 1:
        raise ValueError("Expected an id for each key, a fixed count for each group, and k above 0.")
    probabilities, rows, _ = _top_k(keys, ids, offsets, fixed, min(k, 2**31), keys.requires_grad)
    return rows, probabilities


@torch.library.custom_op("pykeen_gnn::top_k", mutates_args=())
def _top_k(
    keys: Tensor, ids: Tensor, offsets: Tensor, fixed: Tensor, k: int, soft: bool
) -> tuple[Tensor, Tensor, Tensor]:
    rows, softmax = get_backend(keys).top_k(keys, ids, offsets, fixed, k, soft)
    return softmax.index_select(0, rows) if soft else keys.new_zeros(len(rows)), rows, softmax


@_top_k.register_fake
def _(keys: Tensor, ids: Tensor, offsets: Tensor, fixed: Tensor, k: int, soft: bool) -> tuple[Tensor, ...]:
    kept = torch.library.get_ctx().new_dynamic_size()
    return keys.new_empty(kept), ids.new_empty(kept), keys.new_empty(keys.shape[0] if soft else 0)


@torch.library.custom_op("pykeen_gnn::top_k_gradient", mutates_args=())
def _compute_gradient(grad: Tensor, probabilities: Tensor, rows: Tensor, softmax: Tensor, offsets: Tensor) -> Tensor:
    return get_backend(softmax).top_k_gradient(grad, probabilities, rows, softmax, offsets)


@_compute_gradient.register_fake
def _(grad: Tensor, probabilities: Tensor, rows: Tensor, softmax: Tensor, offsets: Tensor) -> Tensor:
    return softmax.new_empty(softmax.shape)


def _save_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.set_materialize_grads(False)
    ctx.mark_non_differentiable(output[2])
    ctx.save_for_backward(*output, inputs[2])


def _backward(ctx: Any, grad: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
    return None if grad is None else _compute_gradient(grad, *ctx.saved_tensors), *[None] * 5


_top_k.register_autograd(_backward, setup_context=_save_context)
