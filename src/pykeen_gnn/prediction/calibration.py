"""Probabilities from scores, by two logistic regressions on validation data.

One gives the probability that an answer is a held-out fact, given that its query has one. The other gives the
probability that a query has one. For a pair that nobody has asked about, the two are multiplied.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pykeen.models import Model
lazy from scipy.optimize import minimize
lazy from scipy.special import expit

from ..errors import SavedModelError
from ..files.sorted_keys import find_sorted
from .known import Ids, KnownFacts
from .scoring import ScoredQueries, Scorer, iterate_roles, select_best
from .types import EntityTypes

type Floats = NDArray[np.float64]

#: With fewer validation triples there are no probabilities.
MIN_VALIDATION_TRIPLES = 20
#: The most validation queries that are scored, unless the caller says.
_MAX_QUERIES = 1000
#: A query contributes its best candidates, and as many random ones that stand for all others.
_BEST_COUNT = 32
#: The log-odds are piecewise linear in an answer's log-softmax, with knots at these quantiles of the true answers'.
_KNOT_QUANTILES = (0.15, 0.4, 0.65, 0.85)
_MIN_SLOPE, _RIDGE = 0.01, 0.5


class Calibration(NamedTuple):
    """The coefficients of both regressions. Within one query, a probability rises with the score."""

    knots: Sequence[float]
    #: For the intercept, the query's log-degree, the score, and the log-softmax between each two knots.
    answer_weights: Sequence[float]
    #: For the intercept, the query's log-degree, whether that is 0, and the role's mean log-degree.
    query_weights: Sequence[float]

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Read what :meth:`to_dict` returned."""
        try:
            arrays = [np.array(values[name], float) for name in cls._fields]
        except (KeyError, TypeError, ValueError) as error:
            raise SavedModelError(f"The calibration in the model's metrics is damaged ({error!r}).") from error
        knot_count = len(_KNOT_QUANTILES)
        if [x.shape for x in arrays] != [(knot_count,), (knot_count + 4,), (4,)]:
            raise SavedModelError("The calibration in the model's metrics has the wrong number of coefficients.")
        return cls(*(x.tolist() for x in arrays))

    def to_dict(self) -> dict[str, list[float]]:
        """Return the coefficients as plain values."""
        return {name: [round(float(x), 6) for x in values] for name, values in self._asdict().items()}

    def compute_answer_probabilities(self, scores: Any, normalizers: Any, degrees: Any) -> Floats:
        """Return the probability of answers with finite scores, given that their queries have held-out ones."""
        intercept, degree_weight, score_weight, *slopes = self.answer_weights
        log_softmax = scores.astype(float) - normalizers
        log_odds = intercept + degree_weight * np.log1p(degrees) + score_weight * scores + slopes[0] * log_softmax
        for knot, change in zip(self.knots, np.diff(slopes), strict=True):
            log_odds += change * np.maximum(log_softmax - knot, 0)
        return expit(log_odds)

    def compute_query_probabilities(self, degrees: Ids, mean_degree: float) -> Floats:
        """Return the probability that queries with these numbers of known answers have a held-out one."""
        return expit(_get_query_features(degrees, mean_degree) @ self.query_weights)


def get_mean_degree(scorer: Scorer, role: int) -> float:
    """Return the mean number of known answers of a role's queries, among all whose type fits."""
    return len(scorer.known.get_role(role).sources) / len(scorer.types.get_candidates(role ^ 1))


