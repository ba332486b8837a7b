"""The receptive field gives what the whole graph gives."""

import pytest
import torch

from pykeen_gnn.models import HRAN, RGCN, CompGCN
from pykeen_gnn.nn import lazy_encoded
from tests.support import (
    LargestTensor,
    assert_same_function,
    build_model,
    create_factory,
    create_random_triples,
    perturb_parameters,
)

NODES = 300
FACTORY = create_factory(triples=create_random_triples(500, NODES, 3), nodes=NODES)
POSITIVES, NEGATIVES = FACTORY.mapped_triples[:4], create_random_triples(4, NODES, 3, seed=1)


def score_batch(model):
    torch.manual_seed(1)
    model.mark_both_sides_trained()
    model.post_parameter_update()
    tails = model.score_t(POSITIVES[:, :2], tails=NEGATIVES[:, ::2])
    return torch.cat([model.score_hrt(POSITIVES), model.score_hrt(NEGATIVES), tails], dim=1)


@pytest.mark.parametrize("whole_from", [0.15, 0.5, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {"model": RGCN, "edge_weighting": "symmetric"},
        {"model": RGCN, "num_blocks": 4, "edge_weighting": "per_direction", "interaction": "convd"},
        {"model": RGCN, "decomposition": "full", "edge_weighting": "attention"},
        {"model": HRAN, "aggregator": "max", "edge_dropout": 0.3, "interaction": "complex"},
        {"model": HRAN, "aggregator": "mean", "edge_dropout": 0.3, "interaction": "transe"},
        {"model": HRAN, "batch_norm": True, "interaction": "distmult"},
        {"model": CompGCN, "composition": "corr", "interaction": "complex"},
    ],
    ids=str,
)
def test_scores_and_gradients_under_one_dropout_mask(settings, whole_from, monkeypatch):
    model = perturb_parameters(build_model(triples_factory=FACTORY, num_layers=3, **settings)).double().train()
    monkeypatch.setattr(lazy_encoded, "FULL_GRAPH_THRESHOLD", 0)
    expected = score_batch(model)
    monkeypatch.setattr(lazy_encoded, "FULL_GRAPH_THRESHOLD", whole_from)
    assert_same_function(score_batch(model), expected, list(model.parameters()))


def test_a_small_batch_encodes_a_small_part():
    model = build_model(RGCN, FACTORY, embedding_dim=64, num_bases=2).train()
    model.encoding.get_encoded()  # draws the dropout
    with LargestTensor() as largest:
        model.encoding.get_encoded().get_partial_table(POSITIVES[:, 0])
    assert largest.elements < NODES * 64


def test_compgcn_normalizes_only_the_rows_that_are_read():
    model = build_model(CompGCN, FACTORY).train()
    table, (rows,) = model.encoding.get_encoded().get_partial_table(POSITIVES[:, 0])
    assert len(table) == len(POSITIVES)
    torch.testing.assert_close(table[rows], model.encoding()[0][POSITIVES[:, 0]])


def test_a_hook_on_compgcns_last_layer_sees_all_nodes():
    model, row_counts = build_model(CompGCN, FACTORY).train(), []
    model.encoding.encoder.layers[-1].register_forward_hook(lambda _, __, outputs: row_counts.append(len(outputs[0])))
    model.score_hrt(POSITIVES)
    assert row_counts == [NODES]


@pytest.mark.parametrize("model_class", [RGCN, CompGCN])
def test_a_step_has_one_mask_and_the_next_another(model_class):
    model = build_model(model_class, FACTORY).train()
    model.encoding.entities.requires_grad_(False)
    model.encoding.relations.requires_grad_(False)
    first = model.score_hrt(POSITIVES)
    torch.testing.assert_close(model.score_t(POSITIVES[:, :2]).gather(1, POSITIVES[:, 2:]), first)
    first.sum().backward()
    assert not torch.allclose(model.score_hrt(POSITIVES), first)


@pytest.mark.parametrize("entity", [-1, NODES])
def test_an_unknown_entity_is_an_error(entity):
    with pytest.raises(IndexError, match="Entity ids"):
        build_model(RGCN, FACTORY).train().score_hrt(torch.tensor([[0, 0, entity]]))
