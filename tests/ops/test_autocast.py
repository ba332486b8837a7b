"""The ops under bfloat16 autocast, through the models that use them. The backward pass is inside it too."""

import contextlib

import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.graph import Answers
from pykeen_gnn.models import HRAN, RGCN, AdaProp, CompGCN
from pykeen_gnn.ops import LabelLoss, matmul, one_to_all_loss, portable_only, rank_counts, relational_product
from tests.support import build_model, create_graph, disable_dropout, perturb_parameters

MODELS = [
    {"model": CompGCN, "composition": "corr", "interaction": "conve"},
    {"model": CompGCN, "composition": "sub", "interaction": "transe", "edge_weighting": "attention"},
    {"model": CompGCN, "composition": "mult", "num_layers": 2},
    {"model": CompGCN, "composition": "corr", "num_layers": 2, "num_bases": 2},
    {"model": RGCN, "interaction": "complex", "edge_weighting": "symmetric"},
    {"model": RGCN, "num_blocks": 4, "edge_weighting": "attention"},
    {"model": RGCN, "decomposition": "full", "edge_weighting": "per_direction"},
    {"model": HRAN, "aggregator": "max", "num_layers": 2},
    {"model": HRAN, "aggregator": "mean", "batch_norm": True},
    {"model": AdaProp, "top_k": 20, "num_layers": 3},
]


def compute_scores_and_gradient(model, *, autocast):
    """Return scores and a loss's gradient, each as one vector. A model with a decoder also takes the fused loss."""
    device = model.device
    triples = torch.tensor([[0, 0, 1], [2, 1, 3], [4, 2, 5], [6, 0, 7], [8, 1, 9], [10, 2, 11]], device=device)
    torch.manual_seed(0)
    with torch.autocast(device.type, torch.bfloat16, enabled=autocast):
        scores = torch.cat([model.score_hrt(triples), model.score_t(triples[:, :2])], dim=1).float()
        loss = scores.tanh().square().mean()
        if not isinstance(model, AdaProp):
            answers, (queries, table) = (
                Answers(torch.arange(7, device=device), triples[:, 2]),
                model.compute_query_vectors(triples[:, :2]),
            )
            loss = loss + one_to_all_loss(
                model.interaction.match_all, queries, table, model.bias, answers, LabelLoss(True)
            )
        parts = torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)
    model.mark_both_sides_trained()
    model.post_parameter_update()
    return scores.detach().tanh().flatten(), torch.cat([x.flatten() for x in parts])


def check_model(model):
    exact, rough = (compute_scores_and_gradient(model, autocast=on) for on in (False, True))
    for actual, expected, tolerance in zip(rough, exact, (0.05, 0.25), strict=True):
        assert (actual - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("backend", [contextlib.nullcontext, portable_only])
@pytest.mark.parametrize("settings", MODELS, ids=str)
def test_models_follow_float32(settings, backend):
    with backend():
        check_model(disable_dropout(perturb_parameters(build_model(**settings))).train())


def test_a_hub_is_summed_in_float32():
    graph = create_graph(torch.zeros(1000, 3, dtype=torch.long), 1, 1)
    out = relational_product(torch.ones(1, 2).bfloat16(), torch.ones(1, 1, 1, 2), graph, torch.ones(1000))
    assert_close(out, torch.full((1, 2), 1000.0).bfloat16())


def test_mixed_types():
    a, base = torch.randn(3, 3), torch.randn(3, 3).bfloat16()
    assert_close(matmul(a, a, base=base), a @ a + base)
    assert torch.equal(rank_counts(a, base[0]), rank_counts(a, base[0].float()))
