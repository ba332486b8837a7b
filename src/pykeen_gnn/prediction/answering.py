"""The best answers to queries that lack a head, a relation or a tail."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from ..files.sorted_keys import find_sorted
from ..models import get_interface
from .calibration import Calibration, Floats
from .known import Ids
from .scoring import ScoredQueries, Scorer, Scores, exclude_entities, select_best

#: Triples that one call scores.
TRIPLES_PER_BATCH = 4096


class AnswerOptions(NamedTuple):
    """Which answers a query may get. The fields are arguments of :func:`pykeen_gnn.predict`."""

    top: int = 10
    include_known: bool = False
    all_candidates: bool = False
    #: Sorted ids, which replace those of a fitting type.
    candidates: Ids | None = None


class RankedAnswers(NamedTuple):
    """Answers, each with its query's row. A query's answers stand together, the best first."""

    rows: Ids
    answers: Ids
    scores: Scores
    ranks: Ids
    #: NaN without a calibration.
    probabilities: Floats


def get_allowed_scores(scorer: Scorer, role: int, batch: ScoredQueries, options: AnswerOptions) -> Scores:
    """Return a batch's scores, with -inf for the entities that ``options`` do not allow."""
    if not (options.include_known or options.all_candidates) and options.candidates is None:
        return batch.scores
    scores, facts = batch.raw_scores.copy(), scorer.known.get_role(role, with_mirrors=not options.all_candidates)
    if options.candidates is not None:
        scores[:, ~find_sorted(options.candidates, batch.entities)[1]] = -np.inf
    if not options.include_known:
        exclude_entities(scores, batch.entities, *facts.find_answers(batch.sources))
    if not (options.all_candidates or facts.has_self_loops):
        exclude_entities(scores, batch.entities, np.arange(len(scores)), batch.sources)
    return scores


def find_known_rows(scorer: Scorer, role: int, sources: Ids, answers: Ids, *, with_mirrors: bool = True) -> np.ndarray:
    """Return, for each (source, answer) pair, whether it is a known fact."""
    distinct, count = np.unique(sources), scorer.known.entity_count
    rows, known = scorer.known.get_role(role, with_mirrors=with_mirrors).find_answers(distinct)
    return np.isin(sources * count + answers, distinct[rows] * count + known)


def iterate_best_entities(
    scorer: Scorer, calibration: Calibration | None, role: int, sources: Ids, options: AnswerOptions
) -> Iterator[tuple[int, RankedAnswers]]:
    """Yield, batch by batch, the number of queries and their best answers. Equal scores are in the order of their ids.

    A known fact has the probability 1, and any other answer that is no default candidate has 0.
    """
    start = 0
    for batch in scorer.iterate_batches(
        role, sources, all_entities=options.all_candidates or options.candidates is not None
    ):
        rows, columns, ranks = select_best(get_allowed_scores(scorer, role, batch, options), options.top)
        answers, scores = batch.entities[columns], batch.raw_scores[rows, columns]
        if calibration is None:
            probabilities = np.full(len(rows), np.nan)
        elif (is_default := batch.scores[rows, columns] > -np.inf).all():
            probabilities = calibration.compute_answer_probabilities(
                scores, batch.normalizers[rows], batch.degrees[rows]
            )
        else:
            probabilities = find_known_rows(scorer, role, batch.sources[rows], answers).astype(float)
            inputs = (scores, batch.normalizers[rows], batch.degrees[rows])
            probabilities[is_default] = calibration.compute_answer_probabilities(*(x[is_default] for x in inputs))
        yield len(batch.sources), RankedAnswers(start + rows, answers, scores, ranks, probabilities)
        start += len(batch.sources)


def iterate_best_relations(
    scorer: Scorer, pairs: Ids, relations: Ids, options: AnswerOptions
) -> Iterator[tuple[int, RankedAnswers]]:
    """Do the same for (head, tail) ``pairs`` that lack one of ``relations``. These answers have no probability."""
    is_allowed = np.ones((len(pairs), len(relations)), bool)
    heads, tails = pairs.T
    for column, role in zip(is_allowed.T, (2 * relations).tolist(), strict=True):
        if not options.include_known:
            column &= ~find_known_rows(scorer, role, heads, tails, with_mirrors=not options.all_candidates)
        if not (options.all_candidates or scorer.known.get_role(role).has_self_loops):
            column &= heads != tails
        if not options.all_candidates and options.candidates is None:
            column &= find_sorted(scorer.types.get_candidates(role), tails)[1]
            column &= find_sorted(scorer.types.get_candidates(role + 1), heads)[1]
    size = max(1, TRIPLES_PER_BATCH // max(1, len(relations)))
    for start in range(0, len(pairs), size):
        batch = pairs[start : start + size]
        # As triples, because PyKEEN's `predict_r` does not convert the ids of a model with inverse triples.
        triples = np.stack(np.broadcast_arrays(batch[:, :1], relations, batch[:, 1:]), axis=-1)
        scores = score_triples(scorer, triples.reshape(-1, 3)).reshape(triples.shape[:2])
        scores[
            ~is_allowed[start : start + size] | (scores == get_interface(scorer.model).get_unreached_score())
        ] = -np.inf
        rows, columns, ranks = select_best(scores, options.top)
        yield (
            len(batch),
            RankedAnswers(start + rows, relations[columns], scores[rows, columns], ranks, np.full(len(rows), np.nan)),
        )


@torch.no_grad()
def score_triples(scorer: Scorer, triples: Ids) -> Scores:
    """Return each triple's score as an answer to its tail query."""
    parts = torch.from_numpy(triples).split(TRIPLES_PER_BATCH)
    return torch.cat([scorer.model.predict_hrt(part.clone())[:, 0].float().cpu() for part in parts]).numpy()
