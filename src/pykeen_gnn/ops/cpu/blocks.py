"""Products of small matrices inside a kernel, while they are in the cache."""

from typing import Any

import numpy as np
import torch
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..buffers import empty
from .launch import Array, helper, subroutine
from .tasks import TASKS
from .vectors import LANES, address, emit_prefetch, load, multiply_add, spread, store, zero

#: The rows that the update and the score of states take through their products at once.
BLOCK_ROWS = 64
#: A tile's rows and its most vectors. Their sums must fit the registers, which are smaller without AVX-512.
_ROWS, _WIDEST = (8, 3) if torch.backends.cpu.get_cpu_capability() == "AVX512" else (4, 1)


def _create_tile_kernel(vectors: int) -> Any:
    """Make the inner loop for a tile that is this many vectors wide."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        column, top, dimension, start_pitch, row_step, depth_step, depth, ahead, pace = cgutils.unpack_tuple(
            builder, values[4]
        )
        number = depth.type

        def vectors_of(position: int, row: Any, pitch: Any) -> list[Any]:
            at = builder.add(builder.mul(row, pitch), column)
            indices = [builder.add(at, number(j * LANES)) for j in range(vectors)]
            return [address(context, builder, signature.args[position], values[position], i) for i in indices]

        rows = [builder.add(top, number(i)) for i in range(_ROWS)]
        data = context.make_array(signature.args[2])(context, builder, values[2]).data
        lines = [builder.gep(data, [builder.mul(row, row_step)]) for row in rows]
        starts = [[builder.load(pointer, align=1) for pointer in vectors_of(1, row, start_pitch)] for row in rows]
        totals = [[cgutils.alloca_once_value(builder, value) for value in row] for row in starts]
        with cgutils.for_range(builder, depth) as loop:
            emit_prefetch(
                builder, builder.inttoptr(builder.add(ahead, builder.mul(loop.index, pace)), cgutils.voidptr_t)
            )
            right = [builder.load(pointer, align=1) for pointer in vectors_of(3, loop.index, dimension)]
            for line, row_totals in zip(lines, totals, strict=True):
                left = spread(builder, builder.load(builder.gep(line, [builder.mul(loop.index, depth_step)])))
                for factor, total in zip(right, row_totals, strict=True):
                    builder.store(multiply_add(builder, builder.load(total), left, factor), total)
        for row, row_totals in zip(rows, totals, strict=True):
            for pointer, total in zip(vectors_of(0, row, dimension), row_totals, strict=True):
                builder.store(builder.load(total), pointer, align=1)

    @intrinsic
    def tile(typing: Any, out: Any, start: Any, a: Any, b: Any, where: Any) -> Any:
        return types.void(out, start, a, b, types.UniTuple(types.intp, 9)), generate

    return tile


_one, _two, _three = (_create_tile_kernel(min(vectors, _WIDEST)) for vectors in (1, 2, 3))


@helper
def get_byte_range(table: Array, first: int, last: int) -> tuple[int, int]:
    """Return the address and the bytes of a range of a table's rows. Any range is safe."""
    first, last = min(max(first, 0), len(table)), min(last, len(table))
    return int(np.int64(table.ctypes.data)) + first * table.strides[0], max(0, last - first) * table.strides[0]


@subroutine
def product(out: Array, start: Array, a: Array, is_transposed: bool, b: Array, stream: tuple[int, int]) -> None:
    """Write ``start + a @ b`` to ``out``, or ``start + a.T @ b`` if ``is_transposed``.

    All are contiguous matrices, and both sides of ``out`` are multiples of 16. ``start`` is ``out``, or one row.
    Meanwhile the memory from :func:`get_byte_range` is fetched a little at each step.
    """
    (rows, dimension), column = out.shape, 0
    steps = (1, a.shape[1]) if is_transposed else (a.shape[1], 1)
    tiles = rows // _ROWS * -(-dimension // (_WIDEST * LANES))
    ahead, pace = stream[0], min(64, stream[1] // max(1, tiles * len(b)) + 1)
    while column < dimension:
        left = (dimension - column) // LANES
        vectors = min(2 if left == 4 else left, _WIDEST)  # a lone vector would leave the multipliers waiting
        for top in range(0, rows, _ROWS):
            where = (
                column,
                top,
                dimension,
                dimension if len(start) > 1 else 0,
                steps[0],
                steps[1],
                len(b),
                ahead,
                pace,
            )
            ahead += pace * len(b)
            if vectors == 3:
                _three(out, start, a, b, where)
            elif vectors == 2:
                _two(out, start, a, b, where)
            else:
                _one(out, start, a, b, where)
        column += vectors * LANES


def allocate_blocks(row_count: int, dimension: int, like: torch.Tensor) -> torch.Tensor:
    """Return an uninitialized matrix with ``row_count`` rounded up to whole blocks."""
    return empty((row_count + -row_count % BLOCK_ROWS, dimension), like)


@helper
def get_block_range(row_count: int, task: int) -> tuple[int, int]:
    """Return the range of rows of one of ``TASKS`` tasks, in whole blocks."""
    block_count = -(-row_count // BLOCK_ROWS)
    return task * block_count // TASKS * BLOCK_ROWS, (task + 1) * block_count // TASKS * BLOCK_ROWS


@helper
def copy_rows(block: Array, rows: Array) -> None:
    """Copy ``rows`` to the top of ``block``, and fill the rest with zeros."""
    for index in range(0, rows.size, LANES):
        store(block, index, load(rows, index))
    for index in range(rows.size, block.size, LANES):
        store(block, index, zero(block))
