"""The cache never outlives what it was computed from, and hidden edges are gone."""

import copy
import pickle

import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.models import HRAN, RGCN, CompGCN, GraphModel
from pykeen_gnn.nn import encoder as encoder_module
from pykeen_gnn.nn.rgcn import EDGE_WEIGHTINGS
from pykeen_gnn.representations import RGCNRepresentation
from pykeen_gnn.representations import encoding as encoding_module
from tests.support import (
    build_compgcn,
    build_model,
    create_factory,
    create_random_triples,
    disable_dropout,
    perturb_parameters,
)

PAIRS = torch.tensor([[0, 0], [5, 2]])


def fused_step(model):
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    torch.optim.Adam(model.parameters(), lr=0.1, fused=True).step()


CHANGES = {
    "load_state_dict": lambda model: model.load_state_dict(build_model(type(model), random_seed=1).state_dict()),
    "another graph": lambda model: model.encoding.triples.copy_(
        model.encoding.triples.flip(1) % torch.tensor([12, 3, 5])
    ),
    "to": lambda model: model.to(torch.float64),
    "reset": lambda model: model.reset_parameters_(),
    "fused optimiser": fused_step,
    "write through data": lambda model: next(model.encoding.entities.parameters()).data[5].add_(1),
    "training pass": lambda model: model.train().score_t(PAIRS),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("cls", [CompGCN, HRAN])
def test_predictions_follow_every_change(cls, change):
    model = build_model(cls)
    with torch.no_grad():
        before = model.predict_t(PAIRS)
        CHANGES[change](model)
        after = model.predict_t(PAIRS)
        assert torch.equal(after, copy.deepcopy(model).predict_t(PAIRS))
    assert not torch.equal(before.double(), after.double())


def test_one_encoding_serves_a_whole_step_or_evaluation():
    model, calls = build_compgcn(), []
    model.encoding.encoder.register_forward_hook(lambda *_: calls.append(1))
    triples = model.encoding.triples
    assert torch.equal(model.train().score_hrt(triples), model.score_hrt(triples))  # one dropout mask
    assert len(calls) == 1
    model.post_forward_pass()
    model.score_hrt(triples)
    assert len(calls) == 2
    with torch.inference_mode():
        for predict in (model.predict_t, model.predict_t, model.predict_r):
            predict(PAIRS)
    assert len(calls) == 3


@pytest.mark.parametrize("cls", [CompGCN, RGCN, HRAN])
def test_the_encoder_gets_gradients_right_after_an_evaluation(cls):
    model = build_model(cls, interaction="distmult")
    with torch.inference_mode():
        model.predict_t(PAIRS)
    for training in (False, True, True):  # twice in a row, with no hook between
        model.zero_grad()
        model.train(training).score_t(PAIRS).square().sum().backward()
        assert all(parameter.grad.any() for parameter in model.encoding.encoder.parameters())


@pytest.mark.parametrize("cls", [CompGCN, RGCN])
def test_pickles_hold_no_cache(cls):
    model = build_model(cls)
    size = len(pickle.dumps(model))
    model.train().score_t(PAIRS)
    assert len(pickle.dumps(model)) < size + 100


ENCODERS = [
    *(
        {"model": CompGCN, "composition": composition, "edge_weighting": weighting}
        for composition in ("sub", "mult", "corr")
        for weighting in ("symmetric", "inverse_in_degree", "inverse_out_degree", "attention")
    ),
    *(
        {"model": RGCN, "edge_weighting": name, "decomposition": kind}
        for name in EDGE_WEIGHTINGS
        for kind in ("bases", "full")
    ),
    *({"model": HRAN, "aggregator": aggregator, "interaction": "distmult"} for aggregator in ("sum", "mean", "max")),
]


@pytest.mark.parametrize("settings", ENCODERS, ids=str)
def test_hiding_edges_or_using_a_sample_equals_a_graph_without_the_rest(settings):
    triples = create_factory().mapped_triples
    rest = triples[torch.arange(len(triples)) % 3 > 0]
    whole, smaller = (
        disable_dropout(
            perturb_parameters(build_model(triples_factory=create_factory(triples=part), num_layers=2, **settings))
        ).double()
        for part in (torch.cat([triples, triples[:6:3]]), rest)
    )

    def run_model(model):
        scores = model.score_t(PAIRS)
        return scores, *torch.autograd.grad(scores.square().sum(), list(model.parameters()))

    before = run_model(whole)
    with whole.encoding.hiding(triples[::3]):
        assert_close(run_model(whole), run_model(smaller))
    with whole.encoding.using(rest):
        assert_close(run_model(whole), run_model(smaller))
    assert_close(run_model(whole), before)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": CompGCN, "composition": "corr"},
        {"model": RGCN, "edge_weighting": "symmetric"},
        {"model": RGCN, "edge_weighting": "attention", "num_blocks": 2},
        {"model": HRAN, "aggregator": "max", "batch_norm": True},
    ],
    ids=str,
)
def test_a_large_graph_is_encoded_layer_by_layer_to_the_same_vectors(settings, monkeypatch):
    graph = create_factory(triples=create_random_triples(300, 90, 3), nodes=100)
    model = perturb_parameters(build_model(triples_factory=graph, num_layers=2, **settings)).eval()
    expected = copy.deepcopy(model).encoding()
    monkeypatch.setattr(encoding_module, "CHUNKED_ENCODING_THRESHOLD", 400)
    monkeypatch.setattr(encoder_module, "CHUNK_ELEMENTS", 500)
    with torch.inference_mode():
        torch.testing.assert_close(model.encoding(), expected)
    assert model.encoding._graph is None


def test_the_rgcn_representation_applies_pykeens_dropout_to_its_output():
    options = {"embedding_dim": 64, "edge_dropout": 0.0, "self_loop_dropout": 0.0}
    representation = RGCNRepresentation(create_factory(), dropout=0.5, **options)
    expected = representation.eval()()
    actual = representation.train()()
    assert 0.4 < (actual == 0).float().mean() < 0.6
    assert_close(actual, 2 * expected * (actual != 0))
    with pytest.raises(ValueError, match="dropout would have no effect"):
        GraphModel(triples_factory=create_factory(), representation=representation)
