"""The loss over all entities in plain torch."""

from torch import Tensor
from torch.nn.functional import softplus

from ...graph import Answers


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
    """Return the loss and the bias's gradient, and overwrite ``scores`` with their gradient.

    An entity's target is ``floor``, plus its row's ``positive_offset`` if it is an answer.
    """
    logits = scores.to(positive_offset.dtype)
    if bias is not None:
        logits += bias
    rows = Answers(offsets, answers).rows()
    fit = floor * logits.sum() + (positive_offset[rows] * logits[rows, answers]).sum()
    if softmax:
        normalizer = logits.logsumexp(dim=1, keepdim=True)
        loss = normalizer.sum() - fit
        grad = logits.sub_(normalizer).exp_()
    else:
        loss, grad = softplus(logits).sum() - fit, logits.sigmoid_()
    grad[rows, answers] -= positive_offset[rows]
    scores.copy_(grad.sub_(floor).mul_(scale))
    return loss * scale, positive_offset.new_empty(0) if bias is None else grad.sum(dim=0)
