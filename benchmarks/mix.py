"""Mix the scores of AdaProp and HRAN on WN18RR with weights from validation data, and print the metrics."""

import json

from tables import MIXED

import pykeen_gnn
from pykeen_gnn.evaluation import choose_weights
from pykeen_gnn.models import RGCNPlus
from pykeen_gnn.storage.run import Run
from pykeen_gnn.workflows.evaluate import evaluate_run


def main() -> None:
    """Print one JSON object. A model that ``results.py`` has not left in ``build`` is trained first."""
    runs = {model: pykeen_gnn.train("WN18RR", model, out=out, resume=True) for model, out in MIXED.items()}
    dataset, models = runs["AdaProp"].dataset, [run.model for run in runs.values()]
    weights = choose_weights(models, dataset)
    mix = Run(RGCNPlus(triples_factory=dataset.training, models=models, weights=weights), dataset, {}, {})
    metrics = {model: run.metrics for model, run in runs.items()}
    print(json.dumps({**metrics, "Mix": evaluate_run(mix, False, True), "weights": weights, "seed": 0}))


if __name__ == "__main__":
    main()
