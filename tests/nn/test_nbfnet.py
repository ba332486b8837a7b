"""NBFNet's and ULTRA's networks against their equations on dense tensors."""

import itertools

import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.graph import add_inverse_edges, create_directed_edges, create_relation_graph
from pykeen_gnn.nn import NBFNetNetwork, ULTRANetwork
from pykeen_gnn.nn.nbfnet import layer, network, propagation
from pykeen_gnn.ops import portable_only
from pykeen_gnn.ops.portable import chunks
from tests.support import LargestTensor, assert_same_function, create_random_triples, perturb_parameters

NODES, RELATIONS = 70, 4
TRIPLES = torch.cat([create_random_triples(60, NODES, RELATIONS - 1), torch.tensor([[3, 0, 3], [5, 1, 6], [5, 1, 6]])])
QUERIES = torch.cat([add_inverse_edges(TRIPLES[-12:])[:, :2], torch.tensor([[69, 7]])])
EDGES = create_directed_edges(TRIPLES, NODES, RELATIONS)


def aggregate_messages(own, values):
    statistics = {"sum": values.sum(0), "mean": values.mean(0), "max": values.max(0).values}
    if own.aggregator != "pna":
        return statistics[own.aggregator]
    deviation = (values.square().mean(0) - values.mean(0).square()).clamp(min=1e-6).sqrt()
    return torch.cat([statistics["mean"], statistics["max"], values.min(0).values, deviation])


def apply_layer(own, x, table, boundary, edges, weight=None):
    source, kind, target = edges.T
    messages = x[source] * table[kind] if own.message == "distmult" else x[source] + table[kind]
    messages = messages if weight is None else weight[:, None] * messages
    aggregates = torch.stack(
        [aggregate_messages(own, torch.cat([boundary[v, None], messages[target == v]])) for v in range(len(x))]
    )
    if own.aggregator == "pna":
        scale = (target.bincount(minlength=len(x)) + 1).double().log()[:, None]
        scale = scale / scale.mean()
        aggregates = torch.cat([aggregates, aggregates * scale, aggregates / scale.clamp(min=0.01)], dim=1)
    return x + own.layer_norm(own.linear(torch.cat([x, aggregates], dim=1))).relu()


def list_relation_edges(edges):
    ends = [[set(edges[edges[:, 1] == r, column].tolist()) for r in range(2 * RELATIONS)] for column in (0, 2)]
    pairs = list(itertools.product(range(2 * RELATIONS), repeat=2))
    sides = enumerate([(0, 0), (1, 1), (0, 1), (1, 0)])
    return torch.tensor([(s, k, r) for k, (a, b) in sides for r, s in pairs if ends[a][r] & ends[b][s]])


def embed_relation(net, q):
    if isinstance(net, NBFNetNetwork):
        z = net.queries.weight[q]
        is_dependent = net.relation_embedding == "dependent"
        return z, [x(z).view(2 * RELATIONS, -1) if is_dependent else x.weight for x in net.relations]
    z = boundary = (torch.arange(2 * RELATIONS) == q - q % 2).double()[:, None].expand(-1, net.embedding_dim)
    for own, types in zip(net.relation_layers, net.relation_types, strict=True):
        z = apply_layer(own, z, types.weight, boundary, list_relation_edges(add_inverse_edges(TRIPLES)))
    return z[q], [projection(z)[torch.arange(2 * RELATIONS) ^ 1] for projection in net.projections]


def score_densely(net, s, q, triples=TRIPLES, weights=None):
    z, tables = embed_relation(net, q)
    x = boundary = (torch.arange(NODES) == s)[:, None] * z
    for own, table, weight in zip(net.layers, tables, weights or [None] * len(tables), strict=True):
        x = apply_layer(own, x, table, boundary, add_inverse_edges(triples), weight)
    return net.head.output(net.head.hidden(torch.cat([x, z.expand_as(x)], dim=1)).relu())[:, 0]


