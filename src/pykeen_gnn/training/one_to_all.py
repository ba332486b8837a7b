"""The 1-N training loop."""

from contextlib import ExitStack
from typing import Any, ClassVar

from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..validation import resolve_name
from .losses import compute_dense_loss
from .queries import QueryBatch, QueryBatches
from .query_loop import QueryTrainingLoop
from .sides import score_queries


class OneToAllTrainingLoop(QueryTrainingLoop):
    """Scores each head query and tail query against all entities.

    With one of our decoders and cross-entropy or ``BCEWithLogits``, scoring and loss are fused and labels stay
    sparse. Any other PyKEEN model, interaction or loss trains on dense labels.

    :param batch_by: ``query``: a row is a distinct query with all its answers. ``triple``: a row is one triple in one
        direction, so a query counts as often as it has answers, as it does in evaluation.
    :param hide_edges: whether the encoder sees the graph without the triples that the batch asks for
    :param kwargs: for :class:`QueryTrainingLoop`: ``relation_weight``, ``bfloat16``, ``schedule``, ``minutes``, and
        PyKEEN's arguments
    """

    supports_slicing: ClassVar[bool] = True

    def __init__(self, *, batch_by: str = "query", hide_edges: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.batch_by = resolve_name("batch_by", batch_by, ("query", "triple"))
        self._encodings = self.find_encodings("hide_edges") if hide_edges else []
        self.hide_edges = hide_edges

    def get_signature(self) -> str:
        """Describe what must be the same for a checkpoint to fit."""
        return f"{super().get_signature()} {self.batch_by} {self.hide_edges}"

    def _create_training_data_loader(
        self, triples_factory: CoreTriplesFactory, *, batch_size: int, drop_last: bool, **_: Any
    ) -> QueryBatches:
        return QueryBatches(
            triples_factory.mapped_triples.to(self.device),
            num_entities=triples_factory.num_entities,
            by_triple=self.batch_by == "triple",
            batch_size=batch_size,
            drop_last=drop_last,
        )

    @staticmethod
    def _get_batch_size(batch: QueryBatch) -> int:
        return len(batch.queries)

    def _process_batch(
        self, batch: QueryBatch, start: int, stop: int, label_smoothing: float = 0.0, slice_size: int | None = None
    ) -> Tensor:
        part = QueryBatch(batch.queries[start:stop], batch.answers.slice_queries(start, stop))
        with ExitStack() as hidden:
            for encoding in self._encodings:
                hidden.enter_context(encoding.hiding(batch.triples()))
            if fused := self._get_fusable_loss(label_smoothing):
                queries, table = self.model.compute_query_vectors(part.queries)
                loss = self._compute_fused_loss(queries, table, self.model.bias, part.answers, fused)
            else:
                # PyKEEN's validation-loss callback asks any loop but its own LCWA for slices of one entity.
                slice_size = slice_size if self.model.training else None
                scores = score_queries(self.model, part.queries, slice_size=slice_size, mode=self.mode)
                loss = compute_dense_loss(self.model.loss, scores, part.answers, label_smoothing)
            loss = loss + self._compute_relation_loss(*part)
        return loss + self.model.collect_regularization_term()
