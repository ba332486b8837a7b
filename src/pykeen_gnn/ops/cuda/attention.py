"""Attention for each edge, then a sum for each target over the edges sorted by target. The host never waits."""

import triton
import triton.language as tl
from torch import Tensor

from ...graph import get_group_ids
from .gather_sum import Groups, gather_sum
from .launch import allocate_sums, compute_column_tiles, launch
from .scalars import activate

#: A program takes this many edges, or targets.
TILE_EDGES, TILE_ROWS = 64, 32


def aggregate_with_attention(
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
    """See :func:`pykeen_gnn.ops.portable.aggregate_with_attention`."""
    edges, hidden, dimension = table.shape[1], queries.shape[1], nodes.shape[1] - queries.shape[1]
    attention, inputs = (
        allocate_sums(nodes, edges),
        (nodes, types, queries, vector, get_group_ids(offsets, edges), table, edges),
    )
    launch(_compute_attention, triton.cdiv(edges, TILE_EDGES), attention, bias, *inputs, dimension, hidden, TILE_EDGES)
    x = gather_sum(
        Groups.of(table[2], count), dimension, attention, (nodes, table[0]), (types, table[1]), multiply=multiply
    )
    out, scores, tile = (
        nodes.new_empty(count, dimension),
        nodes.new_empty(count),
        (TILE_ROWS, compute_column_tiles(dimension)[1]),
    )
    launch(
        _activate_targets, triton.cdiv(count, TILE_ROWS), out, scores, x, vector, count, dimension, activation, *tile
    )
    return out, scores, attention.to(nodes.dtype)


@triton.jit
def load_edge_rows(inputs: tl.tuple, position: tl.tensor, dimension: tl.constexpr, hidden: tl.constexpr) -> tl.tuple:
    """Return where edges' rows of the nodes, the types and the queries begin, and their targets or -1."""
    nodes, types, queries, groups, table, edges = inputs
    live = position < edges
    source = tl.load(table + position, mask=live, other=0).to(tl.int64)
    relation = tl.load(table + (position + edges), mask=live, other=0).to(tl.int64)
    target = tl.load(table + (position + edges + edges), mask=live, other=-1).to(tl.int64)
    query = tl.load(groups + position, mask=live, other=0)
    return (
        nodes + source * (dimension + hidden),
        types + relation * (dimension + hidden),
        queries + query * hidden,
        target,
    )


@triton.jit(do_not_specialize=["edges"])
def _compute_attention(
    attention: tl.tensor,
    bias: tl.tensor,
    nodes: tl.tensor,
    types: tl.tensor,
    queries: tl.tensor,
    vector: tl.tensor,
    groups: tl.tensor,
    table: tl.tensor,
    edges: int,
    dimension: tl.constexpr,
    hidden: tl.constexpr,
    tile_edges: tl.constexpr,
) -> None:
    position = tl.program_id(0).to(tl.int64) * tile_edges + tl.arange(0, tile_edges)[:, None]
    node, relation, query, target = load_edge_rows(
        (nodes, types, queries, groups, table, edges), position, dimension, hidden
    )
    total = tl.full((tile_edges, 16), 0, attention.dtype.element_ty)
    for start in range(0, hidden, 16):
        column = start + tl.arange(0, 16)[None, :]
        key = tl.load(node + dimension + column).to(total.dtype) + tl.load(relation + dimension + column).to(
            total.dtype
        )
        key += tl.load(query + column).to(total.dtype)
        total += tl.where(key < 0, 0, key) * tl.load(vector + dimension + column).to(total.dtype)
    weight = 1 / (1 + tl.exp(-(tl.sum(total, axis=1)[:, None] + tl.load(bias).to(total.dtype))))
    tl.store(attention + position, tl.where(target >= 0, weight, 0), mask=position < edges)


@triton.jit(do_not_specialize=["count"])
def _activate_targets(
    out: tl.tensor,
    scores: tl.tensor,
    x: tl.tensor,
    vector: tl.tensor,
    count: int,
    dimension: tl.constexpr,
    activation: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * tile_rows + tl.arange(0, tile_rows)[:, None]
    total = tl.full((tile_rows, tile_columns), 0, x.dtype.element_ty)
    for start in range(0, dimension, tile_columns):
        column = start + tl.arange(0, tile_columns)[None, :]
        inside = (row < count) & (column < dimension)
        value = activate(tl.load(x + row * dimension + column, mask=inside, other=0), activation)
        tl.store(out + row * dimension + column, value, mask=inside)
        total += value * tl.load(vector + column, mask=column < dimension, other=0).to(total.dtype)
    tl.store(scores + row, tl.sum(total, axis=1)[:, None], mask=row < count)
