"""The filtered metrics that the commands report."""

from typing import Any

from pykeen.datasets import Dataset
from pykeen.models import Model

from .indexed import IndexedRankBasedEvaluator

METRICS = ("mrr", "hits@1", "hits@3", "hits@10", "mr")
#: An evaluator's arguments for only these. PyKEEN's adjusted metrics take a second for every 400,000 entities.
EVALUATOR_KWARGS: dict[str, Any] = {
    "metrics": ["mrr", "hits_at_k", "hits_at_k", "hits_at_k", "mr"],
    "metrics_kwargs": [None, {"k": 1}, {"k": 3}, {"k": 10}, None],
    "add_defaults": False,
}


def compute_split_metrics(model: Model, dataset: Dataset, split: str, **kwargs: Any) -> dict[str, float | None]:
    """Return :data:`METRICS` and the number of ``triples`` of a split. The metrics of an empty split are ``None``."""
    other_splits = {name: factory.mapped_triples for name, factory in dataset.factory_dict.items()}
    triples = other_splits.pop(split, ())
    if not len(triples):
        return {**dict.fromkeys(METRICS), "triples": 0}
    evaluator = IndexedRankBasedEvaluator(**EVALUATOR_KWARGS)
    results = evaluator.evaluate(model, triples, additional_filter_triples=[*other_splits.values()], **kwargs)
    return {**{name: float(results.get_metric(name)) for name in METRICS}, "triples": len(triples)}
