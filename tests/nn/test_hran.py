import pytest
import torch
from torch import nn
from torch.nn.functional import batch_norm

from pykeen_gnn.nn import HRANLayer
from pykeen_gnn.nn.hran import AGGREGATORS
from pykeen_gnn.ops import portable_only
from tests.support import (
    LargestTensor,
    assert_same_function,
    compute_gradients,
    count_edges,
    create_graph,
    create_random_triples,
    perturb_parameters,
)

NODES, RELATIONS = 11, 4
TRIPLES = create_random_triples(30, NODES - 1, RELATIONS - 1)[torch.arange(33) % 30]
GRAPH = create_graph(TRIPLES, NODES, RELATIONS)


def apply_formula(layer, x, z):
    edges = count_edges(TRIPLES, NODES, RELATIONS)
    counts = edges.sum(dim=2, keepdim=True)
    (w, _, q), present = layer.gate, counts > 0
    gated = (torch.tanh(z @ w.weight.T + w.bias) @ q.weight.T).sigmoid()[:, None] * (edges / counts.clamp(min=1) @ x)
    neighbours = {
        "sum": gated.sum(dim=0),
        "mean": gated.sum(dim=0) / present.sum(dim=0).clamp(min=1),
        "max": torch.where(present.any(dim=0), gated.masked_fill(~present, -torch.inf).amax(dim=0), 0),
    }[layer.aggregator]
    h = ((1 - layer.beta) * neighbours + layer.beta * x) @ layer.w_entity
    if layer.norm is not None:
        h = batch_norm(h, None, None, layer.norm.weight, layer.norm.bias, training=True)
    return torch.cat([h.relu(), (z @ layer.w_relation).relu()])


@pytest.mark.parametrize("aggregator", AGGREGATORS)
@pytest.mark.parametrize(("beta", "norm"), [(0.0, False), (0.3, False), (0.3, True), (1.0, False)])
def test_against_dense_formula(aggregator, beta, norm):
    settings = {"aggregator": aggregator, "beta": beta, "batch_norm": norm, "activation": nn.ReLU(), "dropout": 0}
    layer = perturb_parameters(HRANLayer(input_dim=7, output_dim=5, **settings)).double()
    x, z = (torch.randn(rows, 7, dtype=torch.float64, requires_grad=True) for rows in (NODES, 2 * RELATIONS))
    inputs = [x, z, *layer.parameters()]
    assert_same_function(torch.cat(layer(x, z, GRAPH)), apply_formula(layer, x, z), inputs)
    with portable_only():
        assert_same_function(torch.cat(layer(x, z, GRAPH)), apply_formula(layer, x, z), inputs)


@pytest.mark.parametrize("aggregator", AGGREGATORS)
def test_no_tensor_is_larger_than_the_nodes(aggregator):
    nodes, relations, dimension = 500, 20, 64
    layer, graph = (
        HRANLayer(input_dim=dimension, output_dim=dimension, aggregator=aggregator),
        create_graph(create_random_triples(4000, nodes, relations), nodes, relations),
    )
    with LargestTensor() as largest:
        result = torch.cat(layer(torch.randn(nodes, dimension), torch.randn(2 * relations, dimension), graph))
        compute_gradients(result, list(layer.parameters()))
    assert largest.elements == result.numel()
