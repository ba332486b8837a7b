"""Metrics of a relation as a practitioner uses it: among the candidates whose type fits."""

from typing import NamedTuple

import numpy as np

from ..files.sorted_keys import find_sorted
from .calibration import Calibration, Floats
from .known import Ids
from .pairs import compute_pair_values, select_role
from .scoring import Scorer, exclude_entities, iterate_roles

#: With more queries or pairs than these, the negative pairs are those of a fixed sample of the queries.
_MAX_QUERIES, _MAX_PAIRS = 2000, 50_000_000


class TargetResults(NamedTuple):
    """The results on some test triples."""

    auroc: float
    average_precision: float
    #: Shape (triples,), the mean over each triple's two queries. An answer that is no candidate counts as 0.
    reciprocal_ranks: Floats

    def to_dict(self) -> dict[str, float]:
        """Return the metrics by name."""
        typed_mrr = float(self.reciprocal_ranks.mean())
        return {"auroc": self.auroc, "average_precision": self.average_precision, "typed_mrr": typed_mrr}


def evaluate_targets(scorer: Scorer, calibration: Calibration | None, triples: Ids) -> TargetResults:
    """Rank test triples among the default candidates, and separate them from all other pairs of their relations.

    :param scorer: knows every split but ``triples``
    :param calibration: makes the pairs' values comparable across queries
    :param triples: shape (n, 3), with n above 0
    """
    reciprocal_ranks, values = np.zeros(len(triples)), np.zeros(len(triples))
    pair_roles = {}
    for role, indices, pairs in iterate_roles(triples):
        ranks, role_values = _rank_answers(scorer, calibration, role, pairs)
        reciprocal_ranks[indices] += 0.5 / ranks
        if role == select_role(scorer, role // 2):
            values[indices], pair_roles[role] = role_values, pairs
    thresholds, positive_counts = np.unique(values, return_counts=True)
    # Bin 2i has the negatives between thresholds i - 1 and i, and bin 2i + 1 those equal to threshold i.
    bins = sum(_count_negatives(scorer, calibration, role, pairs, thresholds) for role, pairs in pair_roles.items())
    cumulative = np.cumsum(bins)
    below, total = cumulative[:-1:2], cumulative[-1]
    not_above = cumulative[1::2]
    auroc = positive_counts @ (below + not_above) / (2 * len(triples) * total) if total else 1.0
    recalled = positive_counts[::-1].cumsum()[::-1]
    average_precision = positive_counts @ (recalled / (recalled + total - below)) / len(triples)
    return TargetResults(float(auroc), float(average_precision), reciprocal_ranks)


def _rank_answers(scorer: Scorer, calibration: Calibration | None, role: int, pairs: Ids) -> tuple[Floats, Floats]:
    """Return each pair's rank, with ties averaged and without its query's other pairs, and its value."""
    ranks, values = np.full(len(pairs), np.inf), np.zeros(len(pairs))
    sources = np.unique(pairs[:, 0])
    for batch in scorer.iterate_batches(role, sources[scorer.types.is_trained[sources]]):
        rows, is_in_batch = find_sorted(batch.sources, pairs[:, 0])
        columns, is_candidate = find_sorted(batch.entities, pairs[:, 1])
        indices = (is_in_batch & is_candidate).nonzero()[0]
        rows, columns = rows[indices], columns[indices]
        values[indices] = compute_pair_values(scorer, calibration, role, batch, rows, columns)
        true_scores = batch.scores[rows, columns]
        batch.scores[rows, columns] = -np.inf
        for index, row, score in zip(indices, rows, true_scores, strict=True):
            if score > -np.inf:
                ranks[index] = 1 + (batch.scores[row] > score).sum() + (batch.scores[row] == score).sum() / 2
    return ranks, values


def _count_negatives(
    scorer: Scorer, calibration: Calibration | None, role: int, pairs: Ids, thresholds: Floats
) -> Floats:
    """Return the bins of :func:`evaluate_targets` for a role's pairs, apart from known ones and ``pairs``."""
    sources, facts = scorer.types.get_candidates(role ^ 1), scorer.known.get_role(role)
    count = min(len(sources), _MAX_QUERIES, -(-_MAX_PAIRS // len(scorer.types.get_candidates(role))))
    sample = np.sort(np.random.default_rng(0).choice(sources, count, replace=False))
    pairs = np.concatenate([pairs, pairs[:, ::-1]]) if facts.is_symmetric else pairs
    bins = np.zeros(2 * len(thresholds) + 1)
    for batch in scorer.iterate_batches(role, sample):
        marks = np.zeros_like(batch.scores)
        test_rows, is_in_batch = find_sorted(batch.sources, pairs[:, 0])
        exclude_entities(marks, batch.entities, test_rows[is_in_batch], pairs[is_in_batch, 1])
        exclude_entities(marks, batch.entities, *facts.find_answers(batch.sources))
        if not facts.has_self_loops:
            exclude_entities(marks, batch.entities, np.arange(len(marks)), batch.sources)
        values = compute_pair_values(scorer, calibration, role, batch, *(marks == 0).nonzero())
        bins += np.bincount(
            thresholds.searchsorted(values) + thresholds.searchsorted(values, "right"), minlength=len(bins)
        )
    return bins * len(sources) / count
