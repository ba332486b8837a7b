"""The ops for states that differ from a background only near each query's source. They run on the CPU alone."""

from typing import Any

import torch
from torch import Tensor

from ..graph import Balls, Edges, check_ids
from .padding import check_padded_dimensions
lazy from .cpu import rows as cpu_rows
lazy from .cpu.balls import search_breadth_first


def find_balls(graph: Edges, sources: Tensor, radius: int) -> Balls:
    """Return the entities within ``radius`` visible edges of each source.

    Once a ball holds half of the entities, the next takes all the others. Time is O(sources · nodes) plus the edges
    that are followed.
    """
    check_ids(sources, graph.num_sources)
    if len(sources) * graph.num_sources >= 2**31 - 1:
        raise ValueError(f"len(sources) · nodes must be below 2^31, got {len(sources)} · {graph.num_sources}.")
    return Balls(*search_breadth_first(*graph.get_visible_order("by_source"), sources, radius))


def add_gathered_rows(first: Tensor, first_rows: Tensor, second: Tensor, second_rows: Tensor) -> Tensor:
    """Return ``first[first_rows] + second[second_rows]``, where a row past the end of ``second`` is 0."""
    check_padded_dimensions(first.shape[1])
    check_ids(first_rows, len(first))
    second_rows = second_rows.long()
    check_ids(second_rows, 2**31)
    actual, expected = (second.shape[1:], second_rows.shape), (first.shape[1:], first_rows.shape)
    if actual != expected:
        raise ValueError(f"A row of second, and second_rows, must have the shapes {expected}, got {actual}.")
    return _AddGatheredRows.apply(first, first_rows.long(), second.to(first.dtype), second_rows)


class _AddGatheredRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, first: Tensor, first_rows: Tensor, second: Tensor, second_rows: Tensor) -> Tensor:
        ctx.save_for_backward(first_rows, second_rows)
        ctx.row_counts = (len(first), len(second))
        return cpu_rows.add_gathered_rows(first, first_rows, second, second_rows)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.row_counts, strict=True)
        grad_first, grad_second = (cpu_rows.scatter_rows(grad, rows, count) for rows, count in pairs)
        return grad_first, None, grad_second, None
