"""Building models, timing their steps, and counting the work that the floor allows them."""

import itertools
import logging
import time
import warnings
from collections.abc import Callable
from typing import Any

from measure import measure_median_time

#: The queries of a one-to-all step, and the triples of a step with negatives.
QUERIES, TRIPLES = 128, 256
#: A step's seconds, and its ``flops`` and ``traffic`` if it has a floor.
Timing = tuple[float, dict[str, float]]


def disable_logging() -> None:
    """Keep PyKEEN's messages out of the table."""
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")


def build_model(name: str, data: str, **kwargs: Any) -> tuple[Any, Any]:
    """Return a data set and a model. Only the built-in CompGCN gets inverse triples, since it needs them."""
    from pykeen.datasets import get_dataset
    from pykeen.models import model_resolver

    disable_logging()
    dataset = get_dataset(dataset=f"{data}Full", dataset_kwargs={"create_inverse_triples": name == "BuiltinCompGCN"})
    return dataset, model_resolver.make(name, triples_factory=dataset.training, random_seed=0, **kwargs)


def sample_triples(dataset: Any, count: int) -> Any:
    """Draw training triples, with the relation ids that ``score_*`` takes."""
    import torch

    triples, factor = dataset.training.mapped_triples, 2 if dataset.training.create_inverse_triples else 1
    return triples[torch.randperm(len(triples))[:count]] * torch.tensor([1, factor, 1])


def count_step_work(*, multiplications: float, edge_elements: float, parameter_bytes: float) -> dict[str, float]:
    """Count a step from its forward pass, which has these dense multiplications and reads this much along edges."""
    optimiser = 7 * parameter_bytes  # reads weights, gradients and two moments, writes three
    return {"flops": 3 * 2 * multiplications, "traffic": 3 * 4 * edge_elements + optimiser}  # forward and two gradients


def time_step(model: Any, loss: Callable[[], Any]) -> float:
    """Return the median time of forward, backward and a fused Adam update."""
    import torch

    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def run_step() -> None:
        optimizer.zero_grad()
        loss().backward()
        model.post_forward_pass()
        optimizer.step()
        model.post_parameter_update()

    model.train()
    return measure_median_time(run_step)


def time_sampled_step(dataset: Any, model: Any) -> float:
    """Time steps as PyKEEN's default loop makes them: new triples each time, with a random head or tail each."""
    import torch

    def draw_batch() -> tuple[Any, Any]:
        positives = sample_triples(dataset, TRIPLES)
        side = 2 * torch.randint(2, (TRIPLES, 1))
        return positives, positives.scatter(1, side, torch.randint(model.num_entities, side.shape))

    batches = itertools.cycle([draw_batch() for _ in range(32)])
    return time_step(model, lambda: model.loss.process_slcwa_scores(*map(model.score_hrt, next(batches))))


def time_loop_step(dataset: Any, model: Any) -> float:
    """Time steps with label smoothing inside our one-to-all loop, batching included."""
    from clock import StepClock
    from pykeen.training import training_loop_resolver

    clock = StepClock()
    loop = training_loop_resolver.make("one_to_all", model=model, triples_factory=dataset.training, minutes=0.25)
    loop.train(dataset.training, batch_size=QUERIES, label_smoothing=0.1, callbacks=clock, use_tqdm=False)
    return clock.get_median_seconds()


def time_pipeline(name: str, data: str, **kwargs: Any) -> Timing:
    """``pipeline(model=..., dataset=...)`` from the first import to the metrics."""
    start = time.perf_counter()
    from pykeen.pipeline import pipeline

    disable_logging()
    extra = {"dataset_kwargs": {"create_inverse_triples": True}} if name == "BuiltinCompGCN" else {}
    pipeline(model=name, dataset=data, random_seed=0, use_tqdm=False, **extra, **kwargs)
    return time.perf_counter() - start, {}
