"""Time AdaProp's training and evaluation on one rank and on two, each with one thread."""

import contextlib
import itertools
import multiprocessing
import os
import tempfile
import time
from pathlib import Path


def run_worker(rank: int, count: int, meeting: Path, paper: bool) -> None:
    """Train a WN18RR recipe for some steps, rank 600 validation triples, and print the rates."""
    import torch
    from clock import StepClock

    import pykeen_gnn
    from pykeen_gnn.datasets import WN18RRFull
    from pykeen_gnn.evaluation import IndexedRankBasedEvaluator
    from pykeen_gnn.recipes import apply_settings
    from pykeen_gnn.recipes.runner import create_initial_model, run_recipe

    if count > 1:
        torch.distributed.init_process_group("gloo", meeting.as_uri(), world_size=count, rank=rank)
    dataset, clock = WN18RRFull(), StepClock(12 if paper else 80)
    recipe = apply_settings(pykeen_gnn.recipe("AdaProp", "WN18RR", paper=paper), {"callbacks": clock, "stopper": None})
    with contextlib.suppress(InterruptedError):
        run_recipe(recipe, dataset, create_initial_model(recipe, dataset), False)
    start, triples = time.perf_counter(), dataset.validation.mapped_triples[:600]
    IndexedRankBasedEvaluator().evaluate(clock.model, triples, additional_filter_triples=[], use_tqdm=False)
    if not rank:
        ranking = 1200 / (time.perf_counter() - start)
        print(f"{paper=}, {count} ranks, queries/s: training {clock.get_rate():.0f}, evaluation {ranking:.0f}")


def main() -> None:
    """Run both."""
    os.environ.update(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    for paper, count in itertools.product((False, True), (1, 2)):
        with tempfile.TemporaryDirectory() as directory:
            spawn = multiprocessing.get_context("spawn")
            processes = [
                spawn.Process(target=run_worker, args=(i, count, Path(directory, "meet"), paper)) for i in range(count)
            ]
            for process in processes:
                process.start()
            for process in processes:
                process.join()


if __name__ == "__main__":
    main()
