"""The GRU step: one product of cuBLAS for all four sums, between a pass that gathers and one that applies the gates.

Each of the weights' gradients is a single product too. As a batch, cuBLAS would not split its long inner axis.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import pad

from ..portable.precision import run_in_float32
from .launch import compute_column_tiles, launch
from .scalars import activate

_TILE_ROWS = 16


@run_in_float32
def _multiply(left: Tensor, right: Tensor) -> Tensor:
    return left @ right


def _concatenate(weights: Tensor) -> Tensor:
    """Return the (2d, 4d) matrix that takes [u, h] to the sums for r, z, n's input and n's state."""
    dimension = weights.shape[1]
    inner, outer = weights.view(2, 3, dimension, dimension).transpose(1, 2).flatten(2)
    return torch.cat(
        [
            pad(inner, (0, dimension)),
            torch.cat([pad(outer[:, :-dimension], (0, dimension)), outer[:, -dimension:]], dim=1),
        ]
    )


def _launch_kernel(kernel: object, count: int, dimension: int, *arguments: object) -> None:
    launch(
        kernel,
        triton.cdiv(count, _TILE_ROWS),
        *arguments,
        count,
        dimension,
        _TILE_ROWS,
        compute_column_tiles(dimension)[1],
    )


def _gather_inputs(x: Tensor, gain: Tensor, state: Tensor, rows: Tensor, *others: object) -> Tensor:
    """Return [u, h] for each row."""
    both = x.new_empty(len(rows), 2 * x.shape[1])
    _launch_kernel(_gather_rows, len(rows), x.shape[1], both, x, gain, state, rows, *others)
    return both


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
    """See :func:`pykeen_gnn.ops.portable.recur`."""
    both, new = _gather_inputs(x, gain, state, rows, previous, keep, scale), x.new_empty(len(rows), x.shape[1])
    totals = _multiply(both, _concatenate(weights))
    _launch_kernel(_compute_gates, *new.shape, new, gates if len(gates) else None, totals, both, biases, gates.shape[2])
    return new, _multiply(new, projection)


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
    """See :func:`pykeen_gnn.ops.portable.recur_gradients`."""
    count, dimension = len(rows), x.shape[1]
    both, grad = _gather_inputs(x, gain, state, rows, previous, keep, scale), _multiply(grad_out, projection.T)
    grad_totals, new, passed = x.new_empty(count, 4 * dimension), torch.empty_like(grad), torch.empty_like(grad)
    _launch_kernel(
        _compute_gate_gradients, count, dimension, grad_totals, new, passed, grad, grad_new, gates, both, gates.shape[2]
    )
    grad_both = _multiply(grad_totals, _concatenate(weights).T)
    grads = x.new_zeros(x.shape), x.new_empty(count), x.new_zeros(state.shape)
    _launch_kernel(
        _scatter_gradients, count, dimension, *grads, grad_both, passed, x, gain, rows, previous, keep, scale
    )
    inner, outer = _multiply(both.T, grad_totals).view(2, dimension, 4, dimension).transpose(1, 2)
    grad_weights = torch.cat([inner[:3], outer[:2], outer[3:]])
    return *grads, grad_weights, grad_totals.sum(dim=0).view(4, dimension), _multiply(new.T, grad_out)


@triton.jit
def _load_floats(pointer: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Load numbers in at least float32."""
    value = tl.load(pointer, mask=mask, other=0)
    return value if value.dtype == tl.float64 else value.to(tl.float32)


@triton.jit
def _apply_dropout(value: tl.tensor, keep: tl.tensor, at: tl.tensor, inside: tl.tensor, scale: tl.tensor) -> tl.tensor:
    if keep is not None:
        value *= tl.where(tl.load(keep + at, mask=inside, other=0) != 0, tl.full((), scale, value.dtype), 0)
    return value


