"""A layer's update, a block of rows at a time: the linear map's result never leaves the cache."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..buffers import empty
from ..portable.states import NORM_EPSILON
from .blocks import BLOCK_ROWS, allocate_blocks, copy_rows, get_block_range, get_byte_range, product
from .launch import Array, get_thread_count, helper, kernel
from .rows import scatter_rows
from .tasks import TASKS
from .team import ThreadContext, get_thread_range
from .vectors import LANES, load, prefetch_row, select_positive, store, sum_lanes, zero

_NO_ROWS = torch.empty(0, dtype=torch.long)


def update_states(
    x: Tensor,
    sums: Tensor,
    weights: Tensor,
    norm: Tensor,
    biases: Tensor,
    baselines: Tensor | None,
    rows: Tensor | None,
    dimension: int,
    keep_linear: bool,
    keep_updates: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.update_states`. The results that are not kept are empty."""
    updates = empty((len(sums) if keep_updates else 0, x.shape[1]), x)
    new = empty((len(sums), x.shape[1]), x)
    linear = allocate_blocks(len(sums) if keep_linear else 0, x.shape[1], x)
    scratch = [empty((get_thread_count(), 2, BLOCK_ROWS, table.shape[1]), x) for table in (x, sums)]
    gathered = (biases, x[:0] if baselines is None else baselines, _NO_ROWS if rows is None else rows)
    _forward(new, linear, updates, *scratch, x, sums, weights, norm, *gathered, dimension)
    return new, linear[: len(sums)], updates


def update_states_gradients(
    grad_new: Tensor | None,
    grad_linear: Tensor | None,
    grad_updates: Tensor | None,
    linear: Tensor,
    x: Tensor,
    sums: Tensor,
    weights: Tensor,
    norm: Tensor,
    rows: Tensor | None,
    dimension: int,
    bias_count: int,
) -> tuple[Tensor | None, ...]:
    """Return the gradients of ``x``, ``sums``, ``weights``, ``norm``, ``biases`` and ``baselines``."""
    padded = x.shape[1]
    grad_new = torch.zeros_like(linear) if grad_new is None else grad_new.contiguous()
    grad_x, grad_sums = (allocate_blocks(len(table), table.shape[1], x) for table in (x, sums))
    grad_rows = allocate_blocks(0 if rows is None else len(sums), padded, x)
    grad_weights, grad_vectors = x.new_zeros(TASKS, *weights.shape), x.new_zeros(TASKS, 3, padded)
    scratch = [empty((get_thread_count(), 2, BLOCK_ROWS, table.shape[1]), x) for table in (x, sums)]
    outputs = (grad_x, grad_sums, grad_rows, grad_weights, grad_vectors)
    grads = (grad_new, *(x[:0] if grad is None else grad for grad in (grad_linear, grad_updates)))
    constants = (weights[:padded].T, weights[padded:].T, x.new_zeros(1, sums.shape[1]), norm)
    _backward(*outputs, *scratch, *grads, linear, x, sums, *constants, dimension)
    grad_vectors = grad_vectors.sum(dim=0)
    grad_biases, grad_baselines = grad_vectors[2:], None
    if rows is not None:
        grad_biases = scatter_rows(grad_rows, rows, bias_count)
        grad_baselines = scatter_rows(grad_new, rows, bias_count, -1.0)
    grad_inputs = grad_x[: len(x)], grad_sums[: len(sums)]
    return *grad_inputs, grad_weights.sum(dim=0), grad_vectors[:2], grad_biases, grad_baselines


@helper
def _compute_scale(linear: Array, start: int, dimension: int) -> Any:
    """Return the reciprocal of the root mean square of the row at a flat index."""
    squares = zero(linear)
    for j in range(start, start + linear.shape[1], LANES):
        squares = squares + load(linear, j) * load(linear, j)
    real = linear.dtype.type
    return real(1) / math.sqrt(sum_lanes(squares) / real(dimension) + real(NORM_EPSILON))


@kernel
def _forward(
    team: ThreadContext,
    new: Array,
    saved: Array,
    updates: Array,
    scratch: Array,
    wide_scratch: Array,
    x: Array,
    sums: Array,
    weights: Array,
    norm: Array,
    biases: Array,
    baselines: Array,
    rows: Array,
    dimension: int,
) -> None:
    padded, thread_count = x.shape[1], len(scratch)
    for thread in get_thread_range(team, thread_count):
        for top in range(np.int64(thread) * BLOCK_ROWS, len(new), thread_count * BLOCK_ROWS):
            bottom, following = top + BLOCK_ROWS, top + thread_count * BLOCK_ROWS
            count = min(BLOCK_ROWS, len(new) - top)
            linear = saved[top:bottom] if len(saved) else scratch[thread, 0]
            states, messages = x[top:bottom], sums[top:bottom]
            if count < BLOCK_ROWS:
                copy_rows(wide_scratch[thread, 0], messages)
                messages = wide_scratch[thread, 0]
            for i in range(BLOCK_ROWS if len(rows) else 0):
                row = rows[top + min(i, count - 1)]
                prefetch_row(baselines, row)
                for j in range(0, padded, LANES):
                    store(linear, i * padded + j, load(biases, row * padded + j))
            upcoming = get_byte_range(sums, following, following + BLOCK_ROWS)
            product(linear, linear if len(rows) else biases, messages, False, weights[padded:], upcoming)
            if 0 < len(states) < BLOCK_ROWS:
                copy_rows(scratch[thread, 1], states)
                states = scratch[thread, 1]
            if len(states):
                product(
                    linear,
                    linear,
                    states,
                    False,
                    weights[:padded],
                    get_byte_range(x, following, following + BLOCK_ROWS),
                )
            for i in range(count):
                if following + i < len(rows):
                    prefetch_row(biases, rows[following + i])
                scale = _compute_scale(linear, i * padded, dimension)
                for j in range(0, padded, LANES):
                    normed = (scale * load(linear, i * padded + j)) * load(norm, j) + load(norm, padded + j)
                    value = select_positive(normed, normed)
                    if len(updates):
                        store(updates, (top + i) * padded + j, value)
                    if len(rows):
                        value = value + x.dtype.type(-1) * load(baselines, rows[top + i] * padded + j)
                    if len(states):
                        value = value + load(states, i * padded + j)
                    store(new, (top + i) * padded + j, value)