def remove_own_edges(s, q):
    return TRIPLES[(TRIPLES[:, 2 * (q % 2)] != s) | (TRIPLES[:, 1] != q // 2)]


def build_network(name, **kwargs):
    kwargs = {"embedding_dim": 6, "num_layers": 3, **kwargs}
    net = ULTRANetwork(**kwargs) if name == "ULTRA" else NBFNetNetwork(num_relations=RELATIONS, **kwargs)
    return perturb_parameters(net.double())


SETTINGS = [
    ("ULTRA", {}),
    ("NBFNet", {"embedding_dim": 112, "num_layers": 2}),
    *(
        ("NBFNet", {"message": message, "aggregator": aggregator, "relation_embedding": kind})
        for (message, aggregator), kind in zip(
            itertools.product(layer.MESSAGES, layer.AGGREGATORS),
            ["independent", "dependent"] * 2 + ["dependent", "independent"] * 2,
            strict=True,
        )
    ),
]


@pytest.mark.parametrize("hide", [False, True])
@pytest.mark.parametrize(("name", "settings"), SETTINGS, ids=str)
def test_scores_and_gradients_follow_the_equations(name, settings, hide, monkeypatch):
    net, queries = build_network(name, **settings), QUERIES[::4]
    parameters = list(net.parameters())
    expected = torch.stack([score_densely(net, s, q, remove_own_edges(s, q) if hide else TRIPLES) for s, q in queries])
    cotangent = torch.randn_like(expected)
    expected_gradients = torch.autograd.grad(expected, parameters, cotangent)

    def check_network():
        scores = net(EDGES, queries, hide=hide)
        assert_close([scores, torch.autograd.grad(scores, parameters, cotangent)], [expected, expected_gradients])

    with portable_only():
        check_network()
    monkeypatch.setattr(propagation, "_MAX_BACKGROUND_FRACTION", 1)
    for cost in (-1, 25, 1000):  # differences in all layers, in the first only, and in none
        monkeypatch.setattr(propagation, "_INPUT_COST", cost)
        monkeypatch.setattr(propagation, "_OUTPUT_COST", 0)
        check_network()


def test_a_sparse_graph_is_propagated_as_differences_until_the_balls_are_large(monkeypatch):
    row_counts, update = [], layer.BellmanFordLayer.update_differences
    monkeypatch.setattr(
        layer.BellmanFordLayer, "update_differences", lambda *x: row_counts.append(len(x[-1])) or update(*x)
    )
    net = build_network("NBFNet", num_layers=4)
    net(EDGES, QUERIES)
    assert len(row_counts) == 4
    assert row_counts[-1] < NODES * len(QUERIES) / 2
    row_counts.clear()
    net(create_directed_edges(create_random_triples(500, NODES, RELATIONS), NODES, RELATIONS), QUERIES)
    assert len(row_counts) == 1


@pytest.mark.parametrize("name", ["NBFNet", "ULTRA"])
@pytest.mark.parametrize("elements", [1, 20_000])
def test_chunks_and_candidates_change_nothing(name, elements, monkeypatch):
    net = build_network(name)
    candidates = torch.randint(NODES, (len(QUERIES), 5))
    expected = net(EDGES, QUERIES).gather(1, candidates)
    for constant in ("_INFERENCE_ELEMENTS", "_TRAINING_ELEMENTS"):
        monkeypatch.setattr(network, constant, elements)
    with torch.no_grad():
        assert_close(net(EDGES, QUERIES, candidates), expected)
        assert net(EDGES, QUERIES[:0]).shape == (0, NODES)
    assert_same_function(net(EDGES, QUERIES, candidates), expected, list(net.parameters()))


@pytest.mark.parametrize("aggregator", layer.AGGREGATORS)
def test_hidden_edges_equal_a_graph_without_them(aggregator):
    net, is_kept = build_network("NBFNet", aggregator=aggregator), torch.rand(len(TRIPLES)) < 0.7
    expected = net(create_directed_edges(TRIPLES[is_kept], NODES, RELATIONS), QUERIES)
    assert_close(net(EDGES.filter_edges(is_kept.repeat(2)), QUERIES), expected)
    with portable_only():
        assert_close(net(EDGES.filter_edges(is_kept.repeat(2)), QUERIES), expected)


@pytest.mark.parametrize(("name", "settings"), [("ULTRA", {}), ("NBFNet", {"aggregator": "max", "message": "transe"})])
def test_edge_gradients_are_those_of_weighted_messages(name, settings):
    net = build_network(name, **settings)
    weights = [torch.ones(2 * len(TRIPLES), dtype=torch.float64, requires_grad=True) for _ in net.layers]
    s, r, t = TRIPLES[0].tolist()
    expected = torch.autograd.grad(score_densely(net, s, 2 * r, weights=weights)[t], weights)
    assert_close(net.compute_edge_gradients(EDGES, s, 2 * r, t), list(expected))


def test_the_relation_graph_links_relations_that_share_an_entity():
    graph = create_relation_graph(EDGES)
    actual = torch.stack([graph.source, graph.relation, graph.target], dim=1)
    assert sorted(actual.tolist()) == sorted(list_relation_edges(add_inverse_edges(TRIPLES)).tolist())


@pytest.mark.parametrize("aggregator", ["sum", "pna"])
def test_no_tensor_has_a_row_for_each_edge(aggregator, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ELEMENTS", 1 << 14)
    edges = create_directed_edges(create_random_triples(5000, NODES, RELATIONS), NODES, RELATIONS)
    net = build_network("NBFNet", aggregator=aggregator, embedding_dim=16, num_layers=1)
    for backend in (portable_only, torch.enable_grad):
        with backend(), LargestTensor() as largest:
            net(edges, QUERIES[:1]).sum().backward()
        assert largest.elements < len(edges.source) * 16 / 2
