"""The attention's gradients: a pass over the targets, one over the edges, and sums by source, type and query.

The gradient of each edge's key is stored meanwhile, so an edge takes as many numbers as a key has.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ...graph import get_group_ids
from .attention import TILE_EDGES, TILE_ROWS, load_edge_rows
from .gather_sum import Groups, gather_sum
from .launch import allocate_sums, compute_column_tiles, launch
from .scalars import backpropagate_activation


def aggregate_with_attention_gradients(
    grad_x: Tensor,
    grad_scores: Tensor,
    x: Tensor,
    attention: Tensor,
    nodes: Tensor,
    types: Tensor,
    queries: Tensor,
    vector: Tensor,
    sources: Tensor,
    targets: Tensor,
    offsets: Tensor,
    table: Tensor,
    activation: str,
    multiply: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.aggregate_with_attention_gradients`."""
    (count, dimension), edges, hidden = x.shape, table.shape[1], queries.shape[1]
    (tiles, columns), bands, runs = (
        compute_column_tiles(dimension),
        triton.cdiv(count, TILE_ROWS),
        triton.cdiv(edges, TILE_EDGES),
    )
    grad_sums, grad_theta = allocate_sums(x, count, dimension), allocate_sums(x, bands, dimension)
    incoming = (grad_x, grad_scores, x, vector, count, dimension, activation)
    launch(_backpropagate_activation, bands * tiles, grad_sums, grad_theta, *incoming, TILE_ROWS, columns)
    grad_keys, grad_w, grad_bias = (
        allocate_sums(x, edges, hidden),
        allocate_sums(x, runs, hidden),
        allocate_sums(x, runs, 1),
    )
    inputs = (grad_sums, attention, nodes, types, queries, vector, get_group_ids(offsets, edges), table, edges)
    launch(
        _backpropagate_attention, runs, grad_keys, grad_w, grad_bias, *inputs, dimension, hidden, multiply, TILE_EDGES
    )

    def sum_key_gradients(groups: Groups) -> Tensor:
        return gather_sum(groups, hidden, None, (grad_keys, None))

    def sum_row_gradients(groups: Groups, other_factor: tuple[Tensor, Tensor]) -> Tensor:
        tables = [(grad_sums, table[2]), other_factor][: 1 + multiply]
        return torch.cat(
            [gather_sum(groups, dimension, attention, *tables, multiply=multiply), sum_key_gradients(groups)], dim=1
        )

    grads = (
        sum_row_gradients(Groups.of(table[0], len(nodes), ascending=True), (types, table[1])),
        sum_row_gradients(Groups.of(table[1], len(types)), (nodes, table[0])),
        sum_key_gradients(Groups(offsets, None, edges)),
        torch.cat([grad_theta.sum(dim=0), grad_w.sum(dim=0)]),
        grad_bias.sum(dim=0),
    )
    grad_nodes, grad_types, grad_queries, grad_vector, grad_bias = (grad.to(x.dtype) for grad in grads)
    return grad_nodes, grad_types, grad_queries, grad_vector, grad_bias


@triton.jit(do_not_specialize=["count"])
def _backpropagate_activation(
    grad_sums: tl.tensor,
    grad_theta: tl.tensor,
    grad_x: tl.tensor,
    grad_scores: tl.tensor,
    x: tl.tensor,
    vector: tl.tensor,
    count: int,
    dimension: tl.constexpr,
    activation: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    program, tiles = tl.program_id(0).to(tl.int64), (dimension + tile_columns - 1) // tile_columns
    band, column = program // tiles, (program % tiles * tile_columns + tl.arange(0, tile_columns))[None, :]
    row = band * tile_rows + tl.arange(0, tile_rows)[:, None]
    at, inside = row * dimension + column, (row < count) & (column < dimension)
    y = tl.load(x + at, mask=inside, other=0).to(grad_sums.dtype.element_ty)
    grad_score = tl.load(grad_scores + row, mask=row < count, other=0).to(y.dtype)
    theta = tl.load(vector + column, mask=column < dimension, other=0).to(y.dtype)
    grad = tl.load(grad_x + at, mask=inside, other=0).to(y.dtype) + grad_score * theta
    tl.store(grad_sums + at, backpropagate_activation(grad, y, activation), mask=inside)
    tl.store(grad_theta + band * dimension + column, tl.sum(grad_score * y, axis=0)[None, :], mask=column < dimension)


@triton.jit(do_not_specialize=["edges"])
def _backpropagate_attention(
    grad_keys: tl.tensor,
    grad_w: tl.tensor,
    grad_bias: tl.tensor,
    grad_sums: tl.tensor,
    attention: tl.tensor,
    nodes: tl.tensor,
    types: tl.tensor,
    queries: tl.tensor,
    vector: tl.tensor,
    groups: tl.tensor,
    table: tl.tensor,
    edges: int,
    dimension: tl.constexpr,
    hidden: tl.constexpr,
    multiply: tl.constexpr,
    tile_edges: tl.constexpr,
) -> None:
    run = tl.program_id(0).to(tl.int64)
    position = run * tile_edges + tl.arange(0, tile_edges)[:, None]
    node, relation, query, target = load_edge_rows(
        (nodes, types, queries, groups, table, edges), position, dimension, hidden
    )
    total = tl.full((tile_edges, 16), 0, grad_keys.dtype.element_ty)
    for start in range(0, dimension, 16):
        column = start + tl.arange(0, 16)[None, :]
        first, second = tl.load(node + column).to(total.dtype), tl.load(relation + column).to(total.dtype)
        value = first * second if multiply else first + second
        total += value * tl.load(grad_sums + target * dimension + column, mask=target >= 0, other=0)
    weight = tl.load(attention + position, mask=target >= 0, other=0).to(total.dtype)
    grad_logit = tl.sum(total, axis=1)[:, None] * weight * (1 - weight)
    tl.store(grad_bias + run, tl.sum(grad_logit))
    for start in range(0, hidden, 16):
        column = start + tl.arange(0, 16)[None, :]
        key = tl.load(node + dimension + column).to(total.dtype) + tl.load(relation + dimension + column).to(
            total.dtype
        )
        key += tl.load(query + column).to(total.dtype)
        grad = tl.where(key > 0, grad_logit, 0)
        w = tl.load(vector + dimension + column).to(total.dtype)
        tl.store(grad_keys + position * hidden + column, grad * w, mask=position < edges)
        tl.store(grad_w + run * hidden + column, tl.sum(grad * key, axis=0)[None, :])
