"""A GRU step on chosen rows, and a linear map of its result."""

from typing import Any

import torch
from torch import Tensor

from .backend import get_backend
from .buffers import empty
from .dropout import NO_MASK, Mask
from .padding import check_padded_dimensions
from .portable.precision import promote_tensors

#: Rows that the CPU takes through all products at once. The saved gates have whole blocks.
BLOCK = 64


def fused_gru(
    x: Tensor,
    rows: Tensor,
    gain: Tensor,
    state: Tensor,
    previous: Tensor,
    weights: Tensor,
    biases: Tensor,
    projection: Tensor,
    mask: Mask = NO_MASK,
) -> tuple[Tensor, Tensor]:
    r"""Update states as :class:`torch.nn.GRUCell` does.

    With u = dropout(gain · x[rows]), and h = state[previous], or 0 where ``previous`` is -1:

    .. math::

        r = \sigma(u W_0 + h W_3 + b_0) \qquad z = \sigma(u W_1 + h W_4 + b_1) \qquad
        n = \tanh(u W_2 + b_2 + r \odot (h W_5 + b_3)) \qquad h' = (1 - z) \odot n + z \odot h

    :param x: shape (any, d). d and p are multiples of 16.
    :param rows: shape (M,), strictly ascending rows of ``x``
    :param gain: shape (M,)
    :param state: shape (any, d)
    :param previous: shape (M,), distinct rows of ``state``, or -1
    :param weights: shape (6, d, d)
    :param biases: shape (4, d)
    :param projection: P, shape (d, p)
    :param mask: the dropout, for shape (M, d)
    :return: h′ and h′P
    """
    dimension = len(projection)
    check_padded_dimensions(*projection.shape)
    mask.check((len(rows), dimension))
    shapes = (x.shape[1:], state.shape[1:], weights.shape, biases.shape, gain.shape, previous.shape)
    if shapes != ((dimension,), (dimension,), (6, dimension, dimension), (4, dimension), rows.shape, rows.shape):
        raise ValueError(f"Expected dimension {dimension} throughout, and a gain and a previous row for each row.")
    inputs = promote_tensors(x, gain, state, weights, biases, projection)
    save = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs)
    return _fused_gru(*inputs, rows, previous, *mask, save)[:2]


@torch.library.custom_op("pykeen_gnn::fused_gru", mutates_args=())
def _fused_gru(
    x: Tensor,
    gain: Tensor,
    state: Tensor,
    weights: Tensor,
    biases: Tensor,
    projection: Tensor,
    rows: Tensor,
    previous: Tensor,
    keep: Tensor | None,
    scale: float,
    save: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = empty((-(-len(rows) // BLOCK) if save else 0, 4, BLOCK, x.shape[1]), x)
    new, out = get_backend(x).fused_gru(gates, x, gain, state, weights, biases, projection, rows, previous, keep, scale)
    return new, out, gates


@_fused_gru.register_fake
def _(x: Tensor, gain: Tensor, *others: Any) -> tuple[Tensor, ...]:
    count, (dimension, outputs), save = gain.shape[0], others[3].shape, others[-1]
    gates = x.new_empty((count + BLOCK - 1) // BLOCK if save else 0, 4, BLOCK, dimension)
    return x.new_empty(count, dimension), x.new_empty(count, outputs), gates


@torch.library.custom_op("pykeen_gnn::fused_gru_gradients", mutates_args=())
def _compute_gradients(
    grad_state: Tensor | None, grad_out: Tensor, saved: list[Tensor], keep: Tensor | None, scale: float
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    gates, x, gain, state, weights, projection, rows, previous = saved
    return get_backend(grad_out).fused_gru_gradients(
        grad_state, grad_out, gates, x, gain, state, weights, projection, rows, previous, keep, scale
    )


@_compute_gradients.register_fake
def _(grad_state: Tensor | None, grad_out: Tensor, saved: list[Tensor], *_: Any) -> tuple[Tensor, ...]:
    x, gain, state, weights, projection = saved[1:6]
    shapes = (x.shape, gain.shape, state.shape, weights.shape, (4, x.shape[1]), projection.shape)
    return tuple(x.new_empty(shape) for shape in shapes)


def _save_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    x, gain, state, weights, _, projection, rows, previous, keep, ctx.scale, _ = inputs
    ctx.set_materialize_grads(False)
    ctx.mark_non_differentiable(output[2])
    ctx.save_for_backward(output[2], x, gain, state, weights, projection, rows, previous, keep)


def _backward(ctx: Any, grad_state: Tensor | None, grad_out: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
    *saved, keep = ctx.saved_tensors
    grad_out = saved[1].new_zeros(saved[2].shape[0], saved[5].shape[1]) if grad_out is None else grad_out
    return *_compute_gradients(grad_state, grad_out, saved, keep, ctx.scale), *[None] * 5


_fused_gru.register_autograd(_backward, setup_context=_save_context)
