"""An index from (entity, directed relation) queries to their known answers."""

from typing import NamedTuple

import torch
from torch import Tensor

from .edges import expand_ranges, get_group_ids


def add_inverse_edges(triples: Tensor) -> Tensor:
    """Turn each (h, r, t) into (h, 2r, t), followed in the second half by (t, 2r + 1, h).

    The even and odd ids are *directed* relations, numbered as PyKEEN numbers inverse relations.
    """
    head, relation, tail = triples.unbind(dim=1)
    return torch.cat([torch.stack([head, 2 * relation, tail], 1), torch.stack([tail, 2 * relation + 1, head], 1)])


class Answers(NamedTuple):
    """A list of entities for each of several queries."""

    #: Shape (queries + 1,). Query ``i`` has ``entities[offsets[i]:offsets[i + 1]]``.
    offsets: Tensor
    entities: Tensor

    @classmethod
    def from_single_answers(cls, entities: Tensor) -> Answers:
        """Give each query one answer."""
        return cls(torch.arange(len(entities) + 1, device=entities.device), entities)

    def rows(self) -> Tensor:
        """Return the query that each of :attr:`entities` belongs to."""
        return get_group_ids(self.offsets, len(self.entities))

    def slice_queries(self, start: int, stop: int) -> Answers:
        """Return the answers of queries ``start`` to ``stop``."""
        if start == 0 and stop >= len(self.offsets) - 1:  # slicing would read the bounds from the device
            return self
        offsets = self.offsets[start : stop + 1]
        return Answers(offsets - offsets[0], self.entities[offsets[0] : offsets[-1]])


class AnswerIndex:
    """The distinct answers to queries that consist of two ids.

    :param rows: shape (n, 3): a query's two ids, and an answer
    :param first_bound: above every first id, of ``rows`` and of later queries
    :param answer_bound: above every answer
    """

    def __init__(self, rows: Tensor, *, first_bound: int, answer_bound: int) -> None:
        self._first_bound = first_bound
        keys = (self._get_keys(rows) * answer_bound + rows[:, 2]).unique()
        self._query_keys, self._answers = keys // answer_bound, keys % answer_bound

    @classmethod
    def from_triples(cls, triples: Tensor, *, num_entities: int) -> AnswerIndex:
        """Index every tail query (h, 2r) and head query (t, 2r + 1) of (head, relation, tail) rows."""
        return cls(add_inverse_edges(triples), first_bound=num_entities, answer_bound=num_entities)

    def _get_keys(self, queries: Tensor) -> Tensor:
        return queries[:, 1] * self._first_bound + queries[:, 0]

    def queries(self) -> Tensor:
        """Return the distinct queries, shape (queries, 2)."""
        keys = self._query_keys.unique_consecutive()
        return torch.stack([keys % self._first_bound, keys // self._first_bound], dim=1)

    def __getitem__(self, queries: Tensor) -> Answers:
        """Look up queries of shape (B, 2). One that is not in the index has no answers."""
        keys = self._get_keys(queries)
        start = torch.searchsorted(self._query_keys, keys)
        count = torch.searchsorted(self._query_keys, keys, right=True) - start
        return Answers(torch.cat([count.new_zeros(1), count.cumsum(0)]), self._answers[expand_ranges(start, count)])
