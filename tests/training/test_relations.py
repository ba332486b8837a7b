import pytest
import torch
from pykeen.models import DistMult
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

import pykeen_gnn
from pykeen_gnn.graph import add_inverse_edges
from pykeen_gnn.models import CompGCN
from pykeen_gnn.recipes import apply_settings
from pykeen_gnn.training import OneToAllTrainingLoop, SampledTrainingLoop
from tests.support import build_model, create_factory, disable_dropout, perturb_parameters


@pytest.mark.parametrize("reciprocal", [False, True])
@pytest.mark.parametrize("decoder", ["distmult", "complex", "transe"])
@pytest.mark.parametrize(
    ("loop", "options"),
    [
        (OneToAllTrainingLoop, {}),
        (OneToAllTrainingLoop, {"batch_by": "triple"}),
        (SampledTrainingLoop, {"fan_out": 99}),
    ],
)
def test_adds_the_cross_entropy_of_the_directed_relations(loop, options, decoder, reciprocal):
    graph = create_factory()
    graph = graph.clone_and_exchange_triples(graph.mapped_triples.unique(dim=0))
    model = build_model(CompGCN, graph, interaction=decoder, reciprocal=reciprocal, batch_norm=False)
    model, losses = disable_dropout(perturb_parameters(model)).train(), []
    for weight in (0, 0.5):
        torch.manual_seed(0)
        made = loop(model=model, triples_factory=graph, relation_weight=weight, **options)
        (batch,) = made._create_training_data_loader(graph, batch_size=999, drop_last=False)
        losses.append(made._process_batch(batch, 0, len(batch.queries)))
    model.eval()
    rows, relations = add_inverse_edges(graph.mapped_triples), torch.arange(graph.num_relations)
    scores = []
    for given, _, answer in rows:
        pairs = torch.stack([given.expand_as(relations), relations], dim=1)
        sides = model.predict_t(pairs)[:, answer], model.predict_h(pairs.flip(1))[:, answer]
        scores.append(torch.stack(sides, dim=1).flatten())
    assert_close(losses[1] - losses[0], 0.5 * cross_entropy(torch.stack(scores), rows[:, 1]), atol=1e-4, rtol=1e-4)


def test_rejects_what_it_cannot_train():
    graph = create_factory()
    for model in (build_model(CompGCN, interaction="conve"), DistMult(triples_factory=graph, random_seed=0)):
        with pytest.raises(ValueError, match="distmult, complex or transe"):
            SampledTrainingLoop(model=model, triples_factory=graph, relation_weight=1)
    with pytest.raises(ValueError, match="0 or more"):
        OneToAllTrainingLoop(model=build_model(CompGCN), triples_factory=graph, relation_weight=-1)


@pytest.mark.parametrize(("decoder", "kept"), [("DistMult", True), ("conve", False), ("RotatE", False)])
def test_a_new_decoder_keeps_the_recipes_weight_if_it_can(decoder, kept):
    recipe = apply_settings(pykeen_gnn.recipe("CompGCN", "FB15k-237"), {"interaction": decoder})
    assert ("relation_weight" in recipe["training_loop_kwargs"]) == kept
