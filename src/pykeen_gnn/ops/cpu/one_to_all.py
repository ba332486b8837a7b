"""The loss over all entities, one cached row at a time."""

import math
from typing import Any

import torch
from torch import Tensor

from ..buffers import empty
from .launch import Array, helper, kernel
from .scalars import exp, log1p, narrow, widen
from .team import ThreadContext, get_thread_range

#: Rows are dealt to this many tasks, each with its own sum for the bias, so the threads do not affect the bits.
_TASKS = 16
#: The running maxima that a task keeps side by side.
_PEAKS = 256


def label_loss(
    scores: Tensor,
    bias: Tensor | None,
    offsets: Tensor,
    answers: Tensor,
    positive_offset: Tensor,
    floor: float,
    softmax: bool,
    scale: float,
) -> tuple[Tensor, Tensor]:
    """See :func:`pykeen_gnn.ops.portable.label_loss`."""
    bias = positive_offset.new_empty(0) if bias is None else bias
    losses = torch.empty(len(scores), dtype=torch.float64)
    work = empty((_TASKS, _PEAKS + scores.shape[1]), positive_offset)
    grad_bias = empty((_TASKS, len(bias)), positive_offset).zero_()
    _compute_label_loss(losses, grad_bias, work, scores, bias, offsets, answers, positive_offset, floor, softmax, scale)
    return (losses.sum() * scale).to(positive_offset.dtype), grad_bias.sum(dim=0)


@kernel
def _compute_label_loss(
    team: ThreadContext,
    losses: Array,
    grad_bias: Array,
    work: Array,
    scores: Array,
    bias: Array,
    offsets: Array,
    answers: Array,
    positive_offset: Array,
    floor: float,
    softmax: bool,
    scale: float,
) -> None:
    real = work.dtype.type
    for task in get_thread_range(team, _TASKS):
        peaks, values = work[task, :_PEAKS], work[task, _PEAKS:]
        for row in range(task * len(scores) // _TASKS, (task + 1) * len(scores) // _TASKS):
            fit = floor * _read_logits(values, scores[row], bias)  # also carries any NaN into the loss
            for position in range(offsets[row], offsets[row + 1]):
                fit += positive_offset[row] * values[answers[position]]
            normalizer, total = _exponentiate(values, peaks) if softmax else _sigmoid(values)
            losses[row] = normalizer - fit
            for position in range(offsets[row], offsets[row + 1]):
                values[answers[position]] -= positive_offset[row] * total
            _write_gradient(scores[row], grad_bias[task], values, real(scale / total), real(scale * floor))


@helper
def _read_logits(values: Array, scores: Array, bias: Array) -> Any:
    """Copy the biased scores, and return their sum."""
    total = typed_zero = values.dtype.type(0)
    for k in range(len(values)):
        value = widen(scores[k]) + (bias[k] if len(bias) else typed_zero)
        values[k] = value
        total += value
    return total


@helper
def _find_maximum(values: Array, peaks: Array) -> Any:
    """Return the largest value. Numba leaves a running maximum scalar, but vectorises one for each lane."""
    largest = values[0]
    for k in range(len(peaks)):
        peaks[k] = largest
    for start in range(0, len(values), len(peaks)):
        part = values[start : start + len(peaks)]
        for k in range(len(part)):
            peaks[k] = part[k] if part[k] > peaks[k] else peaks[k]
    for peak in peaks:
        largest = max(largest, peak)
    return largest


@helper
def _exponentiate(values: Array, peaks: Array) -> tuple[float, float]:
    """Turn scores into unnormalised probabilities. Return their log-sum-exp and the probabilities' sum."""
    largest, total = _find_maximum(values, peaks), values.dtype.type(0)
    for k in range(len(values)):
        value = exp(values[k] - largest)
        values[k] = value
        total += value
    return float(largest) + math.log(total), float(total)


@helper
def _sigmoid(values: Array) -> tuple[float, float]:
    """Turn scores into probabilities. Return their summed softplus, and 1."""
    total = typed_zero = values.dtype.type(0)
    one = values.dtype.type(1)
    for k in range(len(values)):
        value = values[k]
        decay = exp(-abs(value))
        total += (value if value > typed_zero else typed_zero) + log1p(decay)
        values[k] = (one if value > typed_zero else decay) / (one + decay)
    return float(total), 1.0


@helper
def _write_gradient(scores: Array, grad_bias: Array, values: Array, factor: Any, offset: Any) -> None:
    for k in range(len(values)):
        scores[k] = narrow(values[k] * factor - offset, scores)
    for k in range(len(grad_bias)):
        grad_bias[k] += values[k] * factor - offset
