"""The known facts of a graph, indexed one relation at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..files.leakage import MIN_OVERLAP_COUNT, MIN_OVERLAP_FRACTION
from ..files.sorted_keys import is_member, sort_unique

type Ids = NDArray[np.int64]


class RoleFacts(NamedTuple):
    """The facts of one role, sorted by the query's entity."""

    sources: Ids
    answers: Ids
    has_self_loops: bool
    #: Whether the relation is symmetric, and the facts have been completed by their mirror images.
    is_symmetric: bool

    def find_answers(self, sources: Ids) -> tuple[Ids, Ids]:
        """Return the facts of some queries: each one's index in ``sources``, and its answer."""
        starts, counts = self.sources.searchsorted(sources), self.count_answers(sources)
        rows = np.arange(len(sources)).repeat(counts)
        return rows, self.answers[np.arange(len(rows)) + (starts + counts - counts.cumsum())[rows]]

    def count_answers(self, sources: Ids) -> Ids:
        """Return the number of facts of each query."""
        return self.sources.searchsorted(sources, "right") - self.sources.searchsorted(sources)


class KnownFacts:
    """Triples by role. It is thread-safe, since a race only computes an entry twice.

    :param triples: shape (n, 3)
    :param entity_count: above every entity id
    """

    def __init__(self, triples: Ids, entity_count: int) -> None:
        self.entity_count = entity_count
        relations = triples[:, 1]
        order = relations.astype(np.min_scalar_type(relations.max(initial=0))).argsort(kind="stable")  # a radix sort
        self._triples, self._order, self._relations = triples, order, relations[order]
        self._roles: dict[tuple[int, bool], RoleFacts] = {}

    def get_role(self, role: int, *, with_mirrors: bool = True) -> RoleFacts:
        """Return a role's facts. With ``with_mirrors``, a symmetric relation has each fact in both directions."""
        if (role, with_mirrors) not in self._roles:
            start, stop = self._relations.searchsorted([role // 2, role // 2 + 1])
            heads, _, tails = self._triples[self._order[start:stop]].T
            sources, answers = (tails, heads) if role % 2 else (heads, tails)
            keys, is_loop = sort_unique(sources * self.entity_count + answers), heads == tails
            is_symmetric = False
            if with_mirrors:
                mirrors = sort_unique((answers * self.entity_count + sources)[~is_loop])
                mirrored_count = int(is_member(mirrors, keys).sum())
                is_symmetric = mirrored_count >= max(MIN_OVERLAP_COUNT, MIN_OVERLAP_FRACTION * len(mirrors))
                keys = sort_unique(np.concatenate([keys, mirrors])) if is_symmetric else keys
            sources, answers = np.divmod(keys, self.entity_count)
            self._roles[role, with_mirrors] = RoleFacts(sources, answers, bool(is_loop.any()), is_symmetric)
        return self._roles[role, with_mirrors]
