"""Scoring against all entities, fused with its loss."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from ..graph import Answers
from ..graph.edges import check_ids
from .backend import allows_unverified, get_backend
from .buffers import empty
from .portable.precision import get_accumulator_dtype

#: Scores held at once. Each chunk costs a pass over the table's gradient, so chunks should be few.
CHUNK_BYTES = 192 << 20


class LabelLoss(NamedTuple):
    """A loss over all entities, as PyKEEN defines it for dense labels."""

    #: Cross-entropy against the answers as a distribution, or else binary cross-entropy for each entity.
    softmax: bool
    smoothing: float = 0.0
    #: Average over the queries (and, for binary cross-entropy, the entities), or else sum.
    mean: bool = True

    def targets(self, answers: Answers, like: Tensor, num_entities: int) -> tuple[float, Tensor]:
        """Return the target of an entity that is no answer, and for each query what its answers get on top."""
        counts = answers.offsets.diff().to(get_accumulator_dtype(like.dtype))
        if self.softmax:
            return self.smoothing / num_entities, (1 - self.smoothing) / counts
        floor = self.smoothing / max(num_entities - 1, 1)
        return floor, torch.full_like(counts, 1 - self.smoothing - floor)


def one_to_all_loss(
    score: Callable[[Tensor, Tensor], Tensor],
    queries: Tensor,
    table: Tensor,
    bias: Tensor | None,
    answers: Answers,
    loss: LabelLoss,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """Return the loss of ``score(queries, table) + bias`` against sparse labels.

    The scores are made in chunks of queries, and each chunk is overwritten by its own gradient, which is
    back-propagated at once. So neither dense labels nor all the scores ever exist.

    :param score: maps (B, dimension) and (N, dimension) to a new (B, N) tensor; it has no parameters of its own
    :param queries: shape (B, dimension)
    :param table: shape (N, dimension)
    :param bias: shape (N,), or ``None``
    :param answers: each query's distinct answers, at least one
    :param loss: which loss
    :param dtype: the type in which to score; by default the table's
    """
    if len(answers.offsets) != len(queries) + 1 or (bias is not None and bias.shape != table.shape[:1]):
        raise ValueError("Expected a list of answers for each query, and a bias for each entity.")
    if allows_unverified(table) and not table.is_cpu:  # this stops the later kernels without a host read
        torch._assert_async(((answers.entities >= 0) & (answers.entities < len(table))).all())
    else:
        check_ids(answers.entities, len(table))
    bias = None if bias is None else bias.to(get_accumulator_dtype(table.dtype))
    return _Fused.apply(queries, table, bias, score, answers, loss, dtype or table.dtype, torch.is_grad_enabled())


@torch.library.custom_op("pykeen_gnn::label_loss", mutates_args=("scores",))
def _label_loss(
    scores: Tensor,
    bias: Tensor | None,
    offsets: Tensor,
    answers: Tensor,
    positive_offset: Tensor,
    floor: float,
    softmax: bool,
    scale: float,
) -> tuple[Tensor, Tensor]:
    """Return ``scale`` times the summed loss and the bias's gradient, and overwrite ``scores`` with their gradient."""
    return get_backend(scores, also=torch.bfloat16).label_loss(
        scores, bias, offsets, answers, positive_offset, floor, softmax, scale
    )


@_label_loss.register_fake
def _(scores: Tensor, bias: Tensor | None, offsets: Tensor, answers: Tensor, positive_offset: Tensor, *_: Any) -> Any:
    return positive_offset.new_empty(()), positive_offset.new_empty(0 if bias is None else scores.shape[1])


def _cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.detach() if x.dtype == dtype else empty(x.shape, x, dtype).copy_(x)


class _Fused(Function):
    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        table: Tensor,
        bias: Tensor | None,
        score: Callable[[Tensor, Tensor], Tensor],
        answers: Answers,
        loss: LabelLoss,
        dtype: torch.dtype,
        differentiate: bool,
    ) -> Tensor:
        count, num_entities = len(queries), len(table)
        scale = 1 / (count * (1 if loss.softmax else num_entities)) if loss.mean else 1.0
        floor, positive_offset = loss.targets(answers, table, num_entities)
        entities = _cast(table, dtype).requires_grad_()
        total = positive_offset.new_zeros(())
        grad_queries = torch.empty_like(queries)
        grad_table = None
        grad_bias = None if bias is None else torch.zeros_like(bias)
        chunks = min(count, -(-count * num_entities * dtype.itemsize // CHUNK_BYTES))
        for chunk in range(chunks):
            start, stop = chunk * count // chunks, (chunk + 1) * count // chunks
            part = _cast(queries[start:stop], dtype).requires_grad_()
            with torch.set_grad_enabled(differentiate):
                scores = score(part, entities)
            grad = scores.detach().contiguous()
            labels = answers.slice_queries(start, stop)
            value, bias_part = _label_loss(grad, bias, *labels, positive_offset[start:stop], floor, loss.softmax, scale)
            total += value
            if differentiate:
                grad_queries[start:stop], table_part = torch.autograd.grad(scores, (part, entities), grad)
                table_part = _cast(table_part, positive_offset.dtype)
                grad_table = table_part if grad_table is None else grad_table.add_(table_part)
                if grad_bias is not None:
                    grad_bias += bias_part
            del scores, grad  # or the next chunk would need a second buffer
        ctx.save_for_backward(grad_queries, grad_table, grad_bias)
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        parts = ctx.saved_tensors
        if not grad.is_cpu or grad != 1:  # elsewhere, looking would wait for the device
            parts = [None if x is None else x * grad for x in parts]
        return *parts, None, None, None, None, None
