"""A fixed sample of validation queries, on which models are compared."""

import time
from collections.abc import Iterator

import numpy as np
import torch
from pykeen.datasets import Dataset
from pykeen.models import Model
from torch import Tensor

from ..evaluation.ranking import SIDES, Task, count_ranks, index_known_answers
from ..graph import add_inverse_edges
from ..models import get_interface

#: The sample has about this many scores a side, within these numbers of triples.
_SCORES, _SIZE_LIMITS = 10_000_000, (250, 1000)
_TIMED_QUERIES = 24


class ValidationSample:
    """The tail queries, and then the head queries, of some validation triples. The test split is not read.

    :param dataset: has the triples
    :param max_triples: a further bound on their number
    """

    def __init__(self, dataset: Dataset, max_triples: int | None = None) -> None:
        triples = dataset.validation.mapped_triples
        size = int(np.clip(_SCORES // dataset.num_entities, *_SIZE_LIMITS))
        triples = triples[np.random.RandomState(0).permutation(len(triples))[: min(size, max_triples or size)]]
        self.triples = triples[triples[:, 1].argsort(stable=True)]
        splits = [dataset.training.mapped_triples, dataset.validation.mapped_triples]
        self._known = index_known_answers(splits, triples.device, self.triples)
        #: Shape (queries, 3): an entity, a directed relation and the answer.
        self.rows = add_inverse_edges(self.triples)

    @torch.no_grad()
    def iterate_scores(self, model: Model) -> Iterator[tuple[Task, Tensor]]:
        """Yield the queries in batches, each with its scores on the CPU."""
        for side in reversed(SIDES):
            for triples in self.triples.split(get_interface(model).get_batch_size()):
                yield Task(triples, side), Task(triples.to(model.device), side).scores(model).cpu()

    def compute_scores(self, model: Model) -> Tensor:
        """Return scores of shape (queries, entities)."""
        return torch.cat([scores for _, scores in self.iterate_scores(model)])

    @torch.no_grad()
    def measure_query_seconds(self, model: Model) -> float:
        """Time a few tail queries, which mostly share their relation as an evaluation's batches do."""
        triples = self.triples[len(self.triples) // 2 :][:_TIMED_QUERIES].to(model.device)
        Task(triples[:1], "tail").scores(model)  # it may compile kernels
        start = time.monotonic()
        Task(triples, "tail").scores(model).cpu()
        return (time.monotonic() - start) / len(triples)

    def filter_scores(self, scores: Tensor, fill_value: float) -> Tensor:
        """Return a copy of all queries' scores, with ``fill_value`` for each query's other known answers."""
        known, answers = self._known[self.rows[:, :2]], self.rows[:, 2:]
        filtered = scores.index_put((known.rows(), known.entities), scores.new_tensor(fill_value))
        return filtered.scatter_(1, answers, scores.gather(1, answers))

    def compute_mrr(self, scores: Tensor) -> float:
        """Return the filtered MRR of all queries' scores."""
        ranks = count_ranks(self.filter_scores(scores, torch.nan), scores.gather(1, self.rows[:, 2:]))[1]
        return ranks.reciprocal().mean().item()

    def evaluate_model(self, model: Model) -> float:
        """Return a model's filtered MRR, in bounded memory."""
        ranks = [task.compute_ranks(task.filter_scores_(x, self._known)) for task, x in self.iterate_scores(model)]
        return torch.cat(ranks).reciprocal().mean().item()
