"""Scores for the entities that queries reached. Every other entity scores 0."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from ..graph import Answers, Frontier, expand_ranges
from ..graph.keys import find, pack
from ..ops import LabelLoss


class SparseScores(NamedTuple):
    """A sparse (queries x entities) table of scores."""

    frontier: Frontier
    #: One for each row of the frontier.
    scores: Tensor

    def list_entries(self, queries: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """List what some queries, given by position, reached: each entry's index in ``queries``, entity and score."""
        sizes = self.frontier.offsets.diff()[queries]
        rows = expand_ranges(self.frontier.offsets[queries], sizes)
        return torch.repeat_interleave(sizes), self.frontier.entities[rows], self.scores.index_select(0, rows)

    def at(self, queries: Tensor, entities: Tensor) -> Tensor:
        """Return the scores of single entities for queries, given by position. The two broadcast."""
        query_keys = pack(queries, entities)
        keys, rows = self.frontier.keys().sort()
        indices, found = find(keys, query_keys.flatten())
        return self.scores.index_select(0, rows[indices]).where(found, 0).view(query_keys.shape)

    def find_reached_answers(self, answers: Tensor) -> tuple[SparseScores, Tensor]:
        """Return only the queries that reached their answer, and which those are."""
        query = self.frontier.queries()
        sizes = self.frontier.offsets.diff()
        kept = query[self.frontier.entities == answers[query]]
        rows = expand_ranges(self.frontier.offsets[kept], sizes[kept])
        offsets = torch.cat([sizes.new_zeros(1), sizes[kept].cumsum(0)])
        return SparseScores(Frontier(offsets, self.frontier.entities[rows]), self.scores.index_select(0, rows)), kept

    def loss(self, answers: Tensor, loss: LabelLoss, num_entities: int) -> Tensor:
        """Return the loss over all entities, for one answer to each query, in time that does not grow with them.

        Binary cross-entropy takes a score as log-odds on top of the prior 1 / N. Without that prior, an entity out of
        reach would stand at even odds, above nearly every answer.
        """
        count = len(answers)
        query = self.frontier.queries()
        sizes = self.frontier.offsets.diff()
        floor, positive_offset = loss.targets(Answers.from_single_answers(answers), self.scores, num_entities)
        fit = (self.scores * (floor + positive_offset[0] * (self.frontier.entities == answers[query]))).sum()
        unreached = (num_entities - sizes).to(self.scores.dtype)
        if not loss.softmax:
            prior = -math.log(max(1, num_entities - 1))
            fit = fit + prior * count * (floor * num_entities + positive_offset[0])
            total = softplus(self.scores + prior).sum() + unreached.sum() * math.log1p(math.exp(prior)) - fit
            return total / (count * num_entities) if loss.mean else total
        rest = unreached.log()
        top = rest.scatter_reduce(0, query, self.scores.detach(), "amax")
        powers = (rest - top).exp().index_add(0, query, (self.scores - top[query]).clamp(min=-60).exp())
        total = (powers.log() + top).sum() - fit
        return total / count if loss.mean else total
