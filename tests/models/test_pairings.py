"""Any encoder with any decoder."""

import itertools

import pytest
import torch
from pykeen.pipeline import pipeline

from pykeen_gnn import models
from pykeen_gnn.models import scoring
from tests.support import assert_same_function, build_model, create_factory, disable_dropout

ENCODERS = ["RGCN", "CompGCN", "HRAN", "NoEncoder"]
DECODERS = ["transe", "distmult", "complex", "conve", "convd"]


def train_and_evaluate(encoder, decoder, **kwargs):
    # ConvE's 200 filters would take most of the suite's time.
    filters = {"interaction_kwargs": {"output_channels": 6}} if decoder in ("conve", "convd") else {}
    result = pipeline(
        model=encoder,
        dataset="UMLS",
        model_kwargs={"embedding_dim": 32, "interaction": decoder, **filters},
        optimizer_kwargs={"lr": 0.01},
        **{"use_tqdm": False, "random_seed": 0, "evaluator": "indexed", **kwargs},
    )
    return min(result.get_metric(f"{side}.realistic.mrr") for side in ("head", "tail"))


# Each encoder and each decoder trains at least once. test_any_dimension differentiates every pair.
@pytest.mark.parametrize(("encoder", "decoder"), list(zip(itertools.cycle(ENCODERS), DECODERS)))
def test_learns_heads_and_tails_under_the_default_loop(encoder, decoder):
    assert train_and_evaluate(encoder, decoder, epochs=15) > (0.25 if decoder == "transe" else 0.4)


@pytest.mark.parametrize(("encoder", "decoder"), [("CompGCN", "conve"), ("HRAN", "transe"), ("RGCN", "complex")])
def test_learns_with_inverse_triples(encoder, decoder):
    assert train_and_evaluate(encoder, decoder, epochs=8, dataset_kwargs={"create_inverse_triples": True}) > 0.3


@pytest.mark.parametrize("dimension", [1, 2, 7, 37])
@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_any_dimension(encoder, decoder, dimension):
    model, triples = (
        build_model(getattr(models, encoder), embedding_dim=dimension, interaction=decoder),
        create_factory().mapped_triples,
    )
    model.train().score_hrt(triples).square().sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    torch.testing.assert_close(model.predict_t(triples[:, :2]).gather(1, triples[:, 2:]), model.predict_hrt(triples))


@pytest.mark.parametrize("decoder", ["complex", "convd"])
def test_many_candidates_are_scored_in_place_with_the_same_result(decoder, monkeypatch):
    model = disable_dropout(build_model(models.RGCN, interaction=decoder)).double()
    pairs, heads = create_factory().mapped_triples[:, 1:], torch.randint(12, (create_factory().num_triples, 5))
    expected = model.score_h(pairs, heads=heads)
    model.mark_both_sides_trained()
    model.post_parameter_update()
    monkeypatch.setattr(scoring, "_BROADCAST_ELEMENTS", 1)
    assert_same_function(model.score_h(pairs, heads=heads), expected, list(model.parameters()))


@pytest.mark.parametrize("decoder", ["conve", "convd"])
def test_initial_scale_multiplies_the_first_scores(decoder):
    pairs = create_factory().mapped_triples[:, :2]
    small, default = (
        build_model(models.CompGCN, interaction=decoder, interaction_kwargs=kwargs).predict_t(pairs)
        for kwargs in ({"initial_scale": 0.25}, {})
    )
    assert default.any()
    torch.testing.assert_close(4 * small, default)
