"""The relational product: a sparse product in which an edge's type picks a small block.

The product, the scores of edges and all their gradients are the four partial derivatives of one sum over the edges,
``Σ_e w_e Σ_ij ⟨y[target, i], Q[type, i, j] ⊙ x[source, j]⟩``.
"""

from typing import Any

import torch
from torch import Tensor

from ..graph import Edges
from .backend import get_backend


def relational_product(x: Tensor, blocks: Tensor, graph: Edges, weight: Tensor) -> Tensor:
    r"""Sum each node's incoming messages without storing them.

    .. math:: \text{out}[v, i, :] = \sum_{e: u \to v} w_e \sum_j Q[\text{type}_e, i, j, :] \odot x[u, j, :]

    Time is O(edges · I · J · D) and memory that of the result. On the CPU the bits do not depend on the threads.

    :param x: shape (sources, J · D)
    :param blocks: Q, shape (relations, I, J, D)
    :param graph: the edges
    :param weight: w, shape (edges,)
    :return: shape (targets, I · D)
    """
    _check_operands(x, blocks, graph, "weight", weight, graph.source.shape)
    return _relational_product(x, blocks.to(x.dtype), weight.to(x.dtype), _get_edge_orders(graph))


def edge_scores(x: Tensor, blocks: Tensor, graph: Edges, y: Tensor) -> Tensor:
    """Return the dot product of each edge's message, as :func:`relational_product` has it, with its target's ``y``.

    :param x: shape (sources, J · D)
    :param blocks: shape (relations, I, J, D)
    :param graph: the edges
    :param y: shape (targets, I · D)
    :return: shape (edges,)
    """
    _check_operands(x, blocks, graph, "y", y, (graph.num_targets, blocks.shape[1] * blocks.shape[-1]))
    return _edge_scores(x, blocks.to(x.dtype), y.to(x.dtype), _get_edge_orders(graph))


def _check_operands(x: Tensor, blocks: Tensor, graph: Edges, name: str, other: Tensor, shape: tuple[int, ...]) -> None:
    if (
        blocks.ndim != 4
        or len(blocks) != graph.num_relations
        or x.shape != (graph.num_sources, blocks.shape[2] * blocks.shape[3])
        or other.shape != shape
    ):
        raise ValueError(
            f"Expected x ({graph.num_sources}, J·D), blocks ({graph.num_relations}, I, J, D) and {name} "
            f"{tuple(shape)}, but got {tuple(x.shape)}, {tuple(blocks.shape)} and {tuple(other.shape)}."
        )


def _get_edge_orders(graph: Edges) -> list[Tensor]:
    return [*graph.by_target, *graph.by_source, *graph.by_relation]


def _build_terms(blocks: Tensor, result: str) -> Tensor:
    """For each block of the result, list the (left, right) pairs of blocks whose products sum to it."""
    rows, columns = range(blocks.shape[1]), range(blocks.shape[2])
    if result == "out":  # out[i] = Σ_j Q[i, j] x[j]
        return torch.tensor([[(i * len(columns) + j, j) for j in columns] for i in rows])
    if result == "x":  # dx[j] = Σ_i Q[i, j] g[i]
        return torch.tensor([[(i * len(columns) + j, i) for i in rows] for j in columns])
    return torch.tensor([[(i, j)] for i in rows for j in columns])  # dQ[i, j] = g[i] x[j]


@torch.library.custom_op("pykeen_gnn::segment_product", mutates_args=())
def _segment_product(
    left: Tensor, right: Tensor, weight: Tensor, offsets: Tensor, table: Tensor, terms: Tensor, dimension: int
) -> Tensor:
    return get_backend(left).segment_product(left, right, weight, offsets, table, terms, dimension)


@_segment_product.register_fake
def _(
    left: Tensor, right: Tensor, weight: Tensor, offsets: Tensor, table: Tensor, terms: Tensor, dimension: int
) -> Tensor:
    return left.new_empty(offsets.shape[0] - 1, terms.shape[0] * dimension)


@torch.library.custom_op("pykeen_gnn::relational_product", mutates_args=())
def _relational_product(x: Tensor, blocks: Tensor, weight: Tensor, orders: list[Tensor]) -> Tensor:
    return get_backend(x).segment_product(
        blocks.flatten(1), x, weight, orders[0], orders[1], _build_terms(blocks, "out"), blocks.shape[3]
    )


@_relational_product.register_fake
def _(x: Tensor, blocks: Tensor, weight: Tensor, orders: list[Tensor]) -> Tensor:
    return x.new_empty(orders[0].shape[0] - 1, blocks.shape[1] * blocks.shape[3])


@torch.library.custom_op("pykeen_gnn::edge_scores", mutates_args=())
def _edge_scores(x: Tensor, blocks: Tensor, y: Tensor, orders: list[Tensor]) -> Tensor:
    return get_backend(x).edge_scores(x, blocks, y, *orders[:2])


@_edge_scores.register_fake
def _(x: Tensor, blocks: Tensor, y: Tensor, orders: list[Tensor]) -> Tensor:
    return x.new_empty(orders[1].shape[1])


def _save_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, blocks, other, orders = inputs
    ctx.save_for_backward(x, blocks, other, *orders)


def _backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    """Serve both ops: each one's gradient replaces the other's third argument."""
    x, blocks, other, *orders = ctx.saved_tensors
    y, weight, partner = (grad, other, _edge_scores) if grad.ndim == 2 else (other, grad, _relational_product)
    dimension = blocks.shape[3]
    grad_x = grad_blocks = None
    if ctx.needs_input_grad[0]:
        grad_x = _segment_product(blocks.flatten(1), y, weight, *orders[2:4], _build_terms(blocks, "x"), dimension)
    if ctx.needs_input_grad[1]:
        grad_blocks = _segment_product(y, x, weight, *orders[4:], _build_terms(blocks, "blocks"), dimension).view(
            blocks.shape
        )
    return grad_x, grad_blocks, partner(x, blocks, grad, orders) if ctx.needs_input_grad[2] else None, [None] * 6


_relational_product.register_autograd(_backward, setup_context=_save_context)
_edge_scores.register_autograd(_backward, setup_context=_save_context)