@triton.jit(do_not_specialize=["count"])
def _gather_rows(
    both: tl.tensor,
    x: tl.tensor,
    gain: tl.tensor,
    state: tl.tensor,
    rows: tl.tensor,
    previous: tl.tensor,
    keep: tl.tensor,
    scale: tl.float64,
    count: int,
    dimension: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * tile_rows + tl.arange(0, tile_rows)[:, None]
    source, old = tl.load(rows + row, mask=row < count, other=0), tl.load(previous + row, mask=row < count, other=-1)
    for start in range(0, dimension, tile_columns):
        column = start + tl.arange(0, tile_columns)[None, :]
        inside, at = (row < count) & (column < dimension), both + row * (2 * dimension) + column
        u = _load_floats(x + source * dimension + column, inside) * _load_floats(gain + row, row < count)
        tl.store(at, _apply_dropout(u, keep, row * dimension + column, inside, scale), mask=inside)
        tl.store(at + dimension, _load_floats(state + old * dimension + column, inside & (old >= 0)), mask=inside)


@triton.jit(do_not_specialize=["count"])
def _compute_gates(
    new: tl.tensor,
    gates: tl.tensor,
    totals: tl.tensor,
    both: tl.tensor,
    biases: tl.tensor,
    block: tl.constexpr,
    count: int,
    dimension: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * tile_rows + tl.arange(0, tile_rows)[:, None]
    for start in range(0, dimension, tile_columns):
        column = start + tl.arange(0, tile_columns)[None, :]
        inside, at, bias = (
            (row < count) & (column < dimension),
            totals + row * (4 * dimension) + column,
            biases + column,
        )
        r = 1 / (1 + tl.exp(-(_load_floats(at, inside) + _load_floats(bias, column < dimension))))
        z = 1 / (
            1 + tl.exp(-(_load_floats(at + dimension, inside) + _load_floats(bias + dimension, column < dimension)))
        )
        m = _load_floats(at + 3 * dimension, inside) + _load_floats(bias + 3 * dimension, column < dimension)
        n = activate(
            _load_floats(at + 2 * dimension, inside) + _load_floats(bias + 2 * dimension, column < dimension) + r * m,
            "tanh",
        )
        h = _load_floats(both + row * (2 * dimension) + dimension + column, inside)
        tl.store(new + row * dimension + column, n + z * (h - n), mask=inside)
        if gates is not None:
            saved = gates + (row // block * (4 * block) + row % block) * dimension + column
            tl.store(saved, r, mask=inside)
            tl.store(saved + block * dimension, z, mask=inside)
            tl.store(saved + 2 * block * dimension, n, mask=inside)
            tl.store(saved + 3 * block * dimension, m, mask=inside)


@triton.jit(do_not_specialize=["count"])
def _compute_gate_gradients(
    grad_totals: tl.tensor,
    new: tl.tensor,
    passed: tl.tensor,
    grad: tl.tensor,
    grad_new: tl.tensor,
    gates: tl.tensor,
    both: tl.tensor,
    block: tl.constexpr,
    count: int,
    dimension: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    """Write the sums' gradients, the new states, and the gradient that passes the gates straight to the old ones."""
    row = tl.program_id(0).to(tl.int64) * tile_rows + tl.arange(0, tile_rows)[:, None]
    for start in range(0, dimension, tile_columns):
        column = start + tl.arange(0, tile_columns)[None, :]
        inside, at = (row < count) & (column < dimension), row * dimension + column
        saved = gates + (row // block * (4 * block) + row % block) * dimension + column
        r, z = _load_floats(saved, inside), _load_floats(saved + block * dimension, inside)
        n, m = _load_floats(saved + 2 * block * dimension, inside), _load_floats(saved + 3 * block * dimension, inside)
        h, incoming = (
            _load_floats(both + row * (2 * dimension) + dimension + column, inside),
            _load_floats(grad + at, inside),
        )
        if grad_new is not None:
            incoming += _load_floats(grad_new + at, inside)
        grad_n, out = incoming * (1 - z) * (1 - n * n), grad_totals + row * (4 * dimension) + column
        tl.store(out, grad_n * m * r * (1 - r), mask=inside)
        tl.store(out + dimension, incoming * (h - n) * z * (1 - z), mask=inside)
        tl.store(out + 2 * dimension, grad_n, mask=inside)
        tl.store(out + 3 * dimension, grad_n * r, mask=inside)
        tl.store(new + at, n + z * (h - n), mask=inside)
        tl.store(passed + at, incoming * z, mask=inside)


@triton.jit(do_not_specialize=["count"])
def _scatter_gradients(
    grad_x: tl.tensor,
    grad_gain: tl.tensor,
    grad_state: tl.tensor,
    grad_both: tl.tensor,
    passed: tl.tensor,
    x: tl.tensor,
    gain: tl.tensor,
    rows: tl.tensor,
    previous: tl.tensor,
    keep: tl.tensor,
    scale: tl.float64,
    count: int,
    dimension: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * tile_rows + tl.arange(0, tile_rows)[:, None]
    source, old = tl.load(rows + row, mask=row < count, other=0), tl.load(previous + row, mask=row < count, other=-1)
    factor = _load_floats(gain + row, row < count)
    total = tl.full((tile_rows, tile_columns), 0, factor.dtype)
    for start in range(0, dimension, tile_columns):
        column = start + tl.arange(0, tile_columns)[None, :]
        inside, at = (row < count) & (column < dimension), grad_both + row * (2 * dimension) + column
        grad_u = _apply_dropout(_load_floats(at, inside), keep, row * dimension + column, inside, scale)
        total += grad_u * _load_floats(x + source * dimension + column, inside)
        tl.store(grad_x + source * dimension + column, grad_u * factor, mask=inside)
        grad_h = _load_floats(at + dimension, inside) + _load_floats(passed + row * dimension + column, inside)
        tl.store(grad_state + old * dimension + column, grad_h, mask=inside & (old >= 0))
    tl.store(grad_gain + row, tl.sum(total, axis=1)[:, None], mask=row < count)
