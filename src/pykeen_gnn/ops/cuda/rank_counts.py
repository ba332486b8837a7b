"""Rank counts in one pass. The parts of a row add their counts atomically, which is exact."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .launch import get_accumulator_type, launch

_PART = 4096


def rank_counts(scores: Tensor, true_scores: Tensor) -> Tensor:
    """See :func:`pykeen_gnn.ops.portable.rank_counts`."""
    count, entities = scores.shape
    out, programs = scores.new_zeros(3, count, dtype=torch.long), count * triton.cdiv(entities, _PART)
    launch(_count_ranks, programs, out, scores, true_scores, count, entities, get_accumulator_type(scores), _PART)
    return out


@triton.jit(do_not_specialize=["count"])
def _count_ranks(
    out: tl.tensor,
    scores: tl.tensor,
    true_scores: tl.tensor,
    count: int,
    entities: int,
    real: tl.constexpr,
    part: tl.constexpr,
) -> None:
    program, parts = tl.program_id(0).to(tl.int64), (entities - 1) // part + 1
    row, column = program // parts, program % parts * part + tl.arange(0, part)
    inside, true = column < entities, tl.load(true_scores + row).to(real)
    score = tl.load(scores + row * entities + column, mask=inside, other=0).to(real)
    above, not_below, finite = score > true, score >= true, tl.abs(score) < float("inf")
    tl.atomic_add(out + row, tl.sum((inside & above).to(tl.int32)).to(tl.int64), sem="relaxed")
    tl.atomic_add(out + (row + count), tl.sum((inside & not_below).to(tl.int32)).to(tl.int64), sem="relaxed")
    tl.atomic_add(out + (row + count + count), tl.sum((inside & finite).to(tl.int32)).to(tl.int64), sem="relaxed")
