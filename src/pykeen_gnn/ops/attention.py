"""Attention over the edges that leave a frontier, and the sum at their targets."""

from typing import Any

import torch
from torch import Tensor

from ..graph import Expansion
from ..validation import resolve_name
from .affine import ACTIVATIONS
from .backend import get_backend
from .padding import check_padded_dimensions
from .portable.precision import promote_tensors


def aggregate_with_attention(
    step: Expansion,
    nodes: Tensor,
    types: Tensor,
    queries: Tensor,
    vector: Tensor,
    bias: Tensor,
    activation: str,
    multiply: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    r"""Weigh each edge's message, and sum the messages at each target.

    A row of ``nodes`` or ``types`` is a value v of dimension d, then a key k of dimension a. For an edge of type r from
    u to o, in query q:

    .. math::

        \alpha_{uro} = \sigma(w^\top \text{ReLU}(k_u + k_r + k_q) + b) \qquad
        x_o = f\Big(\sum_{u, r} \alpha_{uro} (v_u + v_r)\Big) \qquad s_o = \theta^\top x_o

    Time is O(edges · (d + a)). On the CPU an edge takes one number of memory.

    :param step: the edges, whose types all have a row in ``types``
    :param nodes: shape (sources, d + a). Both dimensions are multiples of 16.
    :param types: shape (types, d + a)
    :param queries: shape (queries, a)
    :param vector: θ, then w; shape (d + a,)
    :param bias: b, shape (1,)
    :param activation: f, one of :data:`ACTIVATIONS`
    :param multiply: whether a message is the element-wise product of the two values, instead of their sum
    :return: x (targets, d); s (targets,); and α (edges,), which passes no gradient and is arbitrary for a hidden edge
    """
    dimension, count = len(vector), len(step.offsets) - 1
    check_padded_dimensions(dimension - queries.shape[1], queries.shape[1])
    if (nodes.shape, types.shape[1:], len(queries)) != ((len(step.sources.entities), dimension), (dimension,), count):
        raise ValueError(f"Expected a row of dimension {dimension} for each source and type, and a row for each query.")
    layout = (step.sources.offsets, step.targets.offsets, step.offsets, step.table, len(step.previous))
    inputs = promote_tensors(nodes, types, queries, vector, bias)
    return _aggregate_with_attention(*inputs, *layout, resolve_name("activation", activation, ACTIVATIONS), multiply)


@torch.library.custom_op("pykeen_gnn::aggregate_with_attention", mutates_args=())
def _aggregate_with_attention(
    nodes: Tensor,
    types: Tensor,
    queries: Tensor,
    vector: Tensor,
    bias: Tensor,
    sources: Tensor,
    targets: Tensor,
    offsets: Tensor,
    table: Tensor,
    count: int,
    activation: str,
    multiply: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    layout = (sources, targets, offsets, table)
    return get_backend(nodes).aggregate_with_attention(
        nodes, types, queries, vector, bias, *layout, count, activation, multiply
    )


@_aggregate_with_attention.register_fake
def _(nodes: Tensor, types: Tensor, queries: Tensor, *others: Any) -> tuple[Tensor, ...]:
    table, count = others[-4:-2]
    dimension = nodes.shape[1] - queries.shape[1]
    return nodes.new_empty(count, dimension), nodes.new_empty(count), nodes.new_empty(table.shape[1])


@torch.library.custom_op("pykeen_gnn::aggregate_with_attention_gradients", mutates_args=())
def _compute_gradients(
    grad_x: Tensor, grad_scores: Tensor, saved: list[Tensor], activation: str, multiply: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    x, attention, nodes, types, queries, vector, sources, targets, offsets, table = saved
    return get_backend(grad_x).aggregate_with_attention_gradients(
        grad_x,
        grad_scores,
        x,
        attention,
        nodes,
        types,
        queries,
        vector,
        sources,
        targets,
        offsets,
        table,
        activation,
        multiply,
    )


@_compute_gradients.register_fake
def _(grad_x: Tensor, grad_scores: Tensor, saved: list[Tensor], *_: Any) -> tuple[Tensor, ...]:
    return *(x.new_empty(x.shape) for x in saved[2:6]), grad_x.new_empty(1)


def _save_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.activation, ctx.multiply = inputs[-2:]
    ctx.set_materialize_grads(False)
    ctx.mark_non_differentiable(output[2])
    ctx.save_for_backward(output[0], output[2], *inputs[:4], *inputs[5:9])


def _backward(ctx: Any, grad_x: Tensor | None, grad_scores: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
    x, *_others = saved = list(ctx.saved_tensors)
    grad_x = torch.zeros_like(x) if grad_x is None else grad_x
    grad_scores = x.new_zeros(x.shape[0]) if grad_scores is None else grad_scores
    return *_compute_gradients(grad_x, grad_scores, saved, ctx.activation, ctx.multiply), *[None] * 7


_aggregate_with_attention.register_autograd(_backward, setup_context=_save_context)
