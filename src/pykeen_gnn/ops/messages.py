"""Aggregating the messages of several queries, each of which has its own states and relation embeddings."""

from typing import Any

import torch
from torch import Tensor

from ..graph import Balls, Edges, check_ids
from .backend import get_backend, has_cpu_kernels
from .padding import check_padded_dimensions
from .relational_product import relational_product
lazy from .cpu import message_sums as cpu


def sum_messages(
    x: Tensor, relations: Tensor, boundary: Tensor, sources: Tensor, graph: Edges, balls: Balls | None = None
) -> Tensor:
    r"""Sum each query's messages without storing them.

    .. math:: \text{out}[q, v] = [v = s_q]\, \beta_q + \sum_{e: u \to v} \rho[q, \text{type}_e] \odot x[q, u]

    Without CPU kernels, this is :func:`relational_product` with the queries folded into the last axis.

    :param x: shape (queries · nodes, d), where d is a multiple of 16. With ``balls``, it has the rows of the next
        smaller radius, and all other states are 0.
    :param relations: ρ, shape (queries, types, d)
    :param boundary: β, shape (queries, d)
    :param sources: s, shape (queries,)
    :param graph: the edges. Hidden ones are skipped.
    :param balls: the rows to compute, by default all. They need :func:`has_cpu_kernels`.
    :return: shape (queries · nodes, d), or (rows, d)
    """
    _check_operands(x, relations, boundary, sources, graph, balls)
    relations, boundary = relations.to(x.dtype), boundary.to(x.dtype)
    if has_cpu_kernels(x):
        return _SumMessages.apply(x, relations, boundary, sources, graph, balls)
    if balls is not None:
        raise ValueError(f"balls needs the CPU kernels, which do not run for {x.dtype} on {x.device}.")
    return sum_weighted_messages(x, relations, boundary, sources, graph, graph.get_visibility(x.dtype))


def sum_weighted_messages(
    x: Tensor, relations: Tensor, boundary: Tensor, sources: Tensor, graph: Edges, weight: Tensor
) -> Tensor:
    """Return :func:`sum_messages` for all rows, with each message multiplied by its edge's differentiable weight."""
    query_count, dimension = boundary.shape
    folded = x.view(query_count, -1, dimension).transpose(0, 1).flatten(1)
    sums = relational_product(folded, relations.transpose(0, 1).flatten(1)[:, None, None], graph, weight)
    sums = sums.view(-1, query_count, dimension).transpose(0, 1).reshape(x.shape)
    return sums.index_add(0, get_source_rows(sources, graph), boundary)


def get_source_rows(sources: Tensor, graph: Edges) -> Tensor:
    """Return the row of each query's source, among the rows of all (query, entity) pairs."""
    return torch.arange(len(sources), device=sources.device) * graph.num_sources + sources


def max_messages(
    x: Tensor, relations: Tensor, boundary: Tensor, sources: Tensor, graph: Edges, hidden: Tensor, *, additive: bool
) -> tuple[Tensor, Tensor]:
    """Take, for each coordinate, the largest of an entity's messages and its boundary value, which is β or 0.

    A tie goes to the boundary value, and then to the first edge in the order by target. The other arguments are those
    of :func:`sum_messages`.

    :param hidden: shape (queries,). A query skips its source's edges of this type, and their inverses. -1 skips none.
    :param additive: whether a message is ρ + x, or else ρ ⊙ x
    :return: the maxima, and their edges' positions in ``graph``, or -1 for the boundary value
    """
    _check_operands(x, relations, boundary, sources, graph, None)
    if hidden.shape != sources.shape:
        raise ValueError(f"hidden.shape must equal sources.shape {tuple(sources.shape)}, got {tuple(hidden.shape)}.")
    return _MaxMessages.apply(x, relations.to(x.dtype), boundary.to(x.dtype), sources, graph, hidden, additive)


def _check_operands(
    x: Tensor, relations: Tensor, boundary: Tensor, sources: Tensor, graph: Edges, balls: Balls | None
) -> None:
    query_count, dimension = len(sources), x.shape[-1]
    check_padded_dimensions(dimension)
    check_ids(sources, graph.num_sources)
    row_count = query_count * graph.num_sources if balls is None else balls.count_rows()[-2]
    expected = [(row_count, dimension), (query_count, graph.num_relations, dimension), (query_count, dimension)]
    if (actual := [tuple(tensor.shape) for tensor in (x, relations, boundary)]) != expected:
        raise ValueError(f"x, relations and boundary must have the shapes {expected}, got {actual}.")
    if graph.num_sources != graph.num_targets or (balls and balls.rows.shape != (query_count, graph.num_sources)):
        raise ValueError(f"The targets of graph and the entities of balls must be its {graph.num_sources} sources.")


class _SumMessages(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, relations: Tensor, boundary: Tensor, sources: Tensor, graph: Edges, balls: Balls | None
    ) -> Tensor:
        ctx.save_for_backward(x, relations, sources)
        ctx.graph, ctx.balls = graph, balls
        return cpu.sum_messages(x, relations, boundary, sources, *graph.get_visible_order("by_target"), balls)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, relations, sources = ctx.saved_tensors
        offsets, table = ctx.graph.get_visible_order("by_source")
        grad_x, grad_relations = cpu.sum_messages_gradients(grad, x, relations, offsets, table, ctx.balls)
        grad_boundary = grad[get_source_rows(sources, ctx.graph)] if ctx.balls is None else grad[: len(sources)]
        return grad_x, grad_relations, grad_boundary, None, None, None


class _MaxMessages(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        relations: Tensor,
        boundary: Tensor,
        sources: Tensor,
        graph: Edges,
        hidden: Tensor,
        additive: bool,
    ) -> tuple[Tensor, Tensor]:
        order = graph.get_visible_order("by_target")
        maxima, winners = get_backend(x).max_messages(x, relations, boundary, sources, hidden, *order, additive)
        ctx.save_for_backward(x, relations, sources, winners)
        ctx.mark_non_differentiable(winners)
        ctx.set_materialize_grads(False)
        ctx.graph, ctx.additive = graph, additive
        return maxima, winners

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
        if grad is None:
            return (None,) * 7
        x, relations, sources, winners = ctx.saved_tensors
        graph, rows = ctx.graph, get_source_rows(sources, ctx.graph)
        grads = get_backend(x).max_messages_gradients(
            grad, winners, x, relations, graph.source, graph.relation, ctx.additive
        )
        return *grads, grad[rows] * (winners[rows] < 0), None, None, None, None
