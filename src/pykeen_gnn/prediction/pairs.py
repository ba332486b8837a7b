"""The best new pairs of a whole relation, in bounded memory."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..files.sorted_keys import find_sorted
from .calibration import Calibration, Floats, get_mean_degree
from .known import Ids
from .scoring import ScoredQueries, Scorer, Scores, exclude_entities, select_best

#: With a limit for each entity, a pass keeps this many pairs for each that is still missing, and at least this many.
_SURPLUS_FACTOR, _MIN_KEPT_PAIRS = 10, 100_000


class RankedPairs(NamedTuple):
    """Pairs, the best first."""

    #: Shape (n, 2): the query's entity and the answer.
    pairs: Ids
    scores: Scores
    #: With a calibration, probabilities.
    values: Floats


def select_role(scorer: Scorer, relation: int) -> int:
    """Return the relation's role that has fewer queries, and so more candidates."""
    tail_count, head_count = (len(scorer.types.get_candidates(2 * relation + side)) for side in (0, 1))
    return 2 * relation + (tail_count < head_count)


def compute_pair_values(
    scorer: Scorer, calibration: Calibration | None, role: int, batch: ScoredQueries, rows: Ids, columns: Ids
) -> Floats:
    """Return a value that compares across queries, for some of a batch's answers: 0 for all but default candidates.

    It is the probability. Without a calibration, it is the softmax, times half more than the query's known answers.
    """
    scores, values = batch.scores[rows, columns], np.zeros(len(rows))
    is_finite = scores > -np.inf
    scores, rows = scores[is_finite], rows[is_finite]
    if calibration is None:
        values[is_finite] = np.exp(scores.astype(float) - batch.normalizers[rows]) * (batch.degrees[rows] + 0.5)
    else:
        priors = calibration.compute_query_probabilities(batch.degrees, get_mean_degree(scorer, role))
        answers = calibration.compute_answer_probabilities(scores, batch.normalizers[rows], batch.degrees[rows])
        values[is_finite] = priors[rows] * answers
    return values


def find_best_pairs(
    scorer: Scorer,
    calibration: Calibration | None,
    role: int,
    *,
    top: int,
    max_per_entity: int | None = None,
    report_progress: Callable[[int], object] = int,
) -> RankedPairs:
    """Return a role's best pairs. A symmetric relation's pair appears in one direction.

    :param max_per_entity: a pair is skipped if one of its entities is in this many better ones
    :param report_progress: is called with each batch's number of queries
    """
    facts = scorer.known.get_role(role)
    accepted: dict[tuple[int, ...], tuple[float, float]] = {}
    counts: Counter[int] = Counter()
    limit = max_per_entity or np.inf
    while len(accepted) < top:
        missing = top - len(accepted)
        kept_count = 2 * missing if max_per_entity is None else max(_MIN_KEPT_PAIRS, _SURPLUS_FACTOR * missing)
        saturated = np.array(sorted(entity for entity, count in counts.items() if count >= limit), np.int64)
        taken = np.array(list(accepted), np.int64).reshape(-1, 2)
        found = _scan_pairs(scorer, calibration, role, kept_count, saturated, taken, report_progress)
        previous_count = len(accepted)
        for (source, answer), score, value in zip(*(column.tolist() for column in found), strict=True):
            is_mirror = facts.is_symmetric and (answer, source) in accepted
            if len(accepted) < top and not is_mirror and max(counts[source], counts[answer]) < limit:
                accepted[source, answer] = (score, value)
                counts.update({source, answer})
        if len(found.pairs) < kept_count or len(accepted) == previous_count:
            break
    scores, values = np.array(list(accepted.values())).reshape(-1, 2).T
    return RankedPairs(np.array(list(accepted), np.int64).reshape(-1, 2), scores.astype(np.float32), values)


def _scan_pairs(
    scorer: Scorer,
    calibration: Calibration | None,
    role: int,
    count: int,
    saturated: Ids,
    taken: Ids,
    report_progress: Callable[[int], object],
) -> RankedPairs:
    """Return the ``count`` best pairs that are not ``taken`` and have no ``saturated`` entity."""
    if scorer.known.get_role(role).is_symmetric:
        taken = np.concatenate([taken, taken[:, ::-1]])
    best = RankedPairs(np.empty((0, 2), np.int64), np.empty(0, np.float32), np.empty(0))
    for batch in scorer.iterate_batches(role, np.setdiff1d(scorer.types.get_candidates(role ^ 1), saturated)):
        scores = batch.scores.copy()
        scores[:, np.isin(batch.entities, saturated)] = -np.inf
        taken_rows, is_in_batch = find_sorted(batch.sources, taken[:, 0])
        exclude_entities(scores, batch.entities, taken_rows[is_in_batch], taken[is_in_batch, 1])
        if len(best.values) == count:  # a query's values rise with its scores, so its best answer decides
            leading = compute_pair_values(
                scorer, calibration, role, batch, np.arange(len(scores)), scores.argmax(axis=1)
            )
            scores[leading <= best.values[-1]] = -np.inf
        rows, columns, _ = select_best(scores, count)
        pairs = np.stack([batch.sources[rows], batch.entities[columns]], axis=1)
        values = compute_pair_values(scorer, calibration, role, batch, rows, columns)
        best = _merge_pairs(best, RankedPairs(pairs, scores[rows, columns], values), count)
        report_progress(len(batch.sources))
    return best


def _merge_pairs(first: RankedPairs, second: RankedPairs, count: int) -> RankedPairs:
    values = np.concatenate([first.values, second.values])
    order = (-values).argsort(kind="stable")[:count]
    pairs, scores = np.concatenate([first.pairs, second.pairs]), np.concatenate([first.scores, second.scores])
    return RankedPairs(pairs[order], scores[order], values[order])
