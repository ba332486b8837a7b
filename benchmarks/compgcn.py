"""CompGCN beside PyKEEN's own and the hardware floor: ``python benchmarks/compgcn.py [CASE ...]``."""

import time
from typing import Any

import steps
from report import Case, main
from steps import QUERIES, TRIPLES, Timing

OURS, BUILTIN = "CompGCN", "BuiltinCompGCN"


def get_paper_size(name: str) -> dict[str, Any]:
    """Return the arguments that give our model or the built-in the size of the paper."""
    if name == OURS:
        return {"embedding_dim": 100, "dims": 200, "composition": "corr", "loss": "BCEWithLogits"}
    layer = {"composition": "circular_correlation", "dropout": 0.1, "activation": "tanh"}
    return {"embedding_dim": 100, "encoder_kwargs": {"dims": 200, "layer_kwargs": layer}, "loss": "BCEWithLogits"}


def _count_work(model: Any, *, queries: int, candidates: int) -> dict[str, float]:
    if type(model).__name__ != OURS:
        return {}
    dimension, output = model.encoding.encoder.layers[0].w_loop.shape
    multiplications = 3 * model.num_entities * dimension * output + queries * candidates * output
    if hasattr(decoder := model.interaction, "filters"):
        multiplications += queries * (
            len(decoder.patches) * decoder.filters.weight.numel() + decoder.linear.weight.numel()
        )
    edge_elements = 2 * len(model.encoding.triples) * dimension
    return steps.count_step_work(
        multiplications=multiplications, edge_elements=edge_elements, parameter_bytes=model.num_parameter_bytes
    )


def time_paper_step(name: str, data: str) -> Timing:
    """corr, 100 to 200, DistMult, 128 queries through ``score_t``, binary cross-entropy on dense labels."""
    import torch

    dataset, model = steps.build_model(name, data, **get_paper_size(name))
    batch = steps.sample_triples(dataset, QUERIES)
    labels = torch.zeros(QUERIES, model.num_entities).scatter_(1, batch[:, 2:], 1.0)
    seconds = steps.time_step(model, lambda: model.loss.process_lcwa_scores(model.score_t(batch[:, :2]), labels))
    return seconds, _count_work(model, queries=QUERIES, candidates=model.num_entities)


def time_conve_step(name: str, data: str) -> Timing:
    """Time the same encoder with ConvE and all dropouts inside our loop."""
    dataset, model = steps.build_model(name, data, **get_paper_size(name), interaction="conve")
    return steps.time_loop_step(dataset, model), _count_work(model, queries=QUERIES, candidates=model.num_entities)


def time_default_step(name: str, data: str) -> Timing:
    """PyKEEN's defaults: dimension 64, mult, DistMult, 256 triples with a negative each, margin ranking."""
    dataset, model = steps.build_model(name, data, loss="MarginRanking")
    return steps.time_sampled_step(dataset, model), _count_work(model, queries=2 * TRIPLES, candidates=1)


def time_evaluation(name: str, data: str) -> Timing:
    """Time the filtered test split at PyKEEN's defaults: ours with our evaluator, the built-in with the stock one."""
    from pykeen.evaluation import evaluator_resolver

    dataset, model = steps.build_model(name, data)
    evaluator = evaluator_resolver.make("indexed" if name == OURS else None)
    known = [dataset.training.mapped_triples, dataset.validation.mapped_triples]
    start = time.perf_counter()  # one cold call, so loading Numba and the kernels counts
    evaluator.evaluate(model, dataset.testing.mapped_triples, additional_filter_triples=known, use_tqdm=False)
    return time.perf_counter() - start, {}


CASES = {
    "paper": Case(time_paper_step, [BUILTIN]),
    "conve": Case(time_conve_step),
    "default": Case(time_default_step, [BUILTIN]),
    "evaluate": Case(time_evaluation, [BUILTIN]),
    "pipeline": Case(steps.time_pipeline, [BUILTIN], ["WN18RR"]),
}

if __name__ == "__main__":
    main(__doc__, OURS, CASES, warm_up=["evaluate", "default"])
