"""The maximum over relations in one pass over the edges. Only one relation's sum exists at a time."""

import numpy as np
import torch
from torch import Tensor

from ..buffers import empty
from .launch import Array, helper, kernel
from .team import ThreadContext, get_thread_range
from .vectors import prefetch_row

#: Nodes are dealt to this many tasks of about equal work. A node is never split, since its relations compete.
_TASKS = 64
#: How many edges ahead rows are fetched.
_AHEAD = 4


def _partition_tasks(offsets: Tensor) -> Tensor:
    """Return each task's first node, and the number of nodes. A node costs as much as an edge."""
    work = offsets + torch.arange(len(offsets))
    return torch.searchsorted(work, torch.arange(_TASKS + 1) * work[-1] // _TASKS)


def relational_max(x: Tensor, weight: Tensor, visible: Tensor, offsets: Tensor, table: Tensor) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.relational_max`."""
    shape = (len(offsets) - 1, x.shape[1])
    out, winner = empty(shape, x), empty(shape, x, torch.int32)
    _forward(
        out, winner, x.new_zeros(_TASKS, x.shape[1]), _partition_tasks(offsets), x, weight, visible, offsets, table
    )
    return out, winner


def relational_max_gradients(
    grad: Tensor, winner: Tensor, x: Tensor, weight: Tensor, visible: Tensor, offsets: Tensor, table: Tensor
) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.relational_max_gradients`."""
    grad_x, grad_weight = empty(x.shape, x), weight.new_zeros(weight.shape)
    _backward(grad_x, grad_weight, _partition_tasks(offsets), grad, winner, x, weight, visible, offsets, table)
    return grad_x, grad_weight


@helper
def _prefetch_sources(rows: Array, table: Array, position: int) -> None:
    prefetch_row(rows, table[2, np.uint64(min(position + _AHEAD, table.shape[1] - 1))])


@helper
def _update_maximum(out: Array, winner: Array, node: int, sums: Array, task: int, relation: int, first: bool) -> None:
    """Let a relation's sum replace what it beats, and clear it. NaN beats everything."""
    for k in range(out.shape[1]):
        value, before = sums[task, k], out[node, k]
        wins = first | (value > before) | (value != value)
        out[node, k] = value if wins else before
        winner[node, k] = np.int32(relation) if wins else winner[node, k]
        sums[task, k] = 0


@kernel
def _forward(
    team: ThreadContext,
    out: Array,
    winner: Array,
    sums: Array,
    bounds: Array,
    x: Array,
    weight: Array,
    visible: Array,
    offsets: Array,
    table: Array,
) -> None:
    for task in get_thread_range(team, _TASKS):
        for index in range(bounds[task], bounds[task + 1]):
            node, relation, first = np.uint64(index), -1, True
            for position in range(offsets[index], offsets[index + 1]):
                _prefetch_sources(x, table, position)
                if visible[table[0, position]]:
                    if relation >= 0 and table[1, position] != relation:
                        _update_maximum(out, winner, node, sums, task, relation, first)
                        first = False
                    relation, source, w = table[1, position], np.uint32(table[2, position]), weight[table[0, position]]
                    for k in range(x.shape[1]):
                        sums[task, k] += w * x[source, k]
            _update_maximum(out, winner, node, sums, task, relation, first)


@kernel
def _backward(
    team: ThreadContext,
    grad_x: Array,
    grad_weight: Array,
    bounds: Array,
    grad: Array,
    winner: Array,
    x: Array,
    weight: Array,
    visible: Array,
    offsets: Array,
    table: Array,
) -> None:
    typed_zero = x.dtype.type(0)
    for task in get_thread_range(team, _TASKS):
        for index in range(bounds[task], bounds[task + 1]):
            node = np.uint64(index)
            for k in range(x.shape[1]):
                grad_x[node, k] = typed_zero
            for position in range(offsets[index], offsets[index + 1]):
                _prefetch_sources(grad, table, position)
                _prefetch_sources(winner, table, position)
                edge, relation, target = table[0, position], table[1, position], np.uint32(table[2, position])
                if visible[edge]:
                    w, total = weight[edge], typed_zero
                    for k in range(x.shape[1]):
                        incoming = grad[target, k]
                        won = incoming if winner[target, k] == relation else typed_zero
                        total += won * x[node, k]
                        grad_x[node, k] += w * won
                    grad_weight[edge] = total
