"""Train R-GCN and DistMult on FB15k, mix their scores with the paper's weights, and print the metrics."""

import argparse
import json

import pykeen_gnn
from pykeen_gnn.models import RGCNPlus
from pykeen_gnn.storage.run import Run
from pykeen_gnn.workflows.evaluate import evaluate_run

#: A model and its settings, in the order of the paper's weights.
MEMBERS = {"R-GCN": ("RGCN", {}), "DistMult": ("NoEncoder", {"interaction": "distmult"})}


def main() -> None:
    """Print one JSON object."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, help="of training for each model; by default its recipe's epochs")
    minutes = parser.parse_args().minutes
    runs = {
        title: pykeen_gnn.train("FB15k", model, settings=settings, minutes=minutes, progress=False)
        for title, (model, settings) in MEMBERS.items()
    }
    dataset, models = runs["R-GCN"].dataset, [run.model for run in runs.values()]
    mixture = RGCNPlus(triples_factory=dataset.training, models=models).to(models[0].device)
    metrics = {title: run.metrics for title, run in runs.items()}
    print(json.dumps({**metrics, "R-GCN+": evaluate_run(Run(mixture, dataset, {}, {}), False, False), "seed": 0}))


if __name__ == "__main__":
    main()
