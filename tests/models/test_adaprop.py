import logging
import math

import pytest
import torch
from pykeen.pipeline import pipeline
from pykeen.predict import predict_target
from torch.testing import assert_close

from pykeen_gnn.models import AdaProp
from pykeen_gnn.nn import adaprop
from pykeen_gnn.nn.chunked import ChunkedPropagation
from tests.support import assert_same_function, build_model, create_factory, create_random_triples, disable_dropout

TRIPLES = create_factory().mapped_triples


def test_learns_under_pykeens_defaults_and_recommends_its_recipe_once(caplog):
    with caplog.at_level(logging.WARNING):
        options = {"model_kwargs": {"num_layers": 2, "embedding_dim": 32}, "random_seed": 0, "use_tqdm": False}
        result = pipeline(model="AdaProp", dataset="UMLS", epochs=2, **options)
    assert min(result.get_metric(f"{side}.realistic.mrr") for side in ("head", "tail")) > 0.4  # chance is 0.04
    assert caplog.text.count('pykeen_gnn.recipe("AdaProp", ') == 1
    table = predict_target(result.model, head="virus", relation="causes", triples_factory=result.training).df
    assert table["score"].is_monotonic_decreasing
    assert len(table) == 135


@pytest.mark.parametrize(
    ("loop", "inverse"), [("slcwa", False), ("slcwa", True), ("lcwa", True), ("one_to_all", False), ("adaprop", False)]
)
def test_the_loss_cannot_collapse_on_unrelated_triples(loop, inverse):
    triples = create_random_triples(500, 200, 3).unique(dim=0)
    data = create_factory(triples=triples, nodes=200, inverse=inverse)
    losses = pipeline(
        training=data,
        testing=data.clone_and_exchange_triples(triples[:5], create_inverse_triples=False),
        model="AdaProp",
        model_kwargs={"embedding_dim": 16, "num_layers": 2},
        training_loop=loop,
        training_loop_kwargs={"fact_ratio": 0.7} if loop == "adaprop" else {},
        loss="CrossEntropy",
        optimizer_kwargs={"lr": 0.02},
        training_kwargs={"num_epochs": 8, "batch_size": 64},
        random_seed=0,
        use_tqdm=False,
    ).losses
    assert losses[-1] > 0.95 * math.log(2 if loop == "slcwa" else 200)  # chance; a leak gives under a tenth of it


def record_propagations(model):
    """Record the queries of each of the network's calls."""
    calls = []
    model.network.register_forward_pre_hook(lambda _, arguments: calls.append(arguments[1].tolist()))
    return calls


def test_a_step_propagates_each_distinct_query_once_and_shares_its_noise():
    model = build_model(AdaProp, top_k=2).train()
    calls, batch = record_propagations(model), TRIPLES.repeat(2, 1)
    first, again = model.score_hrt(batch[::3]), model.score_hrt(batch)
    queries = [tuple(query) for call in calls for query in call]
    assert len(queries) == len(set(queries)) == len(TRIPLES[:, :2].unique(dim=0)) + len(TRIPLES[:, 1:].unique(dim=0))
    assert torch.equal(first, again[::3])
    again.sum().backward()
    assert not torch.equal(model.score_hrt(batch), again)


@pytest.mark.parametrize("method", ["score_hrt", "score_t"])
def test_chunks_change_nothing_and_all_but_one_are_recomputed(method, monkeypatch):
    model = disable_dropout(build_model(AdaProp, top_k=None)).double().train()
    batch = TRIPLES if method == "score_hrt" else TRIPLES[:, :2]
    expected = getattr(model, method)(batch)
    model._step.clear()
    monkeypatch.setattr(adaprop, "CHUNK_BYTES", 200_000)
    calls = record_propagations(model)
    actual = getattr(model, method)(batch)
    chunk_count = len(calls)
    assert chunk_count > 3
    torch.autograd.grad(actual.sum(), model.network.output, retain_graph=True)
    assert len(calls) == 2 * chunk_count - 1
    assert_same_function(actual, expected, list(model.parameters()))


def test_a_propagation_without_watch_stores_no_states():
    model, saved = build_model(AdaProp, top_k=None).train(), []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        scores = ChunkedPropagation(model.network, model.facts.graph).scores(TRIPLES[:, :2], None)
    assert scores.requires_grad
    assert not any(x.is_floating_point() and x.ndim > 1 for x in saved)


def test_a_backward_pass_repeats_the_forward_passs_noise():
    model, queries = build_model(AdaProp, top_k=2).double().train(), torch.tensor([[0, 0], [1, 0], [4, 0]])
    torch.manual_seed(1)
    actual = ChunkedPropagation(model.network, model.facts.graph).scores(queries, None)  # it stores no states
    torch.manual_seed(1)
    direct = model.network(model.facts.graph, queries, hide=True).at(torch.arange(3)[:, None], torch.arange(12))
    model.eval()
    assert_same_function(actual, direct, list(model.parameters()))


def test_an_entity_out_of_reach_scores_zero_and_an_empty_batch_is_empty():
    model = build_model(AdaProp, create_factory(triples=torch.tensor([[0, 0, 1], [1, 0, 2], [3, 1, 4]])), num_layers=1)
    assert_close(model.predict_t(torch.tensor([[0, 0]]))[0] != 0, torch.arange(12) < 2)
    assert model.predict_t(TRIPLES[:0, :2]).shape == (0, 12)
    assert model.predict_hrt(TRIPLES[:0]).shape == (0, 1)


@pytest.mark.parametrize("triple", [[12, 0, 0], [0, 3, 0], [0, -1, 0], [0, 0, 12]])
def test_ids_out_of_range_are_rejected(triple):
    with pytest.raises(ValueError, match="Ids must lie"):
        build_model(AdaProp).predict_hrt(torch.tensor([triple]))


def test_unknown_keys_are_rejected():
    with pytest.raises(ValueError, match=r"n_layer.*Valid choices: .*num_layers"):
        build_model(AdaProp, n_layer=3)


@torch.no_grad()
def test_the_prior_ranks_by_degree_without_the_querys_own_edges():
    triples = torch.tensor([[0, 0, 1], [2, 0, 1], [3, 0, 4], [5, 1, 6]])
    model = build_model(AdaProp, create_factory(triples=triples), degree_prior=True, dropout=0.0)
    scores = model.predict_t(torch.tensor([[5, 0]]))[0]
    assert scores[1] > scores[4] > scores[0] == scores[11]
    assert model.get_unreached_score() is None
    assert model.explain(5, 0, 1).score == scores[1]
    assert model.train().score_t(torch.tensor([[0, 0]]))[0, 1] == scores[4]
