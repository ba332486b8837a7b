"""A PyKEEN evaluator, reports of metrics, and the choice of a mixture's weights."""

from .breakdown import breakdown, rank_table
from .coverage import answer_distances, coverage
from .indexed import IndexedRankBasedEvaluator
from .mixing import choose_weights

__all__ = ["IndexedRankBasedEvaluator", "answer_distances", "breakdown", "choose_weights", "coverage", "rank_table"]
