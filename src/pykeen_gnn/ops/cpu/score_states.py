"""The score of states, a block of rows at a time. The backward pass computes the hidden layer again."""

from typing import Any

import numpy as np
from torch import Tensor

from ..buffers import empty
from .blocks import BLOCK_ROWS, allocate_blocks, copy_rows, get_block_range, get_byte_range, product
from .launch import Array, get_thread_count, helper, kernel
from .tasks import TASKS
from .team import ThreadContext, get_thread_range
from .vectors import LANES, load, select_positive, store, sum_lanes, zero


def score_states(x: Tensor, weights: Tensor, biases: Tensor, vector: Tensor, rows: Tensor) -> Tensor:
    """See :func:`pykeen_gnn.ops.score_states`."""
    scores = x.new_empty(len(x))
    _forward(scores, *_allocate_scratch(weights), x, weights, biases, vector, rows)
    return scores


def score_states_gradients(
    grad: Tensor, x: Tensor, weights: Tensor, biases: Tensor, vector: Tensor, rows: Tensor
) -> tuple[Tensor, ...]:
    """Return the gradients of ``x``, ``weights``, ``biases`` and ``vector``."""
    grad_x = allocate_blocks(len(x), x.shape[1], x)
    partial = [x.new_zeros(TASKS, *tensor.shape) for tensor in (weights, biases, vector)]
    constants = (weights, weights.T, x.new_zeros(1, x.shape[1]), biases, vector)
    _backward(grad_x, *partial, *_allocate_scratch(weights), grad, x, *constants, rows)
    return grad_x[: len(x)], *(tensor.sum(dim=0) for tensor in partial)


def _allocate_scratch(weights: Tensor) -> list[Tensor]:
    return [empty((get_thread_count(), BLOCK_ROWS, size), weights) for size in weights.shape]


@helper
def _compute_hidden(
    hidden: Array, states: Array, x: Array, top: int, weights: Array, biases: Array, rows: Array
) -> None:
    """Copy a block of ``x`` to ``states``, and write its hidden layer before the ReLU."""
    size = hidden.shape[1]
    copy_rows(states, x[top : top + BLOCK_ROWS])
    for i in range(BLOCK_ROWS):
        row = rows[min(top + i, len(rows) - 1)]
        for j in range(0, size, LANES):
            store(hidden, i * size + j, load(biases, row * size + j))
    product(hidden, hidden, states, False, weights, get_byte_range(x, top + BLOCK_ROWS, top + 2 * BLOCK_ROWS))


@kernel
def _forward(
    team: ThreadContext,
    scores: Array,
    state_scratch: Array,
    hidden_scratch: Array,
    x: Array,
    weights: Array,
    biases: Array,
    vector: Array,
    rows: Array,
) -> None:
    for block in get_thread_range(team, -(-len(x) // BLOCK_ROWS)):
        top: Any = np.int64(block) * BLOCK_ROWS
        hidden = hidden_scratch[team[0]]
        _compute_hidden(hidden, state_scratch[team[0]], x, top, weights, biases, rows)
        for i in range(min(BLOCK_ROWS, len(x) - top)):
            total = zero(x)
            for j in range(0, len(vector), LANES):
                value = load(hidden, i * len(vector) + j)
                total = total + select_positive(value, value) * load(vector, j)
            scores[top + i] = sum_lanes(total)


@kernel
def _backward(
    team: ThreadContext,
    grad_x: Array,
    grad_weights: Array,
    grad_biases: Array,
    grad_vector: Array,
    state_scratch: Array,
    hidden_scratch: Array,
    grad: Array,
    x: Array,
    weights: Array,
    transposed: Array,
    zeros: Array,
    biases: Array,
    vector: Array,
    rows: Array,
) -> None:
    size = len(vector)
    for task in get_thread_range(team, TASKS):
        states, hidden = state_scratch[team[0]], hidden_scratch[team[0]]
        own_weights, own_biases, own_vector = grad_weights[task], grad_biases[task], grad_vector[task]
        first, last = get_block_range(len(x), np.int64(task))
        for top in range(first, last, BLOCK_ROWS):
            _compute_hidden(hidden, states, x, top, weights, biases, rows)
            count = min(BLOCK_ROWS, len(x) - top)
            for i in range(count):
                factor, start = grad[top + i], rows[top + i] * size
                for j in range(0, size, LANES):
                    value = load(hidden, i * size + j)
                    store(own_vector, j, load(own_vector, j) + factor * select_positive(value, value))
                    passed = select_positive(value, factor * load(vector, j))
                    store(own_biases, start + j, load(own_biases, start + j) + passed)
                    store(hidden, i * size + j, passed)
            # The rows after `count` have states of 0, so they add nothing to the weights' gradient.
            product(grad_x[top : top + BLOCK_ROWS], zeros, hidden, False, transposed, get_byte_range(x, 0, 0))
            product(own_weights, own_weights, states, True, hidden, get_byte_range(x, 0, 0))