@helper
def _differentiate_norm(out: Array, grad_vectors: Array, grad: Array, linear: Array, norm: Array, size: int) -> None:
    """Write the gradient of a block of ``linear``, and add those of the norm's two vectors."""
    padded, real = out.shape[1], out.dtype.type
    for start in range(0, linear.size, padded):
        scale, products = _compute_scale(linear, start, size), zero(out)
        for j in range(0, padded, LANES):
            unit = scale * load(linear, start + j)
            passed = select_positive(unit * load(norm, j) + load(norm, padded + j), load(grad, start + j))
            store(grad_vectors, j, load(grad_vectors, j) + passed * unit)
            store(grad_vectors, padded + j, load(grad_vectors, padded + j) + passed)
            scaled = passed * load(norm, j)
            products = products + scaled * unit
            store(out, start + j, scaled)
        correction = -sum_lanes(products) * scale * scale / real(size)
        for j in range(start, start + padded, LANES):
            store(out, j, scale * load(out, j) + correction * load(linear, j))
    for j in range(linear.size, out.size, LANES):
        store(out, j, zero(out))


@kernel
def _backward(
    team: ThreadContext,
    grad_x: Array,
    grad_sums: Array,
    grad_rows: Array,
    grad_weights: Array,
    grad_vectors: Array,
    scratch: Array,
    wide_scratch: Array,
    grad_new: Array,
    grad_linear: Array,
    grad_updates: Array,
    linear: Array,
    x: Array,
    sums: Array,
    state_weights: Array,
    sum_weights: Array,
    zeros: Array,
    norm: Array,
    dimension: int,
) -> None:
    padded, thread_count = x.shape[1], len(scratch)
    for thread in get_thread_range(team, thread_count):
        for task in range(np.int64(thread), TASKS, thread_count):
            own_weights, own_vectors = grad_weights[task], grad_vectors[task]
            first, last = get_block_range(len(sums), task)
            for top in range(first, last, BLOCK_ROWS):
                bottom, after = top + BLOCK_ROWS, top + 2 * BLOCK_ROWS
                grad = grad_rows[top:bottom] if len(grad_rows) else scratch[thread, 0]
                incoming, direct = grad_new[top:bottom], grad_linear[top:bottom]
                states, messages = x[top:bottom], sums[top:bottom]
                combined = grad_updates[top:bottom]
                for j in range(0, combined.size, LANES):
                    store(scratch[thread, 1], j, load(incoming, j) + load(combined, j))
                combined = scratch[thread, 1] if len(combined) else incoming
                _differentiate_norm(grad, own_vectors, combined, linear[top:bottom], norm, dimension)
                for j in range(0, direct.size, LANES):
                    store(grad, j, load(grad, j) + load(direct, j))
                for j in range(0, 0 if len(grad_rows) else padded, LANES):
                    total = load(own_vectors, 2 * padded + j)
                    for i in range(BLOCK_ROWS):
                        total = total + load(grad, i * padded + j)
                    store(own_vectors, 2 * padded + j, total)
                if len(messages) < BLOCK_ROWS:
                    copy_rows(wide_scratch[thread, 0], messages)
                    messages = wide_scratch[thread, 0]
                product(grad_sums[top:bottom], zeros, grad, False, sum_weights, get_byte_range(sums, top, bottom))
                product(
                    own_weights[padded:],
                    own_weights[padded:],
                    messages,
                    True,
                    grad,
                    get_byte_range(linear, bottom, after),
                )
                if len(states):
                    if len(states) < BLOCK_ROWS:
                        copy_rows(scratch[thread, 1], states)
                        states = scratch[thread, 1]
                    copy_rows(grad_x[top:bottom], incoming)
                    product(
                        grad_x[top:bottom],
                        grad_x[top:bottom],
                        grad,
                        False,
                        state_weights,
                        get_byte_range(x, top, bottom),
                    )
                    upcoming = get_byte_range(grad_new, bottom, after)
                    product(own_weights[:padded], own_weights[:padded], states, True, grad, upcoming)
