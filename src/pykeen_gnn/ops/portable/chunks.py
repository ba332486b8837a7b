"""Cutting work so that no temporary tensor is large."""

from collections.abc import Iterator

from torch import Tensor

from ...graph import EdgeOrder

#: Elements in the largest temporary tensor.
CHUNK_ELEMENTS = 1 << 24


def iterate_edge_chunks(offsets: Tensor, table: Tensor, elements_per_edge: int) -> Iterator[tuple[Tensor, ...]]:
    """Yield runs of an edge order: each edge's group, its position, and its two other fields."""
    step = max(1, CHUNK_ELEMENTS // elements_per_edge)
    for group, columns in zip(EdgeOrder(offsets, table).groups().split(step), table.split(step, dim=1), strict=True):
        yield group, *columns.long()
