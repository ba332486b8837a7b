"""Time whole R-GCN runs of entity classification beside PyG, and a run on a graph of AM's size."""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from graphs import generate_clustered_triples
from measure import measure_median_time, run_in_process

DIRECTORIES = {"AIFB": "aifb", "MUTAG": "mutag-rdf"}
SHAPES = ("even", "hubs", "types")


def _load_task(name: str) -> tuple:
    from pykeen_gnn.classification.entity_data import create_entity_data
    from pykeen_gnn.classification.settings import resolve_settings
    from pykeen_gnn.files.labelled import read_labelled

    data = Path(os.environ["PYKEEN_GNN_DATA"], DIRECTORIES[name]) if "PYKEEN_GNN_DATA" in os.environ else name
    task = create_entity_data(read_labelled(data, [], None, None, None), [], None, None, 0).task
    return task, resolve_settings("entities", "RGCN", name, True, {})


def time_our_model(name: str) -> float:
    """Time the way from triples to test predictions: pruning, the paper's 50 epochs, and the test."""
    import torch

    from pykeen_gnn.classification.entity_task import run_entity_task

    task, settings = _load_task(name)
    return measure_median_time(
        lambda: list(run_entity_task(task, settings, range(1), torch.device("cpu"), lambda: None))
    )


def time_pyg_model(name: str, layer: str) -> float:
    """Time the same with PyG's layers, on the training nodes' two-hop subgraph, with fused Adam."""
    import torch
    from peers import pyg

    from pykeen_gnn.graph import add_inverse_edges

    task, settings = _load_task(name)
    entities, relations, classes = task.sizes

    def train_and_predict() -> None:
        source, types, target = add_inverse_edges(task.triples).T
        pruned = pyg.utils.k_hop_subgraph(
            task.training.entities, 2, torch.stack([source, target]), True, entities, directed=True
        )
        nodes, edges, labelled, kept = pruned
        types, options = types[kept], {"num_relations": 2 * relations, "num_bases": settings.num_bases}
        first = getattr(pyg.nn, layer)(len(nodes), settings.embedding_dim, **options)
        second = getattr(pyg.nn, layer)(settings.embedding_dim, classes, **options)
        optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], lr=settings.lr, fused=True)
        for _ in range(settings.epochs):
            optimizer.zero_grad()
            scores = second(first(None, edges, types).relu(), edges, types)
            torch.nn.functional.cross_entropy(scores[labelled], task.training.classes).backward()
            optimizer.step()

    start = time.perf_counter()
    train_and_predict()
    first = time.perf_counter() - start
    return (
        first if first > 15 else measure_median_time(train_and_predict, seconds=0)
    )  # a warm-up hardly matters to so long a run


def time_large_graph(shape: str, epochs: int) -> tuple[float, int, float]:
    """Train the paper's recipe for AM on a graph of its size. Return the seconds, the table's rows and the accuracy.

    With ``types``, every entity has one of 11, so that two hops reach the whole graph. ``even`` has no hubs.
    """
    import torch

    from pykeen_gnn.classification.entity_task import EntityTask, Labelled, run_entity_task
    from pykeen_gnn.classification.settings import resolve_settings

    entities, groups = 1_670_000, 11
    triples = generate_clustered_triples(entities // groups * groups, 6_000_000, relations=133, groups=groups)
    if shape == "even":
        triples[:, 2] = (
            np.random.default_rng(1).integers(entities // groups, size=len(triples)) * groups + triples[:, 2] % groups
        )
    if shape == "types":
        triples[:entities, 1], triples[:entities, 2] = 0, triples[:entities, 0] % groups
    nodes = torch.from_numpy(np.random.default_rng(0).choice(entities, 1000, replace=False))
    labels = Labelled(nodes, nodes % groups)
    parts = labels.take(torch.arange(800)), labels.take(torch.arange(800, 1000))
    task, start = EntityTask(torch.from_numpy(triples), (entities, 133, groups), *parts), time.perf_counter()
    settings = resolve_settings("entities", "RGCN", "AM", True, {"epochs": epochs})
    ((model, counts),) = run_entity_task(task, settings, range(1), torch.device("cpu"), lambda: None)
    return time.perf_counter() - start, len(model.keys), counts["test"].trace().item() / 200


def main() -> None:
    """Print the times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["peers", "large"])
    parser.add_argument("--epochs", type=int, default=50, help="of the large case")
    parser.add_argument("--data", nargs="+", choices=DIRECTORIES, default=DIRECTORIES, help="of the peers")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES, help="of the large case")
    arguments = parser.parse_args()
    if arguments.case == "large":
        for shape in arguments.shapes:
            result, memory = run_in_process(time_large_graph, shape, arguments.epochs)
            print("{}: {:.0f} s, {:,} rows, accuracy {:.2f}, {:.2f} GB".format(shape, *result, memory), flush=True)
        return
    for name in arguments.data:
        seconds, memory = run_in_process(time_our_model, name)
        print(f"{name:6}{'ours':14}{seconds:6.2f} s {memory:5.2f} GB")
        for layer in ("RGCNConv", "FastRGCNConv"):
            peer, memory = run_in_process(time_pyg_model, name, layer)
            print(f"{name:6}{layer:14}{peer:6.2f} s {memory:5.2f} GB {peer / seconds:5.1f}x", flush=True)


if __name__ == "__main__":
    main()
