"""Training on sampled subgraphs, as R-GCN's authors did."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, ClassVar, NamedTuple

import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import ArgumentError
from ..graph import RelationalGraph, add_inverse_edges
from ..ops import sample_neighbourhood
from ..validation import check_positive
from .base import ScheduledTrainingLoop
from .sides import score_queries


class GraphBatch(NamedTuple):
    """A sample of triples, each asked for its head or for its tail."""

    #: Shape (M, 3), the sampled triples that carry messages.
    messages: Tensor
    #: Shape (B, 2): an entity, and a directed relation (2r asks for tails, 2r + 1 for heads).
    queries: Tensor
    #: Shape (B, 1 + negatives): the answer, then random entities.
    candidates: Tensor


class GraphBatches:
    """One epoch's samples: as many as it takes for their sizes to add up to the graph's."""

    def __init__(
        self, factory: CoreTriplesFactory, *, size: int, message_share: float, num_negatives: int, device: torch.device
    ) -> None:
        self._triples = factory.mapped_triples.cpu()
        sizes = {"num_nodes": factory.num_entities, "num_relations": factory.real_num_relations}
        self._graph = RelationalGraph.from_triples(self._triples, **sizes)
        self._size = min(size, len(self._triples))
        self._device = device
        self._num_messages = round(message_share * self._size)
        self._num_negatives = num_negatives

    def __len__(self) -> int:
        return -(-len(self._triples) // self._size)

    def __iter__(self) -> Iterator[GraphBatch]:
        size, device = self._size, self._device
        for _ in range(len(self)):
            order = torch.randperm(size)
            positions = order if size == len(self._triples) else sample_neighbourhood(self._graph, size)[order]
            triples = self._triples[positions].to(device)
            query_triples = add_inverse_edges(triples)[
                torch.arange(size, device=device) + size * torch.randint(2, (size,), device=device)
            ]
            negatives = torch.randint(self._graph.num_nodes, (size, self._num_negatives), device=device)
            yield GraphBatch(
                triples[: self._num_messages], query_triples[:, :2], torch.cat([query_triples[:, 2:], negatives], dim=1)
            )


class GraphBatchTrainingLoop(ScheduledTrainingLoop):
    """Each step samples a connected part of the graph, encodes with that part alone, and scores its triples.

    ``batch_size`` is the number of sampled triples, by default 30,000. Each is scored against random heads or against
    random tails, with any loss that PyKEEN's sLCWA loop takes.

    :param num_negatives: the random entities for each triple
    :param message_share: the random fraction of the sample that is the encoder's graph. The rest is scored unseen.
    :param kwargs: for :class:`ScheduledTrainingLoop`: ``schedule``, ``minutes``, and PyKEEN's arguments
    """

    default_batch_size: ClassVar[int] = 30_000

    def __init__(self, *, num_negatives: int = 10, message_share: float = 0.5, **kwargs: Any) -> None:
        if "negative_sampler" in kwargs or "negative_sampler_kwargs" in kwargs:
            raise ArgumentError("This loop draws its own negatives. Set training_loop_kwargs=dict(num_negatives=...).")
        super().__init__(**kwargs)
        check_positive(num_negatives=num_negatives)
        if not 0 <= message_share <= 1:
            raise ArgumentError(f"message_share must lie in [0, 1], not {message_share!r}.")
        self._encodings = self.find_encodings("The graph_batch loop")
        self.num_negatives = num_negatives
        self.message_share = message_share

    def get_signature(self) -> str:
        """Describe what must be the same for a checkpoint to fit."""
        return f"{super().get_signature()} {self.num_negatives} {self.message_share}"

    def _create_training_data_loader(
        self, triples_factory: CoreTriplesFactory, *, batch_size: int, **_: Any
    ) -> GraphBatches:
        return GraphBatches(
            triples_factory,
            size=batch_size,
            message_share=self.message_share,
            num_negatives=self.num_negatives,
            device=self.device,
        )

    @staticmethod
    def _get_batch_size(batch: GraphBatch) -> int:
        return len(batch.queries)

    def _process_batch(
        self, batch: GraphBatch, start: int, stop: int, label_smoothing: float = 0.0, slice_size: int | None = None
    ) -> Tensor:
        model = self.model
        with ExitStack() as sampled:
            for encoding in (
                self._encodings if model.training else ()
            ):  # a validation loss is taken on the training graph
                sampled.enter_context(encoding.using(batch.messages))
            scores = score_queries(model, batch.queries[start:stop], batch.candidates[start:stop], mode=self.mode)
        loss = model.loss.process_slcwa_scores(
            positive_scores=scores[:, :1].contiguous(),
            negative_scores=scores[:, 1:].contiguous(),
            label_smoothing=label_smoothing,
            num_entities=model.num_entities,
        )
        return loss + model.collect_regularization_term()
