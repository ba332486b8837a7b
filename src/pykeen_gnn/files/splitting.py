"""Holding out validation and test triples."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .leakage import Triples, group_linked_triples

_HELD_OUT_FRACTION, _TARGET_FRACTION, _MAX_HELD_OUT = 0.05, 0.15, 5000


def split_triples(
    triples: Triples, seed: int, target_relations: Sequence[int] = ()
) -> tuple[Triples, Triples, Triples]:
    """Split distinct triples into training, validation and test, so that training has every entity and relation.

    Each of the last two gets 5 %, at least 1 and at most 5,000, or as many as are available. With
    ``target_relations``, each gets 15 % of each of those instead. Triples that state the same fact through symmetric,
    inverse or duplicate relations go to the same split.
    """
    splitter = _Splitter(triples)
    for relation in dict.fromkeys(target_relations):
        splitter.hold_out(triples[:, 1] == relation, _TARGET_FRACTION, seed)
    if not target_relations:
        splitter.hold_out(np.ones(len(triples), bool), _HELD_OUT_FRACTION, seed)
    test_rows, validation_rows = splitter.held_out_rows
    training = np.delete(triples, test_rows + validation_rows, axis=0)
    return training, triples[sorted(validation_rows)], triples[sorted(test_rows)]


class _Splitter:
    """The rows of the test and the validation split, and the degrees and relation sizes of the remaining triples."""

    def __init__(self, triples: Triples) -> None:
        self._triples, self._groups = triples, group_linked_triples(triples)
        self._degrees = np.bincount(triples[:, 0], minlength=triples.max() + 1)
        self._degrees += np.bincount(triples[:, 2], minlength=len(self._degrees))
        self._relation_sizes = np.bincount(triples[:, 1])
        self.held_out_rows: tuple[list[int], list[int]] = ([], [])

    def hold_out(self, is_eligible: NDArray[np.bool_], fraction: float, seed: int) -> None:
        """Add a fraction of the eligible rows to each split, with the rows that are linked to them."""
        target_size = min(_MAX_HELD_OUT, max(1, round(fraction * is_eligible.sum())))
        sizes = [int(is_eligible[rows].sum()) for rows in self.held_out_rows]
        is_eligible[self.held_out_rows[0] + self.held_out_rows[1]] = False
        for rows in _iterate_candidates(self._triples, self._groups, self._degrees, is_eligible, seed):
            head, _, tail = self._triples[rows[0]].tolist()
            if min(self._degrees[head], self._degrees[tail]) <= len(rows) * (1 + (head == tail)):
                continue
            relation_counts = Counter(self._triples[rows, 1].tolist())
            if any(self._relation_sizes[relation] <= count for relation, count in relation_counts.items()):
                continue
            smaller, added = int(sizes[1] < sizes[0]), int(is_eligible[rows].sum())
            if sizes[smaller] and sizes[smaller] + added > target_size:
                break
            self.held_out_rows[smaller].extend(rows)
            sizes[smaller] += added
            self._degrees[head] -= len(rows)
            self._degrees[tail] -= len(rows)
            for relation, count in relation_counts.items():
                self._relation_sizes[relation] -= count


def _iterate_candidates(
    triples: Triples, groups: Any, degrees: NDArray[np.intp], is_eligible: NDArray[np.bool_], seed: int
) -> Iterator[list[int]]:
    """Yield the rows of each group with an eligible row in random order, except groups that would isolate an entity."""
    min_degrees = np.minimum(degrees[triples[:, 0]], degrees[triples[:, 2]])
    # NumPy guarantees the same numbers in every release only for this generator.
    generator = np.random.RandomState(seed)
    if groups is None:
        order = generator.permutation(len(triples))
        for row in order[((min_degrees > 1) & is_eligible)[order]]:
            yield [int(row)]
    else:
        rows, offsets = groups
        order = generator.permutation(len(offsets) - 1)
        is_candidate = min_degrees[rows[offsets[:-1]]] > np.diff(offsets)
        is_candidate &= np.logical_or.reduceat(is_eligible[rows], offsets[:-1])
        for group in order[is_candidate[order]]:
            yield rows[offsets[group] : offsets[group + 1]].tolist()