def fit_calibration(
    model: Model, types: EntityTypes, training: Ids, validation: Ids, max_queries: int | None = None
) -> Calibration | None:
    """Fit both regressions, or return ``None`` if there are too few validation triples.

    :param max_queries: the most validation queries that are scored, in a fixed sample
    """
    validation = validation[types.is_trained[validation[:, ::2]].all(axis=1)]
    if len(validation) < MIN_VALIDATION_TRIPLES:
        return None
    scorer = Scorer(model, types, KnownFacts(training, model.num_entities))
    held_out, generator = KnownFacts(validation, model.num_entities), np.random.default_rng(0)
    queries = {role: np.unique(pairs[:, 0]) for role, _, pairs in iterate_roles(validation)}
    fraction = (max_queries or _MAX_QUERIES) / sum(map(len, queries.values()))
    samples = []
    for role, sources in queries.items():
        for batch in scorer.iterate_batches(role, sources[generator.random(len(sources)) < fraction]):
            answers = held_out.get_role(role, with_mirrors=False).find_answers(batch.sources)
            samples.append(_sample_answers(batch, *answers, generator))
    if not any(sample[3].any() for sample in samples):
        return None
    scores, log_softmax, degrees, labels, weights = (np.concatenate(column) for column in zip(*samples, strict=True))
    knots = np.quantile(log_softmax[labels], _KNOT_QUANTILES).tolist()
    hinges = [log_softmax, *(np.maximum(log_softmax - knot, 0) for knot in knots), 0]
    segments = [hinge - following for hinge, following in zip(hinges, hinges[1:], strict=False)]  # noqa: RUF007
    features = np.stack([np.ones(len(scores)), np.log1p(degrees), scores, *segments], axis=1)
    answer_weights = _fit_logistic(features, labels, weights, [None, None, 0, *[_MIN_SLOPE] * len(segments)])
    return Calibration.from_dict(Calibration(knots, answer_weights, _fit_query_weights(scorer, queries)).to_dict())


def _sample_answers(batch: ScoredQueries, rows: Ids, answers: Ids, generator: np.random.Generator) -> tuple[Any, ...]:
    """Return the score, log-softmax, degree, label and weight of all true answers and of a sample of the others."""
    columns, is_candidate = find_sorted(batch.entities, answers)
    true = (rows[is_candidate], columns[is_candidate])
    others = batch.scores.copy()
    others[true] = -np.inf
    best = select_best(others, _BEST_COUNT)[:2]
    others[best] = -np.inf
    drawn_rows = np.arange(len(others)).repeat(_BEST_COUNT)
    drawn = (drawn_rows, generator.integers(others.shape[1], size=len(drawn_rows)))
    scores = np.concatenate([batch.scores[true], batch.scores[best], others[drawn]]).astype(float)
    all_rows = np.concatenate([true[0], best[0], drawn_rows])
    positions = np.arange(len(scores))
    weights = np.where(positions < len(scores) - len(drawn_rows), 1, others.shape[1] / _BEST_COUNT)
    kept = np.isfinite(scores).nonzero()[0]
    scores, all_rows = scores[kept], all_rows[kept]
    return scores, scores - batch.normalizers[all_rows], batch.degrees[all_rows], kept < len(true[0]), weights[kept]


def _get_query_features(degrees: Ids, mean_degree: float) -> Floats:
    constants = np.ones(len(degrees))
    return np.stack([constants, np.log1p(degrees), degrees == 0, np.log(mean_degree + 1e-6) * constants], axis=1)


def _fit_query_weights(scorer: Scorer, queries: Mapping[int, Ids]) -> list[float]:
    """Fit on all queries of a fitting type, counted by role and degree. ``queries`` have a held-out answer."""
    parts = []
    for role, answered in queries.items():
        facts, sources = scorer.known.get_role(role), scorer.types.get_candidates(role ^ 1)
        keys, counts = np.unique(2 * facts.count_answers(sources) + np.isin(sources, answered), return_counts=True)
        parts.append((_get_query_features(keys // 2, get_mean_degree(scorer, role)), keys % 2 == 1, counts))
    features, labels, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    return _fit_logistic(features, labels, weights, [None] * features.shape[1])


def _fit_logistic(features: Floats, labels: Any, weights: Any, lower_bounds: Sequence[float | None]) -> list[float]:
    """Return the coefficients of a weighted ridge regression. The first feature is 1, and has no penalty."""
    means, scales = features.mean(axis=0), features.std(axis=0)
    means[0] = 0
    scales[scales < 1e-9] = 1
    standardized = (features - means) / scales
    penalties = _RIDGE * (np.arange(len(means)) > 0)

    def compute_loss(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = standardized @ coefficients
        loss = weights @ (np.logaddexp(0, log_odds) - labels * log_odds) + penalties @ coefficients**2 / 2
        return loss, (weights * (expit(log_odds) - labels)) @ standardized + penalties * coefficients

    bounds = [(None if low is None else low * scale, None) for low, scale in zip(lower_bounds, scales, strict=True)]
    coefficients = minimize(compute_loss, np.zeros(len(means)), jac=True, bounds=bounds).x / scales
    coefficients[0] -= coefficients @ means
    return coefficients.tolist()
