"""A dot product for each edge. Programs take equal runs of edges, so hubs need no care."""

import triton
import triton.language as tl
from torch import Tensor

from ...graph import EdgeOrder
from .launch import compute_column_tiles, get_accumulator_type, launch

_TILE_EDGES = 32


def edge_scores(x: Tensor, blocks: Tensor, y: Tensor, offsets: Tensor, table: Tensor) -> Tensor:
    """See :func:`pykeen_gnn.ops.portable.edge_scores`."""
    edges, targets = table.shape[1], EdgeOrder(offsets, table).groups()
    out, sizes = (
        x.new_empty(edges),
        (*blocks.shape[1:], get_accumulator_type(x), _TILE_EDGES, compute_column_tiles(blocks.shape[3])[1]),
    )
    launch(_edge_scores, triton.cdiv(edges, _TILE_EDGES), out, x, blocks, y, targets, table, edges, *sizes)
    return out


@triton.jit(do_not_specialize=["edges"])
def _edge_scores(
    out: tl.tensor,
    x: tl.tensor,
    blocks: tl.tensor,
    y: tl.tensor,
    targets: tl.tensor,
    table: tl.tensor,
    edges: int,
    block_rows: tl.constexpr,
    block_columns: tl.constexpr,
    dimension: tl.constexpr,
    real: tl.constexpr,
    tile_edges: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    position = tl.program_id(0).to(tl.int64) * tile_edges + tl.arange(0, tile_edges)[:, None]
    live = position < edges
    relation = tl.load(table + (position + edges), mask=live, other=0).to(tl.int64)
    source = tl.load(table + (position + edges + edges), mask=live, other=0).to(tl.int64)
    target = tl.load(targets + position, mask=live, other=0)
    total = tl.full((tile_edges, tile_columns), 0, real)
    for start in range(0, dimension, tile_columns):
        column = start + tl.arange(0, tile_columns)[None, :]
        inside = live & (column < dimension)
        for i in range(block_rows):
            incoming = tl.load(y + (target * block_rows + i) * dimension + column, mask=inside, other=0).to(real)
            for j in range(block_columns):
                block = (relation * block_rows + i) * block_columns + j
                factor = tl.load(blocks + block * dimension + column, mask=inside, other=0).to(real)
                value = tl.load(x + (source * block_columns + j) * dimension + column, mask=inside, other=0).to(real)
                total += incoming * factor * value
    tl.store(out + tl.load(table + position, mask=live, other=0), tl.sum(total, axis=1)[:, None], mask=live)
