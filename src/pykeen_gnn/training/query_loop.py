"""What the loops that score queries against many entities share."""

from abc import ABC
from typing import Any

from torch import Tensor

from ..errors import ArgumentError
from ..graph import Answers
from ..interactions.resolve import matches_relations
from ..models import get_interface
from ..ops import LabelLoss, one_to_all_loss
from ..validation import check_not_negative
from .base import ScheduledTrainingLoop
from .losses import replace_fallback_loss, select_scoring_dtype, to_label_loss


class QueryTrainingLoop(ScheduledTrainingLoop, ABC):
    """The base of the ``one_to_all`` and ``sampled`` loops.

    :param relation_weight: the weight of a second loss, the cross-entropy of each triple's relation given its entities
        (Chen et al., 2021)
    :param bfloat16: whether fused scoring multiplies in bfloat16, on hardware that has it. Weights, the encoder, the
        loss and evaluation stay in float32.
    :param kwargs: for :class:`ScheduledTrainingLoop`: ``schedule``, ``minutes``, and PyKEEN's arguments
    """

    def __init__(self, *, relation_weight: float = 0.0, bfloat16: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_not_negative(relation_weight=relation_weight)
        self._decoder = get_interface(self.model).get_query_decoder()
        if relation_weight and not (self._decoder is not None and matches_relations(self._decoder)):
            raise ArgumentError("relation_weight needs one of pykeen-gnn's encoders with distmult, complex or transe.")
        self.relation_weight, self._dtype = relation_weight, select_scoring_dtype(bfloat16, self.device)
        replace_fallback_loss(self.model)

    def get_signature(self) -> str:
        """Describe what must be the same for a checkpoint to fit."""
        return f"{super().get_signature()} {float(self.relation_weight)}"

    def _get_fusable_loss(self, label_smoothing: float) -> LabelLoss | None:
        """Return the model's loss, if it can be fused with its decoder."""
        return None if self._decoder is None else to_label_loss(self.model.loss, label_smoothing)

    def _compute_fused_loss(
        self, queries: Tensor, table: Tensor, bias: Tensor | None, answers: Answers, loss: LabelLoss
    ) -> Tensor:
        """Return the fused loss of query vectors against a table."""
        decoder = self.model.interaction
        dtype = self._dtype if decoder.is_product else None
        return one_to_all_loss(decoder.match_all, queries, table, bias, answers, loss, dtype)

    def _compute_relation_loss(self, queries: Tensor, answers: Answers) -> Tensor | float:
        """Return the weighted cross-entropy of each query's directed relation, given its entity and an answer."""
        if not self.relation_weight:
            return 0.0
        entities, relations = queries[answers.rows()].T.contiguous()
        pairs, table = self.model.compute_relation_query_vectors(entities, answers.entities)
        labels = Answers.from_single_answers(relations)
        match = self.model.interaction.match_all
        return self.relation_weight * one_to_all_loss(match, pairs, table, None, labels, LabelLoss(softmax=True))
