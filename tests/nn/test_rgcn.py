import warnings

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from pykeen_gnn.nn import BasisWeights, BlockWeights, Encoder, FullWeights, RGCNLayer
from pykeen_gnn.nn.rgcn import EDGE_WEIGHTINGS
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
TRIPLES = create_random_triples(40, NODES - 1, RELATIONS - 1)[torch.arange(44) % 40]
GRAPH = create_graph(TRIPLES, NODES, RELATIONS)


class ManyBases(BasisWeights):
    def _pairs_cost_less(self, edges):
        return True


WEIGHTS = {
    "full": (FullWeights, {}, 5, 7),
    "bases": (BasisWeights, {"num_bases": 2}, 7, 5),
    "bases by pairs": (ManyBases, {"num_bases": 3}, 5, 7),
    "small blocks": (BlockWeights, {"num_blocks": 17}, 34, 51),
    "large blocks": (BlockWeights, {"num_blocks": 2}, 10, 12),
    "uneven small blocks": (BlockWeights, {"num_blocks": 3}, 7, 5),
    "uneven large blocks": (BlockWeights, {"num_blocks": 2}, 11, 9),
}


def build_layer(cls, size, input_dim, output_dim, relations=RELATIONS, **kwargs):
    dims = {"input_dim": input_dim, "output_dim": output_dim}
    weights = cls(num_relations=2 * relations, **dims, **size)
    return perturb_parameters(
        RGCNLayer(num_relations=relations, weights=weights, **dims, **{"self_loop_dropout": 0, **kwargs})
    )


def get_matrices(weights, input_dim, output_dim):
    if isinstance(weights, FullWeights):
        return weights.weight
    if isinstance(weights, BasisWeights):
        return torch.einsum("rb,bio->rio", weights.coefficients, weights.bases)
    count, i, o = weights.blocks.shape[3], torch.arange(input_dim)[:, None], torch.arange(output_dim)
    return weights.blocks[:, o // count, i // count, o % count] * (i % count == o % count)


def normalize_edges(layer, x, edges):
    if layer.attention is not None:
        logits = torch.einsum("vd,rd,ud->rvu", x, layer.attention.query, x) + layer.attention.bias[:, None, None]
        fractions = edges * logits.exp()
        return fractions / fractions.sum(dim=(0, 2), keepdim=True).clamp(min=1e-30)
    into, out_of = edges.sum(dim=2, keepdim=True), edges.sum(dim=1, keepdim=True)
    counts = {
        "per_node": into.sum(dim=0),
        "per_direction": into.unflatten(0, (-1, 2)).sum(dim=0).repeat(RELATIONS, 1, 1),
        "per_relation": into,
        "inverse_in_degree": into,
        "inverse_out_degree": out_of,
        "symmetric": (into * out_of).sqrt(),
    }
    return edges / counts[layer.edge_weighting].clamp(min=1)


def apply_formula(layer, x, triples):
    edges = normalize_edges(layer, x, count_edges(triples, NODES, RELATIONS))
    messages = torch.einsum("rvu,ui,rio->vo", edges, x, get_matrices(layer.weights, *layer.self_loop.shape))
    return layer.activation(x @ layer.self_loop + messages + layer.bias)


@pytest.mark.parametrize("edge_weighting", EDGE_WEIGHTINGS)
@pytest.mark.parametrize("name", WEIGHTS)
def test_against_dense_formula(name, edge_weighting):
    layer = build_layer(*WEIGHTS[name], edge_weighting=edge_weighting, activation=nn.ReLU()).double()
    x = torch.randn(NODES, len(layer.self_loop), dtype=torch.float64, requires_grad=True)
    assert_same_function(layer(x, None, GRAPH)[0], apply_formula(layer, x, TRIPLES), [x, *layer.parameters()])
    assert_close(layer.weights.matrices(), get_matrices(layer.weights, *layer.self_loop.shape))


@pytest.mark.parametrize("name", ["full", "bases", "bases by pairs", "small blocks", "large blocks"])
def test_against_pyg_with_copied_weights(name):
    with warnings.catch_warnings(action="ignore"):
        peers = pytest.importorskip("benchmarks.peers", reason="PyG is not installed; tox -e pyg runs this")

    _, size, dimension, output = WEIGHTS[name]
    ours = build_layer(*WEIGHTS[name], edge_weighting="per_relation").double()
    theirs, weights = peers.pyg.nn.RGCNConv(dimension, output, 2 * RELATIONS, **size).double(), ours.weights
    # PyG's blocks are runs of coordinates, where ours interleave.
    rows, columns = (torch.arange(n).view(-1, size.get("num_blocks", 1)).T.flatten() for n in (dimension, output))
    copied = {"root": ours.self_loop[rows][:, columns], "bias": ours.bias[columns]}
    if "num_bases" in size:
        copied.update(weight=weights.bases, comp=weights.coefficients)
    else:
        copied.update(weight=weights.blocks.permute(0, 3, 2, 1) if size else weights.weight)
    x, edges = torch.randn(NODES, dimension, dtype=torch.float64, requires_grad=True), GRAPH.to_bidirectional()
    arguments = (x[:, rows], torch.stack([edges.source, edges.target]), edges.relation)
    expected = torch.func.functional_call(theirs, copied, arguments, strict=True)
    assert_same_function(ours(x, None, GRAPH)[0][:, columns], expected, [x, *ours.parameters()])


@pytest.mark.parametrize("edge_weighting", EDGE_WEIGHTINGS)
@pytest.mark.parametrize("p", [0.5, 1.0])
def test_edges_are_dropped_before_degrees_are_counted(edge_weighting, p):
    layer = build_layer(*WEIGHTS["bases"], edge_weighting=edge_weighting).double()
    encoder, x = Encoder([layer], edge_dropout=p), torch.randn(NODES, 7, dtype=torch.float64)
    torch.manual_seed(1)
    kept = encoder.edge_dropout.mask([len(TRIPLES)], x).keep
    torch.manual_seed(1)
    assert_same_function(encoder(x, x, GRAPH)[0], apply_formula(layer, x, TRIPLES[kept]), list(layer.parameters()))
    assert_close(encoder.eval()(x, x, GRAPH)[0], apply_formula(layer, x, TRIPLES))


def test_self_loop_dropout_leaves_the_messages():
    layer, x = build_layer(*WEIGHTS["bases"], self_loop_dropout=0.5), torch.randn(NODES, 7)
    own = x @ layer.self_loop
    factors = (layer(x, None, GRAPH)[0] - layer.eval()(x, None, GRAPH)[0] + own) / own
    assert set(factors.detach().round(decimals=2).abs().flatten().tolist()) == {0, 2}


@pytest.mark.parametrize(
    ("cls", "size"), [(FullWeights, {}), (BasisWeights, {"num_bases": 40}), (BlockWeights, {"num_blocks": 2})]
)
def test_no_tensor_of_relations_by_nodes_by_dimension(cls, size):
    nodes, relations, dimension = 5000, 20, 32
    layer, graph = (
        build_layer(cls, size, dimension, dimension, relations),
        create_graph(create_random_triples(5000, nodes, relations), nodes, relations),
    )
    with LargestTensor() as largest:
        compute_gradients(layer(torch.randn(nodes, dimension), None, graph)[0], list(layer.parameters()))
    assert nodes * dimension <= largest.elements <= 2 * nodes * dimension
