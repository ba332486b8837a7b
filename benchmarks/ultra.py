"""ULTRA beside its portable version and the hardware floor: ``python benchmarks/ultra.py [DATA ...]``."""

import argparse
import contextlib
import os
import time
from pathlib import Path
from typing import Any

import steps
from measure import measure_hardware, run_in_process

DIMENSION, LAYERS = 64, 6
#: Queries per second to reach in inference and in training, on a machine of this many FLOP/s.
TARGETS, TARGET_MACHINE = {"wn18rr": (105, 20), "fb15k237": (32, 8), "codex-s": (350, 80)}, 174e9
#: The most test triples that are ranked, by our version and by the portable one.
TEST_TRIPLES = {"wn18rr": (3134, 20), "fb15k237": (1000, 20), "codex-s": (1828, 150)}
_ROW = "{:<10}{:<11}{:>8}{:>7}{:>10}{:>7}{:>8}{:>8}{:>9}"


def load_dataset(name: str) -> Any:
    """Read a directory under ``PYKEEN_GNN_DATA``."""
    from pykeen_gnn.datasets import FolderDataset

    steps.disable_logging()
    return FolderDataset(path=Path(os.environ["PYKEEN_GNN_DATA"], name))


def count_forward_work(name: str) -> dict[str, float]:
    """Count a mean test query: the products for the entities in its balls, and a vector along each edge from them."""
    import torch

    from pykeen_gnn.graph import create_directed_edges

    dataset = load_dataset(name)
    graph = create_directed_edges(dataset.training.mapped_triples, dataset.num_entities, dataset.num_relations)
    sources = dataset.testing.mapped_triples[:, ::2].flatten()
    sources = sources[torch.randperm(len(sources), generator=torch.manual_seed(0))[:200]]
    products = edges = 0
    for source in sources:
        is_reached = torch.arange(dataset.num_entities) == source
        for _ in range(LAYERS):
            targets = graph.target[is_reached[graph.source]]
            edges, products = edges + len(targets), products + int(is_reached.sum())
            is_reached[targets] = True
            products += int(is_reached.sum())
        products += 2 * int(is_reached.sum())
    return {"flops": 2 * DIMENSION**2 * products / len(sources), "traffic": 4 * DIMENSION * edges / len(sources)}


def measure_inference(name: str, portable: bool) -> float:
    """Rank the test split with our evaluator, or a fixed sample of it."""
    import torch

    from pykeen_gnn.evaluation import IndexedRankBasedEvaluator
    from pykeen_gnn.models import ULTRA

    dataset = load_dataset(name)
    model, known = ULTRA(triples_factory=dataset.training), [x.mapped_triples for x in dataset.factory_dict.values()]
    test = dataset.testing.mapped_triples
    test = test[torch.randperm(len(test), generator=torch.manual_seed(0))]
    for triples in (test[: 1 if portable else 30], test[: TEST_TRIPLES[name][portable]]):
        start = time.perf_counter()
        IndexedRankBasedEvaluator().evaluate(model, triples, additional_filter_triples=known, use_tqdm=False)
    return 2 * len(triples) / (time.perf_counter() - start)


def measure_training(name: str, portable: bool) -> float:
    """Fine-tune by the general recipe, and count the steps after the first."""
    from clock import StepClock

    from pykeen_gnn.recipes import apply_settings
    from pykeen_gnn.recipes.catalog import get_general_experiment
    from pykeen_gnn.recipes.runner import create_initial_model, run_recipe

    dataset, clock = load_dataset(name), StepClock()
    recipe = get_general_experiment("ULTRA", False, lambda: dataset)["pipeline"]
    recipe = apply_settings(recipe, {"minutes": 0.05 if portable else 0.3, "stopper": None, "callbacks": clock})
    run_recipe(recipe, dataset, create_initial_model(recipe, dataset), progress=False)
    return clock.get_rate()


def measure_rate(case: str, name: str, portable: bool) -> float:
    """Return a case's queries per second."""
    from pykeen_gnn.ops import portable_only

    with portable_only() if portable else contextlib.nullcontext():
        return {"inference": measure_inference, "training": measure_training}[case](name, portable)


def main() -> None:
    """Print queries per second and peak memory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="DATA", default=list(TARGETS), help=f"any of {', '.join(TARGETS)}")
    names, hardware = parser.parse_args().names, run_in_process(measure_hardware).value
    scale = max(hardware.rates.values()) / TARGET_MACHINE
    print(f"{hardware}\nTargets are scaled by {scale:.2f}.")
    print(_ROW.format("queries/s", "", "ours", "GB", "portable", "GB", "target", "floor", "/ floor"), flush=True)
    for name in names:
        floor = hardware.compute_floor(**run_in_process(count_forward_work, name).value)
        for case, passes, target in zip(("inference", "training"), (1, 3), TARGETS[name], strict=True):
            ours, portable = (run_in_process(measure_rate, case, name, flag) for flag in (False, True))
            best = 1 / (passes * floor)
            columns = [
                text for result in (ours, portable) for text in (f"{result.value:.1f}", f"{result.gigabytes:.2f}")
            ]
            print(
                _ROW.format(name, case, *columns, f"{target * scale:.0f}", f"{best:.0f}", f"{best / ours.value:.2f}x"),
                flush=True,
            )


if __name__ == "__main__":
    main()
