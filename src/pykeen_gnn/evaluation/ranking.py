"""The parts of filtered ranking that the evaluator and the reports share."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from pykeen.models import Model
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, InductiveMode, Target
from torch import Tensor

from ..errors import ArgumentError
from ..graph import AnswerIndex, add_inverse_edges
from ..graph.keys import find, pack
from ..models import get_interface
from ..ops import rank_counts

SIDES = (LABEL_HEAD, LABEL_TAIL)


def index_known_answers(
    splits: Iterable[Tensor], device: torch.device, query_triples: Tensor | None = None
) -> AnswerIndex:
    """Index the triples that filtered ranking excludes, optionally only for the queries of ``query_triples``."""
    parts = [x.to(device) for x in splits]
    count = max(int(x[:, ::2].max()) for x in parts if len(x)) + 1
    if query_triples is not None:
        parts = [
            x[_shares_query(x, query_triples.to(device), 0) | _shares_query(x, query_triples.to(device), 2)]
            for x in parts
        ]
    return AnswerIndex.from_triples(torch.cat(parts), num_entities=count)


def _shares_query(triples: Tensor, query_triples: Tensor, column: int) -> Tensor:
    keys, query_keys = (pack(x[:, 1], x[:, column]) for x in (triples, query_triples))
    return find(query_keys.unique(), keys)[1]


class Task(NamedTuple):
    """A batch of triples, and the side to rank."""

    triples: Tensor
    target: Target

    def get_directed_queries(self) -> Tensor:
        """Return (given entity, directed relation, answer) rows."""
        return add_inverse_edges(self.triples).chunk(2)[self.target == LABEL_HEAD]

    def scores(self, model: Model, slice_size: int | None = None, mode: InductiveMode | None = None) -> Tensor:
        """Return the model's scores for all entities."""
        return model.predict(*self, slice_size=slice_size or get_interface(model).get_slice_size(), mode=mode)

    def get_true_scores(self, scores: Tensor) -> Tensor:
        """Return the answers' scores, shape (B, 1)."""
        return scores.gather(1, self.triples[:, :1] if self.target == LABEL_HEAD else self.triples[:, 2:])

    def filter_scores_(self, scores: Tensor, index: AnswerIndex) -> Tensor:
        """Overwrite the scores of each query's other known answers with NaN."""
        directed = self.get_directed_queries()
        true_scores = self.get_true_scores(scores)
        known = index[directed[:, :2]]
        scores[known.rows(), known.entities] = torch.nan
        return scores.scatter_(1, directed[:, 2:], true_scores)

    def compute_ranks(self, scores: Tensor) -> Tensor:
        """Return the answers' ranks, with ties averaged."""
        return count_ranks(scores, self.get_true_scores(scores))[1]


def iterate_tasks(triples: Tensor, batch_size: int, targets: Iterable[Target] = SIDES) -> Iterator[Task]:
    """Cut triples into batches, and yield each batch once for each side."""
    if not len(triples):
        raise ArgumentError("There are no triples to evaluate.")
    return (Task(batch, target) for batch in triples.split(batch_size) for target in targets)


def count_ranks(scores: Tensor, true_scores: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the optimistic, realistic and pessimistic ranks and the number of candidates, on the CPU."""
    if true_scores.isnan().any():  # no score is above NaN, so it would rank first
        raise ArgumentError("The model scores a true triple as NaN, so it cannot be ranked.")
    above, not_below, finite = rank_counts(scores, true_scores[:, 0]).cpu()
    return above + 1, (above + 1 + not_below).float() * 0.5, not_below, finite
