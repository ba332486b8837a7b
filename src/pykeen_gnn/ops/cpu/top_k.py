"""The largest keys of each group, by a selection without branches."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..buffers import empty
from .launch import Array, get_thread_count, helper, kernel
from .scalars import exp
from .tasks import get_task_range
from .team import ThreadContext, get_thread_range

u64 = np.uint64
#: Shares below e to this power become 0. They would make gradients subnormal, and those are slow.
_NEGLIGIBLE = -40


def top_k(keys: Tensor, ids: Tensor, offsets: Tensor, fixed: Tensor, k: int, soft: bool) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.top_k`."""
    sizes = offsets.diff()
    ends = torch.minimum(sizes, fixed + k).cumsum(0)
    count, widest = (int(ends[-1]), int(sizes.max())) if len(sizes) else (0, 0)
    rows, softmax = empty((count,), ids), empty((len(keys) if soft else 0,), keys)
    scratch = empty((get_thread_count(), 2, widest + 1), keys, torch.float64)
    _select_top_k(rows, softmax, scratch, ends, keys, ids, offsets, fixed, k)
    return rows, softmax


@helper
def _find_kth_largest(scratch: Array, count: int, k: int) -> tuple[Any, int]:
    """Return the k-th largest of ``scratch[0, :count]``, and how many of the k largest equal it."""
    side, turn = 0, 0
    while True:
        values, other, turn = scratch[side], scratch[1 - side], turn + 1
        pivot, above, below = values[turn * 2654435761 % count], u64(0), u64(0)
        for i in range(count):
            value = values[i]
            other[above], values[below] = value, value
            above, below = above + u64(value > pivot), below + u64(value < pivot)
        if k <= int(np.int64(above)):
            side, count = 1 - side, int(np.int64(above))
        elif k > count - np.int64(below):
            k, count = k - count + int(np.int64(below)), int(np.int64(below))
        else:
            return pivot, k - int(np.int64(above))


@helper
def _get_sort_key(key: Any) -> Any:
    return np.float64(key) if key == key else -np.inf


@helper
def _keep_rows(rows: Array, start: int, scratch: Array, keys: Array, ids: Array, k: int) -> None:
    """Write the rows of the k largest keys, counted from ``start``."""
    for i in range(len(keys)):
        scratch[0, i] = _get_sort_key(keys[i])
    threshold, tie_count = _find_kth_largest(scratch, len(keys), k)
    tied = 0
    for i in range(len(keys)):
        scratch[0, u64(tied)] = -ids[i]
        tied += _get_sort_key(keys[i]) == threshold
    last_id, kept = -_find_kth_largest(scratch, tied, tie_count)[0], 0
    for i in range(len(keys)):
        if kept < k:
            key, rows[u64(kept)] = _get_sort_key(keys[i]), start + i
            kept += (key > threshold) | ((key == threshold) & (ids[i] <= last_id))


@helper
def _softmax(out: Array, keys: Array) -> None:
    largest, total, typed_zero = keys[0], keys.dtype.type(0), keys.dtype.type(0)
    for i in range(len(keys)):
        largest = keys[i] if keys[i] > largest else largest
    for i in range(len(keys)):
        shifted = keys[i] - largest
        power = exp(shifted)
        out[i] = typed_zero if shifted < keys.dtype.type(_NEGLIGIBLE) else power
        total += power
    for i in range(len(keys)):
        out[i] /= total


@kernel
def _select_top_k(
    team: ThreadContext,
    rows: Array,
    softmax: Array,
    scratch: Array,
    ends: Array,
    keys: Array,
    ids: Array,
    offsets: Array,
    fixed: Array,
    k: int,
) -> None:
    for task in get_thread_range(team, len(scratch)):
        first, last = get_task_range(offsets, task, len(scratch))
        for group in range(first, last):
            start, stop, out = offsets[group], offsets[group + 1], rows[ends[group - 1] if group else 0 : ends[group]]
            middle = min(stop, start + fixed[group])
            for i in range(len(out)):
                out[i] = start + i
            if stop - middle > k:
                _keep_rows(out[middle - start :], middle, scratch[task], keys[middle:stop], ids[middle:stop], k)
            if len(softmax):
                for row in range(start, middle):
                    softmax[u64(row)] = 0
                if stop > middle:
                    _softmax(softmax[middle:stop], keys[middle:stop])
