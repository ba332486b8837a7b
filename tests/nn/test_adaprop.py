import math

import pytest
import torch
from pykeen.losses import BCEWithLogitsLoss, CrossEntropyLoss
from torch.testing import assert_close

from pykeen_gnn.graph import Adjacency, Answers, Frontier
from pykeen_gnn.nn import AdaPropNetwork, samplers
from pykeen_gnn.nn.samplers import SAMPLERS
from pykeen_gnn.ops import portable_only
from pykeen_gnn.training.losses import compute_dense_loss, to_label_loss
from tests.support import LargestTensor, assert_same_function, create_random_triples

N, R = 40, 3
TRIPLES = create_random_triples(90, N, R)
QUERIES = torch.tensor([[0, 0], [5, 3], [5, 4], [17, 1]])


def create_graph(triples, nodes=N):
    return Adjacency.from_triples(triples, num_nodes=nodes, num_relations=R)


GRAPH = create_graph(TRIPLES)


def build_network(**kwargs):
    sizes = {"embedding_dim": 6, "attention_dim": 3, "num_layers": 3, "top_k": 4}
    return AdaPropNetwork(num_relations=R, **{**sizes, **kwargs}).double()


def to_dense(reached):
    count = len(reached.frontier.offsets) - 1
    return reached.at(torch.arange(count)[:, None], torch.arange(N))


def compute_reference(net, s, q):
    """One query, an entity at a time, with the sampler's noise left out."""
    edges = [(h, 2 * r, t) for h, r, t in TRIPLES.tolist()]
    edges += [(t, r + 1, h) for h, r, t in edges] + [(v, 2 * R, v) for v in range(N)]
    nothing, f = torch.zeros(6).double(), {"identity": torch.clone, "relu": torch.relu, "tanh": torch.tanh}
    states = {s: nothing if net.source_states is None else net.source_states[q]}
    for i, k in enumerate(net.top_k):
        rho, sums = net.relations[i], {}
        for u, r, o in (edge for edge in edges if edge[0] in states):
            key = net.source_key[i] @ states[u] + net.relation_key[i] @ rho[r] + net.query_key[i] @ rho[q]
            alpha = (net.attention_weight[i] @ (key + net.key_bias[i]).relu() + net.attention_bias[i]).sigmoid()
            w = net.transform[i]
            message = (w @ states[u]) * rho[r] if net.message == "multiply" else w @ (states[u] + rho[r])
            sums[o] = sums.get(o, 0) + alpha * message
        x = {o: f[net.activation](total) for o, total in sums.items()}
        new = sorted(set(x) - set(states))
        if k is not None and new:
            logits = torch.stack([net.sampler_weight[i] @ x[o] for o in new])
            p = (logits / net.temperature).softmax(0)
            x.update({o: x[o] * (1 - fraction.detach() + fraction) for o, fraction in zip(new, p, strict=True)})
            new = [new[j] for j in logits.round(decimals=10).argsort(descending=True, stable=True)[:k]]
        states = {
            o: net.gru(x[o], states.get(o, nothing)) + net.shortcut * states.get(o, nothing) for o in (*states, *new)
        }
    return torch.stack([net.output @ states.get(o, nothing) for o in range(N)])


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "relu", "top_k": None},
        {"activation": "tanh", "top_k": [2, None, 5]},
        {"temperature": 0.5},
        {"message": "multiply", "shortcut": True},
        {"source_embedding": True},
    ],
    ids=str,
)
def test_scores_and_gradients_follow_the_equations(settings, monkeypatch):
    monkeypatch.setattr(samplers.torch, "rand_like", lambda x: torch.full_like(x, 0.5))
    net = build_network(**settings)
    parameters = list(net.parameters())
    expected = lambda: torch.stack([compute_reference(net, *query) for query in QUERIES.tolist()])  # noqa: E731
    assert_same_function(to_dense(net(GRAPH, QUERIES)), expected(), parameters)
    with portable_only():
        assert_same_function(to_dense(net(GRAPH, QUERIES)), expected(), parameters)
    assert_close(to_dense(net.eval()(GRAPH, QUERIES)), expected())


def test_without_noise_training_keeps_what_evaluation_keeps():
    net = build_network(noise=0.0)
    trained = to_dense(net(GRAPH, QUERIES))
    assert torch.autograd.grad(trained.sum(), net.sampler_weight)[0].any()
    assert_close(trained, to_dense(net.eval()(GRAPH, QUERIES)))


