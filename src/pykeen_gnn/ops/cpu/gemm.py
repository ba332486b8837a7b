"""A float32 matrix product for AVX-512, with dropout and a sum fused into its last pass.

A task copies a block of the right factor into padded rows, and runs tiles of vector registers over it. The left
factor is read in place, in either layout.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from ..buffers import empty
from .dropout import ALL_KEPT
from .launch import Array, get_thread_count, helper, kernel
from .team import ThreadContext, get_thread_range
from .vectors import LANES, address, emit_prefetch, load, multiply_add, prefetch, spread, store, transpose, zero

#: A tile's rows. With four vectors each they fill 24 of 32 registers; eight rows of three vectors measured slower.
_TILE_ROWS = 6
#: Rows that are finished together, while their sums are in the first-level cache.
_STRIP = 4 * _TILE_ROWS
#: A task's block of the result, and the depth that it packs at once. Together they fit a 1 MB cache.
_ROWS, _COLUMNS, _DEPTH = 16 * _STRIP, 16 * LANES, 256
#: The row length of a task's scratch arrays. An odd number of vectors spreads the rows over the cache's sets.
_PITCH = _COLUMNS + 3 * LANES
#: A result with fewer blocks than this is also split along the depth. Shapes alone decide, so threads change no bits.
_TASKS = 16


def gemm(out: Tensor, a: Tensor, b: Tensor, base: Tensor | None, keep: Tensor | None, scale: float) -> None:
    """Write ``base + (a @ b) · keep · scale`` to the contiguous ``out``."""
    (m, k), n = a.shape, b.shape[1]
    plain = base is None and keep is None
    blocks = -(-m // _ROWS) * -(-n // _COLUMNS)
    splits = max(1, min(_TASKS // blocks, k // (4 * _DEPTH))) if plain else 1
    transpose_a = a.T.is_contiguous()
    transpose_b = b.T.is_contiguous() and m <= 4 * _ROWS  # if many tasks would transpose it, do that once instead
    parts = out if splits == 1 else empty((splits * m, n), a)
    base, keep = a.new_empty(0, 0) if base is None else base, ALL_KEPT if keep is None else keep
    scratch = empty((get_thread_count(), (_DEPTH + _ROWS) * _PITCH), a)
    _gemm(
        parts,
        scratch,
        a.T if transpose_a else a,
        transpose_a,
        b.T if transpose_b else b,
        transpose_b,
        base,
        keep,
        scale,
        splits,
    )
    if splits > 1:
        torch.sum(parts.view(splits, m, n), dim=0, out=out)


@kernel
def _gemm(
    team: ThreadContext,
    out: Array,
    scratch: Array,
    a: Array,
    transpose_a: bool,
    b: Array,
    transpose_b: bool,
    base: Array,
    keep: Array,
    scale: float,
    splits: int,
) -> None:
    m, n, k = len(out) // splits, out.shape[1], len(a) if transpose_a else a.shape[1]
    down, across = -(-m // _ROWS), -(-n // _COLUMNS)
    row_step, depth_step = (1, m) if transpose_a else (k, 1)
    for index in get_thread_range(team, splits * down * across):
        packed, sums = scratch[team[0], : _DEPTH * _PITCH], scratch[team[0], _DEPTH * _PITCH :]
        task: Any = np.int64(index)  # Numba's index is unsigned, which would turn sums with it into floats
        split, left, top = task // (down * across), task // down % across * _COLUMNS, task % down * _ROWS
        first, last, columns = split * k // splits, (split + 1) * k // splits, min(_COLUMNS, n - left)
        # The columns are covered by panels of four vectors and then of three, wasting as few as can be.
        needed = -(-columns // LANES)
        panels = -(-needed // 4)
        wide = max(0, needed - 3 * panels)
        for p in range(min(_DEPTH, last - first)):  # the panels' spare columns
            for j in range(columns, (3 * panels + wide) * LANES, LANES):
                store(packed, p * _PITCH + j, zero(packed))
        for start in range(first, last, _DEPTH):
            depth = min(_DEPTH, last - start)
            _pack_panel(packed, b, transpose_b, start, depth, left, columns)
            # Each tile fetches two byte ranges while it computes: by default two rows of the next block of `b`.
            done = start + depth == last
            p, j = (first, left + _COLUMNS) if done else (start + _DEPTH, left)
            near = _locate_element(b, j, p) if transpose_b else _locate_element(b, p, j)
            far, hop, pace = near + b.strides[0], 2 * b.strides[0], 4 * min(_COLUMNS, b.shape[1]) // depth + 1
            for row in range(top, min(top + _ROWS, m), _STRIP):
                strip = sums[(row - top) * _PITCH if last - first > _DEPTH else 0 :]
                rows, at = min(_STRIP, m - row), row * row_step + start * depth_step
                if done and across == 1:  # a narrow result's strip is contiguous, and is needed sooner
                    near, far = (
                        _locate_element(out, split * m + row, 0),
                        _locate_element(base if len(base) else out, row, 0),
                    )
                    hop = _TILE_ROWS * out.strides[0] // panels
                    pace = hop // depth + 1
                for panel in range(panels):
                    vectors, column = 4 if panel < wide else 3, (3 * panel + min(panel, wide)) * LANES
                    for i in range(0, rows, _TILE_ROWS):
                        ahead = (split * m + row + i) * n + left + column
                        if done and across > 1:
                            _prefetch_tile(out, ahead, _TILE_ROWS, vectors)
                        if done and len(keep):
                            _prefetch_tile(keep, ahead, _TILE_ROWS, 1)
                        where = (i * _PITCH + column, at + i * row_step, row_step, depth_step, rows - i, column, depth)
                        if vectors == 4:
                            _wide_tile(strip, a, packed, where, (near, far, pace), start > first)
                        else:
                            _narrow_tile(strip, a, packed, where, (near, far, pace), start > first)
                        near, far = near + hop, far + hop
                if done:
                    _write_result(out, strip, split * m + row, rows, left, columns, base, keep, np.float32(scale))


@helper
def _pack_panel(packed: Array, b: Array, is_transposed: bool, start: int, depth: int, left: int, columns: int) -> None:
    """Copy a block of ``b`` into rows. The last vector of a row, or the last square, overlaps the one before."""
    if min(columns, depth) < LANES:
        for p in range(depth):
            for j in range(columns):
                packed[p * _PITCH + j] = b[left + j, start + p] if is_transposed else b[start + p, left + j]
    elif is_transposed:
        for group in range(0, columns, LANES):
            for step in range(0, depth, LANES):
                j, p = min(group, columns - LANES), min(step, depth - LANES)
                at = (left + j) * b.shape[1] + start + p
                _prefetch_tile(b, at + LANES * b.shape[1], LANES, 1)
                transpose(packed, p * _PITCH + j, _PITCH, b, at, b.shape[1])
    else:
        for p in range(depth):
            for group in range(0, columns, LANES):
                j = min(group, columns - LANES)
                at = (start + p) * b.shape[1] + left + j
                prefetch(b, at + 8 * b.shape[1])
                store(packed, p * _PITCH + j, load(b, at))


@helper
def _locate_element(array: Array, row: int, column: int) -> Any:
    """Return an element's address."""
    return np.int64(array.ctypes.data) + 4 * (row * array.shape[1] + column)


