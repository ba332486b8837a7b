import pytest
import torch

from pykeen_gnn.graph import Edges
from pykeen_gnn.nn import BasisWeights, CompGCNLayer, Encoder, HRANLayer, NarrowWeights, OneHotWeights, RGCNLayer
from pykeen_gnn.nn.receptive_field import MessageBlock, extract_receptive_field
from tests.support import assert_same_function, create_graph, create_random_triples, disable_dropout, perturb_parameters

SIZES = {"input_dim": 6, "output_dim": 6}
LAYERS = {
    "rgcn": lambda: RGCNLayer(num_relations=3, weights=BasisWeights(num_relations=6, num_bases=2, **SIZES), **SIZES),
    "hran": lambda: HRANLayer(aggregator="mean", **SIZES),
    **{name: lambda name=name: CompGCNLayer(composition=name, batch_norm=False, **SIZES) for name in ("sub", "corr")},
    "per_node": lambda: CompGCNLayer(edge_weighting="per_node", batch_norm=False, **SIZES),
    "w-gcn": lambda: CompGCNLayer(variant="w-gcn", num_relations=3, batch_norm=False, **SIZES),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_receptive_field_gives_what_the_whole_graph_does(name):
    graph, nodes = create_graph(create_random_triples(50, 40, 3), 40, 3), torch.tensor([7, 2, 31])
    encoder = disable_dropout(perturb_parameters(Encoder([LAYERS[name](), LAYERS[name]()]))).double()
    x, z = torch.randn(40, 6).double().requires_grad_(), torch.randn(6, 6).double()
    edges = graph.to_bidirectional()
    field = extract_receptive_field(
        MessageBlock(edges, encoder.layers[0].compute_edge_weights(edges, x.dtype)), nodes, 2
    )
    assert len(field.nodes) < 40
    assert_same_function(encoder.encode_blocks(x[field.nodes], z, field.blocks)[0], encoder(x, z, graph)[0][nodes], [x])


@pytest.fixture
def edges():
    source, relation, target = create_random_triples(30, 5, 4).T
    return Edges(source=source, relation=relation, target=target, sizes=(5, 4, 5))


@pytest.mark.parametrize("dimension", [3, 16, 20])
def test_a_look_up_is_the_layer_on_one_hot_vectors(edges, dimension):
    layer, weight = (
        OneHotWeights(num_rows=5, num_nodes=5, num_relations=4, output_dim=dimension, num_bases=3),
        torch.rand(30),
    )
    matrices = torch.einsum("rb,ubd->rud", layer.coefficients, layer.table.view(5, 3, dimension))
    expected = torch.zeros(5, dimension).index_add(
        0, edges.target, weight[:, None] * matrices[edges.relation, edges.source]
    )
    assert_same_function(layer(edges, weight), expected, list(layer.parameters()))


def test_narrow_weights_change_no_result(edges):
    weights = BasisWeights(num_relations=4, input_dim=5, output_dim=3, num_bases=2)
    x, weight = torch.randn(5, 5, requires_grad=True), torch.rand(30)
    expected = weights(x, edges, weight)
    assert_same_function(NarrowWeights(weights)(x, edges, weight), expected, [x, *weights.parameters()])


def test_sampled_edges_are_few_distinct_and_unbiased():
    edges = create_graph(create_random_triples(200, 10, 3), 10, 3).to_bidirectional()
    whole, nodes = MessageBlock(edges, torch.rand(400)), torch.tensor([3, 8])
    totals = torch.zeros(2, 10)
    for _ in range(600):
        sources, ((part, weight),) = extract_receptive_field(whole, nodes, 1, fan_out=7)
        assert (part.target.bincount().tolist(), len(weight.unique())) == ([7, 7], 14)
        totals.index_put_((part.target, sources[part.source]), weight / 600, accumulate=True)
    exact = torch.zeros(10, 10).index_put_((edges.target, edges.source), whole.weight, accumulate=True)
    torch.testing.assert_close(totals, exact[nodes], rtol=0.2, atol=0.2)


@pytest.mark.parametrize("name", ["rgcn", "per_node"])
def test_hiding_in_a_field_equals_a_graph_without_those_triples(name):
    triples, nodes = create_random_triples(80, 20, 3).unique(dim=0), torch.arange(9)
    encoder = disable_dropout(perturb_parameters(Encoder([LAYERS[name](), LAYERS[name]()]))).double()
    x, z, edges = (
        torch.randn(20, 6).double(),
        torch.randn(6, 6).double(),
        create_graph(triples, 20, 3).to_bidirectional(),
    )
    rows = triples[:20] * torch.tensor([1, 2, 1])
    rows[10:] = rows[10:].flip(1) + torch.tensor([0, 1, 0])  # as head queries
    block = MessageBlock(edges, encoder.layers[0].compute_edge_weights(edges, x.dtype))
    field = extract_receptive_field(block, nodes, 2).hide_edges(rows)
    expected = encoder(x, z, create_graph(triples[20:], 20, 3))[0][nodes]
    torch.testing.assert_close(encoder.encode_blocks(x[field.nodes], z, field.blocks)[0], expected)


@pytest.mark.parametrize(
    "layer",
    [
        lambda **given: RGCNLayer(
            num_relations=3, weights=BasisWeights(num_relations=6, num_bases=2, **SIZES), **given
        ),
        lambda **given: HRANLayer(beta=1.0, **given),
        *(
            lambda name=name, **given: CompGCNLayer(
                composition=name, batch_norm=False, activation=torch.nn.Identity(), **given
            )
            for name in ("sub", "mult", "corr")
        ),
    ],
)
def test_with_an_identity_start_a_lone_node_keeps_its_values(layer):
    x, z, graph = torch.randn(4, 6), torch.randn(6, 6), create_graph(torch.tensor([[0, 0, 1]]), 4, 3)
    nodes, relations = Encoder([layer(identity_start=True, **SIZES)]).eval()(x, z, graph)
    torch.testing.assert_close([nodes[2:].sort().values, relations], [x[2:].sort().values, z])
