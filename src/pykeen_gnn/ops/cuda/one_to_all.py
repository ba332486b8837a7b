"""The loss over all entities: one pass over the scores for the loss, and one that overwrites them.

The labels are one bit each, so both passes are dense and a long row is shared by many programs.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .launch import launch
from .scalars import softplus

#: A program of the first pass reads this much of one row.
_PART = 2048
#: A program of the second takes a band of rows, a tile at a time, and writes one partial sum for the bias.
_BAND, _TILE_ROWS, _TILE_COLUMNS = 64, 8, 256
_TILE_ANSWERS = 128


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
    (count, entities), dense = scores.shape, scores.contiguous()
    parts, bands = triton.cdiv(entities, _PART), triton.cdiv(count, _BAND)
    labels = answers.new_zeros(count, triton.cdiv(entities, 32), dtype=torch.int32)
    launch(_set_label_bits, count, labels, offsets, answers, labels.shape[1], _TILE_ANSWERS)
    normalizers, fits = positive_offset.new_empty(count, parts), positive_offset.new_empty(count, parts)
    inputs = (dense, bias, labels, positive_offset, floor, entities, softmax)
    launch(_reduce_rows, count * parts, normalizers, fits, *inputs, _PART)
    normalizers = normalizers.logsumexp(dim=1) if softmax else normalizers.sum(dim=1)
    grad_bias = positive_offset.new_empty(bands, 0 if bias is None else entities)
    programs, tiles = bands * triton.cdiv(entities, _TILE_COLUMNS), (_BAND, _TILE_ROWS, _TILE_COLUMNS)
    launch(_write_gradient, programs, grad_bias, normalizers, scale, count, *inputs, *tiles)
    if dense is not scores:
        scores.copy_(dense)
    return (normalizers - fits.sum(dim=1)).sum() * scale, grad_bias.sum(dim=0)


@triton.jit
def _set_label_bits(labels: tl.tensor, offsets: tl.tensor, answers: tl.tensor, words: int, tile: tl.constexpr) -> None:
    row = tl.program_id(0).to(tl.int64)
    begin, end = tl.load(offsets + row), tl.load(offsets + row + 1)
    while begin < end:
        position = begin + tl.arange(0, tile)
        entity = tl.load(answers + position, mask=position < end, other=0)
        bit = tl.full((tile,), 1, tl.int32) << (entity & 31).to(tl.int32)
        tl.atomic_or(labels + row * words + (entity >> 5), bit, mask=position < end, sem="relaxed")
        begin += tile


@triton.jit
def _read_logits(inputs: tl.tuple, bias: tl.tensor, row: tl.tensor, column: tl.tensor) -> tl.tuple:
    """Return biased scores and their targets."""
    scores, labels, positive_offset, floor, entities = inputs
    inside, extra = column < entities, tl.load(positive_offset + row)
    logit = tl.load(scores + row * entities + column, mask=inside, other=0).to(extra.dtype)
    if bias is not None:
        logit += tl.load(bias + column, mask=inside, other=0).to(extra.dtype)
    word = tl.load(labels + row * ((entities - 1) // 32 + 1) + (column >> 5), mask=inside, other=0)
    return logit, tl.full((), floor, extra.dtype) + tl.where((word >> (column & 31).to(tl.int32)) & 1 != 0, extra, 0)


@triton.jit
def _reduce_rows(
    normalizers: tl.tensor,
    fits: tl.tensor,
    scores: tl.tensor,
    bias: tl.tensor,
    labels: tl.tensor,
    positive_offset: tl.tensor,
    floor: tl.float64,
    entities: int,
    softmax: tl.constexpr,
    part: tl.constexpr,
) -> None:
    """Write a part's log-sum-exp or summed softplus, and the dot product of its scores and targets."""
    program, parts = tl.program_id(0).to(tl.int64), (entities - 1) // part + 1
    row, column = program // parts, program % parts * part + tl.arange(0, part)
    logit, target = _read_logits((scores, labels, positive_offset, floor, entities), bias, row, column)
    tl.store(fits + program, tl.sum(logit * target))
    if softmax:
        logit = tl.where(column < entities, logit, -float("inf"))
        largest = tl.max(logit)
        tl.store(normalizers + program, largest + tl.log(tl.sum(tl.exp(logit - largest))))
    else:
        tl.store(normalizers + program, tl.sum(tl.where(column < entities, softplus(logit), 0)))


@triton.jit(do_not_specialize=["count"])
def _write_gradient(
    grad_bias: tl.tensor,
    normalizers: tl.tensor,
    scale: tl.float64,
    count: int,
    scores: tl.tensor,
    bias: tl.tensor,
    labels: tl.tensor,
    positive_offset: tl.tensor,
    floor: tl.float64,
    entities: int,
    softmax: tl.constexpr,
    band_rows: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    program, tiles = tl.program_id(0).to(tl.int64), (entities - 1) // tile_columns + 1
    band, column = program // tiles, (program % tiles * tile_columns + tl.arange(0, tile_columns))[None, :]
    begin, end = band * band_rows, tl.minimum(band * band_rows + band_rows, count)
    total = tl.full((tile_rows, tile_columns), 0, positive_offset.dtype.element_ty)
    while begin < end:
        row = begin + tl.arange(0, tile_rows)[:, None]
        logit, target = _read_logits(
            (scores, labels, positive_offset, floor, entities), bias, tl.minimum(row, end - 1), column
        )
        if softmax:
            probability = tl.exp(logit - tl.load(normalizers + row, mask=row < end, other=0))
        else:
            probability = 1 / (1 + tl.exp(-logit))
        grad = tl.where(row < end, (probability - target) * tl.full((), scale, total.dtype), 0)
        tl.store(scores + row * entities + column, grad, mask=(row < end) & (column < entities))
        total += grad
        begin += tile_rows
    if bias is not None:
        tl.store(grad_bias + band * entities + column, tl.sum(total, axis=0)[None, :], mask=column < entities)
