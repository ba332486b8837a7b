"""PyKEEN's losses in the loops that score each query against all entities."""

import logging

import torch
from pykeen.losses import BCEWithLogitsLoss, CrossEntropyLoss, Loss, MarginRankingLoss
from pykeen.models import Model
from torch import Tensor

from ..graph import Answers
from ..ops import LabelLoss

logger = logging.getLogger(__name__)


def replace_fallback_loss(model: Model) -> None:
    """Give a model its default loss, if it has the one that ``pipeline`` passes when none is named."""
    if type(model.loss) is MarginRankingLoss and (model.loss.margin, model.loss.reduction) == (1.0, "mean"):
        has_own = model.loss_default is not MarginRankingLoss
        loss = model.loss_default(**(model.loss_default_kwargs or {})) if has_own else CrossEntropyLoss()
        model.loss = loss.to(model.device)
        logger.warning("Using %s in place of margin ranking, PyKEEN's fallback.", type(loss).__name__)


def to_label_loss(loss: Loss, smoothing: float) -> LabelLoss | None:
    """Describe a loss that can be computed from sparse labels, or return ``None``."""
    if type(loss) is CrossEntropyLoss or (type(loss) is BCEWithLogitsLoss and loss.pos_weight is None):
        return LabelLoss(type(loss) is CrossEntropyLoss, smoothing, loss.reduction == "mean")
    return None


def compute_dense_loss(loss: Loss, scores: Tensor, answers: Answers, smoothing: float) -> Tensor:
    """Apply any loss to (queries, entities) scores."""
    labels = torch.zeros_like(scores)
    labels[answers.rows(), answers.entities] = 1
    return loss.process_lcwa_scores(scores, labels, smoothing, scores.shape[1])


def select_scoring_dtype(bfloat16: bool, device: torch.device) -> torch.dtype | None:
    """Return bfloat16 if ``bfloat16`` is set and the hardware multiplies in it."""
    capabilities = torch.cpu.get_capabilities()
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    if bfloat16 and not native:
        logger.info("This hardware has no bfloat16 products, so scoring uses float32.")
    return torch.bfloat16 if bfloat16 and native else None
