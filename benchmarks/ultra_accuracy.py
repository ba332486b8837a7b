"""ULTRA's test metrics without training, as JSON: ``python benchmarks/ultra_accuracy.py WEIGHTS DATA``.

DATA is a directory under ``PYKEEN_GNN_DATA``, an inductive GraIL split, or ``hetionet``.
"""

import argparse
import json
import os
from pathlib import Path

import steps
import torch

from pykeen_gnn.datasets import make_dataset, resolve_dataset_arguments
from pykeen_gnn.evaluation import IndexedRankBasedEvaluator
from pykeen_gnn.models import ULTRA

#: These graphs are tested on a fixed sample of this many triples.
SAMPLES = {"yago3-10": 1000, "hetionet": 1000}
METRICS = {"mrr": "mrr", "pessimistic_mrr": "both.pessimistic.mrr", "hits@10": "hits@10"}


def main() -> None:
    """Rank the test triples, which for a GraIL split include its validation triples."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    parser.add_argument("data")
    arguments = parser.parse_args()
    steps.disable_logging()
    name, is_inductive = arguments.data, arguments.data.endswith("_ind")
    path = f"grail/{name}" if is_inductive else {"hetionet": "hetionet-sample/edges-5k.sif.gz"}.get(name, name)
    dataset = make_dataset(resolve_dataset_arguments(Path(os.environ["PYKEEN_GNN_DATA"], path)))
    known = [factory.mapped_triples for factory in (dataset.training, dataset.validation, dataset.testing)]
    triples = torch.cat(known[1 if is_inductive else 2 :])
    triples = triples[torch.randperm(len(triples), generator=torch.manual_seed(0))[: SAMPLES.get(name)]]
    model = ULTRA(triples_factory=dataset.training, checkpoint_path=arguments.weights)
    results = IndexedRankBasedEvaluator().evaluate(model, triples, additional_filter_triples=known, use_tqdm=False)
    print(json.dumps({"triples": len(triples), **{key: results.get_metric(x) for key, x in METRICS.items()}}))


if __name__ == "__main__":
    main()
