"""The GRU step, a block of rows at a time: its products and gates never leave the cache."""

from typing import Any

import numpy as np
from torch import Tensor

from ..buffers import empty
from .blocks import get_byte_range, product
from .dropout import ALL_KEPT
from .launch import Array, get_thread_count, helper, kernel, subroutine
from .scalars import sigmoid, tanh
from .tasks import TASKS
from .team import ThreadContext, get_thread_range
from .vectors import LANES, load, store, sum_lanes, zero


def fused_gru(
    gates: Tensor,
    x: Tensor,
    gain: Tensor,
    state: Tensor,
    weights: Tensor,
    biases: Tensor,
    projection: Tensor,
    rows: Tensor,
    previous: Tensor,
    keep: Tensor | None,
    scale: float,
) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.fused_gru`."""
    block, dimension = gates.shape[2:]
    new, out = (empty((-(-len(rows) // block), block, columns), x) for columns in projection.shape)
    scratch = empty((get_thread_count(), 6, block, dimension), x)
    inputs = (x, gain, state, rows, previous, ALL_KEPT if keep is None else keep, scale)
    _forward(new, out, gates, scratch, weights, biases, projection, x.new_zeros(1, out.shape[2]), *inputs)
    return new.flatten(0, 1)[: len(rows)], out.flatten(0, 1)[: len(rows)]


def fused_gru_gradients(
    grad_new: Tensor | None,
    grad_out: Tensor,
    gates: Tensor,
    x: Tensor,
    gain: Tensor,
    state: Tensor,
    weights: Tensor,
    projection: Tensor,
    rows: Tensor,
    previous: Tensor,
    keep: Tensor | None,
    scale: float,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.fused_gru_gradients`."""
    tasks, (block, dimension) = min(TASKS, len(gates)), gates.shape[2:]
    grad_x, grad_gain, grad_state = empty(x.shape, x), empty(gain.shape, x), empty(state.shape, x)
    grad_x[int(rows[-1]) + 1 if len(rows) else 0 :] = 0  # the kernel clears the gaps before each row
    if int((previous >= 0).count_nonzero()) < len(state):
        grad_state.zero_()
    sums = [empty((tasks, *shape), x).zero_() for shape in (weights.shape, (4, dimension), projection.shape)]
    scratch = [empty((tasks, 9, block, dimension), x), empty((tasks, block, projection.shape[1]), x)]
    grads = (x.new_empty(0, dimension) if grad_new is None else grad_new, grad_out)
    inputs = (x, gain, state, rows, previous, ALL_KEPT if keep is None else keep, scale)
    constants = (weights.mT, projection.T, x.new_zeros(1, dimension))
    _backward(grad_x, grad_gain, grad_state, *sums, *scratch, *grads, gates, *constants, *inputs)
    grad_weights, grad_biases, grad_projection = (part.sum(dim=0) for part in sums)
    return grad_x, grad_gain, grad_state, grad_weights, grad_biases, grad_projection


@helper
def _copy_row(out: Array, row: int, table: Array, index: int) -> None:
    """Copy a row, or write zeros if its index is negative."""
    dimension = out.shape[1]
    for j in range(0, dimension, LANES):
        store(out, row * dimension + j, load(table, index * dimension + j) if index >= 0 else zero(out))


@helper
def _apply_dropout(block: Array, keep: Array, scale: float) -> None:
    """Apply dropout to as many rows as ``keep`` has."""
    values, kept, factor = block.reshape(-1), keep.reshape(-1), block.dtype.type(scale)
    for i in range(len(kept)):
        values[i] *= factor if kept[i] else block.dtype.type(0)


@subroutine
def _gather_rows(u: Array, h: Array, top: int, inputs: Any) -> bool:
    """Fill a block's inputs and states, with zeros after the last row. Return whether any row has a state."""
    x, gain, state, rows, previous, keep, scale = inputs
    count, dimension, any_old = min(len(u), len(rows) - top), u.shape[1], False
    for i in range(len(u)):
        factor, row, before = (gain[top + i], rows[top + i], previous[top + i]) if i < count else (gain[0], -1, -1)
        for j in range(0, dimension, LANES):
            store(u, i * dimension + j, factor * load(x, row * dimension + j) if row >= 0 else zero(x))
        _copy_row(h, i, state, before)
        any_old |= before >= 0
    _apply_dropout(u, keep[top : top + count], scale)
    return any_old


