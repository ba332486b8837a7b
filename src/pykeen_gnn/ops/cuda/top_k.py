"""The largest keys of each group, by finding the k-th four bits at a time. A group has one program, whatever its size.

The host waits once, for the number of kept rows.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import pad

from .launch import get_accumulator_type, launch


def _get_tile_size(keys: Tensor, offsets: Tensor) -> int:
    """Return how many keys to read at once: a query has thousands, and one entity's neighbours are a few."""
    return 512 if len(keys) > 64 * (len(offsets) - 1) else 128


def top_k(keys: Tensor, ids: Tensor, offsets: Tensor, fixed: Tensor, k: int, soft: bool) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.top_k`."""
    kept = pad(torch.minimum(offsets.diff(), fixed + k).cumsum(0), (1, 0))
    rows, softmax = ids.new_empty(int(kept[-1])), keys.new_empty(len(keys) if soft else 0)
    shared = (keys, offsets, fixed, get_accumulator_type(keys), _get_tile_size(keys, offsets))
    launch(_select_top_k, len(fixed), rows, kept, ids, *shared)
    launch(_softmax, len(fixed) if soft else 0, softmax, *shared)
    return rows, softmax


def top_k_gradient(grad: Tensor, probabilities: Tensor, rows: Tensor, softmax: Tensor, offsets: Tensor) -> Tensor:
    """See :func:`pykeen_gnn.ops.portable.top_k_gradient`."""
    out, incoming = torch.empty_like(softmax), torch.zeros_like(softmax).index_copy_(0, rows, grad)
    launch(
        _backpropagate_softmax,
        len(offsets) - 1,
        out,
        incoming,
        softmax,
        offsets,
        get_accumulator_type(softmax),
        _get_tile_size(softmax, offsets),
    )
    return out


@triton.jit
def _load_ordered_keys(keys: tl.tensor, row: tl.tensor, live: tl.tensor, real: tl.constexpr) -> tl.tensor:
    """Load keys as integers of the same order, in which NaN equals minus infinity and the zeros are equal."""
    key = tl.load(keys + row, mask=live, other=0).to(real)
    key = tl.where(key == key, key, -float("inf"))
    size = tl.abs(key).to(tl.int64 if real == tl.float64 else tl.int32, bitcast=True)
    return tl.where(key < 0, -size, size)


@triton.jit
def _find_kth_largest(
    group: tl.tuple, k: tl.tensor, lowest: tl.tensor, tied: tl.tensor, real: tl.constexpr
) -> tl.tuple:
    """Raise ``lowest``, its type's least value, until k ranks reach it, or as few more as can be.

    Ranks are keys; or, given the key that is ``tied``, the complements of the ids that have it.

    :return: the bound, how many ranks reach it, and how many are known to lie above those
    """
    keys, ids, begin, end, lane = group
    digits, shift = tl.arange(0, 16), tl.full((), lowest.dtype.primitive_bitwidth - 4, lowest.dtype)
    reached, above = end - begin + 1, k * 0
    while (shift >= 0) & (reached != k):
        bounds, counts, start = lowest + (digits.to(lowest.dtype) << shift), tl.full((16,), 0, tl.int64), begin
        while start < end:
            live = start + lane < end
            key = _load_ordered_keys(keys, start + lane, live, real)
            if tied is None:
                reach = live[None, :] & (key[None, :] >= bounds[:, None])
            else:
                rank = ~tl.load(ids + start + lane, mask=live, other=0).to(tl.int64)
                reach = (live & (key == tied))[None, :] & (rank[None, :] >= bounds[:, None])
            counts += tl.sum(reach.to(tl.int32), axis=1)
            start += lane.shape[0]
        enough = counts >= k
        lowest, reached = tl.max(tl.where(enough, bounds, lowest)), tl.min(tl.where(enough, counts, reached))
        above = tl.max(tl.where(enough, above, counts))
        shift -= 4
    return lowest, reached, above


@triton.jit
def _select_top_k(
    rows: tl.tensor,
    kept: tl.tensor,
    ids: tl.tensor,
    keys: tl.tensor,
    offsets: tl.tensor,
    fixed: tl.tensor,
    real: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    group, lane = tl.program_id(0).to(tl.int64), tl.arange(0, tile)
    begin, end, at = tl.load(offsets + group), tl.load(offsets + group + 1), tl.load(kept + group)
    middle = tl.minimum(begin + tl.load(fixed + group), end)
    k, last_id = tl.load(kept + group + 1) - at - (middle - begin), tl.full((), -(2**63), tl.int64)
    threshold = last_id if real == tl.float64 else tl.full((), -(2**31), tl.int32)
    if k < end - middle:
        threshold, reached, above = _find_kth_largest((keys, ids, middle, end, lane), k, threshold, None, real)
        if reached > k:
            last_id, reached, above = _find_kth_largest(
                (keys, ids, middle, end, lane), k - above, last_id, threshold, real
            )
    stop = tl.load(kept + group + 1)
    while begin < end:
        row, live = begin + lane, begin + lane < end
        key, rank = _load_ordered_keys(keys, row, live, real), ~tl.load(ids + row, mask=live, other=0).to(tl.int64)
        keep = live & ((row < middle) | (key > threshold) | ((key == threshold) & (rank >= last_id)))
        index = at + tl.cumsum(keep.to(tl.int32), axis=0) - 1
        tl.store(rows + index, row, mask=keep & (index < stop))  # ids that are not distinct could give too many
        at += tl.sum(keep.to(tl.int32))
        begin += tile


@triton.jit
def _softmax(
    out: tl.tensor, keys: tl.tensor, offsets: tl.tensor, fixed: tl.tensor, real: tl.constexpr, tile: tl.constexpr
) -> None:
    group, lane = tl.program_id(0).to(tl.int64), tl.arange(0, tile)
    begin, end = tl.load(offsets + group), tl.load(offsets + group + 1)
    middle = begin + tl.load(fixed + group)
    peaks, totals, start = tl.full((tile,), -float("inf"), real), tl.full((tile,), 0, real), middle
    while start < end:
        key = tl.load(keys + start + lane, mask=start + lane < end, other=0).to(real)
        peaks = tl.where((start + lane < end) & (key > peaks), key, peaks)
        start += tile
    largest, start = tl.max(peaks), middle
    while start < end:
        key = tl.load(keys + start + lane, mask=start + lane < end, other=0).to(real)
        totals += tl.where(start + lane < end, tl.exp(key - largest), 0)
        start += tile
    total = tl.sum(totals)
    while begin < end:
        row = begin + lane
        key = tl.load(keys + row, mask=row < end, other=0).to(real)
        tl.store(out + row, tl.where(row < middle, 0, tl.exp(key - largest) / total), mask=row < end)
        begin += tile


@triton.jit
def _backpropagate_softmax(
    out: tl.tensor, grad: tl.tensor, softmax: tl.tensor, offsets: tl.tensor, real: tl.constexpr, tile: tl.constexpr
) -> None:
    group, lane = tl.program_id(0).to(tl.int64), tl.arange(0, tile)
    begin, end = tl.load(offsets + group), tl.load(offsets + group + 1)
    totals, start = tl.full((tile,), 0, real), begin
    while start < end:
        row = start + lane
        totals += tl.load(grad + row, row < end, 0).to(real) * tl.load(softmax + row, row < end, 0).to(real)
        start += tile
    total = tl.sum(totals)
    while begin < end:
        row = begin + lane
        probability = tl.load(softmax + row, row < end, 0).to(real)
        tl.store(out + row, probability * (tl.load(grad + row, row < end, 0).to(real) - total), mask=row < end)
        begin += tile
