"""Time training on a generated graph with hubs: a million entities and ten million triples, and a tenth of that."""

import argparse
import contextlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from graphs import generate_clustered_triples, write_edges
from measure import measure_median_time, run_in_process

SIZES = ((100_000, 1_000_000), (1_000_000, 10_000_000))


def generate_graph(path: Path, size: tuple[int, int]) -> None:
    """Write a graph."""
    write_edges(path, generate_clustered_triples(*size))


def time_step(model: str, path: Path) -> float:
    """Return the median time of a step of the largest graph's general recipe."""
    from clock import StepClock

    from pykeen_gnn.datasets import FileDataset
    from pykeen_gnn.recipes.catalog import get_general_experiment
    from pykeen_gnn.recipes.overrides import apply_settings
    from pykeen_gnn.recipes.runner import create_initial_model, run_recipe

    dataset = FileDataset(path=path)
    largest = SimpleNamespace(num_entities=SIZES[-1][0], num_triples=SIZES[-1][1])
    largest.mapped_triples = dataset.training.mapped_triples
    recipe = get_general_experiment(model, False, lambda: SimpleNamespace(training=largest, validation=None))[
        "pipeline"
    ]
    with contextlib.suppress(InterruptedError):
        clock = StepClock(60)
        recipe = apply_settings(recipe, {"callbacks": clock, "random_seed": 0})
        run_recipe(recipe, dataset, create_initial_model(recipe, dataset), False)
    return clock.get_median_seconds()


def time_query(max_degree: int | None, size: tuple[int, int]) -> float:
    """Return the seconds that an untrained AdaProp of the general recipe's size takes to propagate a query."""
    import torch
    from pykeen.triples import CoreTriplesFactory

    from pykeen_gnn.models import AdaProp

    factory = CoreTriplesFactory(generate_clustered_triples(*size), size[0], 50)
    model = AdaProp(triples_factory=factory, num_layers=6, top_k=200, max_degree=max_degree, random_seed=0).eval()
    with torch.inference_mode():
        return measure_median_time(lambda: model.predict_hrt(factory.mapped_triples[:64]), seconds=2) / 64


def main() -> None:
    """Print the times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["train", "step", "adaprop"])
    parser.add_argument("--model", default="CompGCN")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "edges.tsv")
        for size in SIZES[arguments.case == "train" :]:
            if arguments.case == "adaprop":
                for cap in (200, None):
                    seconds = run_in_process(time_query, cap, size).value
                    print(f"{size[0]:,} entities, max_degree {cap}: {1e3 * seconds:.1f} ms")
                continue
            run_in_process(generate_graph, path, size)
            if arguments.case == "step":
                seconds = run_in_process(time_step, arguments.model, path).value
                print(f"{size[0]:,} entities: {1e3 * seconds:.0f} ms a step")
                continue
            command = [Path(sys.executable).with_name("pykeen-gnn"), "train", path, "--model", arguments.model]
            start = time.perf_counter()
            output = subprocess.check_output([*command, "--minutes", "2", "--out", Path(directory, "model"), "--json"])
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
            print(f"{time.perf_counter() - start:.0f} s, {peak:.2f} GB, {json.loads(output)}")


if __name__ == "__main__":
    main()
