import pytest
import torch
from pykeen.nn import representation, weighting
from torch import nn
from torch.testing import assert_close

from pykeen_gnn.graph import DEGREE_WEIGHTINGS
from pykeen_gnn.nn import CompGCNLayer, EdgeAttention
from tests.support import NO_DROPOUT, LargestTensor, compute_gradients, create_graph, create_random_triples

NODES, RELATIONS = 11, 3
TRIPLES = create_random_triples(40, NODES - 1, RELATIONS)
GRAPH = create_graph(TRIPLES, NODES, RELATIONS)
THEIR_NAMES = {"sub": "subtraction", "mult": "multiplication", "corr": "circular_correlation"}


def create_inputs(dimension):
    return [torch.randn(rows, dimension, dtype=torch.float64, requires_grad=True) for rows in (NODES, 2 * RELATIONS)]


def compare_with_pykeen(ours, theirs, dimension):
    ours, theirs = ours.double(), theirs.double()
    originals = {name.replace("bias.bias", "bias"): p for name, p in theirs.named_parameters()}
    assert originals.keys() == dict(ours.named_parameters()).keys()
    for name, parameter in ours.named_parameters():
        parameter.data.copy_(originals[name].data.normal_())
    x, z = create_inputs(dimension)
    actual = torch.cat(ours(x, z, GRAPH))
    expected = torch.cat(theirs(x, z, TRIPLES[:, ::2].T, TRIPLES[:, 1]))
    names = list(originals)
    assert_close(  # PyKEEN's edge weights are float32
        [actual, *compute_gradients(actual, [x, z, *map(ours.get_parameter, names)])],
        [expected, *compute_gradients(expected, [x, z, *map(originals.get, names)])],
        rtol=1e-5,
        atol=1e-5,
    )


@pytest.mark.parametrize("composition", THEIR_NAMES)
@pytest.mark.parametrize("edge_weighting", DEGREE_WEIGHTINGS)
@pytest.mark.parametrize(("dimension", "activation"), [(1, nn.Identity), (2, nn.ReLU), (7, nn.Tanh), (36, nn.GELU)])
def test_equals_pykeens_layer(composition, edge_weighting, dimension, activation):
    shared = {"input_dim": dimension, "output_dim": 5, "edge_weighting": edge_weighting, "use_relation_bias": True}
    ours = CompGCNLayer(composition=composition, activation=activation(), use_bias=True, **shared, **NO_DROPOUT)
    theirs = representation.CompGCNLayer(composition=THEIR_NAMES[composition], activation=activation, **shared)
    compare_with_pykeen(ours, theirs, dimension)


def test_modules_for_composition_and_weighting_equal_pykeens_layer():
    class Maximum(nn.Module):
        def forward(self, a, b):
            return torch.maximum(a, b)

    for edge_weighting in ("symmetric", weighting.InverseInDegreeEdgeWeighting()):
        shared = {"input_dim": 4, "output_dim": 5, "composition": Maximum(), "edge_weighting": edge_weighting}
        ours = CompGCNLayer(activation=nn.Identity(), use_bias=True, **shared, **NO_DROPOUT)
        compare_with_pykeen(ours, representation.CompGCNLayer(**shared), 4)


def test_attention_equals_pykeens_layer(monkeypatch):
    def compute_softmax(src, index, **_):  # PyKEEN's own needs torch-scatter
        same_target = (index[:, None] == index).double()
        return src.exp() / (same_target @ src.exp())

    monkeypatch.setattr(weighting, "softmax", compute_softmax)
    attention = EdgeAttention(message_dim=8, num_heads=2, dropout=0.0)
    ours = CompGCNLayer(
        input_dim=8, output_dim=8, edge_weighting=attention, activation=nn.Identity(), use_bias=True, **NO_DROPOUT
    )
    theirs = representation.CompGCNLayer(8, edge_weighting="attention", attention_heads=2, attention_dropout=0.0)
    compare_with_pykeen(ours, theirs, 8)


@pytest.mark.parametrize("variant", ["gcn", "D-GCN", "wgcn"])
def test_special_cases_follow_their_formulas(variant):
    layer = CompGCNLayer(
        input_dim=4, output_dim=3, variant=variant, num_relations=RELATIONS, batch_norm=False, **NO_DROPOUT
    ).double()
    for parameter in layer.parameters():
        parameter.data.normal_()
    x, z = create_inputs(4)
    w_fwd, w_bwd = (layer.w_fwd, layer.w_bwd) if variant == "D-GCN" else (layer.w_loop, layer.w_loop)
    scale = layer.relation_scale if variant == "wgcn" else torch.ones(2 * RELATIONS)
    total = x @ layer.w_loop
    for h, r, t in TRIPLES.tolist():
        norm = ((TRIPLES[:, 0] == h).sum() * (TRIPLES[:, 2] == t).sum()).item() ** -0.5
        total[t] += norm * scale[2 * r] * x[h] @ w_fwd
        total[h] += norm * scale[2 * r + 1] * x[t] @ w_bwd
    assert_close(layer(x, z, GRAPH)[0], torch.tanh(total / 3 + layer.bias))


def test_no_neighbours_equals_a_graph_without_edges():
    control, full = (
        CompGCNLayer(input_dim=4, output_dim=3, neighbours=n, **NO_DROPOUT).double() for n in (False, True)
    )
    full.load_state_dict(control.state_dict(), strict=False)
    x, z = create_inputs(4)
    assert_close(control(x, z, GRAPH), full(x, z, create_graph(TRIPLES[:0], NODES, RELATIONS)))


@pytest.mark.parametrize("composition", THEIR_NAMES)
def test_builds_no_tensor_per_edge(composition):
    graph = create_graph(create_random_triples(5000, NODES, RELATIONS), NODES, RELATIONS)
    layer = CompGCNLayer(input_dim=32, output_dim=32, composition=composition).double()
    with LargestTensor() as largest:
        layer(*create_inputs(32), graph)[0].sum().backward()
    assert 0 < largest.elements <= 3 * 5000  # a sorted order has three ids for each edge
