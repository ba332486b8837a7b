"""AdaProp beside its portable version and the hardware floor: ``python benchmarks/adaprop.py``.

It runs the authors' trained WN18RR model, whose sampler decides how much work a query is. ``PYKEEN_GNN_DATA`` must
name a directory with ``adaprop-weights/wn18rr.pt`` and ``adaprop-weights/wn18rr-relations.txt``.
"""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

import steps
from measure import measure_hardware, run_in_process

DIMENSION, ATTENTION, BATCH = 64, 5, 50
#: Queries per second to reach on a machine of this many FLOP/s.
TARGETS, TARGET_MACHINE = {"inference": 100, "training": 30}, 188e9
_ROW = "{:<11}{:>9}{:>7}{:>10}{:>7}{:>9}{:>9}{:>9}"


def load_published_model() -> tuple[Any, Any]:
    """Return WN18RR and the authors' model."""
    settings = {"num_layers": 8, "top_k": 1000, "activation": "identity", "dropout": 0.02}
    dataset, model = steps.build_model(
        "AdaProp", "WN18RR", embedding_dim=DIMENSION, attention_dim=ATTENTION, **settings
    )
    directory = Path(os.environ["PYKEEN_GNN_DATA"], "adaprop-weights")
    model.load_reference_weights(directory / "wn18rr.pt", (directory / "wn18rr-relations.txt").read_text().split())
    return dataset, model


def count_forward_work() -> dict[str, float]:
    """Count a mean test query: the products that it cannot do without, and a vector read along each edge."""
    import torch

    from pykeen_gnn.graph import add_inverse_edges

    dataset, model = load_published_model()
    rows, products, edges = add_inverse_edges(dataset.testing.mapped_triples)[::10], 0, 0
    with torch.no_grad():
        for part in rows.split(16):
            for layer in model.network.eval().layers(model.facts.graph, part[:, :2]):
                old = len(layer.step.sources.entities)  # only they have a state to transform, and to update from
                products += 3 * DIMENSION**2 * (len(layer.rows) + old) + DIMENSION * (DIMENSION + ATTENTION) * old
                edges += len(layer.attention)
    return {"flops": 2 * products / len(rows), "traffic": 4 * DIMENSION * edges / len(rows)}


def measure_inference(dataset: Any, model: Any, portable: bool) -> float:
    """Rank the test split with our evaluator, or a tenth of it for the portable version."""
    from pykeen_gnn.evaluation import IndexedRankBasedEvaluator

    known = [factory.mapped_triples for factory in dataset.factory_dict.values()]
    for triples in (known[-1][:20], dataset.testing.mapped_triples[:: 10 if portable else 1]):
        start = time.perf_counter()
        IndexedRankBasedEvaluator().evaluate(model, triples, additional_filter_triples=known, use_tqdm=False)
    return 2 * len(triples) / (time.perf_counter() - start)


def measure_training(dataset: Any, model: Any, portable: bool) -> float:
    """Train on from the authors' weights in our loop, with their batch size, and count the steps after the first."""
    from clock import StepClock
    from pykeen.training import training_loop_resolver

    clock = StepClock()
    options = {"fact_ratio": 0.96, "minutes": 0.3, "optimizer_kwargs": {"lr": 1e-4}}
    loop = training_loop_resolver.make("adaprop", model=model, triples_factory=dataset.training, **options)
    loop.train(dataset.training, batch_size=BATCH, continue_training=True, callbacks=clock, use_tqdm=False)
    return clock.get_rate()


def measure_rate(case: str, portable: bool) -> float:
    """Return a case's queries per second."""
    from pykeen_gnn.ops import portable_only

    with portable_only() if portable else contextlib.nullcontext():
        return {"inference": measure_inference, "training": measure_training}[case](*load_published_model(), portable)


def main() -> None:
    """Print queries per second and peak memory."""
    hardware = run_in_process(measure_hardware).value
    floor, scale = (
        hardware.compute_floor(**run_in_process(count_forward_work).value),
        max(hardware.rates.values()) / TARGET_MACHINE,
    )
    print(f"{hardware}\nTargets are scaled by {scale:.2f}.")
    print(_ROW.format("queries/s", "ours", "GB", "portable", "GB", "target", "floor", "/ floor"), flush=True)
    for case, passes in (("inference", 1), ("training", 3)):
        ours, portable, best = (
            run_in_process(measure_rate, case, False),
            run_in_process(measure_rate, case, True),
            1 / (passes * floor),
        )
        columns = [text for result in (ours, portable) for text in (f"{result.value:.1f}", f"{result.gigabytes:.2f}")]
        print(_ROW.format(case, *columns, f"{TARGETS[case] * scale:.0f}", f"{best:.0f}", f"{best / ours.value:.2f}x"))


if __name__ == "__main__":
    main()
