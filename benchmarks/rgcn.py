"""R-GCN beside PyKEEN's own and PyG's layer: ``python benchmarks/rgcn.py [CASE ...]``."""

from functools import partial

import steps
from measure import measure_median_time
from report import Case, main
from steps import Timing

OURS, BUILTIN, PYG = "RGCN", "BuiltinRGCN", "RGCNConv"


def time_step(name: str, data: str) -> Timing:
    """2 bases, dimension 200, one layer, both dropouts, 256 triples with a negative each, margin ranking."""
    sizes = {"embedding_dim": 200, "num_layers": 1, "decomposition": "bases", "decomposition_kwargs": {"num_bases": 2}}
    dataset, model = steps.build_model(name, data, **sizes, edge_weighting="inverse_in_degree", loss="MarginRanking")
    return steps.time_sampled_step(dataset, model), {}


def time_layer(name: str, data: str, *, dimension: int, **size: int) -> Timing:
    """One layer on the whole graph and its inverse edges, forward and backward, with the mean of each relation."""
    import torch

    from pykeen_gnn.graph import add_inverse_edges

    settings = {"num_layers": 1, "edge_weighting": "per_relation", "self_loop_dropout": 0.0}
    dataset, model = steps.build_model(OURS, data, embedding_dim=dimension, **settings, **size)
    source, relation, target = add_inverse_edges(dataset.training.mapped_triples).T.contiguous()
    x, grad = torch.randn(2, model.num_entities, dimension)
    x.requires_grad_()
    if name == OURS:
        module, arguments = model.encoding.encoder.layers[0], (None, model.encoding.graph)
    else:
        from peers import pyg

        module = pyg.nn.RGCNConv(dimension, dimension, 2 * model.num_relations, **size)
        arguments = torch.stack([source, target]), relation

    def run_pass() -> None:
        out = module(x, *arguments)
        torch.autograd.grad(out[0] if name == OURS else out, [x, *module.parameters()], grad)

    products = (1 + size.get("num_bases", 0)) * len(x) * dimension**2
    if block_count := size.get("num_blocks"):  # the edges of one target and relation can be summed before their blocks
        products += len((target * 2 * model.num_relations + relation).unique()) * dimension**2 // block_count
    work = steps.count_step_work(multiplications=products, edge_elements=len(source) * dimension, parameter_bytes=0)
    return measure_median_time(run_pass), work


CASES = {
    "step": Case(time_step, [BUILTIN]),
    "basis": Case(partial(time_layer, dimension=200, num_bases=2), [PYG]),
    "block": Case(partial(time_layer, dimension=500, num_blocks=100), [PYG], ["WN18RR"]),
    # At dimension 500, PyG needs more than 23 GB on FB15k-237.
    "block200": Case(partial(time_layer, dimension=200, num_blocks=40), [PYG], ["FB15k237"]),
    "pipeline": Case(partial(steps.time_pipeline, epochs=1), data=["FB15k237"]),
}

if __name__ == "__main__":
    main(__doc__, OURS, CASES)
