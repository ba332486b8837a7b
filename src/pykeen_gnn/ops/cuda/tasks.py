"""Splitting hubs, as the relational product does.

Sorted edges are cut into tasks of equal size. A group sums its edges in the task where it begins. Each later task that
it reaches into has been summed before, into that task's *carry*.
"""

import triton
import triton.language as tl


@triton.jit
def get_task_range(
    offsets: tl.tensor, row: tl.tensor, groups: tl.tensor, is_carry: tl.constexpr, task_edges: tl.constexpr
) -> tl.tuple:
    """Return where the edges of groups, or of carries, begin and end, and where the edges of their carries end.

    Those begin at the first end, which is then a task's start. A row beyond the last gets no edges.
    """
    if is_carry:
        begin, first, size = row * task_edges, row * 0, groups.to(tl.int64) + 1
        while size > 1:  # finds the first group that begins in this task or later
            half = size // 2
            first = tl.where(tl.load(offsets + first + half - 1) < begin, first + half, first)
            size -= half
        end = tl.minimum(tl.load(offsets + first), begin + task_edges)
        last = end
    else:
        begin = tl.load(offsets + row, mask=row < groups, other=0)
        last = tl.load(offsets + row + 1, mask=row < groups, other=0)
        end = tl.minimum(last, (begin // task_edges + 1) * task_edges)
    return begin, end, last