@helper
def _get_row_range(ids: Array, top: int, size: int) -> tuple[int, int]:
    """Return the range of rows that a block's ids name, for fetching ahead. It leaves out those that are -1."""
    first, last = 2**62, 0
    for i in range(top, min(top + size, len(ids))):
        first, last = min(first, ids[i] if ids[i] >= 0 else first), max(last, ids[i] + 1)
    return first, last


@helper
def _interpolate_state(new: Array, z: Array, n: Array, h: Array) -> None:
    for i in range(len(new)):
        new[i] = n[i] + z[i] * (h[i] - n[i])


@subroutine
def _compute_gates(new: Array, r: Array, z: Array, n: Array, m: Array, h: Array) -> None:
    """Turn the sums of a flat block into gates and new states. Short loops vectorise more readily than one."""
    for i in range(len(r)):
        r[i] = sigmoid(r[i])
    for i in range(len(r)):
        z[i] = sigmoid(z[i])
    for i in range(len(r)):
        n[i] = tanh(n[i] + r[i] * m[i])
    _interpolate_state(new, z, n, h)


@kernel
def _forward(
    team: ThreadContext,
    new: Array,
    out: Array,
    gates: Array,
    scratch: Array,
    weights: Array,
    biases: Array,
    projection: Array,
    zeros: Array,
    x: Array,
    gain: Array,
    state: Array,
    rows: Array,
    previous: Array,
    keep: Array,
    scale: float,
) -> None:
    tasks, blocks = len(scratch), len(new)
    for task in get_thread_range(team, tasks):
        u, h, inputs = scratch[task, 4], scratch[task, 5], (x, gain, state, rows, previous, keep, scale)
        for block in range(np.int64(task) * blocks // tasks, (np.int64(task) + 1) * blocks // tasks):
            any_old = _gather_rows(u, h, block * len(u), inputs)
            own = gates[block] if len(gates) else scratch[task, :4]
            xs, states = (
                _get_row_range(rows, (block + 1) * len(u), len(u)),
                _get_row_range(previous, (block + 1) * len(u), len(u)),
            )
            coming = (
                get_byte_range(x, *xs),
                get_byte_range(new, block, block + 1),
                get_byte_range(out, block, block + 1),
            )
            for gate in range(3):
                product(own[gate], biases[gate : gate + 1], u, False, weights[gate], coming[gate])
                if any_old and gate < 2:
                    stream = get_byte_range(state, *states) if gate else get_byte_range(gates, block + 1, block + 2)
                    product(own[gate], own[gate], h, False, weights[gate + 3], stream)
            product(own[3], biases[3:], h, False, weights[5, : u.shape[1] if any_old else 0], get_byte_range(u, 0, 0))
            flat = own.reshape(4, -1)
            _compute_gates(new[block].reshape(-1), flat[0], flat[1], flat[2], flat[3], h.reshape(-1))
            product(out[block], zeros, new[block], False, projection, get_byte_range(u, 0, 0))


@subroutine
def _compute_gate_gradients(work: Array, gates: Array, h: Array) -> None:
    """From the new states' gradient in ``work[4]``, write those of the four sums, and the states' direct one."""
    grad, r, z, n, m, one = work[4], gates[0], gates[1], gates[2], gates[3], h.dtype.type(1)
    grad_r, grad_z, grad_n, grad_m = work[0], work[1], work[2], work[3]
    for i in range(len(h)):
        grad_n[i] = grad[i] * (one - z[i]) * (one - n[i] * n[i])
    for i in range(len(h)):
        grad_z[i] = grad[i] * (h[i] - n[i]) * z[i] * (one - z[i])
    for i in range(len(h)):
        grad_m[i] = grad_n[i] * r[i]
    for i in range(len(h)):
        grad_r[i] = grad_m[i] * m[i] * (one - r[i])
    for i in range(len(h)):
        grad[i] *= z[i]


@subroutine
def _scatter_gradients(grads: Any, grad_u: Array, grad_h: Array, top: int, inputs: Any) -> None:
    """Undo :func:`_gather_rows` for a block's gradients."""
    (grad_x, grad_gain, grad_state), (x, gain, _, rows, previous, keep, scale) = grads, inputs
    count, dimension = min(len(grad_u), len(rows) - top), x.shape[1]
    _apply_dropout(grad_u, keep[top : top + count], scale)
    for i in range(count):
        row, total = rows[top + i], zero(x)
        for at in range((rows[top + i - 1] + 1) * dimension if top + i else 0, row * dimension, LANES):
            store(grad_x, at, zero(x))
        for j in range(0, dimension, LANES):
            grad = load(grad_u, i * dimension + j)
            total = total + grad * load(x, row * dimension + j)
            store(grad_x, row * dimension + j, gain[top + i] * grad)
        grad_gain[top + i] = sum_lanes(total)
        if previous[top + i] >= 0:
            _copy_row(grad_state, previous[top + i], grad_h, i)


@helper
def _add_rows(out: Array, block: Array) -> None:
    for j in range(0, len(out), LANES):
        even, odd = load(out, j), zero(out)
        for at in range(j, block.size, 2 * len(out)):
            even, odd = even + load(block, at), odd + load(block, at + len(out))
        store(out, j, even + odd)


@kernel
def _backward(
    team: ThreadContext,
    grad_x: Array,
    grad_gain: Array,
    grad_state: Array,
    grad_weights: Array,
    grad_biases: Array,
    grad_projection: Array,
    scratch: Array,
    incoming: Array,
    grad_new: Array,
    grad_out: Array,
    gates: Array,
    weights: Array,
    projection: Array,
    zeros: Array,
    x: Array,
    gain: Array,
    state: Array,
    rows: Array,
    previous: Array,
    keep: Array,
    scale: float,
) -> None:
    tasks, blocks = len(scratch), len(gates)
    for task in get_thread_range(team, tasks):
        halves = gates.reshape(2 * blocks, -1)
        work, inputs = scratch[task], (x, gain, state, rows, previous, keep, scale)
        grad_h, grad_u, u, h, new, flat = work[4], work[5], work[6], work[7], work[8], work.reshape(9, -1)
        for block in range(np.int64(task) * blocks // tasks, (np.int64(task) + 1) * blocks // tasks):
            top, own = block * len(u), gates[block].reshape(4, -1)
            any_old = _gather_rows(u, h, top, inputs)
            for i in range(len(u)):
                _copy_row(grad_h, i, grad_new, top + i if top + i < len(grad_new) else -1)
                _copy_row(incoming[task], i, grad_out, top + i if top + i < len(grad_out) else -1)
            after, empty_range = top + len(u), get_byte_range(u, 0, 0)
            product(grad_h, grad_h, incoming[task], False, projection, empty_range)
            _interpolate_state(flat[8], own[1], own[2], flat[7])
            product(grad_projection[task], grad_projection[task], new, True, incoming[task], empty_range)
            _compute_gate_gradients(flat, own, flat[7])
            # Each product fetches something that this block has yet to write, or that the next will read.
            of_inputs = (
                (
                    get_byte_range(grad_x, rows[top], _get_row_range(rows, top, len(u))[1]),
                    get_byte_range(x, *_get_row_range(rows, after, len(u))),
                ),
                (get_byte_range(grad_new, after, after + len(u)), get_byte_range(grad_out, after, after + len(u))),
                (
                    get_byte_range(halves, 2 * block + 2, 2 * block + 3),
                    get_byte_range(halves, 2 * block + 3, 2 * block + 4),
                ),
            )
            of_states = (
                get_byte_range(grad_state, *_get_row_range(previous, top, len(u))),
                get_byte_range(state, *_get_row_range(previous, after, len(u))),
            )
            for gate in range(4):
                _add_rows(grad_biases[task, gate], work[gate])
                if gate < 3:
                    first, second = of_inputs[gate]
                    product(grad_u, grad_u if gate else zeros, work[gate], False, weights[gate], first)
                    product(grad_weights[task, gate], grad_weights[task, gate], u, True, work[gate], second)
                if any_old and gate != 2:
                    which, (first, second) = min(gate + 3, 5), of_states if gate == 3 else (empty_range, empty_range)
                    product(grad_h, grad_h, work[gate], False, weights[which], first)
                    product(grad_weights[task, which], grad_weights[task, which], h, True, work[gate], second)
            _scatter_gradients((grad_x, grad_gain, grad_state), grad_u, grad_h, top, inputs)