@helper
def _prefetch_tile(array: Array, at: int, rows: int, vectors: int) -> None:
    for i in range(rows):
        for j in range(vectors):
            prefetch(array, at + i * array.shape[1] + j * LANES)


@helper
def _write_result(
    out: Array, sums: Array, top: int, rows: int, left: int, columns: int, base: Array, keep: Array, scale: Any
) -> None:
    for i in range(rows):
        line, target = sums[i * _PITCH :], out[top + i, left:]
        if len(keep):
            kept = keep[top + i, left:]
            for j in range(columns):
                line[j] *= scale if kept[j] else np.float32(0)
        if len(base):
            before = base[top + i, left:]
            for j in range(columns):
                target[j] = before[j] + line[j]
        else:
            for j in range(columns):
                target[j] = line[j]


def _create_tile_kernel(vectors: int) -> Any:
    """Make the inner loop for a tile that is this many vectors wide."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums, a, packed, where, streams, add = values
        sums_at, a_at, row_step, depth_step, rows, column, depth = cgutils.unpack_tuple(builder, where)
        near, far, stride = cgutils.unpack_tuple(builder, streams)
        number = depth.type

        def vector(position: int, array: Any, at: Any, offset: int) -> Any:
            return address(context, builder, signature.args[position], array, builder.add(at, number(offset)))

        data = builder.gep(context.make_array(signature.args[1])(context, builder, a).data, [a_at])
        lines, totals = [], []
        for i in range(_TILE_ROWS):
            row = builder.select(builder.icmp_signed("<", number(i), rows), number(i), number(0))  # stay inside `a`
            lines.append(builder.gep(data, [builder.mul(row, row_step)]))
            pointers = [vector(0, sums, sums_at, i * _PITCH + j * LANES) for j in range(vectors)]
            before = [builder.load(pointer, align=1) for pointer in pointers]
            starts = [builder.select(add, value, ir.Constant(value.type, None)) for value in before]
            totals.append([(p, cgutils.alloca_once_value(builder, s)) for p, s in zip(pointers, starts, strict=True)])
        # The next strip of `a` is fetched a little at each step.
        is_transposed = builder.icmp_signed("==", row_step, number(1))
        ahead = builder.select(is_transposed, number(2 * LANES), builder.mul(row_step, number(_STRIP)))
        pace = builder.select(is_transposed, depth_step, number(8))
        with cgutils.for_range(builder, depth) as loop:
            for stream in (near, far):
                emit_prefetch(
                    builder, builder.inttoptr(builder.add(stream, builder.mul(loop.index, stride)), cgutils.voidptr_t)
                )
            emit_prefetch(builder, builder.gep(data, [builder.add(ahead, builder.mul(loop.index, pace))]))
            at = builder.add(column, builder.mul(loop.index, number(_PITCH)))
            right = [builder.load(vector(2, packed, at, j * LANES), align=1) for j in range(vectors)]
            for line, row_totals in zip(lines, totals, strict=True):
                left = spread(builder, builder.load(builder.gep(line, [builder.mul(loop.index, depth_step)])))
                for factor, (_, total) in zip(right, row_totals, strict=True):
                    builder.store(multiply_add(builder, builder.load(total), left, factor), total)
        for row_totals in totals:
            for pointer, total in row_totals:
                builder.store(builder.load(total), pointer, align=1)

    @intrinsic
    def tile(typing: Any, sums: Any, a: Any, packed: Any, where: Any, streams: Any, add: Any) -> Any:
        return types.void(
            sums, a, packed, types.UniTuple(types.intp, 7), types.UniTuple(types.intp, 3), types.boolean
        ), generate

    return tile


_wide_tile, _narrow_tile = _create_tile_kernel(4), _create_tile_kernel(3)
