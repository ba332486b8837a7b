"""The relational product in Triton. Each row has one writer, so the bits are the same on every run."""

import functools

import torch
import triton
import triton.language as tl
from torch import Tensor

from .launch import allocate_sums

#: A group's edges beyond its first run of this many are summed by other programs. That splits hubs.
TASK_EDGES = 256
#: A program reads this many edges at once, and at most this many columns.
_TILE_EDGES, _TILE_COLUMNS = 8, 128


def segment_product(
    left: Tensor, right: Tensor, weight: Tensor, offsets: Tensor, table: Tensor, terms: Tensor, dimension: int
) -> Tensor:
    """See :func:`pykeen_gnn.ops.portable.segment_product`."""
    groups, edges, row = len(offsets) - 1, table.shape[1], len(terms) * dimension
    if not (edges and row):
        return left.new_zeros(groups, row)
    out, carry = left.new_empty(groups, row), allocate_sums(left, triton.cdiv(edges, TASK_EDGES), row)
    columns = min(_TILE_COLUMNS, triton.next_power_of_2(dimension))
    tensors = (left, right, weight, offsets, table, _copy_to_device(tuple(terms.flatten().tolist()), left.device))
    arguments = (
        *(x.contiguous() for x in tensors),
        groups,
        edges,
        left.shape[1],
        right.shape[1],
        *terms.shape[:2],
        dimension,
    )
    with torch.cuda.device_of(left):
        for result in (carry, out):
            programs = len(result) * len(terms) * triton.cdiv(dimension, columns)
            _sum_edges[(programs,)](
                result, carry, *arguments, result is carry, TASK_EDGES, _TILE_EDGES, columns, num_warps=2
            )
    return out


@functools.cache
def _copy_to_device(values: tuple[int, ...], device: torch.device) -> Tensor:
    """Copy numbers to the device once, since a copy waits for all earlier kernels. A CUDA graph may hold them."""
    return torch.tensor(values, device=device)


@triton.jit(do_not_specialize=["groups", "edges"])  # or every sampled graph could compile it again
def _sum_edges(
    out: tl.tensor,
    carry: tl.tensor,
    left: tl.tensor,
    right: tl.tensor,
    weight: tl.tensor,
    offsets: tl.tensor,
    table: tl.tensor,
    terms: tl.tensor,
    groups: int,
    edges: int,
    left_pitch: int,
    right_pitch: int,
    blocks: int,
    terms_per_block: tl.constexpr,
    dimension: int,
    is_carry: tl.constexpr,
    task_edges: tl.constexpr,
    tile_edges: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    """Sum a group's edges in the task where it begins, and its carries; or a task's edges of an earlier group."""
    program, tiles = tl.program_id(0).to(tl.int64), tl.cdiv(dimension, tile_columns)
    row, block = program // (tiles * blocks), program // tiles % blocks
    column = (program % tiles * tile_columns + tl.arange(0, tile_columns))[None, :]
    lane, at = tl.arange(0, tile_edges)[:, None], block * dimension + column
    total = tl.zeros((tile_edges, tile_columns), carry.dtype.element_ty)
    if is_carry:
        begin, low, high = row * task_edges, row * 0, row * 0 + groups
        while low < high:  # finds the first group that begins in this task or later
            middle = (low + high) // 2
            earlier = tl.load(offsets + middle) < begin
            low, high = tl.where(earlier, middle + 1, low), tl.where(earlier, high, middle)
        end = tl.minimum(tl.load(offsets + low), begin + task_edges)
    else:
        begin, last = tl.load(offsets + row), tl.load(offsets + row + 1)
        task = begin // task_edges + 1
        end = tl.minimum(last, task * task_edges)
        while task * task_edges < last:
            inside = ((task + lane) * task_edges < last) & (column < dimension)
            total += tl.load(carry + (task + lane) * blocks * dimension + at, mask=inside, other=0)
            task += tile_edges
    while begin < end:
        position, real = begin + lane, begin + lane < end
        w = tl.load(weight + tl.load(table + position, mask=real, other=0), mask=real, other=0).to(total.dtype)
        a = tl.load(table + (position + edges), mask=real, other=0).to(tl.int64) * left_pitch + column
        b = tl.load(table + (position + edges + edges), mask=real, other=0).to(tl.int64) * right_pitch + column
        inside = real & (column < dimension)
        for term in range(terms_per_block):
            pair = terms + 2 * (block * terms_per_block + term)
            first = tl.load(left + a + tl.load(pair) * dimension, mask=inside, other=0).to(total.dtype)
            total += (
                w * first * tl.load(right + b + tl.load(pair + 1) * dimension, mask=inside, other=0).to(total.dtype)
            )
        begin += tile_edges
    tl.store(out + row * blocks * dimension + at, tl.sum(total, axis=0)[None, :], mask=column < dimension)
