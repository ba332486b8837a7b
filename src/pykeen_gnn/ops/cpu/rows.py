"""Gathering and scattering rows. An index past the end of its table stands for a row of zeros."""

import numpy as np
from torch import Tensor

from ..buffers import empty
from .launch import Array, get_thread_count, kernel
from .team import ThreadContext, get_thread_range
from .vectors import LANES, load, store, zero


def add_gathered_rows(first: Tensor, first_rows: Tensor, second: Tensor, second_rows: Tensor) -> Tensor:
    """See :func:`pykeen_gnn.ops.add_gathered_rows`."""
    out = empty((len(first_rows), first.shape[1]), first)
    _gather(out, first, first_rows, second, second_rows)
    return out


def scatter_rows(values: Tensor, rows: Tensor, row_count: int, factor: float = 1.0) -> Tensor:
    """Return a table of ``row_count`` rows, to whose row ``rows[i]`` each ``factor · values[i]`` is added."""
    out = empty((row_count, values.shape[1]), values)
    _scatter(out, values, rows, factor, get_thread_count())
    return out


@kernel
def _gather(
    team: ThreadContext, out: Array, first: Array, first_rows: Array, second: Array, second_rows: Array
) -> None:
    dimension = out.shape[1]
    for i in get_thread_range(team, len(out)):
        for j in range(0, dimension, LANES):
            value = load(first, first_rows[i] * dimension + j)
            if second_rows[i] < len(second):
                value = value + load(second, second_rows[i] * dimension + j)
            store(out, np.int64(i) * dimension + j, value)


@kernel
def _scatter(team: ThreadContext, out: Array, values: Array, rows: Array, factor: float, thread_count: int) -> None:
    """Give each thread a range of ``out``, so that no two write to one row."""
    dimension = out.shape[1]
    for thread in get_thread_range(team, thread_count):
        low = np.int64(thread) * len(out) // thread_count
        high = (np.int64(thread) + 1) * len(out) // thread_count
        for index in range(low * dimension, high * dimension, LANES):
            store(out, index, zero(out))
        for i in range(len(rows)):
            if low <= rows[i] < high:
                for j in range(0, dimension, LANES):
                    index = rows[i] * dimension + j
                    store(out, index, load(out, index) + out.dtype.type(factor) * load(values, i * dimension + j))
