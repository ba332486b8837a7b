"""Batches of queries in both directions, with their answers as sparse labels."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ..graph import AnswerIndex, Answers, add_inverse_edges


class QueryBatch(NamedTuple):
    """Queries and their answers."""

    #: Shape (B, 2): an entity, and a directed relation (2r asks for tails, 2r + 1 for heads).
    queries: Tensor
    answers: Answers

    def triples(self) -> Tensor:
        """Return the (head, relation, tail) rows that state the answers."""
        entity, relation = self.queries[self.answers.rows()].unbind(dim=1)
        triples = torch.stack([entity, relation // 2, self.answers.entities], dim=1)
        return torch.where((relation % 2 == 1)[:, None], triples.flip(1), triples)


class QueryBatches:
    """One epoch's batches, shuffled anew by torch's generator at each iteration.

    :param triples: shape (triples, 3)
    :param num_entities: above every entity id
    :param by_triple: whether a row is one triple in one direction, or else a distinct query with all its answers
    :param batch_size: the most rows in a batch
    :param drop_last: whether to drop the rows that do not fill a batch, or else to even out the batches' sizes
    """

    def __init__(
        self, triples: Tensor, *, num_entities: int, by_triple: bool, batch_size: int, drop_last: bool
    ) -> None:
        self._index = None if by_triple else AnswerIndex.from_triples(triples, num_entities=num_entities)
        self._rows = add_inverse_edges(triples) if self._index is None else self._index.queries()
        self._used = len(self._rows)
        if drop_last and batch_size < self._used:
            self._used -= self._used % batch_size
        self._count = -(-self._used // batch_size)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[QueryBatch]:
        order = torch.randperm(len(self._rows))[: self._used].to(self._rows.device)
        for part in order.tensor_split(self._count):
            rows = self._rows[part]
            if self._index is None:
                yield QueryBatch(rows[:, :2], Answers.from_single_answers(rows[:, 2]))
            else:
                yield QueryBatch(rows, self._index[rows])
