"""The maximum over a node's relations of each relation's weighted sum."""

from typing import Any

import torch
from torch import Tensor

from ..graph import Edges
from .backend import get_backend


def relational_max(x: Tensor, graph: Edges, weight: Tensor) -> Tensor:
    r"""Take, for each coordinate, the largest of the sums that a node's relations bring.

    .. math:: \text{out}[v, k] = \max_r \sum_{e: u \to v,\ \text{type}_e = r} w_e\, x[u, k]

    Only relations with a visible edge into v compete, and a node that has none gets 0. A tie goes to the lower
    relation. Time is O(edges · d), and on the CPU memory is twice that of the result.

    :param x: shape (sources, d)
    :param graph: the edges
    :param weight: w, shape (edges,)
    :return: shape (targets, d)
    """
    if x.ndim != 2 or len(x) != graph.num_sources or weight.shape != graph.source.shape:
        raise ValueError(
            f"Expected x ({graph.num_sources}, d) and weight ({len(graph.source)},), "
            f"but got {tuple(x.shape)} and {tuple(weight.shape)}."
        )
    return _relational_max(
        x, weight.to(x.dtype), graph.get_visibility(torch.bool), [*graph.by_target, *graph.by_source]
    )[0]


@torch.library.custom_op("pykeen_gnn::relational_max", mutates_args=())
def _relational_max(x: Tensor, weight: Tensor, visible: Tensor, orders: list[Tensor]) -> tuple[Tensor, Tensor]:
    return get_backend(x).relational_max(x, weight, visible, *orders[:2])


@_relational_max.register_fake
def _(x: Tensor, weight: Tensor, visible: Tensor, orders: list[Tensor]) -> tuple[Tensor, Tensor]:
    shape = (orders[0].shape[0] - 1, x.shape[1])
    return x.new_empty(shape), x.new_empty(shape, dtype=torch.int32)


@torch.library.custom_op("pykeen_gnn::relational_max_gradients", mutates_args=())
def _compute_gradients(
    grad: Tensor, winner: Tensor, x: Tensor, weight: Tensor, visible: Tensor, offsets: Tensor, table: Tensor
) -> tuple[Tensor, Tensor]:
    return get_backend(x).relational_max_gradients(grad, winner, x, weight, visible, offsets, table)


@_compute_gradients.register_fake
def _(grad: Tensor, winner: Tensor, x: Tensor, weight: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return x.new_empty(x.shape), weight.new_empty(weight.shape)


def _save_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, weight, visible, orders = inputs
    ctx.set_materialize_grads(False)  # or the winners would get a table of zeros
    ctx.save_for_backward(output[1], x, weight, visible, *orders[2:])


def _backward(ctx: Any, grad: Tensor | None, _: None) -> tuple[Any, ...]:
    return *((None, None) if grad is None else _compute_gradients(grad, *ctx.saved_tensors)), None, [None] * 4


_relational_max.register_autograd(_backward, setup_context=_save_context)
