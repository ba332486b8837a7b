import pytest
import torch
from pykeen.nn.compositions import CircularCorrelationCompositionModule, SubtractionCompositionModule
from pykeen.nn.weighting import InverseOutDegreeEdgeWeighting
from pykeen.pipeline import pipeline
from pykeen.predict import predict_target
from torch.testing import assert_close

from pykeen_gnn.models import BuiltinCompGCN, CompGCN
from tests.support import build_compgcn, create_factory, disable_dropout

TRIPLES = create_factory().mapped_triples
QUIET = {"use_tqdm": False, "random_seed": 0}


@pytest.mark.parametrize(
    ("encoder", "layer", "decoder"),
    [
        ({}, {}, {}),
        ({"num_layers": 2, "dims": [6, 4]}, {"composition": "subtraction", "edge_weighting": "inverse_in_degree"}, {}),
        (
            {"entity_representations_kwargs": {"embedding_dim": 5}, "num_layers": 2},
            {"composition": CircularCorrelationCompositionModule, "edge_weighting": InverseOutDegreeEdgeWeighting},
            {"interaction": "transe", "interaction_kwargs": {"p": 2}},
        ),
        (
            {"entity_representations": "embedding", "relation_representations_kwargs": {"shape": 8}, "dims": 3},
            {"composition": SubtractionCompositionModule(), "use_relation_bias": True},
            {"interaction": "hole"},
        ),
    ],
)
def test_the_builtins_arguments_mean_the_same(encoder, layer, decoder):
    layer = {"activation": "leaky_relu", "activation_kwargs": {"negative_slope": 0.3}, "dropout": 0.0, **layer}
    arguments = {"encoder_kwargs": {**encoder, "layer_kwargs": {**layer, "use_bias": True}}, **decoder}
    arguments.update(triples_factory=create_factory(inverse=True), embedding_dim=8, random_seed=0)
    ours, theirs = CompGCN(**arguments), BuiltinCompGCN(**arguments)
    renames = {"entity_representations.": "entities.", "relation_representations.": "relations."}
    renames.update({"layers.": "encoder.layers.", "bias.bias": "bias"})
    for name, parameter in theirs.entity_representations[0].combined.named_parameters():
        for old, new in renames.items():
            name = name.replace(old, new)
        ours.encoding.get_parameter(name).data.copy_(parameter)
    assert ours.num_parameters == theirs.num_parameters
    for method, batch in (("score_hrt", TRIPLES), ("score_t", TRIPLES[:, :2]), ("score_h", TRIPLES[:, 1:])):
        assert_close(getattr(ours, method)(batch), getattr(theirs, method)(batch), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"composition": "add"}, "Valid choices: sub, mult, corr"),
        ({"variant": "gat"}, "Valid choices: compgcn, gcn, d-gcn, w-gcn"),
        ({"edge_weighting": "none"}, "Valid choices: .*symmetric"),
        ({"activation": "swoosh"}, "Valid choices: .*tanh"),
        ({"layers": 2}, "layers. Valid choices: .*num_layers"),
        ({"encoder_kwargs": {"depth": 2}}, "Valid choices: dims"),
        ({"encoder_kwargs": {"layer_kwargs": {"p": 2}}}, "Valid choices: activation"),
        ({"num_layers": 2, "encoder_kwargs": {"num_layers": 3}}, "num_layers: given both"),
        ({"num_layers": 2, "dims": [3]}, "one for each of 2"),
        ({"num_layers": 0}, "above 0"),
        ({"embedding_dim": 2.5}, "whole number"),
        ({"dropout": 2}, "between 0 and 1"),
        ({"variant": "gcn", "composition": "corr"}, "no composition"),
        ({"interaction": "conve", "reciprocal": False}, "reciprocal=True"),
    ],
)
def test_bad_arguments_are_explained(kwargs, message):
    with pytest.raises(ValueError, match=message):
        build_compgcn(**kwargs)


@pytest.mark.parametrize(
    ("loss", "sampler"), [("nssa", "bernoulli"), ("softplus", "pseudotyped"), ("crossentropy", "basic")]
)
def test_stock_losses_samplers_and_regularizers(loss, sampler):
    result = pipeline(
        model="CompGCN",
        dataset="Nations",
        loss=loss,
        negative_sampler=sampler,
        negative_sampler_kwargs={"num_negs_per_pos": 3, "filtered": True},
        regularizer="lp",
        regularizer_kwargs={"weight": 0.01},
        **QUIET,
    )
    assert result.losses[-1] < result.losses[0]


def test_the_regularizer_sees_the_scored_vectors():
    model = build_compgcn(regularizer="powersum", regularizer_kwargs={"p": 3, "weight": 0.5}).train()
    model.score_hrt(TRIPLES)
    entities, relations = model.encoding()
    vectors = entities[TRIPLES[:, 0]], relations[2 * TRIPLES[:, 1]], entities[TRIPLES[:, 2]]
    assert_close(model.collect_regularization_term()[0], 0.5 * sum(x.abs().pow(3).sum(1).mean() for x in vectors))


@pytest.mark.parametrize("decoder", ["conve", "convd", "tucker"])
def test_batch_norm_cannot_tell_positives_from_negatives(decoder):
    model = disable_dropout(build_compgcn(interaction=decoder)).train()
    first = model.score_hrt(TRIPLES)
    assert_close(model.score_hrt(TRIPLES[:3]), first[:3])


def test_a_reciprocal_model_trains_both_directions_from_each_triple():
    model = build_compgcn(reciprocal=True).train()
    h, _, t = TRIPLES.T[:, :, None]
    expected = (model.score_t(TRIPLES[:, :2], tails=t) + model.score_h(TRIPLES[:, 1:], heads=h)) / 2
    assert_close(model.score_hrt(TRIPLES), expected)


def test_symmetric_lcwa_works_and_is_rejected_where_pykeen_mixes_up_ids():
    arguments = {"model": "CompGCN", "dataset": "Nations", "training_loop": "symmetric_lcwa", "loss": "crossentropy"}
    losses = pipeline(**arguments, model_kwargs={"reciprocal": True}, **QUIET).losses
    assert losses[-1] < losses[0]
    with pytest.raises(ValueError, match="Leave create_inverse_triples off"):
        pipeline(**arguments, dataset_kwargs={"create_inverse_triples": True}, **QUIET)


@pytest.mark.parametrize("inverse", [False, True])
def test_relation_prediction_scores_the_relation_it_names(inverse):
    result = pipeline(model="CompGCN", dataset="Nations", dataset_kwargs={"create_inverse_triples": inverse}, **QUIET)
    model, triples = result.model, result.training
    assert (model.entity_to_id, model.relation_to_id) == (triples.entity_to_id, triples.relation_to_id)
    table = predict_target(model, head="usa", tail="uk", triples_factory=triples).df.set_index("relation_label")
    h, r, t = model.entity_to_id["usa"], model.relation_to_id["embassy"], model.entity_to_id["uk"]
    expected = model.predict_hrt(torch.tensor([[h, r, t]]))
    assert table.score["embassy"] == pytest.approx(expected.item(), abs=1e-5)
    assert_close(model.predict_r(torch.tensor([[h, t]]), relations=torch.tensor([r])), expected)