@pytest.mark.parametrize("noise", [1.0, 3.0])
def test_training_draws_entities_by_their_softmax(noise):
    star = torch.tensor([[0, 0, 1], [0, 1, 2], [0, 2, 3]])
    net, queries = build_network(num_layers=1, top_k=1, noise=noise), torch.zeros(4000, 2, dtype=torch.long)
    with torch.no_grad():
        net.sampler_weight.mul_(6)
    step, attention, *_ = next(net.eval().layers(create_graph(star), queries[:1]))
    logits = (attention[:3, None] * net.relations[0, step.table[1, :3]]) @ net.transform[0].T @ net.sampler_weight[0]
    drawn = net.train()(create_graph(star), queries).frontier.entities.bincount()[1:] / 4000
    assert_close(drawn.double(), (logits / noise).softmax(0), atol=0.03, rtol=0)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_samplers_keep_what_they_promise(sampler):
    net = build_network(sampler=sampler, top_k=2, num_layers=4)
    for layer in net.layers(GRAPH, QUERIES):
        sizes, before, offered = (f.offsets.diff() for f in (layer.frontier, layer.step.sources, layer.step.targets))
        kept_all = torch.isin(layer.step.sources.keys(), layer.frontier.keys()).all()
        if sampler in ("incremental", "random"):
            assert kept_all
            assert torch.equal(sizes, offered.minimum(before + 2))
        elif sampler.startswith("layer"):
            assert torch.equal(sizes, offered.clamp(max=2))
        elif sampler.startswith("node"):
            assert ((offered.clamp(max=2) <= sizes) & (sizes <= 2 * before)).all()
        else:
            assert kept_all
            assert 1 < sizes.max() <= 1 + 2 * 4
    layer.reached().scores.square().sum().backward()
    assert net.sampler_weight.grad.abs().max() > 0 if SAMPLERS[sampler][1] else net.sampler_weight is None


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_evaluation_depends_on_nothing_but_the_query_and_training_varies(sampler):
    net = build_network(sampler=sampler, top_k=2).float().eval()
    together = to_dense(net(GRAPH, QUERIES))
    assert torch.equal(torch.cat([to_dense(net(GRAPH, query[None])) for query in QUERIES]), together)
    with portable_only():
        assert_close(to_dense(net(GRAPH, QUERIES)), together)
    assert not torch.equal(to_dense(net.train()(GRAPH, QUERIES)), to_dense(net(GRAPH, QUERIES)))


def test_evaluation_can_keep_more_than_training():
    net, wide = build_network(top_k=1, evaluation_top_k=3), build_network(top_k=3).eval()
    wide.load_state_dict(net.state_dict())
    assert net(GRAPH, QUERIES).frontier.offsets.diff().max() == 4
    assert torch.equal(to_dense(net.eval()(GRAPH, QUERIES)), to_dense(wide(GRAPH, QUERIES)))


def test_a_tie_goes_to_the_lower_entity():
    twins = torch.tensor([[0, 0, 1], [0, 0, 2], [1, 1, 9], [2, 1, 7], [1, 1, 8], [2, 1, 6]])
    reached = build_network(num_layers=2, top_k=2).eval()(create_graph(twins), torch.tensor([[0, 0]]))
    assert sorted(reached.frontier.entities.tolist()) == [0, 1, 2, 6, 7]


@pytest.mark.parametrize("sampler", ["incremental", "node-wise", "subgraph"])
def test_hiding_equals_a_graph_without_the_querys_edges(sampler):
    net = build_network(sampler=sampler).eval()
    for h, r, t in TRIPLES[:4].tolist():
        for s, q, column in ((h, 2 * r, 0), (t, 2 * r + 1, 2)):
            rest, query = TRIPLES[(TRIPLES[:, column] != s) | (TRIPLES[:, 1] != r)], torch.tensor([[s, q]])
            assert_close(to_dense(net(GRAPH, query, hide=True)), to_dense(net(create_graph(rest), query)))


def test_no_tensor_has_a_place_for_each_query_and_entity():
    graph, queries = create_graph(TRIPLES, nodes=100_000), QUERIES.repeat(8, 1)
    with LargestTensor() as largest:
        build_network()(graph, queries).loss(queries[:, 0], to_label_loss(CrossEntropyLoss(), 0.1), 100_000).backward()
    assert largest.elements < 100_000


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("loss", [CrossEntropyLoss(), CrossEntropyLoss(reduction="sum"), BCEWithLogitsLoss()])
@pytest.mark.parametrize("top_k", [2, None])
def test_the_sparse_loss_is_pykeens_with_a_uniform_prior(loss, smoothing, top_k):
    net, answers = build_network(top_k=top_k, num_layers=5).eval(), torch.tensor([0, 3, 39, 20])
    sparse = net(GRAPH, QUERIES).loss(answers, to_label_loss(loss, smoothing), N)
    expected = compute_dense_loss(
        loss, to_dense(net(GRAPH, QUERIES)) - math.log(N - 1), Answers(*Frontier.at(answers)), smoothing
    )
    assert_same_function(sparse, expected, list(net.parameters()))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"top_k": 0}, "top_k must be"),
        ({"top_k": [1, 2]}, "num_layers is 3"),
        ({"top_k": [1, 2, 3], "sampler": "subgraph"}, "one top_k"),
        ({"top_k": [1, None, 1], "evaluation_top_k": 2}, "trains no sampler"),
        ({"sampler": "walk"}, "Valid choices: incremental"),
        ({"activation": "gelu"}, "Valid choices: identity"),
        ({"temperature": 0}, "temperature"),
        ({"noise": -1}, "noise"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(ValueError, match=message):
        build_network(**settings)


def test_a_graph_or_a_query_that_does_not_fit_is_rejected():
    with pytest.raises(ValueError, match="Ids must lie"):
        build_network()(GRAPH, torch.tensor([[N, 0]]))
    with pytest.raises(ValueError, match="4 relations"):
        build_network()(Adjacency.from_triples(TRIPLES, num_nodes=N, num_relations=4), QUERIES)
